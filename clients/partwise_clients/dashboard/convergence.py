"""The convergence curves, with the times of drift and of convergence shaded."""

import math
from collections.abc import Iterator, Sequence
from itertools import count, groupby, pairwise, takewhile

from partwise_daemon.wire.replies import HistoryRow

from .charts import Chart, count_axis, number, value_axis

_STATES = "drifting", "converged"
_TIPS = 50  # a chart's tooltips
_SCALE_STYLES = 6  # in page.css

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


def scale_style(scale: int) -> str:
    return f"scale-{scale % _SCALE_STYLES}"


def convergence_charts(history: Sequence[HistoryRow], at: int | None) -> list[Chart]:
    """A chart a measure, overall and for each scale. Its figure is that after `at` images, or the latest."""
    rows = [row for row in history if row["images"]]
    measures = _MEASURES["views" if "views" in history[-1] else "parts"]
    return [_chart(title, measure, rows, at) for measure, title in measures.items()] if rows else []


def _chart(title: str, measure: str, rows: Sequence[HistoryRow], at: int | None) -> Chart:
    scales = takewhile(lambda scale: f"{measure}_{scale}" in rows[-1], count())
    styles = {f"{measure}_{scale}": scale_style(scale) for scale in scales} | {measure: "overall"}
    images = [int(row["images"]) for row in rows]
    values = [row[key] for row in rows for key in styles if key in row]
    chart = Chart(title, count_axis(images[0], images[-1]), value_axis(values))
    if shown := [row for row in rows if at is None or row["images"] <= at]:
        chart.figure = number(shown[-1][measure])
    for state, stretch in _stretches(rows):
        chart.add_block(state, stretch)
    if at is not None:
        chart.add_block("moment", (at, at + (chart.x.high - chart.x.low) / 500))
    tipped = rows[:: -math.ceil(len(rows) / _TIPS)][::-1]
    for start, row in zip([-math.inf, *(row["images"] for row in tipped)], tipped, strict=False):
        chart.add_block("tip", (start, row["images"]), tip=_tip(row, measure, list(styles)))
    for key, style in styles.items():
        chart.add_line(style, images, [row.get(key) for row in rows])
    return chart


def _tip(row: HistoryRow, measure: str, keys: Sequence[str]) -> str:
    scales = (f"scale {scale}: {number(row[key])}" for scale, key in enumerate(keys[:-1]) if key in row)
    return ", ".join([f"{number(row[measure])} at image {row['images']:,}", *scales])


def _stretches(rows: Sequence[HistoryRow]) -> Iterator[tuple[str, tuple[float, float]]]:
    """Unbroken runs of one state. A row speaks for the images since the row before it."""
    for state, run in groupby(pairwise(rows), lambda pair: next(filter(pair[1].get, _STATES), None)):
        if state:
            pairs = list(run)
            yield state, (pairs[0][0]["images"], pairs[-1][1]["images"])
