"""Every object in a scene: the detectors propose, and each category's edges and parts dispose."""

import math
from typing import NamedTuple

from ..errors import BadInput
from ..judging.calibration import PARTS_FOUND
from ..online import Mapped
from ..piecewise import interpolated
from ..pose.detector import Placement
from ..results import Box, Match
from .categories import Categories, Reading
from .category import Category
from .prepared import Prepared
from .proposing import proposals, size_of
from .recognition import Recognition
from .report import report

MOST_OBJECTS = 64  # bounds the time, and the reply

_FOUND = 0.52  # of the detector's usual response, which weighs as the vigilance does
_RESPONSE_WEIGHT = 0.85  # against the fine correlation, in the evidence for an object
_ENERGY = 1.1  # times the usual energy of the edges, beyond which the evidence is discounted
_BY_PARTS = (0.0, 0.35), (0.7, 1.0)  # what is left of the evidence, at two shares of the usual parts found
_OVERLAP = 0.3  # of the smaller box, from which two are one object


class _Proposal(NamedTuple):
    strength: float
    category: Category
    placement: Placement
    box: Box

    @classmethod
    def of(cls, strength: float, category: Category, placement: Placement) -> "_Proposal":
        centre, zoom = map(complex, placement)
        return cls(strength, category, placement, category.aligner.box((centre, zoom, 1j * zoom)))


def find(model: Categories, scene: Prepared, masks: bool, anomaly_map: Mapped) -> list[Match]:
    """A match for each object, the most confident first."""
    categories = [
        category for category in model.all if category.scene is None and len(category.finder.parts.ids)
    ]
    if categories and not any(category.aligner.glance.usual[0] > 0 for category in categories):
        raise BadInput("the model cannot find objects yet: let it learn some more images")
    if scene.useless:
        return []
    proposed = [
        _Proposal.of(response, category, placement)
        for category in categories
        for response, placement in proposals(category.aligner, scene)
    ]
    proposed.sort(key=lambda each: -each.strength)
    seen = [found for each in _apart(proposed, 2 * MOST_OBJECTS) if (found := _seen(each, model, scene))]
    seen.sort(key=lambda each: -each[0].strength)
    kept = _apart([proposal for proposal, _ in seen], MOST_OBJECTS, across_categories=True)
    return [
        report(model, scene, reading, masks, proposal.strength, anomaly_map=anomaly_map)
        for proposal, reading in seen
        if any(proposal is each for each in kept)
    ]


def _seen(proposal: _Proposal, model: Categories, scene: Prepared) -> tuple[_Proposal, Reading] | None:
    """With the strength of all the evidence, if that comes to 1: the fine edges', and then the parts'."""
    response, category, placement, _ = proposal
    sight = category.see(scene, placement)
    fine = max(sight.correlation, 0) / category.vigilance
    strength = (response / _FOUND) ** _RESPONSE_WEIGHT * fine ** (1 - _RESPONSE_WEIGHT)
    # The even edges of a blur excite any filter more than an object's do; but a small one is blurred too.
    smallness = math.sqrt(min(size_of(placement, category.aligner, scene), 1))
    strength *= min(_ENERGY * category.aligner.template.energy / smallness / sight.appearance.edge_energy, 1)
    if strength < 1:
        return None
    # Cut out again where it proves to be, so that it is resampled no more than the learned ones were.
    sight = category.see(scene, sight.alignment.placement)
    reading = model.reading(scene, Recognition(category, sight, True))
    if usual := category.in_gray.usual(PARTS_FOUND):
        strength *= interpolated(reading.findings.share_found / usual, *_BY_PARTS)
    return (_Proposal.of(strength, category, sight.alignment.placement), reading) if strength >= 1 else None


def _apart(ranked: list[_Proposal], most: int, *, across_categories: bool = False) -> list[_Proposal]:
    """Those that no earlier one overlaps."""
    kept: list[_Proposal] = []
    for proposal in ranked:
        rivals = (each for each in kept if across_categories or each.category is proposal.category)
        if len(kept) < most and not any(_overlap(proposal.box, each.box) > _OVERLAP for each in rivals):
            kept.append(proposal)
    return kept


def _overlap(one: Box, other: Box) -> float:
    width = min(one[0] + one[2], other[0] + other[2]) - max(one[0], other[0])
    height = min(one[1] + one[3], other[1] + other[3]) - max(one[1], other[1])
    return max(width, 0) * max(height, 0) / min(one[2] * one[3], other[2] * other[3])
