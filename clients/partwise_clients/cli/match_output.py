"""Matches of either kind of model as text and CSV."""

import csv
import sys
import time
from collections.abc import Sequence
from typing import Any

from partwise_learner import wording

from .finding import Nothing
from .terminal import printable
from .times import for_programs

VERDICTS = wording.VERDICTS | {False: "ODD"}  # to stand out among many lines
_BOX_COLUMNS = ["box_x", "box_y", "box_width", "box_height"]
_OWN_COLUMNS = ["reason", "threshold", "category", "confidence"]  # named as the match's attributes
_PART_COLUMNS = [
    *("typical", "x", "y", "scale", "angle", "missing", "displaced", "unexpected", "unexpected_count"),
    *_OWN_COLUMNS,
    *_BOX_COLUMNS,
    *("flaws", "flaw_strength"),
]


def describe(match: Any) -> str:
    """A result, less its source, for a person to read."""
    if isinstance(match, Nothing):
        return match.reason
    if hasattr(match, "label"):
        return f"{'unknown' if match.label is None else match.label}, score {match.score:.3f}"
    threshold = "no threshold" if match.threshold is None else f"threshold {match.threshold:.3f}"
    category = "no category" if match.category is None else f"category {match.category}"
    phrases = [
        VERDICTS[match.typical] + (f" ({match.reason})" if match.reason else ""),
        f"score {match.score:.3f}, {threshold}",
        f"{category}, box {_boxes([match])}, confidence {match.confidence:.2f}",
    ]
    if match.parts:
        phrases.append(f"{sum(part.found for part in match.parts)} of {len(match.parts)} parts found")
    if match.typical:  # the reason of an odd one names them
        phrases += [f"{name} {ids.replace(' ', ', ')}" for name, ids in _parts_at_fault(match).items() if ids]
    if match.unexpected:
        phrases.append(f"unexpected at {_places(match.unexpected)}")
    phrases += [f"{name} at ({x:.1f}, {y:.1f})" for name, (x, y) in match.marks.items()]
    if match.flaws:
        phrases.append(f"flaws at {_boxes(match.flaws)}, strength {match.flaws[0].strength:.1f}")
    return "; ".join(phrases)


class CsvWriter:
    """Prints a row for each result, with columns for the parts or the labels of a snapshot.

    The last columns are `time`, by default that of writing, and any `more` that `write` will be given.
    """

    def __init__(self, snapshot: Any, more: Sequence[str] = ()) -> None:
        if hasattr(snapshot, "parts"):
            ids = sorted(part.id for category in snapshot.categories for part in category.parts)
            columns = _PART_COLUMNS + [f"part{id}_{name}" for id in ids for name in ("found", "x", "y")]
            marks = dict.fromkeys(name for category in snapshot.categories for name in category.marks)
            columns += [f"mark_{name}_{axis}" for name in marks for axis in "xy"]
        else:
            columns = ["label", *(f"score_{known.label}" for known in snapshot.objects)]
        self._columns = ["source", "error", "images", "score", *columns, "time", *more]
        self._writer = csv.writer(sys.stdout, lineterminator="\n")
        self._writer.writerow(map(_cell, self._columns))

    def write(self, result: Any, **more: Any) -> None:
        row = _row(result) | more | {"time": for_programs(more.get("time") or time.time())}
        self._writer.writerow(_cell(row.get(column)) for column in self._columns)
        sys.stdout.flush()


def _parts_at_fault(match: Any) -> dict[str, str]:
    return {
        "missing": " ".join(map(str, match.missing)),
        "displaced": " ".join(str(part.id) for part in match.displaced),
    }


def _places(sightings: list[Any]) -> str:
    return " ".join(f"({round(spot.x)}, {round(spot.y)})" for spot in sightings)


def _boxes(results: list[Any]) -> str:
    return " ".join(",".join(str(round(side)) for side in result.box) for result in results)


def _row(result: Any) -> dict[str, Any]:
    if hasattr(result, "error"):
        return {"source": result.source, "error": result.error}
    if isinstance(result, Nothing):
        return {"source": result.source, "reason": result.reason}
    row = {"source": result.source, "images": result.images, "score": result.score}
    if hasattr(result, "label"):
        return (
            row
            | {"label": result.label}
            | {f"score_{label}": score for label, score in result.scores.items()}
        )
    row |= result.pose.to_dict() | _parts_at_fault(result) | dict(zip(_BOX_COLUMNS, result.box, strict=True))
    row |= {name: getattr(result, name) for name in ("typical", *_OWN_COLUMNS)}
    row |= {"unexpected": _places(result.unexpected), "unexpected_count": len(result.unexpected)}
    if result.flaws:
        row |= {"flaws": _boxes(result.flaws), "flaw_strength": result.flaws[0].strength}
    for part in result.parts:
        row |= {f"part{part.id}_found": part.found, f"part{part.id}_x": part.x, f"part{part.id}_y": part.y}
    for name, (x, y) in result.marks.items():
        row |= {f"mark_{name}_x": x, f"mark_{name}_y": y}
    return row


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.6g}"
    if not isinstance(value, str):
        return value
    text = printable(value) if sys.stdout.isatty() else value
    # A spreadsheet would run a name that starts like a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
