"""Each category's parts over its mean image."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ..results import CategorySnapshot, Part, Snapshot, part_label
from ..wording import plural
from .canvas import LEAST_WIDTH, Figure, panel_size, panels, show, show_box
from .palette import VERDICT_COLOURS, part_colour
from .shapes import Shape, corners_of, show_shapes

BEST = 12  # parts in a panel; more hide each other


def draw_snapshot(snapshot: Snapshot, background: np.ndarray | None = None) -> Figure:
    """For each category, its wholes or its best parts, then its details scale by scale, over its mean image.

    A scale with no details has no panel. `background` replaces the leading category's mean image.
    """
    images, shape = f"from {plural(snapshot.images, 'image')}: {snapshot.status}", snapshot.shape
    if len(snapshot.categories) > 1:
        title = f"{len(snapshot.categories)} categories {images}"
        figure = _draw_categories(snapshot, background)
    elif snapshot.mean_image and shape:
        title = f"{plural(len(snapshot.parts), 'part')} {images}"
        groups, (width, height) = _groups(snapshot.parts), panel_size(shape)
        size = max(width, LEAST_WIDTH / len(groups)), height
        figure, axes = panels(len(groups), 5 if shape[0] > 0.7 * shape[1] else 3, size)
        _show_parts(axes, groups, snapshot.mean_image if background is None else background, shape)
        for category in snapshot.categories:
            show_box(axes[0], category.box, "white")
    else:
        title, (figure, [panel]) = f"No parts {images}", panels(1, 1, (7.0, 2.0))
        why = "No kind of object has been found" if snapshot.images else "The model has learned no images"
        panel.text(0.5, 0.5, f"{why}, so there is nothing to draw.", ha="center", va="center", color="gray")
    figure.suptitle(title)
    if snapshot.advice:
        advice = textwrap.fill(snapshot.advice, int(11 * figure.get_figwidth()))
        figure.supxlabel(advice, fontsize=10, color=VERDICT_COLOURS[False])
    return figure


def _draw_categories(snapshot: Snapshot, background: np.ndarray | None) -> Figure:
    count, side = max(len(_groups(each.parts)) for each in snapshot.categories), 2.3
    heights = [side * min(each.shape[0] / each.shape[1], 1.2) + 0.7 for each in snapshot.categories]
    figure = Figure(figsize=(max(side * count, 7.0), sum(heights) + 0.4), layout="constrained")
    bands = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for band, category in zip(bands, snapshot.categories, strict=True):
        band.suptitle(_heading(category), x=0.005, ha="left", fontsize=11, fontweight="bold")
        groups = _groups(category.parts)
        axes = [band.add_subplot(1, count, column + 1) for column in range(len(groups))]
        replaced = background is not None and band is bands[0]
        _show_parts(axes, groups, background if replaced else category.mean_image, category.shape)
        show_box(axes[0], category.box, "white")
    return figure


def _heading(category: CategorySnapshot) -> str:
    share, parts = f"share {category.share:.0%}", plural(len(category.parts), "part")
    return f"Category {category.id}: {share}, {parts}, {category.status}"


def _groups(parts: list[Part]) -> dict[str, list[Part]]:
    """Each panel's parts, by its title."""
    wholes = [part for part in parts if part.whole]
    groups = {"wholes": wholes} if wholes else {"parts": parts}
    for scale in sorted({part.scale for part in parts if not part.whole}):
        groups[f"scale {scale}"] = [part for part in parts if part.scale == scale and not part.whole]
    return groups


def _show_parts(
    axes: list[Axes], groups: dict[str, list[Part]], picture: object, shape: tuple[int, int]
) -> None:
    for panel, (title, group) in zip(axes, groups.items(), strict=True):
        shown = group if title == "wholes" else group[:BEST]
        panel.set_axis_off()
        panel.set_title(
            title + (f": best {len(shown)} of {len(group)}" if len(shown) < len(group) else ""), fontsize=10
        )
        show(panel, picture, shape)
        show_outlines(panel, shown)


def show_outlines(panel: Axes, parts: Sequence[Part]) -> None:
    """Each part's usual outline, in its colour and with its label."""
    show_shapes(
        panel, [Shape(corners_of(it), part_colour(it.id), part_label(it.id, it.name)) for it in parts]
    )
