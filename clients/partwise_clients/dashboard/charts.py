"""A chart's geometry, in percent of its plot from the top left corner. templates/chart.html draws it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator


class Axis(NamedTuple):
    """`ticks` are (value, label) pairs."""

    low: float
    high: float
    ticks: list[tuple[float, str]]

    def percent(self, value: float) -> float:
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)


class Line(NamedTuple):
    """`dots` marks its last point, and any that has no neighbour to be joined to."""

    style: str
    path: str
    dots: str


class Block(NamedTuple):
    """A rectangle, with a tooltip and a link if they are not empty."""

    style: str
    x: float
    y: float
    width: float
    height: float
    tip: str
    link: str


@dataclass
class Chart:
    """`figure` is printed beside the title. A style is a class of page.css."""

    title: str
    x: Axis
    y: Axis
    figure: str = ""
    blocks: list[Block] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)

    def add_line(self, style: str, xs: Sequence[float], ys: Sequence[float | None]) -> None:
        """A value that is None leaves a gap."""
        points = (
            "" if y is None else f"{self.x.percent(x):g} {100 - self.y.percent(y):g}"
            for x, y in zip(xs, ys, strict=True)
        )
        if runs := [list(run) for known, run in groupby(points, bool) if known]:
            dots = [run[-1] for run in runs if len(run) == 1 or run is runs[-1]]
            path = "".join(f"M{' '.join(run)}" for run in runs)
            self.lines.append(Line(style, path, "".join(f"M{dot}h0" for dot in dots)))

    def add_level(self, style: str, xs: tuple[float, float], y: float) -> None:
        left, right = map(self.x.percent, xs)
        self.lines.append(Line(style, f"M{left:g} {100 - self.y.percent(y):g}H{right:g}", ""))

    def add_block(
        self,
        style: str,
        xs: tuple[float, float],
        ys: tuple[float, float] = (-math.inf, math.inf),
        tip: str = "",
        link: str = "",
    ) -> None:
        (left, right), (bottom, top) = map(self.x.percent, xs), map(self.y.percent, ys)
        width, height = round(right - left, 2), round(top - bottom, 2)
        self.blocks.append(Block(style, left, round(100 - top, 2), width, height, tip, link))


def number(value: float) -> str:
    """Three significant digits, or the whole number if that has more."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def value_axis(values: Sequence[float], label: Callable[[float], str] = number) -> Axis:
    """From one round number to another, and taking in zero."""
    low, high = min([0, *values]), max([0, *values])
    whole = all(isinstance(value, int) for value in values)
    ticks = _round_numbers(low, high if high > low else 1, whole)
    return Axis(ticks[0], ticks[-1], [(tick, label(tick)) for tick in ticks])


def count_axis(first: int, last: int) -> Axis:
    """A single count stands in the middle."""
    if first == last:
        return Axis(first - 1, last + 1, [(first, f"{first:,}")])
    ticks = [tick for tick in _round_numbers(first, last, whole=True) if first <= tick <= last]
    return Axis(first, last, [(tick, f"{tick:,.0f}") for tick in ticks[:: 1 if last < 100_000 else 2]])


def _round_numbers(low: float, high: float, whole: bool) -> list[float]:
    return [float(tick) for tick in MaxNLocator(4, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)]
