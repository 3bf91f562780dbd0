"""Whether a picture is typical, and the reason in plain words where it is not or no one can say."""

import cmath
import math
from typing import NamedTuple

from ..judging.calibration import EDGE_CORRELATION, LEAST_IMAGES, LOCAL_FIT, PARTS_FOUND
from ..judging.convergence import LATELY
from ..judging.drift import STRANGER
from ..results import part_label
from ..settings import LOWEST_RATE
from .categories import ENOUGH, Categories, Reading
from .category import Category
from .evidence import Evidence, evidence_of
from .explain import Faults, explain, lacks_a_whole

_CUE_REASONS = {
    EDGE_CORRELATION: "its overall look is unusual",
    LOCAL_FIT: "one place looks unusual",
    PARTS_FOUND: "few of its usual parts are found",
}


class Verdict(NamedTuple):
    score: float
    threshold: float | None
    typical: bool | None
    reason: str | None
    faults: Faults
    evidence: Evidence


def why_no_verdicts(model: Categories, category: Category | None) -> str | None:
    """Why a category, or a model that has none, cannot be trusted to judge."""
    if model.tally.different < ENOUGH:
        return f"a verdict needs {ENOUGH} different images, and the model has had {model.tally.different}"
    if category is None:
        return "the model has found no kind of object in its images"
    if not category.in_gray.ready:
        seen = category.in_gray.seen[0]
        return f"this kind of object is new: a verdict needs {LEAST_IMAGES} images of it, not {seen}"
    if not category.convergence.is_structured(category.finder.parts):
        yet = " yet" if category.counts.images < LATELY else ""
        return f"the model has found no parts{yet} to judge by"
    return None


def judge(model: Categories, reading: Reading, brief: bool = False) -> Verdict:
    """What no threshold should let pass also scores under every threshold."""
    category, rate = reading.category, model.settings.false_alarm_rate
    evidence = evidence_of(reading, rate)
    cues, calibration, findings = evidence.cues, evidence.calibration, evidence.findings
    score, nothing = evidence.score, Faults([], [], [])
    untrusted = why_no_verdicts(model, category)
    threshold = None if untrusted else calibration.threshold(rate)
    if outright := why_outright(model, reading, trusted=not untrusted):
        return Verdict(
            min(score, calibration.threshold(LOWEST_RATE) - 1), threshold, False, outright, nothing, evidence
        )
    if threshold is None:
        return Verdict(score, None, None, untrusted, nothing, evidence)
    if lacks_a_whole(category.finder.wholes, findings.wholes, rate):
        score = min(score, calibration.threshold(LOWEST_RATE) - 1)
    if brief and score >= threshold:
        return Verdict(score, threshold, True, None, nothing, evidence)
    if brief and not reading.member and category.scene is None:  # its faults would not be its reason
        return Verdict(score, threshold, False, STRANGER, nothing, evidence)
    if score >= threshold:
        faults = explain(category, findings, evidence.surprise) if calibration.is_flawed(cues) else nothing
        return Verdict(score, threshold, True, None, faults, evidence)
    faults = explain(category, findings, evidence.surprise)
    reason = (
        _listed(faults, category.finder.name_of)
        or _CUE_REASONS[int(calibration.shortfalls(cues)[: len(_CUE_REASONS)].argmax())]
    )
    return Verdict(
        score,
        threshold,
        False,
        reason if reading.member or category.scene is not None else STRANGER,
        faults,
        evidence,
    )


def why_outright(model: Categories, reading: Reading, trusted: bool) -> str | None:
    """Why a picture is odd whatever its score."""
    category, rate = reading.category, model.settings.false_alarm_rate
    if reading.fault and (reading.useless or (trusted and reading.member)):
        return reading.fault
    if not trusted and not any(why_no_verdicts(model, each) is None for each in model.all):
        return None
    if not reading.member:
        return None if trusted else STRANGER
    if (share := max(model.share_of(category), category.counts.peak)) < rate:
        return f"its kind of object is rare: {100 * share:.2g} % of the stream"
    zoom = reading.sight.alignment.placement.zoom
    if trusted and not category.aligner.poses.is_usual(zoom):
        return f"it is turned by {abs(math.degrees(cmath.phase(zoom))):.0f}°, which is unusual"
    return None


def _listed(faults: Faults, names: dict[int, str]) -> str:
    def parts(ids: list[int], state: str) -> str:
        listed = ", ".join(part_label(id_, names.get(id_)) for id_ in ids)
        return f"part {listed} is {state}" if len(ids) == 1 else f"parts {listed} are {state}"

    clauses = [
        parts(ids, state)
        for ids, state in ((faults.missing, "missing"), ([id_ for id_, _ in faults.displaced], "displaced"))
        if ids
    ]
    return "; ".join(clauses + ["it shows something unexpected"] * bool(faults.unexpected))
