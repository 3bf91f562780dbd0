"""The running template of oriented edges, and the ways in which the class usually bends."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, subkernel
from .edges import EDGE_CHANNELS, Map, smooth
from .grid import TERMS, Grid, identity
from .sampling import relative_bend, sample, warped

_POSE = 4  # the first real terms of a warp: shift, size and tilt
_TURN_PRECISION = 150.0
_PRIOR_IMAGES = 30
_VOTING_SHARPENING = 0.35
_EAGER = 4  # the mean warp must run ahead of the template that it steers, or the two swing
_LEAN = 0.7


class Template(NamedTuple):
    """Running means, over the images as aligned.

    Attributes
    ----------
    edges, slope : (rows, columns, channels)
        The edge map, and its change along the leading bend (as when a solid object turns).
    unrest : (rows, columns)
        The edge map's variance.
    warp : (TERMS,) complex
        Learning subtracts this one's departure from the identity, or the frame would slide.
    bends, certainty : (2 TERMS, 2 TERMS)
        The bends' second moments, and the precision with which an image fixes them.
    filters, precision, leading, own_fit
        What the search uses, as of the last refresh. `own_fit` is the filter's response to the mean.
    """

    edges: np.ndarray
    slope: np.ndarray
    unrest: np.ndarray
    warp: np.ndarray
    bends: np.ndarray
    certainty: np.ndarray
    filters: np.ndarray
    precision: np.ndarray
    leading: np.ndarray
    own_fit: np.ndarray

    @classmethod
    def empty(cls, grid: Grid) -> "Template":
        maps = np.zeros((5, *grid.cells, EDGE_CHANNELS), np.float32)
        unit = np.eye(2 * TERMS, dtype=np.float32)
        template = cls(
            *(maps[0], maps[1], np.zeros(grid.cells, np.float32), identity()),
            *(0 * unit, unit, maps[2:], unit.copy(), 0 * identity(), np.zeros(1)),
        )
        template.refresh(grid, 0)
        return template

    def learn(self, image: Map, grid: Grid, warp: np.ndarray, certainty: np.ndarray, rate: float) -> None:
        """Move toward an aligned image."""
        bend = relative_bend(warp)
        lean = float(bend @ self.precision @ self.leading.view(np.float32))
        _learn_warps(self.warp, self.bends, self.certainty, warp, bend, certainty, rate)
        cells, _ = view(image, grid, warp - (self.warp - _IDENTITY) * warp[1])
        _learn_edges(self.edges, self.slope, self.unrest, cells, lean, rate)

    def _make_filters(self) -> None:
        _make_filters(
            self.filters,
            self.edges,
            smooth(self.edges, (1, 2, 2)),
            self.slope,
            smooth(self.slope, (1, 2, 2)),
            self.unrest,
        )

    def refresh(self, grid: Grid, evidence: float) -> None:
        """Redo the filters, and estimate anew how the class bends, by a step of expectation-maximisation."""
        self._make_filters()
        self.own_fit[0] = (self.filters[1] * self.edges).sum()
        inner = np.s_[_POSE:, _POSE:]
        trust = evidence / (evidence + _PRIOR_IMAGES)
        seen = self.bends[inner] + np.linalg.inv(self.certainty.astype(float))[inner]
        covariance = trust * seen + (1.002 - trust) * np.eye(len(seen))
        self.precision[inner] = np.linalg.inv(covariance)
        self.precision[range(_POSE), range(_POSE)] = 2 * [grid.cell**-2] + 2 * [_TURN_PRECISION]
        # Power iteration keeps the sign of the leading bend, on which `slope` depends.
        leading = self.leading.view(np.float32)[_POSE:]
        direction = leading + 0.01 * np.sqrt(np.diag(covariance))
        for _ in range(3):
            direction = covariance @ direction
            direction /= np.linalg.norm(direction)
        leading[:] = direction * np.sqrt(direction @ covariance @ direction)


_IDENTITY = identity()


def view(image: Map, grid: Grid, warp: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A map as the model's cells see it through a warp, and which cells fall inside it."""
    values, inside = sample(*image, warped(warp, grid.inner_basis), warp[1])
    return values.reshape(*grid.cells, -1), inside.reshape(grid.cells)


@kernel
def _learn_warps(
    mean_warp: np.ndarray,
    bends: np.ndarray,
    mean_certainty: np.ndarray,
    warp: np.ndarray,
    bend: np.ndarray,
    certainty: np.ndarray,
    rate: float,
) -> None:
    for term in range(len(warp)):
        mean_warp[term] += min(_EAGER * rate, max(rate, 0.05)) * (warp[term] - mean_warp[term])
    for i in range(len(bend)):
        for j in range(len(bend)):
            bends[i, j] += rate * (bend[i] * bend[j] - bends[i, j])
            mean_certainty[i, j] += rate * (certainty[i, j] - mean_certainty[i, j])


@kernel
def _learn_edges(
    edges: np.ndarray,
    slope: np.ndarray,
    unrest: np.ndarray,
    cells: np.ndarray,
    lean: float,
    rate: float,
) -> None:
    mean, slopes, seen = edges.ravel(), slope.ravel(), cells.ravel()
    variance, misses = unrest.ravel(), cells.reshape(-1, EDGE_CHANNELS)
    step, slope_step = np.float32(rate), np.float32(min(rate, 0.03))
    for i in range(len(seen)):
        seen[i] -= mean[i]
        slopes[i] += slope_step * (seen[i] * np.float32(lean) - slopes[i])
        mean[i] += step * seen[i]
    for i in range(len(variance)):
        miss = np.float32(0)
        for channel in range(EDGE_CHANNELS):
            miss += misses[i, channel] ** 2
        variance[i] += rate * (miss - variance[i])


@kernel
def _make_filters(
    filters: np.ndarray,
    edges: np.ndarray,
    blurred: np.ndarray,
    slope: np.ndarray,
    blurred_slope: np.ndarray,
    unrest: np.ndarray,
) -> None:
    """Sharpen the mean, since any image matches its blur, and trust the steady and the central cells most."""
    rows, columns = unrest.shape
    floor, trust = 0.05 * unrest.mean() + 1e-6, np.empty(edges.shape, np.float32)
    for y in range(rows):
        for x in range(columns):
            radius = ((2 * x + 1) / columns - 1) ** 2 + ((2 * y + 1) / rows - 1) ** 2
            weight = (abs(unrest[y, x]) + floor) ** -1.25 / (1 + radius / 2) ** 2.5
            for channel in range(EDGE_CHANNELS):
                trust[y, x, channel] = weight
    _sharpen(filters[0].ravel(), edges.ravel(), blurred.ravel(), trust.ravel(), _VOTING_SHARPENING, 0.0)
    gain = _sharpen(filters[1].ravel(), edges.ravel(), blurred.ravel(), trust.ravel(), 1.0, 0.0)
    _sharpen(filters[2].ravel(), slope.ravel(), blurred_slope.ravel(), trust.ravel(), 1.0, _LEAN * gain)


@subkernel
def _sharpen(
    out: np.ndarray, values: np.ndarray, blurred: np.ndarray, trust: np.ndarray, amount: float, gain: float
) -> float:
    """With no gain given, the one that gives each cell an energy of 1 on average."""
    energy = np.float32(0)
    for i in range(len(out)):
        out[i] = (values[i] - np.float32(amount) * blurred[i]) * trust[i]
        energy += out[i] * out[i]
    gain = gain or 1 / np.sqrt(energy * EDGE_CHANNELS / len(out) + 1e-6)
    for i in range(len(out)):
        out[i] *= np.float32(gain)
    return gain
