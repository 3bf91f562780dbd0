"""The few ways that the aligned class looks, and how far an image departs from the nearest."""

from typing import NamedTuple

import numpy as np

from ..jit import brief, kernel, lean, subkernel, summing
from ..pose.carrying import Carry
from ..pose.edges import EDGE_CHANNELS, smooth
from ..pose.grid import Grid
from ..sums import squared_distance, total
from ..weighting import Weighting
from .aligned import COLOUR, Appearance, edge_correlation

MODES = 16  # more tell variants of the class apart, and cost time in proportion

_VARIANCE_FLOOR = 0.5  # of the mean, so that a dead-still place does not turn noise into alarm
_VARIANCE_HASTE = 3  # times the means' rate, since the first images miss their modes by far
_ESTABLISHED = 2.5  # a mode seen less than this is an oddity itself, and no excuse for another
_REPEAT = 0.25  # of the usual squared distance; higher takes like objects in a row for one
_SHARED = 0.8  # the overall mean's share in the edges compared, so that the very objects seen gain little
_LATER_WEIGHT = 1.3  # later appearances count for a little more, since they are better aligned


class Comparison(NamedTuple):
    """An appearance against the modes.

    `distances` are squared, to each mode, and `coherence` is the correlation with the edges of the mean of
    all. The rest concern the nearest established mode: `correlation` is the
    correlation with it, `edge_correlation` the correlation with its fine edges, and
    `surprise`, (rows, columns), the squared departure from it in units of the usual one.
    `peak` is the greatest surprise.
    """

    distances: np.ndarray
    coherence: float
    correlation: float
    edge_correlation: float
    surprise: np.ndarray
    peak: float


class Modes(NamedTuple):
    """An online clustering by Ward's rule.

    Attributes
    ----------
    means, counts : (MODES, channels, cells) and (MODES,)
    gaps : (MODES, MODES)
        Squared distances between the means.
    overall, variance : (channels, cells)
        The mean of all appearances, and the variance about the nearest mode.
    latest : (channels, cells)
        The last appearance that was not a repeat.
    """

    means: np.ndarray
    counts: np.ndarray
    gaps: np.ndarray
    overall: np.ndarray
    variance: np.ndarray
    latest: np.ndarray

    @classmethod
    def empty(cls, grid: Grid) -> "Modes":
        maps = np.zeros((MODES + 3, COLOUR, grid.cells[0] * grid.cells[1]), np.float32)
        return cls(maps[3:], np.zeros(MODES), np.zeros((MODES, MODES)), maps[0], maps[1], maps[2])

    def compare(self, appearance: Appearance, channels: int, relevance: np.ndarray) -> Comparison:
        """`relevance`, (rows, columns), weighs each cell's surprise."""
        return Comparison(*_compare(self, appearance, channels, relevance))

    def distances(self, appearance: Appearance, channels: int) -> np.ndarray:
        return _distances(self.means, appearance.values, channels)

    def nearest(self, distances: np.ndarray) -> np.ndarray:
        """The mean of the nearest established mode."""
        established = self.counts >= min(_ESTABLISHED, self.counts.max())
        return self.means[np.where(established, distances, np.inf).argmin()]

    def is_fresh(self, appearance: Appearance, distances: np.ndarray) -> bool:
        """Whether an image is more than the last one, a little moved.

        A new object is no nearer to the last one than to its mode. The next frame of a video is, by far.
        """
        return _is_fresh(appearance.values, self.latest, distances, self.counts)

    def learn(
        self, appearance: Appearance, distances: np.ndarray, channels: int, weighting: Weighting
    ) -> None:
        """Join the nearest mode or, if two modes are nearer to each other, join those and start another."""
        _learn(self, appearance, distances, channels, weighting)

    def absorb(self, other: "Modes", carry: Carry, share: float) -> None:
        """Take in another category's modes."""
        for mode in np.flatnonzero(other.counts):
            self.add(self.carried(other.means[mode], carry), other.counts[mode])
        for ours, theirs in zip(self.variance, other.variance, strict=True):
            ours += np.float32(share) * (
                carry.cells(theirs.reshape(carry.other_grid.cells), ours).clip(0) - ours
            )
        self.overall[:] += np.float32(share) * (self.carried(other.overall, carry) - self.overall)

    def carried(self, values: np.ndarray, carry: Carry) -> np.ndarray:
        """Another frame's (channels, cells) values in this one."""
        cells = carry.cells(values.T.reshape(*carry.other_grid.cells, COLOUR), self.overall.T)
        return np.ascontiguousarray(cells.T)

    def add(self, mean: np.ndarray, count: float) -> None:
        """Take in a whole mode."""
        _place(self, mean, _distances(self.means, mean, COLOUR), COLOUR, count)


@subkernel
def _distance(first: np.ndarray, second: np.ndarray, channels: int) -> float:
    return float(squared_distance(first.ravel()[: channels * first.shape[1]], second.ravel()))


@kernel
def _distances(means: np.ndarray, values: np.ndarray, channels: int) -> np.ndarray:
    distances = np.empty(MODES)
    for mode in range(MODES):
        distances[mode] = _distance(means[mode], values, channels)
    return distances


@summing
def _correlation(values: np.ndarray, inside: np.ndarray, mean: np.ndarray, channels: int) -> float:
    """What lies outside the image counts as absent."""
    product = a_squared = b_squared = np.float32(0)
    for channel in range(channels):
        for cell in range(len(inside)):
            a, b = values[channel, cell] * inside[cell], mean[channel, cell]
            product, a_squared, b_squared = product + a * b, a_squared + a * a, b_squared + b * b
    return product / np.sqrt(float(a_squared) * b_squared + 1e-9)


@subkernel
def _nearest(distances: np.ndarray, counts: np.ndarray, least: float) -> int:
    """The nearest mode with this count; failing that, the largest."""
    best = 0
    for mode in range(MODES):
        if counts[best] < least:
            best = mode if counts[mode] > counts[best] else best
    for mode in range(MODES):
        best = mode if counts[mode] >= least and distances[mode] < distances[best] else best
    return best


@brief
def _is_fresh(values: np.ndarray, latest: np.ndarray, distances: np.ndarray, counts: np.ndarray) -> bool:
    return _distance(values, latest, COLOUR) >= _REPEAT * distances[_nearest(distances, counts, _ESTABLISHED)]


@kernel
def _compare(
    modes: Modes, appearance: Appearance, channels: int, relevance: np.ndarray
) -> tuple[np.ndarray, float, float, float, np.ndarray, float]:
    means, counts, _, overall, variance, _ = modes
    (values, inside), cells = appearance, relevance.shape
    distances = _distances(means, values, channels)
    mean = means[_nearest(distances, counts, _ESTABLISHED)]
    floor = np.float32(_VARIANCE_FLOOR * total(variance[:channels].ravel()) / (channels * len(inside)) + 1e-5)
    surprise, share = np.zeros(len(inside), np.float32), np.float32(1 / channels)
    for channel in range(channels):
        for cell in range(len(inside)):
            miss = values[channel, cell] - mean[channel, cell]
            surprise[cell] += share * inside[cell] * miss * miss / (variance[channel, cell] + floor)
    edges = np.empty((len(inside), EDGE_CHANNELS), np.float32)
    for cell in range(len(inside)):
        for channel in range(EDGE_CHANNELS):
            edges[cell, channel] = mean[channel, cell] + np.float32(_SHARED) * (
                overall[channel, cell] - mean[channel, cell]
            )
    coherence = _correlation(values, inside, overall, EDGE_CHANNELS)
    fine = edge_correlation(appearance, edges.reshape(cells[0], cells[1], EDGE_CHANNELS))
    blurred, peak = smooth(surprise.reshape(cells[0], cells[1], 1), (1, 1, 0)).reshape(cells), 0.0
    for y in range(cells[0]):
        for x in range(cells[1]):
            blurred[y, x] *= relevance[y, x]
            peak = max(peak, blurred[y, x])
    return distances, coherence, _correlation(values, inside, mean, channels), fine, blurred, peak


@kernel
def _learn(
    modes: Modes, appearance: Appearance, distances: np.ndarray, channels: int, weighting: Weighting
) -> None:
    means, counts, _, overall, variance, _ = modes
    (values, inside), (kept, rate) = appearance, weighting
    mean, step = means[_nearest(distances, counts, _ESTABLISHED)], np.float32(rate)
    quick_step = np.float32(min(_VARIANCE_HASTE * rate, 1))
    for channel in range(channels):
        for cell in range(len(inside)):
            miss = values[channel, cell] - mean[channel, cell]
            variance[channel, cell] += quick_step * inside[cell] * (miss * miss - variance[channel, cell])
            overall[channel, cell] += step * (inside[cell] * values[channel, cell] - overall[channel, cell])
    for mode in range(MODES):
        counts[mode] *= kept
    _blend(modes.latest, values, COLOUR, 1.0)
    _place(modes, values, distances, channels, 1.0)


@kernel
def _place(modes: Modes, values: np.ndarray, distances: np.ndarray, channels: int, weight: float) -> None:
    means, counts, gaps = modes.means, modes.counts, modes.gaps
    mode = _nearest(distances, counts, 1e-9)
    least, kept, freed = distances[mode] * counts[mode] * weight / (counts[mode] + weight), -1, -1
    for a in range(MODES):
        for b in range(a):
            cost = gaps[a, b] * counts[a] * counts[b] / (counts[a] + counts[b] + 1e-9)
            if cost < least:
                least, kept, freed = cost, a, b
    away = distances.copy()
    if freed >= 0:
        share = counts[freed] / (counts[kept] + counts[freed] + 1e-9)
        _blend(means[kept], means[freed], COLOUR, share)
        away[kept] = _between(away[kept], away[freed], gaps[kept, freed], share)
        _move(gaps, kept, gaps[freed].copy(), share)
        _blend(means[freed], means[mode], COLOUR, 1.0)  # a gray appearance borrows the nearest mode's colour
        counts[kept], counts[freed], mode = counts[kept] + counts[freed], 0, freed
    share = _LATER_WEIGHT * weight / (counts[mode] + _LATER_WEIGHT * weight)
    _blend(means[mode], values, channels, share)
    _move(gaps, mode, away, share)
    counts[mode] += weight


@lean
def _move(gaps: np.ndarray, mode: int, away: np.ndarray, share: float) -> None:
    """The gaps once a mode has gone a share of the way to a point that is so far `away` from each."""
    for other in range(MODES):
        gap = _between(gaps[mode, other], away[other], away[mode], share)
        gaps[mode, other] = gaps[other, mode] = gap * (other != mode)


@lean
def _between(first: float, second: float, apart: float, share: float) -> float:
    """From squared distances to two points, that to one between them (Stewart's theorem)."""
    return max((1 - share) * first + share * second - share * (1 - share) * apart, 0.0)


@subkernel
def _blend(mean: np.ndarray, values: np.ndarray, channels: int, rate: float) -> None:
    target, source, step = mean.ravel(), values.ravel(), np.float32(rate)
    for i in range(channels * mean.shape[1]):
        target[i] = source[i] if rate == 1 else target[i] + step * (source[i] - target[i])
