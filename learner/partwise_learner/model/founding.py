"""Finding a kind of object among pictures that belong to no category, and the frame that suits it.

From one picture, a group grows by congealing: the detector made of its members finds where, and at what
angle, every picture fits best, and the best ones join. The group is a kind of object if, finely aligned,
each member is like the mean of the others.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from ..appearance.aligned import COLOUR
from ..images import Shape, frame_shape
from ..judging.calibration import EDGE_CORRELATION
from ..judging.rescoring import Kept
from ..pose import detector
from ..pose.coarse import coarse_grid
from ..pose.detector import Placement
from ..pose.extent import bounds
from ..pose.usual import TURNS
from ..pose.whitening import discriminant
from ..settings import Settings
from ..weighting import young_rate
from .aligner import Aligner
from .prepared import Prepared

FEWEST = 5  # pictures that found a category; fewer found one sooner, and more often by chance
_QUORUM = 1 / 5  # of the pool likewise, since among many pictures a few are always alike
_MOST = 16  # founders; the other pictures are offered to the category afterwards
_SEEDS = 6  # of the newest pictures, the one most like the rest is tried
_ALIKE = 0.36  # the edge correlation of founders; lower founds a varied class sooner, and clutter too
_TURNING_GAIN = 0.06  # of correlation, which turning must add, since any search adds some
_AS_GOOD = 0.6  # of the founders' median response, from which further pictures join them
_REACH = 0.3  # of the frame, by which an object may be off the first one's place

_ROAMING = 0.09  # the deviation of an object's place, in sides of the picture, beyond the fine search's reach
_MARGIN = 0.12  # round a cropped object, as a share of its side: its outline's surroundings
# The share of the frame under which an object that moves or turns, and one that does not, is cropped.
_WORTH_CROPPING, _WORTH_CROPPING_IN_PLACE = 0.6, 0.25
_CONTEXT = 1.5  # times a crop's sides, within which the object's extent is measured again


class Arrangement(NamedTuple):
    """Pictures, where the frame lies on each (None: on the whole), the aligner that they make, and how alike
    they then are.
    """

    pictures: list[Prepared]
    placements: list[Placement | None]
    aligner: Aligner
    likeness: float


def discover(pool: list[Prepared], settings: Settings) -> Arrangement | None:
    """The founders of a category, if the pool holds them."""
    quorum = max(FEWEST, math.ceil(_QUORUM * len(pool)))
    if len(pool) < quorum:
        return None
    seed = max(pool[-_SEEDS:], key=lambda picture: _centrality(picture, pool, quorum))
    arrangement = _arranged(seed, pool, quorum, settings)
    return arrangement if arrangement.likeness >= _ALIKE else None


def rearranged(pictures: list[Prepared], aligner: Aligner, settings: Settings) -> Arrangement | None:
    """A better frame for a young category's pictures than its founders could show, if there is one."""
    if aligner.cropped:
        found = [aligner.align(picture, aligner.scan(picture)[1]).placement for picture in pictures]
        context = _tried(
            pictures, [Placement(centre, _CONTEXT * zoom) for centre, zoom in found], aligner.shape
        )
        return _cropped(context, settings, math.inf)
    seed = max(pictures[:_SEEDS], key=lambda picture: _centrality(picture, pictures, len(pictures)))
    better = _arranged(seed, pictures, len(pictures), settings)
    return better if better.aligner.cropped or better.aligner.poses.turning > aligner.poses.turning else None


def _centrality(seed: Prepared, pool: list[Prepared], count: int) -> float:
    """How like a picture the `count` most like it are, as they lie."""
    shape = frame_shape(seed.gray.shape)
    filter_ = discriminant(_patch(seed, shape, seed.fitted(shape)))
    responses = np.sort([_best(picture, shape, filter_, TURNS[:1], 0.1)[0] for picture in pool])
    return float(responses[-count:-1].mean())


def _arranged(seed: Prepared, pool: list[Prepared], count: int, settings: Settings) -> Arrangement:
    """The best way to see at least `count` of the pictures as one kind: as they lie, moved, or turned."""
    shape = frame_shape(seed.gray.shape)
    pictures, placements = _congealed(seed, pool, count, shape, TURNS[:1], _REACH * settings.pose)
    sides = sorted((picture.gray.shape for picture in pictures), key=lambda sides: sides[0] / sides[1])
    whole = settings.shape or frame_shape(sides[len(sides) // 2])
    best = _tried(pictures, [None] * len(pictures), whole, moves=settings.pose)
    if not settings.pose:
        return best
    roams = (
        np.std([centre / picture.side for picture, (centre, _) in zip(pictures, placements, strict=True)])
        > _ROAMING
    )
    moved = _tried(pictures, [*placements], shape) if roams else best
    if cropped := _cropped(moved, settings, _WORTH_CROPPING if roams else _WORTH_CROPPING_IN_PLACE):
        best = cropped if cropped.likeness > best.likeness + _TURNING_GAIN else best
    pictures, placements = _congealed(seed, pool, count, shape, TURNS, _REACH / 2)
    if np.mean([abs(cmath.phase(zoom)) for _, zoom in placements]) > _ROAMING * math.pi:
        resized = [
            Placement(centre, zoom / abs(zoom) * picture.fitted(whole).zoom)
            for picture, (centre, zoom) in zip(pictures, placements, strict=True)
        ]
        turned = _tried(pictures, [*resized], whole)
        if turned.likeness > best.likeness + _TURNING_GAIN:
            best = _cropped(turned, settings, _WORTH_CROPPING) or turned
    return best


def _congealed(
    seed: Prepared, pool: list[Prepared], count: int, shape: Shape, turns: np.ndarray, reach: float
) -> tuple[list[Prepared], list[Placement]]:
    """The group that grows from a seed, in the pool's order, and where the frame lies on each member."""
    members = {pool.index(seed): seed.fitted(shape)}
    for size in (2, 4, 8, count, count):
        filter_ = discriminant(np.mean([_patch(pool[row], shape, at) for row, at in members.items()], axis=0))
        found = [_best(picture, shape, filter_, turns, reach) for picture in pool]
        responses = np.array([response for response, _ in found])
        order = np.argsort(-responses, kind="stable")
        if size >= count:
            as_good = np.count_nonzero(responses > _AS_GOOD * np.median(responses[order[:count]]))
            size = max(count, min(int(as_good), _MOST))
        members = {row: found[row][1] for row in sorted(order[:size].tolist())}
    return [pool[row] for row in members], _centred(list(members.values()))


def _centred(placements: list[Placement]) -> list[Placement]:
    """The same objects in a frame that is, on average, upright and central. The seed's may not have been."""
    turn = complex(np.mean([zoom / abs(zoom) for _, zoom in placements]))
    turn = turn / abs(turn) if abs(turn) > 0.5 else 1
    shift = complex(np.mean([centre / zoom for centre, zoom in placements]))
    return [Placement(centre - zoom * shift, zoom / turn) for centre, zoom in placements]


def _best(
    picture: Prepared, shape: Shape, filter_: np.ndarray, turns: np.ndarray, reach: float
) -> tuple[float, Placement]:
    (rows, columns), cell = coarse_grid(shape)
    side = cell * abs(picture.fitted(shape).zoom)
    cells = round(reach * rows), round(reach * columns)
    response, centre, step = detector.best(picture.coarse(side), filter_, 0j, side * turns, cells)
    return response, Placement(centre, step / cell)


def _patch(picture: Prepared, shape: Shape, placement: Placement) -> np.ndarray:
    return detector.patch(picture.coarse(coarse_grid(shape)[1] * abs(placement.zoom)), shape, placement)


def _tried(
    pictures: list[Prepared],
    placements: list[Placement | None],
    shape: Shape,
    *,
    cropped: bool = False,
    moves: bool = True,
) -> Arrangement:
    """Learn an aligner in two passes, since the first pictures meet no template to speak of."""
    aligner, kept = Aligner(shape, cropped=cropped, moves=moves), Kept.empty(Aligner(shape).grid)
    nothing = np.zeros((COLOUR, kept.inside.shape[1]), np.float32)
    for number, (picture, placement) in enumerate(2 * list(zip(pictures, placements, strict=True)), 1):
        alignment = aligner.align(picture, placement)
        aligner.learn_template(alignment, young_rate(number))
        if number <= _MOST // 2 or number % len(pictures) == 0:
            aligner.refresh(min(number, len(pictures)))
        if number > len(pictures):
            aligner.learn_pose(picture, alignment, 1 / (number - len(pictures)))
            kept = kept.plus(aligner.appearance(alignment, nothing), False, 0)
    aligner.refresh_outline(len(pictures))
    likeness = np.median(kept.rescored(aligner.grid)[0][:, EDGE_CORRELATION])
    return Arrangement(pictures, placements, aligner, float(likeness))


def _cropped(arrangement: Arrangement, settings: Settings, worth: float) -> Arrangement | None:
    """The same pictures in a frame of the object alone, if that is under `worth` of the present one."""
    pictures, placements, aligner, _ = arrangement
    turn = _long_axis(aligner.extent) if aligner.poses.turning else 1
    low, high = bounds(aligner.extent / turn, aligner.grid.cell / 2)
    sides = high - low + 2 * _MARGIN * math.sqrt((high - low).real * (high - low).imag) * (1 + 1j)
    if sides.real * sides.imag > worth * math.prod(aligner.shape):
        return None
    shape = settings.shape or frame_shape((round(sides.imag), round(sides.real)))
    middle, zoom = turn * (low + high) / 2, turn * max(sides.real / shape[1], sides.imag / shape[0])
    found = [aligner.align(picture, at).placement for picture, at in zip(pictures, placements, strict=True)]
    return _tried(
        pictures,
        [Placement(at.centre + at.zoom * middle, at.zoom * zoom) for at in found],
        shape,
        cropped=True,
    )


def _long_axis(places: np.ndarray) -> complex:
    """The least turn that lays a long object along the frame; none for a round one."""
    offsets = places - places.mean()
    stretch = (offsets**2).sum() / ((abs(offsets) ** 2).sum() + 1e-9)
    return cmath.exp(1j * cmath.phase(stretch**2) / 4) if abs(stretch) > 0.2 else 1
