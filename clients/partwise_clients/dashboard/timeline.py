"""The record's counts, reject rate and scores, as charts over time."""

import math
import time
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from partwise_daemon.wire.replies import Span

from ..wording import clock
from .address import PERIODS, Address
from .charts import Axis, Chart, number, value_axis
from .text import percent

_BARS = 60
_TICKS = 4
_HOUR, _DAY = 3600, 86_400
_ROUND_SECONDS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, _HOUR, 3 * _HOUR, 6 * _HOUR, 12 * _HOUR, _DAY]
_GAP = 0.08  # of a bar's width, on each side
_DEPTH = 2  # how far under the threshold the scores' axis may reach, against how far it reaches above


class _Scores(NamedTuple):
    low: float
    mean: float
    high: float
    threshold: float


class _Bar:
    """The spans that start in one of the chart's equal stretches of time."""

    def __init__(self, spans: Sequence[Span], start: int, seconds: int) -> None:
        self.slot = start, start + seconds
        self.sides = start + _GAP * seconds, start + (1 - _GAP) * seconds
        self.since, self.until = spans[0].start, spans[-1].start + spans[-1].seconds
        self.counts = {
            "odd": sum(span.odd for span in spans),
            "typical": sum(span.typical for span in spans),
            "unjudged": sum(span.unjudged for span in spans),
        }
        judged = self.counts["odd"] + self.counts["typical"]
        self.rate = self.counts["odd"] / judged if judged else None
        self.scores = _scores(spans)

    @property
    def tip(self) -> str:
        lines = [
            f"{clock(self.since)} to {clock(self.until)}",
            "{odd:,} odd, {typical:,} typical, {unjudged:,} with no verdict".format(**self.counts),
        ]
        if self.rate is not None:
            lines.append(f"reject rate {percent(self.rate)}")
        if self.scores:
            lines.append("scores {0} to {2}, mean {1}, threshold {3}".format(*map(number, self.scores)))
        return "; ".join(lines)


def timeline_charts(spans: Sequence[Span], address: Address) -> list[Chart]:
    """Each bar links to its own stretch of time. A chart that would be blank is left out."""
    if not spans:
        return []
    first, last = spans[0].start, spans[-1].start + spans[-1].seconds
    if address.last:
        now = int(time.time())
        first, last = min(first, now - PERIODS[address.last]), max(last, now)
    seconds = _round_seconds(max((last - first) / _BARS, *(span.seconds for span in spans)))
    held = {slot: list(run) for slot, run in groupby(spans, lambda span: span.start // seconds)}
    bars = {slot: _Bar(run, slot * seconds, seconds) for slot, run in held.items()}
    slots = range(first // seconds, math.ceil(last / seconds))
    axis = _time_axis(slots.start * seconds, slots.stop * seconds)
    row = [bars.get(slot) for slot in slots]
    middles = [(slot + 0.5) * seconds for slot in slots]

    charts = [
        _count_chart(list(bars.values()), axis, seconds),
        _rate_chart(row, middles, axis),
        _score_chart(row, middles, axis),
    ]
    charts = [chart for chart in charts if chart.blocks or chart.lines]
    for bar in bars.values():
        link = address.link_to_period(since=bar.since, until=bar.until)
        for chart in charts:
            chart.add_block("tip", bar.slot, tip=bar.tip, link=link)
    return charts


def _count_chart(bars: Sequence[_Bar], axis: Axis, seconds: int) -> Chart:
    totals = [sum(bar.counts.values()) for bar in bars]
    chart = Chart(f"Images in each {_duration(seconds)}", axis, value_axis(totals))
    for bar in bars:
        base = 0
        for style, count in bar.counts.items():
            if count:
                chart.add_block(style, bar.sides, (base, base + count))
            base += count
    return chart


def _rate_chart(row: Sequence[_Bar | None], middles: Sequence[float], axis: Axis) -> Chart:
    rates = [bar.rate if bar else None for bar in row]
    chart = Chart(
        "Reject rate", axis, value_axis([0.01, *filter(None, rates)], lambda rate: f"{100 * rate:g}%")
    )
    chart.add_line("odd", middles, rates)
    return chart


def _score_chart(row: Sequence[_Bar | None], middles: Sequence[float], axis: Axis) -> Chart:
    scores = [bar.scores if bar else None for bar in row]
    chart = Chart("Scores against the threshold", axis, _score_axis([each for each in scores if each]))
    for bar in row:
        if bar and (own := bar.scores):
            chart.add_block("typical", bar.sides, (max(own.low, own.threshold), max(own.high, own.threshold)))
            chart.add_block("odd", bar.sides, (min(own.low, own.threshold), min(own.high, own.threshold)))
            chart.add_level("threshold", bar.slot, own.threshold)
    chart.add_line("overall", middles, [each.mean if each else None for each in scores])
    return chart


def _score_axis(scores: Sequence[_Scores]) -> Axis:
    """One wild score would flatten the rest, so the axis may stop short of it, and then says so."""
    values = [value for each in scores for value in each]
    threshold, top = min((each.threshold for each in scores), default=0), max([0, *values])
    axis = value_axis([max(value, threshold - _DEPTH * (top - threshold)) for value in values])
    if min(values, default=0) < axis.low:
        axis.ticks[0] = axis.low, f"≤{number(axis.low)}"
    return axis


def _scores(spans: Sequence[Span]) -> _Scores | None:
    rows, weights = [], []
    for span in spans:
        if not (span.low is None or span.mean is None or span.high is None or span.threshold is None):
            rows.append((span.low, span.mean, span.high, span.threshold))
            weights.append(max(span.typical + span.odd, 1))
    if not rows:
        return None
    lows, means, highs, thresholds = zip(*rows, strict=True)
    return _Scores(min(lows), fmean(means, weights), max(highs), fmean(thresholds, weights))


def _round_seconds(least: float) -> int:
    return next((each for each in _ROUND_SECONDS if each >= least), math.ceil(least / _DAY) * _DAY)


def _time_axis(start: int, end: int) -> Axis:
    """Ticks fall on round local times."""
    step = _round_seconds((end - start) / _TICKS)
    ticks = range(start + -(start + time.localtime(start).tm_gmtoff) % step, end + 1, step)
    form = (
        "%H:%M:%S" if step < 60 else "%H:%M" if step < 12 * _HOUR else "%a %H:%M" if step < _DAY else "%d %b"
    )
    return Axis(start, end, [(tick, datetime.fromtimestamp(tick).strftime(form)) for tick in ticks])


def _duration(seconds: int) -> str:
    size, unit = next(
        each for each in [(_DAY, "day"), (_HOUR, "hour"), (60, "minute"), (1, "second")] if seconds >= each[0]
    )
    return unit if seconds == size else f"{seconds // size} {unit}s"
