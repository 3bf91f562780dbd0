"""The convergence curves, with the times of drift and of convergence shaded."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from bokeh.models import ColumnDataSource, HoverTool, NumeralTickFormatter
from bokeh.models.annotations.geometry import Span
from bokeh.plotting import figure

from partwise_daemon.wire.replies import HistoryRow

from .cards import scale_colour

_INK = "#1e293b"
_SHADES = {"drifting": "#ef4444", "converged": "#22c55e"}

# Each kind of model's four measures, and their titles.
_MEASURES = {
    "parts": {
        "match_rate": "Parts found before learning",
        "movement": "Movement of weights",
        "turnover": "Turnover of best parts",
        "nodes": "Nodes",
    },
    "views": {
        "match_rate": "Named rightly before learning",
        "keep_rate": "Share of views kept",
        "views": "Views kept",
        "threshold": "Threshold for unknown",
    },
}


class Curves:
    """Four charts. A measure is drawn overall in dark, and for each scale in that scale's colour."""

    def __init__(self) -> None:
        self._shades = ColumnDataSource(_shades([]), name="shades")
        self._lines = [ColumnDataSource(_lines([], ""), name=f"curve {index}") for index in range(4)]
        self._moment = Span(dimension="height", line_dash="dashed", line_color=_INK, visible=False)
        self.charts = [self._chart(source) for source in self._lines]

    def show(self, kind: str, history: Sequence[HistoryRow]) -> None:
        self._shades.data = _shades(history)
        for chart, source, (name, title) in zip(
            self.charts, self._lines, _MEASURES[kind].items(), strict=True
        ):
            chart.title.text = title
            source.data = _lines(history, name)

    def mark(self, images: int | None) -> None:
        """Put a line at the snapshot on show, or at none."""
        self._moment.update(location=images, visible=images is not None)

    def _chart(self, source: ColumnDataSource) -> Any:
        chart: Any = figure(
            height=190, sizing_mode="stretch_width", toolbar_location=None, tools="", title=" "
        )
        chart.vstrip(
            x0="start", x1="end", fill_color="colour", fill_alpha=0.16, line_color=None, source=self._shades
        )
        lines = chart.multi_line("images", "values", color="colour", line_width="width", source=source)
        chart.add_tools(HoverTool(renderers=[lines], tooltips="@name: $snap_y{0.[000]} at $snap_x{0,0}"))
        chart.add_layout(self._moment)
        chart.x_range.update(renderers=[lines], range_padding=0)
        chart.y_range.update(renderers=[lines], start=0)
        chart.xaxis.formatter = NumeralTickFormatter(format="0.[0]a")
        chart.yaxis.formatter = NumeralTickFormatter(format="0,0.[0000]")
        chart.xaxis.ticker.update(desired_num_ticks=4, min_interval=1)
        chart.title.update(text_color=_INK, text_font_style="normal", text_font_size="13px")
        for axis in chart.axis:
            axis.update(minor_tick_line_color=None, major_tick_line_color=None, axis_line_color="#cbd5e1")
        chart.xgrid.visible, chart.outline_line_color = False, None
        return chart


def _lines(history: Sequence[HistoryRow], measure: str) -> dict[str, Any]:
    rows = [row for row in history if row["images"] and measure in row]
    scales = [scale for scale in range(len(rows[-1]) if rows else 0) if f"{measure}_{scale}" in rows[-1]]
    keys = [*(f"{measure}_{scale}" for scale in scales), measure]
    return {
        "images": [[row["images"] for row in rows] for _ in keys],
        "values": [[row.get(key, math.nan) for row in rows] for key in keys],
        "name": [*(f"scale {scale}" for scale in scales), "overall"],
        "colour": [*map(scale_colour, scales), _INK],
        "width": [1] * len(scales) + [2],
    }


def _shades(history: Sequence[HistoryRow]) -> dict[str, Any]:
    """Unbroken runs of one state. A row speaks for the images since the row before it."""
    runs: dict[str, Any] = {"start": [], "end": [], "colour": []}
    for before, row in pairwise(history):
        colour = next((shade for state, shade in _SHADES.items() if row[state]), None)
        if runs["end"][-1:] == [before["images"]] and runs["colour"][-1] == colour:
            runs["end"][-1] = row["images"]
        elif colour:
            for column, value in zip(runs.values(), (before["images"], row["images"], colour), strict=True):
                column.append(value)
    return runs
