"""From a reading to a Match: the verdict, and each part's place and the pose in the caller's pixels."""

import cmath
import math
from typing import Any

from ..images import Frame
from ..online import Mapped
from ..results import Match, Pose
from .categories import Categories, Reading
from .flaws import calm_map, locate_flaws
from .locating import located_parts, sighting
from .prepared import Prepared
from .verdict import judge, why_no_verdicts

_STEEPNESS = 8  # of the confidence, which is a half at the vigilance; steeper ties more of the sure ones at 1


def report(
    model: Categories,
    picture: Prepared,
    reading: Reading | None,
    masks: bool,
    strength: float | None = None,
    *,
    anomaly_map: Mapped = False,
    brief: bool = False,
) -> Match:
    """Describe a reading, before it is learned. `strength` is the evidence from `find`; 1 just does."""
    frame = picture.frame
    if reading is None:
        typical, reason = False if picture.useless else None, picture.useless or why_no_verdicts(model, None)
        heat = calm_map(frame.source_shape) if _is_mapped(anomaly_map, False) else None
        return _bare(model, frame, 0.0, typical, reason=reason, anomaly_map=heat)
    category, alignment = reading.category, reading.sight.alignment
    aligner, verdict = category.aligner, judge(model, reading, brief)
    if brief and verdict.typical is not False:
        return _bare(model, frame, verdict.score, verdict.typical, threshold=verdict.threshold)
    placement = alignment.placement
    way, zoom = picture.way_to_source(placement), placement.zoom
    usual = aligner.poses.placement(picture.side) if aligner.cropped else picture.fitted(category.shape)
    if strength is not None:  # a scene's size says nothing of the object's
        usual = usual._replace(zoom=aligner.poses.source_zoom / frame.to_source[0])
    if strength is None:
        strength = reading.sight.correlation / max(category.vigilance, 0.1) if not reading.useless else 0.0
    odds = max(strength, 0.0) ** _STEEPNESS
    mapped = _is_mapped(anomaly_map, verdict.typical is False and reading.member)
    parts = located_parts(reading, verdict.faults, frame.source_shape if masks else None)
    heat, flaws = locate_flaws(
        reading, verdict, model.settings.false_alarm_rate, parts, frame.source_shape, mapped
    )
    return Match(
        source=frame.source,
        source_shape=frame.source_shape,
        images=model.tally.images,
        score=verdict.score,
        typical=verdict.typical,
        pose=Pose(
            way[0].real,
            way[0].imag,
            abs(zoom / usual.zoom),
            math.degrees(cmath.phase(zoom)),
            abs(zoom) * frame.to_source[0],
        ),
        parts=parts,
        missing=verdict.faults.missing,
        displaced=[sighting(reading, id_, hypothesis) for id_, hypothesis in verdict.faults.displaced],
        unexpected=[sighting(reading, None, hypothesis) for hypothesis in verdict.faults.unexpected],
        threshold=verdict.threshold,
        reason=verdict.reason,
        category=category.id if reading.member else None,
        box=aligner.box(way),
        confidence=odds / (1 + odds),
        marks={
            name: point
            for marked in model.marked
            if marked.category == category.id and not reading.useless
            for name, point in marked.follow(picture, category, alignment, reading.findings.wholes).items()
        },
        flaws=flaws,
        anomaly_map=heat,
    )


def _bare(model: Categories, frame: Frame, score: float, typical: bool | None, **more: Any) -> Match:
    """With no parts, and the whole picture for its object."""
    left, top, width, height = frame.box
    pose = Pose(left + (width - 1) / 2, top + (height - 1) / 2, 1.0, 0.0)
    known = frame.source, frame.source_shape, model.tally.images, score, typical, pose
    return Match(*known, [], [], [], [], box=frame.box, **more)


def _is_mapped(wanted: Mapped, is_odd_member: bool) -> bool:
    """The heat of a picture of no known kind, against the nearest, shows nothing worth keeping."""
    return is_odd_member if wanted == "odd" else bool(wanted)
