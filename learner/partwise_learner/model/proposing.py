"""Where in a scene an object may be: a glance at all of it, and then a second look at the best places."""

import math
from itertools import product

import numpy as np

from ..jit import kernel
from ..pose import detector
from ..pose.coarse import coarse_map
from ..pose.detector import Placement
from ..pose.extent import turned_reach
from ..pose.usual import SIZE_STEP, TURNS
from .aligner import Aligner
from .prepared import Prepared

_SIZES = SIZE_STEP ** np.arange(-6, 10)  # from half to three times the learned size
_SMALLEST_CELL = 1.5  # pixels of the picture; under this an object has too few to be known by
_LARGEST = 1.3  # of the picture's longer side, for the frame's
_SMALL_SIZE_COST = 0.25  # of the usual response an octave: a scene has many more small places
_GLIMPSED = 0.52  # of a glance's usual response, for a second look; lower misses fewer, and takes longer
_MOST_GLIMPSES = 256  # bounds the time
_BESIDE, _LIKE = 1.5, 0.15  # cells of a glance, and the change of size and turn, within which peaks are one
# The second look: the coarse cells that it searches, and that it needs round the frame; its sizes and turns.
_NEAR, _SURROUNDINGS = (2, 2), 2
_NEAR_SIZES, _NEAR_TURNS = SIZE_STEP ** np.arange(-1, 2), TURNS[[-1, 0, 1]]
_PROPOSED = 0.47  # of the detector's usual response, for a place to be worth aligning


def proposals(aligner: Aligner, scene: Prepared) -> list[tuple[float, Placement]]:
    """Each with the detector's response, as a share of its usual one."""
    near = np.outer(_NEAR_SIZES, _NEAR_TURNS).ravel() if aligner.poses.turning else _NEAR_SIZES
    (rows, columns), found = aligner.detector.filter.shape[:2], []
    corner = complex(columns + 2 * _SURROUNDINGS, rows + 2 * _SURROUNDINGS) * SIZE_STEP / 2
    for centre, zoom in _glimpses(aligner, scene):
        step = aligner.coarse_side * zoom
        edges = coarse_map(scene.gray, abs(step), centre, turned_reach(corner, step))
        response, centre, step = detector.best(edges, aligner.detector.filter, centre, step * near, _NEAR)
        placement = Placement(centre, step / aligner.coarse_side)
        response = response / aligner.detector.usual.item(0) - _size_cost(size_of(placement, aligner, scene))
        if response > _PROPOSED:
            found.append((response, placement))
    return found


def size_of(placement: Placement, aligner: Aligner, scene: Prepared) -> float:
    """Against the learned size, in the caller's pixels."""
    return abs(placement.zoom) / _learned_zoom(aligner, scene)


def _glimpses(aligner: Aligner, scene: Prepared) -> list[Placement]:
    """The best peaks of a glance, but none beside a better one."""
    peaks = [placement for _, placement in sorted(_peaks(aligner, scene), key=lambda peak: -peak[0])]
    return [
        peaks[row] for row in _lone(np.array(peaks, complex).reshape(-1, 2), aligner.glance_side).tolist()
    ]


@kernel
def _lone(placements: np.ndarray, cell: float) -> np.ndarray:
    kept, count = np.empty(_MOST_GLIMPSES, np.int64), 0
    for row in range(len(placements)):
        centre, zoom, is_lone = placements[row, 0], placements[row, 1], count < _MOST_GLIMPSES
        for other in kept[: count * is_lone]:
            if abs(centre - placements[other, 0]) < _BESIDE * cell * abs(zoom):
                is_lone &= abs(zoom / placements[other, 1] - 1) >= _LIKE
        if is_lone:
            kept[count], count = row, count + 1
    return kept[:count]


def _peaks(aligner: Aligner, scene: Prepared) -> list[tuple[float, Placement]]:
    """At each size and usual angle."""
    usual, learned, peaks = aligner.glance.usual.item(0), _learned_zoom(aligner, scene), []
    smallest = _SMALLEST_CELL / aligner.coarse_side
    largest = _LARGEST * max(scene.gray.shape) / max(aligner.shape)
    sizes = [size for size in _SIZES.tolist() if usual > 0 and smallest <= learned * size <= largest]
    for size, turn in product(sizes, aligner.poses.turns.tolist()):
        side, cost = aligner.glance_side * learned * size, _size_cost(size)
        reach = turned_reach(complex(*scene.gray.shape[::-1]) / 2, turn / side)
        edges, cells = scene.coarse(side, glance=True), (math.ceil(reach.imag), math.ceil(reach.real))
        found = detector.peaks(edges, aligner.glance.filter, side * turn, cells, (_GLIMPSED + cost) * usual)
        peaks += [(response / usual - cost, Placement(at, learned * size * turn)) for response, at in found]
    return peaks


def _learned_zoom(aligner: Aligner, scene: Prepared) -> float:
    return aligner.poses.source_zoom / scene.frame.to_source[0]


def _size_cost(size: float) -> float:
    return _SMALL_SIZE_COST * max(-math.log2(size), 0)
