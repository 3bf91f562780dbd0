"""The steps that bring a stored part model up to the present format."""

from typing import Any

import msgspec
import numpy as np

from ..migration import Migrations
from ..storage import Arrays, record_to_array, take_array, take_record


class _Clock1(msgspec.Struct):
    images: int
    age: float
    evidence: float
    colour: float
    started: int
    next_id: int


class _Header1(msgspec.Struct):
    settings: dict[str, Any]
    shape: tuple[int, int] | None
    frozen: bool
    clock: _Clock1


_RENAMED_IN_2 = {
    "template.unrest": "template.variance",
    "template.certainty": "template.information",
    "modes.unrest": "modes.variance",
    "catalogue.twins": "catalogue.finders",
    "convergence.likeness": "convergence.coherences",
    "pictures.": "pixel_maps.",
    "in_gray.": "calibration.gray.",
    "in_colour.": "calibration.colour.",
}
_DEFAULT_FEATURE_WEIGHTS_1 = [2.5, 2.5, 0.45, 0.45, 0.1, 0.8, 0.1, 0.5, 0.5]
_RATES_2 = np.array([0.002, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5])


def _to_format_2(arrays: Arrays) -> None:
    """The one layout becomes a category, and stores the feature weights that format 1 took for granted."""
    old = take_record(arrays, "header", _Header1)
    clock, category = old.clock, {_renamed(name): array for name, array in arrays.items() if name != "header"}
    tally: dict[str, Any] = {"images": clock.images}
    header = {
        "settings": old.settings,
        "frozen": old.frozen,
        "tally": tally,
        "next_id": clock.next_id,
        "pool": [],
    }
    arrays.clear()
    header["categories"] = []
    if old.shape and (clock.evidence or clock.started):  # otherwise blank images had fixed the frame
        weighted, rate = old.settings.get("preset") == "default", old.settings.get("false_alarm_rate")
        category["feature_weights"] = np.array(_DEFAULT_FEATURE_WEIGHTS_1 if weighted else [1.0] * 9)
        seen, drift_ends, converged = take_array(category, "convergence.marks", np.int64, (3,)).tolist()
        category["convergence.marks"] = np.array([seen, converged])
        judging = [
            _calibration_to_format_2(category, f"calibration.{kind}", rate) for kind in ("gray", "colour")
        ]
        tally |= {"different": max(round(clock.age), 40 * any(judging)), "next_category": 2}
        tally["drift"] = {"remaining": min(max(drift_ends - clock.images, 0), 100)}
        counts = {"images": clock.images, "evidence": clock.evidence, "colour": clock.colour}
        counts |= {"presence": clock.evidence, "peak": 1.0}
        header["categories"] = [
            {
                "id": 1,
                "shape": old.shape,
                "cropped": False,
                "started": clock.started,
                "counts": counts,
                "pictures": [],
            }
        ]
        arrays |= {f"category.0.{name}": array for name, array in category.items()}
    arrays |= {"header": record_to_array(header), "latest": np.zeros((8, 48, 48), np.float32)}


def _calibration_to_format_2(arrays: Arrays, name: str, rate: Any) -> bool:
    """Keep the cues that counted, and the threshold at the model's own rate. Returns whether there is one.

    Thresholds for other rates lie on an exponential tail through it, until the model learns on.
    """
    [seen] = take_array(arrays, f"{name}.seen", np.int64, (1,)).tolist()
    calibrated, threshold = take_array(arrays, f"{name}.threshold", np.float64, (2,)).tolist()
    rows = np.arange(max(seen - 480, min(10, seen // 2), seen // 4), max(seen, 0)) % 500
    cues = np.zeros((500, 4))
    cues[: len(rows)] = take_array(arrays, f"{name}.cues", np.float64, (500, 4))[rows]
    thresholds = np.log(2 * _RATES_2)
    if calibrated and isinstance(rate, float) and rate > 0:
        thresholds += threshold - np.log(2 * rate)
    judging = bool(calibrated) or len(rows) >= 30  # too low a rate had kept format 1 from ever judging
    del arrays[f"{name}.threshold"]
    arrays |= {
        f"{name}.cues": cues,
        f"{name}.seen": np.array([len(rows)]),
        f"{name}.thresholds": np.append(judging, thresholds),
    }
    return judging


def _renamed(name: str) -> str:
    return next((name.replace(old, new) for old, new in _RENAMED_IN_2.items() if name.startswith(old)), name)


MIGRATIONS: Migrations[Arrays] = {2: _to_format_2}
