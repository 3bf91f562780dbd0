"""Making and saving figures without pyplot, which keeps global state and may open windows."""

import io

from matplotlib import figure as _figure
from matplotlib.axes import Axes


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
