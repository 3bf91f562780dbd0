"""A model's snapshot, of either kind, as a line, a table or a figure."""

from typing import TYPE_CHECKING, Any

from partwise_learner.wording import plural

from .terminal import console, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from rich.table import Table


def print_snapshot(snapshot: Any, limit: int | None = None) -> None:
    """Print a summary, and the first `limit` parts of each category, or a view recogniser's objects."""
    print(summary(snapshot))
    print_advice(snapshot)
    if doubt := doubt_of_parts(snapshot):
        print(doubt)
    categories = several_categories(snapshot)
    for category in categories:
        print(f"\nCategory {category.id}, share {category.share:.0%}: {_parts_line(category)}")
        _print_filled(contents_table(category, limit))
    if not categories:
        _print_filled(contents_table(snapshot, limit))


def print_advice(snapshot: Any) -> None:
    if advice := getattr(snapshot, "advice", None):
        print(advice)


def doubt_of_parts(snapshot: Any) -> str | None:
    """Why a model that lists parts has none to judge by."""
    if snapshot.status != "no structure" or not getattr(snapshot, "parts", None):
        return None
    return (
        "The learned images are too unlike each other, so the parts may be chance, and no verdict rests on "
        "them. Crop closer to the object; the paper preset also needs pictures that are aligned."
    )


def several_categories(snapshot: Any) -> list[Any]:
    """Empty if there is only one, which the snapshot itself describes."""
    categories = getattr(snapshot, "categories", [])
    return categories if len(categories) > 1 else []


def summary(snapshot: Any) -> str:
    images = plural(snapshot.images, "image")
    if not snapshot.images:
        return "The model is empty: it has learned no images yet."
    if not hasattr(snapshot, "parts"):
        return (
            f"{plural(len(snapshot.objects), 'object')} after {images}{_frame(snapshot)}: {snapshot.status}"
        )
    if categories := several_categories(snapshot):
        return f"{len(categories)} categories after {images}: {snapshot.status}"
    if snapshot.mean_image is None:
        return f"0 parts after {images}, with no kind of object found: {snapshot.status}"
    return _parts_line(snapshot)


def categories_table(categories: list[Any]) -> "Table":
    rows = [(it.id, f"{it.share:.0%}", f"{it.images:,}", len(it.parts), it.status) for it in categories]
    return table(["category", "share", "images", "parts", "status"], rows, left=["status"])


def _parts_line(described: Any) -> str:
    """Of a snapshot, or of one of its categories."""
    parts, images = plural(len(described.parts), "part"), plural(described.images, "image")
    return f"{parts} after {images}{_frame(described)}: {described.status}"


def _frame(described: Any) -> str:
    shape = described.shape
    return f", in a frame {shape[0]} high and {shape[1]} wide" if shape else ""


def _print_filled(contents: "Table") -> None:
    if contents.row_count:
        console().print(contents)


def contents_table(snapshot: Any, limit: int | None = None) -> "Table":
    from partwise_learner.results import part_label

    if not hasattr(snapshot, "parts"):
        objects = [(known.label, known.seen, known.kept) for known in snapshot.objects[:limit]]
        return table(["label", "views seen", "views kept"], objects, left=["label"])
    rows = [
        (
            part_label(part.id, part.name),
            "whole" if part.whole else part.scale,
            f"{part.x:.1f}",
            f"{part.y:.1f}",
            f"{2 * part.ellipse.major:.1f}",
            f"{2 * part.ellipse.minor:.1f}",
            round(part.ellipse.angle),
            f"{part.frequency:.0%}",
            f"{part.salience:.2f}",
            "-" if part.parent is None else part.parent,
        )
        for part in snapshot.parts[:limit]
    ]
    return table(
        ["part", "scale", "x", "y", "length", "width", "angle", "frequency", "salience", "parent"], rows
    )


def draw(snapshot: Any) -> "Figure":
    if hasattr(snapshot, "parts"):
        from partwise_learner.figures.parts import draw_snapshot

        return draw_snapshot(snapshot)
    from partwise_learner.figures.views import draw_view_snapshot

    return draw_view_snapshot(snapshot)
