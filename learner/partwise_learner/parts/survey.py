"""Discovering wholes in a small batch of aligned pictures.

There are two kinds of candidate: things that lie loose, which Fuzzy ART knows again in each picture,
and the pieces of a rigid object. Either becomes a whole only if it can then be found by itself in the batch.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .. import art
from ..pose.edges import Map, Source
from ..pose.grid import identity, lattice
from ..pose.resizing import gray_of
from ..regions.islands import islands
from ..regions.pieces import edge_strengths, lightened, pieces, tones_of
from ..settings import FEATURES
from . import features
from .placing import locate
from .tracking import SIDE, patch
from .wholes import LOOKS, MASK_SIDE, MAX_WHOLES, X_VARIANCE, Y_VARIANCE, Wholes

SURVEYED = 24  # pictures; more show rarer variants, and delay the first wholes
LEAST_FREQUENCY = 0.5  # of a whole

_EMPHASIS = {"x": 1.0, "y": 1.0, "width": 1.0, "height": 1.0, "brightness": 0.3}
_VIGILANCE = 0.94  # lets a thing lie about a fifth of the frame from its usual place
_THE_OBJECT = 0.7  # of all that lies on the ground; a larger thing is no part of the object, but all of it
_REPEATS = 0.8  # the correlation of the pictures' edges with their mean, from which an object has pieces
_SMALLEST, _THINNEST = 0.008, 2.8  # a piece's share of the frame, and its area over its border's length
_BACKDROP = 0.04  # of the frame's rim; a piece that has more of it is the background
_SHARP = 0.8  # of a strong edge, which most of a piece's border must be; lower takes shading for pieces
_INNER = 0.25  # a piece with less background than this round it could lie elsewhere on the object
_LIES_ON = 0.3  # the share of its surroundings that another piece must be, for a piece to lie on it
_MARGIN = 3  # pixels round a whole that count in its fit; more make it depend on its neighbours
_PIECE_FREQUENCY = 0.85  # a piece that is found less often is a highlight or a shadow
_ONE_LOOK = 0.9  # the correlation of two patches of one look
_LAID = 0.75  # the fit from which the mean of all looks is good enough to lay a picture on
_RARE = 0.05  # of the pictures; a look that has no more is a fault, or the whole's absence
_CRISP = (
    0.86  # the least fit of a whole that is there; lower makes wholes of what cannot be told to be absent
)
_PLAINEST = 0.02  # the least variance of its look, in units of the picture's
_SAME = 0.3  # of a candidate, which if covered by other wholes makes it a duplicate


class _Candidate(NamedTuple):
    """A mask for each picture that shows it; for a piece, also the pixels of `others` that must not count."""

    masks: dict[int, np.ndarray]
    others: np.ndarray | None = None
    movable: bool = True


def survey(pictures: np.ndarray, known: Wholes) -> Wholes:
    """The wholes in (n, h, w, 1 or 3) uint8 pictures that are not `known`, with ids of 0."""
    height, width, channels = pictures.shape[1:]
    places, wholes = lattice(height, width, 1), known
    maps: list[Map] = []
    for candidate in (*_loose(tones_of(pictures)), *_pieces(lightened(pictures))):
        usual = np.mean(list(candidate.masks.values()), axis=0)
        taken = wholes.holding(places.ravel()) >= 0
        if len(wholes.ids) < MAX_WHOLES and usual.ravel() @ taken < _SAME * usual.sum():
            maps = maps or [_tones(picture, complex(places[0, 0])) for picture in pictures]
            wholes = wholes.plus(_tried(candidate, maps, places, channels))
    return wholes.take(np.arange(len(known.ids), len(wholes.ids)))


def warm_up_wholes() -> None:
    """Run every kernel that discovers a whole, finds it or describes it."""
    pictures = np.zeros((4, 48, 48, 1), np.uint8)
    pictures[:, 8:20, 8:20], pictures[:, 28:40, 24:40] = 255, 160
    wholes = survey(pictures, Wholes.blank())
    wholes.shapes()
    located = locate(wholes, _tones(pictures[0], -23.5 - 23.5j), identity(), 1)
    wholes.learn(located, identity(), 1, 1.0)


def _tones(picture: np.ndarray, corner: complex) -> Map:
    pixels = picture if picture.shape[2] == 3 else picture[..., 0].copy()
    return Source.of(pixels, gray_of(pixels), corner).maps()[1]


def _loose(stack: np.ndarray) -> Iterator[_Candidate]:
    """The things on the ground that resonate with one node in most pictures, in the order of reading."""
    labelled: list[np.ndarray] = []
    for number, tones in enumerate(stack):
        labelled.append(islands(tones))
        if number == len(stack) // 4 and max(labels.max() for labels in labelled) < 2:
            return
    described = [_describe(labels, tones[..., 0]) for labels, tones in zip(labelled, stack, strict=True)]
    emphasis = tuple(np.float32(_EMPHASIS.get(name, 0)) for name in FEATURES)
    network, wins = (
        art.Network(np.zeros((0, 2 * len(FEATURES)), np.float32), emphasis, _VIGILANCE, 1e-3, True),
        np.zeros(0),
    )
    for inputs in described:
        winners, chosen = art.resonate(network, inputs, np.ones((len(wins), inputs.shape[1]), np.uint8))
        wins += winners >= 0
        art.learn(network, inputs, winners, 1 / wins, 1.0)
        weights = np.concatenate([network.weights, art.network.code(inputs[:, chosen < 0])])
        network = network._replace(weights=np.ascontiguousarray(weights))
        wins = np.append(wins, np.ones(len(weights) - len(wins)))
    # Nodes that came of touching or broken things have taken some matches, so the rest try again alone.
    network = network._replace(weights=network.weights[wins >= len(stack) / 4])
    everything = np.ones((len(network.weights), max(inputs.shape[1] for inputs in described)), np.uint8)
    matched = np.array([art.resonate(network, inputs, everything)[0] for inputs in described])
    for node in np.argsort(-(matched >= 0).sum(axis=0), kind="stable"):
        masks = {
            n: labelled[n] == winner + 1 for n, winner in enumerate(matched[:, node].tolist()) if winner >= 0
        }
        shares = [mask.sum() / np.count_nonzero(labelled[n]) for n, mask in masks.items()]
        if len(masks) >= len(stack) / 3 and np.median(shares) < _THE_OBJECT:
            yield _Candidate(masks)


def _describe(labels: np.ndarray, gray: np.ndarray) -> np.ndarray:
    """The (features, things) of a picture's things."""
    inputs, side = np.zeros((len(FEATURES), labels.max()), np.float32), labels.size**0.5
    for thing in range(labels.max()):
        ys, xs = np.nonzero(labels == thing + 1)
        inputs[[features.X, features.Y], thing] = xs.mean() / labels.shape[1], ys.mean() / labels.shape[0]
        spreads = 1 + np.log2(2 * (np.array([xs.std(), ys.std()]) + 0.5) / side) / features.OCTAVES
        inputs[[features.WIDTH, features.HEIGHT], thing] = spreads
        inputs[features.BRIGHTNESS, thing] = gray[ys, xs].mean() / 255
    return inputs.clip(0, 1)


def _pieces(stack: np.ndarray) -> Iterator[_Candidate]:
    """The stout pieces of an object that repeats closely, largest first."""
    strengths = np.sqrt(edge_strengths(stack))
    edges = (strengths - strengths.mean(axis=(1, 2), keepdims=True)).reshape(len(stack), -1)
    edges /= np.linalg.norm(edges, axis=1, keepdims=True) + 1e-9
    if np.linalg.norm(edges.mean(axis=0)) < _REPEATS:
        return
    labels = pieces(stack)
    rim = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    sizes = np.bincount(labels.ravel())
    backdrop = np.bincount(rim, minlength=len(sizes)) > _BACKDROP * len(rim)
    sizes[backdrop] = 0
    largest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= _SMALLEST * labels.size)]
    masks = [labels == piece for piece in largest]
    usual = strengths.mean(axis=0)
    nearby, sharp = ndimage.maximum_filter(usual, 3), _SHARP * np.percentile(usual, 90)
    for mask in masks:
        ring = ndimage.binary_dilation(mask, iterations=_MARGIN) & ~mask
        border = nearby[mask & ~ndimage.binary_erosion(mask)]
        if mask.sum() > _THINNEST * len(border) and np.percentile(border, 25) > sharp:
            # Its fit must outlast the loss of any neighbour but the one that it lies on.
            beside = [each for each in masks if each is not mask and each[ring].mean() < _LIES_ON]
            others = ndimage.binary_dilation(np.any([np.zeros_like(mask), *beside], axis=0), iterations=2)
            yield _Candidate(
                dict.fromkeys(range(len(stack)), mask), others, backdrop[labels[ring]].mean() < _INNER
            )


def _tried(candidate: _Candidate, maps: list[Map], places: np.ndarray, channels: int) -> Wholes:
    """One whole, or none if the candidate cannot be found well enough."""
    whole, still = _first_guess(candidate, maps, places, channels), identity()
    shown = [locate(whole, tones, still, channels) for tones in maps]
    fits, centres = (
        np.array([each.fits[0] * each.found[0] for each in shown]),
        np.array([each.centres[0] for each in shown]),
    )
    good, needed = fits > _CRISP, LEAST_FREQUENCY if whole.loose[0] else _PIECE_FREQUENCY
    if good.mean() < needed or (whole.looks[0, 0] ** 2 * whole.weights[0]).sum() < _PLAINEST:
        return Wholes.blank()
    fits, centres = fits[good], centres[good]
    whole.record[0] = (
        len(maps),
        len(fits),
        fits.mean(),
        fits.var(),
        0,
        0,
        centres.real.var(),
        centres.imag.var(),
    )
    whole.homes[0] = centres.mean()
    poses = [(each.centres[0], each.turns[0]) for each in shown]
    masks = [
        _through(mask, places, whole, poses[n], MASK_SIDE) for n, mask in candidate.masks.items() if good[n]
    ]
    whole.masks[0] = np.rint(255 * np.sum(masks, axis=0) / max(len(masks), 1))
    return whole if fits.mean() > (1 + _CRISP) / 2 and whole.masks.max() > 127 else Wholes.blank()


def _first_guess(candidate: _Candidate, maps: list[Map], places: np.ndarray, channels: int) -> Wholes:
    """A whole whose mask and looks are means over the pictures, each centred on the candidate's box."""
    whole, numbers = Wholes.blank(1), list(candidate.masks)
    spans = np.array([_span(places[mask]) for mask in candidate.masks.values()])
    centres, sizes = spans.mean(axis=1), spans[:, 1] - spans[:, 0] + (1 + 2 * _MARGIN) * (1 + 1j)
    whole.homes[0], whole.steps[0] = (
        centres.mean(),
        complex(np.median(sizes.real), np.median(sizes.imag)) / SIDE,
    )
    poses = [(complex(centre), 1 + 0j) for centre in centres]

    def usual(masks: list[np.ndarray], side: int) -> np.ndarray:
        return np.mean(
            [_through(mask, places, whole, pose, side) for mask, pose in zip(masks, poses, strict=True)],
            axis=0,
        )

    masks = list(candidate.masks.values())
    whole.masks[0] = np.rint(255 * usual(masks, MASK_SIDE))
    counted = [ndimage.binary_dilation(mask, iterations=_MARGIN) for mask in masks]
    weights = usual(
        counted if candidate.others is None else [each & ~candidate.others for each in counted], SIDE
    )
    whole.weights[0] = weights / max(weights.sum(), 1e-9)
    seen = np.array(
        [
            patch(maps[n], whole.weights[0], complex(whole.steps[0]), *pose)
            for n, pose in zip(numbers, poses, strict=True)
        ]
    )
    whole.looks[0, 0], whole.wins[0, 0], whole.channels[0] = seen.mean(axis=0), 1, channels
    whole.loose[0], whole.movable[0] = candidate.others is None, candidate.movable
    whole.record[0, [X_VARIANCE, Y_VARIANCE]] = centres.real.var(), centres.imag.var()
    for row, number in enumerate(numbers):  # or a little play would pass for another look
        located = locate(whole, maps[number], identity(), channels)
        seen[row] = located.patches[0] if located.found[0] and located.fits[0] > _LAID else seen[row]
    for look, members in enumerate(_looks_among(seen * np.sqrt(whole.weights[0]))):
        whole.looks[0, look], whole.wins[0, look] = seen[members].mean(axis=0), members.sum()
    return whole


def _looks_among(patches: np.ndarray) -> Iterator[np.ndarray]:
    """Which patches make up each look: in turn, the largest group round one of those that are left."""
    rows = patches.reshape(len(patches), -1)
    rows = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
    alike = (np.einsum("ik,jk->ij", rows, rows) > _ONE_LOOK) | np.eye(len(rows), dtype=bool)
    for look in range(LOOKS):
        members = alike[alike.sum(axis=1).argmax()].copy()
        if look and members.sum() <= max(_RARE * len(rows), 1):
            return
        yield members
        alike[members] = alike[:, members] = False


def _span(places: np.ndarray) -> tuple[complex, complex]:
    return complex(places.real.min(), places.imag.min()), complex(places.real.max(), places.imag.max())


def _through(
    mask: np.ndarray, places: np.ndarray, whole: Wholes, pose: tuple[complex, complex], side: int
) -> np.ndarray:
    """A mask of the frame, at side × side places over a whole's box."""
    grid, step = lattice(side, side, SIDE / side), whole.steps[0]
    at = pose[0] + pose[1] * (grid.real * step.real + 1j * grid.imag * step.imag) - places[0, 0]
    return ndimage.map_coordinates(mask, [at.imag, at.real], np.float32, order=1)
