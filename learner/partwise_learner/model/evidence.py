"""What a verdict rests on: the cues, the heat behind the local one, and the calibration that fits them."""

from typing import NamedTuple

import numpy as np

from ..appearance.aligned import COLOUR, GRAY
from ..judging.accepted import Example
from ..judging.calibration import LOCAL_FIT, Calibration, cues_of, local_fit
from ..parts.finder import Findings
from .categories import Reading


class Evidence(NamedTuple):
    """`heat` is (rows, columns): of the detail's cells if it is `fine`, else of the frame's.

    In `findings`, a whole whose absence is excused counts as found.
    """

    cues: np.ndarray
    heat: np.ndarray
    calibration: Calibration
    fine: bool
    findings: Findings

    @property
    def score(self) -> float:
        return self.calibration.score(self.cues)

    @property
    def surprise(self) -> np.ndarray:
        """Squared departures, in units of the usual one."""
        return self.heat**2


def evidence_of(reading: Reading, rate: float) -> Evidence:
    """An odd picture is excused as far as it is like the accepted ones."""
    evidence, accepted = _unexcused(reading), reading.category.inspector.accepted
    cues, heat, calibration, fine, findings = evidence
    if not accepted or (evidence.score >= calibration.threshold(rate) and findings.wholes.found.all()):
        return evidence
    misses = _misses(reading, fine)
    if not (alike := [example for example in accepted if example.resonates(misses)]):
        return evidence
    usual, allowance = np.sqrt(calibration.surprise_at(0)), np.max([each.allowance for each in alike], axis=0)
    heat = np.maximum(heat - usual * allowance, np.minimum(heat, usual))
    cues = cues + np.max([example.credit for example in alike], axis=0)
    cues[LOCAL_FIT] = local_fit(heat.max() ** 2)
    lacking = np.isin(reading.category.finder.wholes.ids, np.concatenate([each.lacking for each in alike]))
    return Evidence(cues, heat, calibration, fine, _as_if_found(findings, lacking))


def example_of(reading: Reading) -> Example:
    cues, heat, calibration, fine, findings = _unexcused(reading)
    credit = np.maximum(np.array([calibration.usual(cue) for cue in range(len(cues))]) - cues, 0)
    lacking = reading.category.finder.wholes.ids[~findings.wholes.found]
    return Example.of(_misses(reading, fine), heat / np.sqrt(calibration.surprise_at(0)), credit, lacking)


def places_of(reading: Reading, evidence: Evidence) -> np.ndarray:
    """The caller's x + iy for each cell of the heat."""
    if evidence.fine and (inspection := reading.sight.inspection):
        return inspection.places
    return reading.sight.alignment.in_source(reading.category.grid.inner_basis).reshape(evidence.heat.shape)


def _unexcused(reading: Reading) -> Evidence:
    category, sight, findings = reading.category, reading.sight, reading.findings
    cues = cues_of(sight.comparison, findings.share_found)
    if len(category.inspector.ignored_cells):
        findings = _as_if_found(findings, category.inspector.ignores(category.finder.wholes.homes))
    if sight.inspection and category.inspector.calibration.ready:
        cues[LOCAL_FIT] = local_fit(sight.inspection.heat.max() ** 2)
        return Evidence(cues, sight.inspection.heat, category.inspector.calibration, True, findings)
    calibration = category.calibration(sight.colour)
    return Evidence(cues, np.sqrt(sight.comparison.surprise), calibration, False, findings)


def _as_if_found(findings: Findings, excused: np.ndarray) -> Findings:
    wholes = findings.wholes
    strays = wholes.strays * ~excused[:, None]
    return findings._replace(wholes=wholes._replace(found=wholes.found | excused, strays=strays))


def _misses(reading: Reading, fine: bool) -> np.ndarray:
    category, sight = reading.category, reading.sight
    if fine and sight.inspection and (detail := category.inspector.detail):
        return detail.misses(sight.inspection.look)
    misses = sight.appearance.values - category.modes.nearest(sight.comparison.distances)
    return misses[: COLOUR if sight.colour else GRAY].reshape(-1, *category.grid.cells)
