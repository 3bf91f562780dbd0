"""A model's parts over its mean image, and a match over its image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import patches, patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..results import LocatedPart, Match, Part, Sighting, Snapshot
from .canvas import panels

BEST = 16
SCALE_COLOURS = ["#ffb000", "#00d5ff", "#5cf06a", "#ff7ad9", "#ffffff", "#b79cff", "#ff6b4a", "#d6e600"]
_STYLES: dict[str, tuple[str, Any]] = {
    "found": ("#5cf06a", "-"),
    "not found": ("#b0b0b0", ":"),
    "missing": ("#ff4040", "--"),
    "displaced": ("#ffb000", "-"),
    "unexpected": ("#ff7ad9", "-"),
}


def draw_snapshot(snapshot: Snapshot, background: np.ndarray | None = None) -> Figure:
    """The best parts, then all parts scale by scale, over the mean image or another `background`."""
    shape = snapshot.shape or (1, 1)
    figure, axes = panels(len(snapshot.scales) + 1, 5 if shape[0] > 0.7 * shape[1] else 3, panel_size(shape))
    figure.suptitle(f"{len(snapshot.parts)} parts from {snapshot.images} images: {snapshot.status}")
    for panel in axes:
        show(panel, snapshot.mean_image if background is None else background, shape)
    axes[0].set_title(f"best {min(BEST, len(snapshot.parts))}, by rank")
    for rank, part in enumerate(snapshot.parts, 1):
        outline(axes[part.scale + 1], part, SCALE_COLOURS[part.scale])
        if rank <= BEST:
            outline(axes[0], part, SCALE_COLOURS[part.scale], text=str(rank))
    for scale, panel in enumerate(axes[1:]):
        panel.set_title(f"scale {scale}" + (" (coarsest)" if scale == 0 else ""))
    return figure


def draw_match(match: Match, image: np.ndarray | None = None) -> Figure:
    """The best parts and any faults, over the caller's image at any resolution."""
    return draw_matches([(match, image)])


def draw_matches(matches: Sequence[tuple[Match, np.ndarray | None]]) -> Figure:
    """One panel for each match and its image."""
    width, height = panel_size(matches[0][0].source_shape if matches else (1, 1))
    zoom = 1.8 if len(matches) < 3 else 1
    figure, axes = panels(
        len(matches), 6, (max(zoom * width, 5.0 / max(len(matches), 1)), zoom * height + 0.4)
    )
    for panel, (match, image) in zip(axes, matches, strict=False):
        _draw_match(panel, match, image)
    keys = [
        Line2D([], [], color=colour, linestyle=line, label=name) for name, (colour, line) in _STYLES.items()
    ]
    figure.legend(
        handles=keys, loc="outside lower center", ncols=len(keys), frameon=False, fontsize=8, columnspacing=1
    )
    return figure


def _draw_match(panel: Axes, match: Match, image: np.ndarray | None) -> None:
    show(panel, image, match.source_shape)
    verdict = {True: ", typical", False: ", odd", None: ""}[match.typical]
    name = match.source or ""
    name = name if len(name) <= 28 else "…" + name[-27:]
    panel.set_title(f"{name}\nscore {match.score:.1f}{verdict}".strip(), fontsize=9, parse_math=False)
    moved = {sighting.id: sighting for sighting in match.displaced}
    for rank, part in enumerate(match.parts):
        if part.id in moved:
            colour = _STYLES["displaced"][0]
            outline(panel, moved[part.id], colour, text=str(part.id))
            arrow = {"arrowstyle": "->", "color": colour}
            panel.annotate("", (moved[part.id].x, moved[part.id].y), (part.x, part.y), arrowprops=arrow)
        elif part.id in match.missing:
            outline(panel, part, *_STYLES["missing"], text=str(part.id))
        elif rank < (BEST if match.typical is not False else BEST // 2):
            outline(panel, part, *_STYLES["found" if part.found else "not found"])
    for sighting in match.unexpected:
        outline(panel, sighting, *_STYLES["unexpected"])


def panel_size(shape: tuple[int, int]) -> tuple[float, float]:
    """Inches for a picture of this (height, width), with room for a title."""
    stretch = min(max(shape[1] / shape[0], 0.3), 3.0) ** 0.5
    return 2.9 * stretch, 2.9 / stretch + 0.6


def show(panel: Axes, picture: object, shape: tuple[int, int]) -> None:
    """Spread a picture, or darkness if None, over axes that count pixels of `shape`."""
    extent = (-0.5, shape[1] - 0.5, shape[0] - 0.5, -0.5)
    pixels = np.zeros((1, 1)) if picture is None else np.asarray(picture)
    panel.imshow(pixels, cmap="gray", extent=extent, interpolation="bilinear")
    panel.set(xlim=extent[:2], ylim=extent[2:])


def outline(
    panel: Axes, part: Part | LocatedPart | Sighting, colour: str, line: str = "-", text: str = ""
) -> None:
    """A part's ellipse, with text at its centre."""
    shape = part.ellipse
    ellipse = patches.Ellipse((part.x, part.y), 2 * shape.major, 2 * shape.minor, angle=shape.angle)
    ellipse.set(fill=False, edgecolor=colour, linestyle=line, linewidth=1.3)
    panel.add_patch(ellipse)
    if text:
        halo = [patheffects.withStroke(linewidth=2, foreground="black")]
        panel.text(
            part.x,
            part.y,
            text,
            color=colour,
            fontsize=8,
            ha="center",
            va="center",
            path_effects=halo,
            clip_on=True,
        )
