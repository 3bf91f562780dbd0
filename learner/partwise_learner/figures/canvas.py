"""Figures and their panels, made without pyplot, which keeps global state and may open windows."""

import io

import numpy as np
from matplotlib import figure as _figure
from matplotlib import patches
from matplotlib.axes import Axes

from ..results import Box

LEAST_WIDTH = 5.0  # inches, which a title or the key needs


class Figure(_figure.Figure):
    """One that shows itself in a notebook, which Matplotlib's does only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        return to_png(self)


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure of `count` bare panels, each `size` (width, height) inches."""
    count = max(count, 1)
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for panel in axes:
        panel.set_axis_off()
    return figure, axes


def to_png(figure: _figure.Figure) -> bytes:
    """The figure as a PNG file's bytes."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()


def show_box(panel: Axes, box: Box, colour: str, tag: str = "") -> None:
    """Held within the picture, where a box that overhangs would not be seen."""
    (left, right), (bottom, top) = panel.get_xlim(), panel.get_ylim()
    x = np.clip([box[0] - 0.5, box[0] + box[2] - 0.5], left, right)
    y = np.clip([box[1] - 0.5, box[1] + box[3] - 0.5], top, bottom)
    line = {"linewidth": 2.0} if tag else {"linewidth": 1.0, "linestyle": "--"}
    panel.add_patch(
        patches.Rectangle((x[0], y[0]), np.ptp(x), np.ptp(y), fill=False, color=colour, clip_on=False, **line)
    )
    if tag:
        ground = {"facecolor": colour, "linewidth": 0, "pad": 1.5}
        panel.text(x[0], y[0], tag, color="white", fontsize=7, va="top", bbox=ground, clip_on=True)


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
