"""Finding a kind of object among pictures that belong to no category, and the frame that suits it.

From one picture, a group grows by congealing: the detector made of its members finds where, and at what
angle, every picture fits best, and the best ones join. The group is a kind of object if, finely aligned,
each member is like the mean of the others.
"""

import cmath
import math
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..appearance.aligned import edge_correlation
from ..images import Frame, Shape, frame_shape, whole_frame
from ..judging.calibration import EDGE_CORRELATION
from ..judging.rescoring import Kept
from ..pose import detector
from ..pose.coarse import coarse_grid
from ..pose.detector import Placement
from ..pose.edges import EDGE_CHANNELS, SURROUND, smooth
from ..pose.extent import bounds, object_cells
from ..pose.grid import grid_for, lattice
from ..pose.usual import TURNS
from ..pose.whitening import backgrounds, discriminant
from ..settings import Settings
from ..weighting import young_rate
from .aligner import Aligner
from .prepared import Prepared

FEWEST = 5  # pictures that found a category; fewer found one sooner, and more often by chance
_QUORUM = 1 / 5  # of the pool likewise, since among many pictures a few are always alike
_MOST = 16  # founders; the other pictures are offered to the category afterwards
_SEEDS = 6  # of the newest pictures, the one most like the rest is tried
# The edge correlation of founders as they lie, and of those that were searched for, which lines up smooth
# clutter by force. Lower founds a varied class sooner, and clutter too.
_ALIKE, _ALIKE_IF_SEARCHED = 0.36, 0.45
_CORE, _KIN = 0.3, 0.42  # the share of a group that is its core, and of their likeness that makes another kin
_MOSTLY = 0.85  # of a young category's pictures are kin, or it is made anew from those that are
_CLUTTER_SIDE, _CLUTTER_BLURS = 160, (0, 10)  # pixels, of the generated pictures that a template must not fit
# The share of the founders' likeness that those may reach, and what they may reach anyway. Real kinds come
# to 0.24 as they lie, and smooth noise to over 0.3.
_BY_CHANCE, _UPRIGHT_CHANCE, _SEARCHED_CHANCE = 0.42, 0.29, 0.25
_GAIN = 0.06  # of correlation, which turning must add, since any search adds some
_AS_GOOD = 0.6  # of the founders' median response, from which further pictures join them
_REACH = 0.3  # of the frame, by which an object may be off the first one's place

_ROAMING = 0.1  # the deviation of an object's place, in sides of the picture, beyond the fine search's reach
_MARGIN = 0.12  # round a cropped object, as a share of its side: its outline's surroundings
# The share of a picture under which an object in one place, and one that roams or turns, gets a frame of its
# own. Higher spends more of the resolution on the object, and crops what the user has cropped already.
_WORTH_CROPPING, _WORTH_CROPPING_MOVED = 0.35, 0.8
_CONTEXT = 1.5  # times a crop's sides, within which the object's extent is measured again


class Arrangement(NamedTuple):
    """Pictures, where the frame lies on each (None: on the whole), and the aligner that they make.

    `likeness` is how well each is then foretold by the rest, and `is_kin` which are of one kind.
    """

    pictures: list[Prepared]
    placements: list[Placement | None]
    aligner: Aligner
    likeness: float
    is_kin: np.ndarray

    @property
    def kin(self) -> list[Prepared]:
        return list(compress(self.pictures, self.is_kin))


def discover(pool: list[Prepared], settings: Settings) -> Arrangement | None:
    """The founders of a category, if the pool holds them."""
    quorum = max(FEWEST, math.ceil(_QUORUM * len(pool)))
    if len(pool) < quorum:
        return None
    group = _arranged(_seed(pool[-_SEEDS:], pool, quorum), pool, quorum, settings)
    if quorum <= len(kin := group.kin) < len(group.pictures):
        group = _arranged(kin[0], kin, len(kin), settings)
    needed = _ALIKE if group.placements[0] is None else _ALIKE_IF_SEARCHED
    is_a_kind = len(group.kin) >= quorum and group.likeness >= needed
    return group if is_a_kind and _is_distinctive(group, settings) else None


def rearranged(pictures: list[Prepared], aligner: Aligner, settings: Settings) -> Arrangement | None:
    """A better frame for a young category than its founders could show, without any strays that it let in.

    None if the present one will do.
    """
    found = [aligner.align(each, aligner.scan(each)[1]).placement for each in pictures if aligner.searches]
    # A crop that stays in place is tried afresh: it may be no more than the hub of a thing that turns.
    if aligner.poses.turning or (found and _roams(pictures, found)):
        context = _CONTEXT if aligner.cropped else 1
        again = _tried(pictures, [Placement(centre, context * zoom) for centre, zoom in found], aligner.shape)
        whole = _as_they_lie(pictures, settings)
        best = _cropped(again, settings) or (whole if aligner.cropped else again)
        best = best if best.likeness > whole.likeness + _GAIN * best.aligner.poses.turning else whole
    else:
        best = _arranged(_seed(pictures[:_SEEDS], pictures, len(pictures)), pictures, len(pictures), settings)
    if len(kin := best.kin) < _MOSTLY * len(pictures):
        return _arranged(_seed(kin[:_SEEDS], kin, len(kin)), kin, len(kin), settings)
    return best if best.aligner.searches or aligner.searches else None


def _is_distinctive(group: Arrangement, settings: Settings) -> bool:
    """One edge, corner or blob is alike in many pictures too, but any picture has one."""
    limit = max(_BY_CHANCE * group.likeness, _SEARCHED_CHANCE if group.aligner.searches else _UPRIGHT_CHANCE)
    return all(_chance(group.aligner, blur, settings) < limit for blur in _CLUTTER_BLURS)


def _chance(aligner: Aligner, blur: float, settings: Settings) -> float:
    """How well a template correlates with generated clutter, at its best pose."""
    correlations = []
    for frame in _clutter(blur):
        picture = Prepared(frame, settings)
        seen = aligner.appearance(aligner.align(picture, aligner.scan(picture, widely=True)[1]))
        correlations.append(edge_correlation(seen, aligner.template.edges))
    return float(np.mean(correlations))


@cache
def _clutter(blur: float) -> list[Frame]:
    corners = (background[:_CLUTTER_SIDE, :_CLUTTER_SIDE].astype(float) for background in backgrounds())
    return [whole_frame(ndimage.gaussian_filter(corner, blur)) for corner in corners]


def _seed(candidates: list[Prepared], pool: list[Prepared], count: int) -> Prepared:
    return max(candidates, key=lambda picture: _centrality(picture, pool, count))


def _as_they_lie(pictures: list[Prepared], settings: Settings) -> Arrangement:
    sides = sorted((picture.gray.shape for picture in pictures), key=lambda sides: sides[0] / sides[1])
    shape = settings.shape or frame_shape(sides[len(sides) // 2])
    return _tried(pictures, [None] * len(pictures), shape)


def _centrality(seed: Prepared, pool: list[Prepared], count: int) -> float:
    """How like a picture the `count` most like it are, as they lie."""
    shape = frame_shape(seed.gray.shape)
    filter_ = discriminant(_patch(seed, shape, seed.fitted(shape)))
    responses = np.sort([_best(picture, shape, filter_, TURNS[:1], 0.1)[0] for picture in pool])
    return float(responses[-count:-1].mean())


def _arranged(seed: Prepared, pool: list[Prepared], count: int, settings: Settings) -> Arrangement:
    """The best way to see at least `count` of the pictures as one kind: as they lie, moved, or turned."""
    shape = frame_shape(seed.gray.shape)
    pictures, placements = _congealed(seed, pool, count, shape, TURNS[:1], _REACH)
    best = _as_they_lie(pictures, settings)
    whole = best.aligner.shape
    moved = _tried(pictures, [*placements], shape) if _roams(pictures, placements) else best
    if cropped := _cropped(moved, settings):
        best = cropped if cropped.likeness > best.likeness else best
    pictures, placements = _congealed(seed, pool, count, shape, TURNS, _REACH / 2)
    if np.mean([abs(cmath.phase(zoom)) for _, zoom in placements]) > _ROAMING * math.pi:
        resized = [
            Placement(centre, zoom / abs(zoom) * picture.fitted(whole).zoom)
            for picture, (centre, zoom) in zip(pictures, placements, strict=True)
        ]
        turned = _tried(pictures, [*resized], whole)
        if turned.likeness > best.likeness + _GAIN:
            best = _cropped(turned, settings) or turned
    return best


def _roams(pictures: list[Prepared], placements: list[Placement]) -> bool:
    places = [at.centre / picture.side for picture, at in zip(pictures, placements, strict=True)]
    return bool(np.std(places) > _ROAMING)


def _congealed(
    seed: Prepared, pool: list[Prepared], count: int, shape: Shape, turns: np.ndarray, reach: float
) -> tuple[list[Prepared], list[Placement]]:
    """The group that grows from a seed, in the pool's order, and where the frame lies on each member."""
    members = {pool.index(seed): seed.fitted(shape)}
    for size in (2, 4, count, count):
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
    (cells, side), (centre, zoom) = coarse_grid(shape), placement
    return detector.patch(picture.coarse(side * abs(zoom)), cells, centre, side * zoom)


def _tried(
    pictures: list[Prepared],
    placements: list[Placement | None],
    shape: Shape,
    *,
    cropped: bool = False,
) -> Arrangement:
    """Learn an aligner in two passes, since the first pictures meet no template to speak of."""
    aligner, kept = Aligner(shape, cropped=cropped), Kept.empty(grid_for(shape))
    for number, (picture, placement) in enumerate(2 * list(zip(pictures, placements, strict=True)), 1):
        alignment = aligner.align(picture, placement)
        aligner.learn_template(alignment, young_rate(number))
        if number <= _MOST // 2 or number % len(pictures) == 0:
            aligner.refresh(min(number, len(pictures)))
        if number > len(pictures):
            aligner.learn_pose(picture, alignment, 1 / (number - len(pictures)))
            kept = kept.plus(aligner.appearance(alignment), False, 0)
    aligner.refresh_outline(len(pictures))
    likeness = np.median(kept.rescored(aligner.grid, aligner.relevance)[0][:, EDGE_CORRELATION])
    return Arrangement(pictures, placements, aligner, float(likeness), _kin(kept, aligner.grid.cells))


def _kin(kept: Kept, cells: Shape) -> np.ndarray:
    """Which images are of one kind with the closest few, by the correlations of their fine edges."""
    maps = np.ascontiguousarray(kept.values[:, :EDGE_CHANNELS].transpose(0, 2, 1), np.float32)
    fine = np.array(
        [(edges - smooth(edges, SURROUND)).ravel() for edges in maps.reshape(len(maps), *cells, -1)]
    )
    products = np.einsum("ik,jk->ij", fine, fine)
    lengths = np.sqrt(products.diagonal() + 1)
    pairs = products / np.outer(lengths, lengths)
    nearest = np.argsort(-pairs, kind="stable")[:, : math.ceil(_CORE * len(pairs))]
    core = nearest[np.take_along_axis(pairs, nearest, 1).sum(axis=1).argmax()]
    np.fill_diagonal(pairs, np.nan)
    with_core = np.nanmean(pairs[:, core], axis=1)
    return with_core > _KIN * with_core[core].mean()


def _cropped(arrangement: Arrangement, settings: Settings) -> Arrangement | None:
    """The same pictures in a frame of the object alone, if that is much less than a picture."""
    pictures, placements, aligner = arrangement[:3]
    extent = lattice(*aligner.grid.cells, aligner.grid.cell)[
        object_cells(aligner.template, len(pictures), "core")
    ]
    turn = _long_axis(extent) if aligner.poses.turning else 1
    low, high = bounds(extent / turn, aligner.grid.cell / 2)
    sides = high - low + 2 * _MARGIN * math.sqrt((high - low).real * (high - low).imag) * (1 + 1j)
    shape = settings.shape or frame_shape((round(sides.imag), round(sides.real)))
    middle, zoom = turn * (low + high) / 2, turn * max(sides.real / shape[1], sides.imag / shape[0])
    found = [aligner.align(picture, at).placement for picture, at in zip(pictures, placements, strict=True)]
    zooms = [abs(at.zoom) / picture.side for picture, at in zip(pictures, found, strict=True)]
    worth = _WORTH_CROPPING_MOVED if aligner.poses.turning or _roams(pictures, found) else _WORTH_CROPPING
    if sides.real * sides.imag * np.median(zooms) ** 2 > worth:
        return None
    moved: list[Placement | None] = [Placement(at.centre + at.zoom * middle, at.zoom * zoom) for at in found]
    cropped = _tried(pictures, moved, shape, cropped=True)
    return cropped if _is_distinctive(cropped, settings) else None


def _long_axis(places: np.ndarray) -> complex:
    """The least turn that lays a long object along the frame; none for a round one."""
    offsets = places - places.mean()
    stretch = (offsets**2).sum() / ((abs(offsets) ** 2).sum() + 1e-9)
    return cmath.exp(1j * cmath.phase(stretch**2) / 4) if abs(stretch) > 0.2 else 1
