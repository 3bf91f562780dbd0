"""Every object in a scene: the detectors propose, and each category's vigilance disposes."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..errors import BadInput
from ..online import Mapped
from ..pose import detector
from ..pose.detector import Placement
from ..pose.usual import SIZE_STEP
from ..results import Box, Match
from .categories import Categories
from .category import Category, Sight
from .prepared import Prepared
from .recognition import Recognition
from .report import box_round, report

MOST_OBJECTS = 64  # bounds the time, and the reply

_SIZES = SIZE_STEP ** np.arange(-6, 10)  # from half to three times the learned size
_SMALLEST_CELL = 1.5  # pixels of the picture; under this an object has too few to be known by
_LARGEST = 1.3  # of the picture's longer side, for the frame's
_SMALL_SIZE_COST = 0.25  # of the usual response an octave: a scene has many more small places
_PROPOSED, _FOUND = 0.42, 0.52  # of the usual response: to be aligned, and to weigh as the vigilance does
_RESPONSE_WEIGHT = 0.85  # against the fine correlation, in the evidence for an object
_OVERLAP = 0.3  # of the smaller box, from which two are one object


class _Proposal(NamedTuple):
    response: float
    category: Category
    placement: Placement
    box: Box


def find(model: Categories, scene: Prepared, masks: bool, anomaly_map: Mapped) -> list[Match]:
    """A match for each object, the most confident first."""
    categories = [
        category for category in model.all if category.scene is None and len(category.finder.parts.ids)
    ]
    if categories and not any(category.aligner.detector.usual[0] > 0 for category in categories):
        raise BadInput("the model cannot find objects yet: let it learn some more images")
    if scene.useless:
        return []
    proposals = [each for category in categories for each in _proposals(category, scene)]
    found: list[tuple[float, _Proposal, Sight]] = []
    for proposal in _apart(sorted(proposals, key=lambda each: -each.response), 2 * MOST_OBJECTS):
        category, sight = proposal.category, proposal.category.see(scene, proposal.placement)
        fine = max(sight.correlation, 0) / category.vigilance
        strength = (proposal.response / _FOUND) ** _RESPONSE_WEIGHT * fine ** (1 - _RESPONSE_WEIGHT)
        if strength >= 1:
            # Cut out again where it proves to be, so that it is resampled no more than the learned ones were.
            sight = category.see(scene, sight.alignment.placement)
            found.append((strength, proposal._replace(box=_box(category, sight.alignment.placement)), sight))
    found.sort(key=lambda each: -each[0])
    kept = _apart([proposal for _, proposal, _ in found], MOST_OBJECTS, across_categories=True)
    return [
        report(
            model,
            scene,
            model.reading(scene, Recognition(proposal.category, sight, True)),
            masks,
            strength,
            anomaly_map=anomaly_map,
        )
        for strength, proposal, sight in found
        if any(proposal is each for each in kept)
    ]


def _proposals(category: Category, scene: Prepared) -> list[_Proposal]:
    """The peaks of a detector's response, as shares of the usual one, at each size and usual angle."""
    aligner, proposals = category.aligner, []
    usual, learned = aligner.detector.usual[0], aligner.poses.source_zoom / scene.frame.to_source[0]
    for size in _SIZES.tolist() if usual > 0 else ():
        side = aligner.coarse_side * learned * size
        if side < _SMALLEST_CELL or learned * size * max(category.shape) > _LARGEST * max(scene.gray.shape):
            continue
        cost = _SMALL_SIZE_COST * max(-math.log2(size), 0)
        for turn in aligner.poses.turns.tolist():
            sides = np.array(scene.gray.shape) / 2 / side
            down, across = np.ceil(abs(turn.real) * sides + abs(turn.imag) * sides[::-1]).astype(int).tolist()
            responses = (
                detector.scan(scene.coarse(side), aligner.detector.filter, 0j, side * turn, (down, across))
                / usual
                - cost
            )
            if responses.max() > _PROPOSED:
                for y, x in np.argwhere(
                    (responses > _PROPOSED) & (responses == ndimage.maximum_filter(responses, 3))
                ).tolist():
                    placement = Placement(side * turn * complex(x - across, y - down), learned * size * turn)
                    proposals.append(
                        _Proposal(float(responses[y, x]), category, placement, _box(category, placement))
                    )
    return proposals


def _box(category: Category, placement: Placement) -> Box:
    return box_round(placement.centre + placement.zoom * category.aligner.extent, 1.0)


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
