"""Matches of either kind of model as text, CSV and pictures."""

import csv
import io
import sys
from typing import TYPE_CHECKING, Any

from .terminal import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from partwise_learner.images import LazyImage

_VERDICTS = {True: "typical", False: "ODD", None: "not calibrated yet"}
_PART_COLUMNS = ["typical", "x", "y", "scale", "angle", "missing", "displaced", "unexpected"]


def describe(match: Any) -> str:
    """One line for a person to read."""
    if hasattr(match, "label"):
        return f"{match.source}: {'unknown' if match.label is None else match.label}, score {match.score:.3f}"
    found = sum(part.found for part in match.parts)
    phrases = [
        f"{_VERDICTS[match.typical]}, score {match.score:.3f}",
        f"{found} of {len(match.parts)} parts found",
    ]
    if match.missing:
        phrases.append(f"missing {', '.join(map(str, match.missing))}")
    if match.displaced:
        phrases.append(f"displaced {', '.join(str(part.id) for part in match.displaced)}")
    if match.unexpected:
        phrases.append(
            f"unexpected at {' '.join(f'({spot.x:.0f}, {spot.y:.0f})' for spot in match.unexpected)}"
        )
    return f"{match.source}: {'; '.join(phrases)}"


class CsvWriter:
    """Prints a row for each result, with columns for the parts or the labels of a snapshot."""

    def __init__(self, snapshot: Any) -> None:
        if hasattr(snapshot, "parts"):
            ids = sorted(part.id for part in snapshot.parts)
            columns = _PART_COLUMNS + [f"part{id}_{name}" for id in ids for name in ("found", "x", "y")]
        else:
            columns = ["label", *(f"score_{known.label}" for known in snapshot.objects)]
        self._columns = ["source", "error", "images", "score", *columns]
        self._writer = csv.writer(sys.stdout, lineterminator="\n")
        self._writer.writerow(map(_cell, self._columns))

    def write(self, result: Any) -> None:
        row = _row(result)
        self._writer.writerow(_cell(row.get(column)) for column in self._columns)
        sys.stdout.flush()


def draw(matches: list[tuple[Any, "LazyImage"]]) -> "Figure":
    from partwise_learner.images import to_picture

    if not hasattr(matches[0][0], "label"):
        from partwise_learner.figures.parts import draw_matches

        return draw_matches([(match, to_picture(image)) for match, image in matches])

    from matplotlib.image import imread

    from partwise_learner.figures.canvas import panels, to_png
    from partwise_learner.figures.views import draw_view_match

    figures = [draw_view_match(match, image) for match, image in matches]
    if len(figures) == 1:
        return figures[0]
    sheet, axes = panels(len(figures), 2, (7.2, 2.8))
    for panel, figure in zip(axes, figures, strict=True):
        panel.imshow(imread(io.BytesIO(to_png(figure))))
    return sheet


def _row(result: Any) -> dict[str, Any]:
    if hasattr(result, "error"):
        return {"source": result.source, "error": result.error}
    row = {"source": result.source, "images": result.images, "score": result.score}
    if hasattr(result, "label"):
        return (
            row
            | {"label": result.label}
            | {f"score_{label}": score for label, score in result.scores.items()}
        )
    row |= result.pose.to_dict() | {
        "typical": result.typical,
        "missing": " ".join(map(str, result.missing)),
        "displaced": " ".join(str(part.id) for part in result.displaced),
        "unexpected": len(result.unexpected),
    }
    for part in result.parts:
        row |= {f"part{part.id}_found": part.found, f"part{part.id}_x": part.x, f"part{part.id}_y": part.y}
    return row


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.6g}"
    if not isinstance(value, str):
        return value
    text = printable(value) if sys.stdout.isatty() else value
    # A spreadsheet would run a name that starts like a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
