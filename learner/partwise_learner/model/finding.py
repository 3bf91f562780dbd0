"""Every object in a scene: a glance and then the detector propose, and each category's vigilance disposes."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ..errors import BadInput
from ..judging.calibration import PARTS_FOUND
from ..online import Mapped
from ..piecewise import interpolated
from ..pose import detector
from ..pose.coarse import coarse_map
from ..pose.detector import Placement
from ..pose.usual import SIZE_STEP, TURNS
from ..results import Box, Match
from .aligner import Aligner
from .categories import Categories, Reading
from .category import Category
from .prepared import Prepared
from .recognition import Recognition
from .report import report

MOST_OBJECTS = 64  # bounds the time, and the reply

_SIZES = SIZE_STEP ** np.arange(-6, 10)  # from half to three times the learned size
_SMALLEST_CELL = 1.5  # pixels of the picture; under this an object has too few to be known by
_LARGEST = 1.3  # of the picture's longer side, for the frame's
_SMALL_SIZE_COST = 0.25  # of the usual response an octave: a scene has many more small places
_GLIMPSED = 0.52  # of a glance's usual response, for a second look; lower misses fewer, and takes longer
_MOST_GLIMPSES = 4 * MOST_OBJECTS
_BESIDE, _LIKE = 1.5, 0.15  # cells of a glance, and the change of size and turn, within which peaks are one
# The second look: the coarse cells that it searches, and that it needs round the frame; its sizes and turns.
_NEAR, _SURROUNDINGS = (2, 2), 2
_NEAR_SIZES, _NEAR_TURNS = SIZE_STEP ** np.arange(-1, 2), TURNS[[-1, 0, 1]]
_PROPOSED, _FOUND = 0.47, 0.52  # of the usual response: to be aligned, and to weigh as the vigilance does
_RESPONSE_WEIGHT = 0.85  # against the fine correlation, in the evidence for an object
_ENERGY = 1.1  # times the usual energy of the edges, beyond which the evidence is discounted
_BY_PARTS = (0.0, 0.35), (0.7, 1.0)  # what is left of the evidence, at two shares of the usual parts found
_OVERLAP = 0.3  # of the smaller box, from which two are one object


class _Proposal(NamedTuple):
    strength: float
    category: Category
    placement: Placement
    box: Box


def find(model: Categories, scene: Prepared, masks: bool, anomaly_map: Mapped) -> list[Match]:
    """A match for each object, the most confident first."""
    categories = [
        category for category in model.all if category.scene is None and len(category.finder.parts.ids)
    ]
    if categories and not any(category.aligner.glance.usual[0] > 0 for category in categories):
        raise BadInput("the model cannot find objects yet: let it learn some more images")
    if scene.useless:
        return []
    proposals = [each for category in categories for each in _proposals(category, scene)]
    strongest = sorted(proposals, key=lambda each: -each.strength)
    seen = [found for each in _apart(strongest, 2 * MOST_OBJECTS) if (found := _seen(each, model, scene))]
    seen.sort(key=lambda each: -each[0].strength)
    kept = _apart([proposal for proposal, _ in seen], MOST_OBJECTS, across_categories=True)
    return [
        report(model, scene, reading, masks, proposal.strength, anomaly_map=anomaly_map)
        for proposal, reading in seen
        if any(proposal is each for each in kept)
    ]


def _seen(proposal: _Proposal, model: Categories, scene: Prepared) -> tuple[_Proposal, Reading] | None:
    """With the strength of all the evidence, if that comes to 1: the fine edges', and then the parts'."""
    category = proposal.category
    sight = category.see(scene, proposal.placement)
    fine = max(sight.correlation, 0) / category.vigilance
    strength = (proposal.strength / _FOUND) ** _RESPONSE_WEIGHT * fine ** (1 - _RESPONSE_WEIGHT)
    # The even edges of a blur excite any filter more than an object's do; but a small one is blurred too.
    size = abs(proposal.placement.zoom) / _learned_zoom(category.aligner, scene)
    usual = _ENERGY * category.aligner.template.energy / math.sqrt(min(size, 1))
    strength *= min(usual / sight.appearance.edge_energy, 1)
    if strength < 1:
        return None
    # Cut out again where it proves to be, so that it is resampled no more than the learned ones were.
    reading = model.reading(
        scene, Recognition(category, category.see(scene, sight.alignment.placement), True)
    )
    if share := category.in_gray.usual(PARTS_FOUND):
        strength *= interpolated(reading.findings.share_found / share, *_BY_PARTS)
    placement = reading.sight.alignment.placement
    return (
        (_Proposal(strength, category, placement, _box(category, placement)), reading)
        if strength >= 1
        else None
    )


def _proposals(category: Category, scene: Prepared) -> list[_Proposal]:
    """Where the detector responds, as a share of its usual response, near the peaks of a glance."""
    aligner, proposals = category.aligner, []
    usual, learned = aligner.detector.usual[0], _learned_zoom(aligner, scene)
    near = _NEAR_SIZES if len(aligner.poses.turns) == 1 else np.outer(_NEAR_SIZES, _NEAR_TURNS).ravel()
    rows, columns = aligner.detector.filter.shape[:2]
    for centre, zoom in _glimpses(aligner, scene, learned):
        step = aligner.coarse_side * zoom
        corner = complex(columns + 2 * _SURROUNDINGS, rows + 2 * _SURROUNDINGS) * SIZE_STEP / 2
        one, other = step * corner, step * corner.conjugate()
        reach = complex(max(abs(one.real), abs(other.real)), max(abs(one.imag), abs(other.imag)))
        edges = coarse_map(scene.gray, abs(step), centre, reach)
        response, centre, step = detector.best(edges, aligner.detector.filter, centre, step * near, _NEAR)
        zoom = step / aligner.coarse_side
        if (response := response / usual - _size_cost(abs(zoom) / learned)) > _PROPOSED:
            placement = Placement(centre, zoom)
            proposals.append(_Proposal(response, category, placement, _box(category, placement)))
    return proposals


def _glimpses(aligner: Aligner, scene: Prepared, learned: float) -> list[Placement]:
    """The best peaks of a glance, at each size and usual angle, but none beside a better one."""
    (height, width), usual, peaks = scene.gray.shape, aligner.glance.usual[0], []
    for size, turn in product(_SIZES.tolist(), aligner.poses.turns.tolist()) if usual > 0 else ():
        zoom, cost = learned * size, _size_cost(size)
        if zoom * aligner.coarse_side < _SMALLEST_CELL or zoom * max(aligner.shape) > _LARGEST * max(
            height, width
        ):
            continue
        side, cos, sin = aligner.glance_side * zoom, abs(turn.real), abs(turn.imag)
        reach = (
            math.ceil((cos * height + sin * width) / 2 / side),
            math.ceil((cos * width + sin * height) / 2 / side),
        )
        edges, least = scene.coarse(side, glance=True), (_GLIMPSED + cost) * usual
        found = detector.peaks(edges, aligner.glance.filter, side * turn, reach, least)
        peaks += [(response / usual - cost, Placement(centre, zoom * turn)) for response, centre in found]
    kept: list[Placement] = []
    for _, (centre, zoom) in sorted(peaks, key=lambda peak: -peak[0]):
        cell = aligner.glance_side * abs(zoom)
        if not any(abs(centre - at) < _BESIDE * cell and abs(zoom / own - 1) < _LIKE for at, own in kept):
            kept.append(Placement(centre, zoom))
        if len(kept) == _MOST_GLIMPSES:
            break
    return kept


def _learned_zoom(aligner: Aligner, scene: Prepared) -> float:
    return aligner.poses.source_zoom / scene.frame.to_source[0]


def _size_cost(size: float) -> float:
    return _SMALL_SIZE_COST * max(-math.log2(size), 0)


def _box(category: Category, placement: Placement) -> Box:
    return category.aligner.box((complex(placement.centre), complex(placement.zoom), 1j * placement.zoom))


def _apart(proposals: list[_Proposal], most: int, *, across_categories: bool = False) -> list[_Proposal]:
    """Those that no earlier one overlaps."""
    kept: list[_Proposal] = []
    for proposal in proposals:
        rivals = (each for each in kept if across_categories or each.category is proposal.category)
        if len(kept) < most and not any(_overlap(proposal.box, each.box) > _OVERLAP for each in rivals):
            kept.append(proposal)
    return kept


def _overlap(one: Box, other: Box) -> float:
    width, height = (
        min(one[i] + one[i + 2], other[i] + other[i + 2]) - max(one[i], other[i]) for i in (0, 1)
    )
    return max(width, 0) * max(height, 0) / min(one[2] * one[3], other[2] * other[3])
