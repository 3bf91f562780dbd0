"""A model's snapshot, of either kind, as a line, a table or a figure."""

from typing import TYPE_CHECKING, Any

from ..wording import plural
from .terminal import console, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from rich.table import Table


def print_snapshot(snapshot: Any, limit: int | None = None) -> None:
    """Print a summary, and a table of the first `limit` parts, or of a view recogniser's objects."""
    print(summary(snapshot))
    contents = contents_table(snapshot, limit)
    if contents.row_count:
        console().print(contents)


def summary(snapshot: Any) -> str:
    if not snapshot.images:
        return "The model is empty: it has learned no images yet."
    has_parts = hasattr(snapshot, "parts")
    number, noun = (len(snapshot.parts), "part") if has_parts else (len(snapshot.objects), "object")
    frame = f", in a frame {snapshot.shape[0]} high and {snapshot.shape[1]} wide" if snapshot.shape else ""
    return f"{plural(number, noun)} after {plural(snapshot.images, 'image')}{frame}: {snapshot.status}"


def contents_table(snapshot: Any, limit: int | None = None) -> "Table":
    if not hasattr(snapshot, "parts"):
        objects = [(known.label, known.seen, known.kept) for known in snapshot.objects[:limit]]
        return table(["label", "views seen", "views kept"], objects, left=["label"])
    rows = [
        (
            rank,
            part.id,
            part.scale,
            f"{part.x:.1f}",
            f"{part.y:.1f}",
            f"{2 * part.ellipse.major:.1f}",
            f"{2 * part.ellipse.minor:.1f}",
            round(part.ellipse.angle),
            f"{part.frequency:.0%}",
            f"{part.salience:.2f}",
            "-" if part.parent is None else part.parent,
        )
        for rank, part in enumerate(snapshot.parts[:limit], 1)
    ]
    return table(
        ["#", "id", "scale", "x", "y", "length", "width", "angle", "frequency", "salience", "parent"], rows
    )


def draw(snapshot: Any) -> "Figure":
    if hasattr(snapshot, "parts"):
        from partwise_learner.figures.parts import draw_snapshot

        return draw_snapshot(snapshot)
    from partwise_learner.figures.views import draw_view_snapshot

    return draw_view_snapshot(snapshot)
