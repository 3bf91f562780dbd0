"""The running template of oriented edges, and the ways in which the class usually bends."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, subkernel
from ..sums import dot
from .carrying import Carry
from .edges import EDGE_CHANNELS, SURROUND, Map, smooth
from .grid import TERMS, Grid, identity
from .sampling import relative_bend, sample, warped

_POSE = 4  # the first real terms of a warp: shift, size and tilt
_TURN_PRECISION = 150.0  # holds a Newton step's size and tilt to about 8 %; lower reaches further, and strays
_PRIOR_IMAGES = 30  # the evidence at which the learned bends count as much as the assumed ones
_LEAST_PRIOR = 0.002  # of the assumed bends is always kept, so that a rigid class can still bend a little
_POWER_STEPS, _POWER_NUDGE = 3, 0.01  # a refresh's steps toward the leading bend, and their push off zero
_STEERING_GAIN = 4  # the mean warp must run ahead of the template that it steers, or the two swing
_MOST_STEERING = 0.05  # a rate beyond which that gain would only follow single images
_MOST_SLOPE_RATE = 0.03  # the slope is noisier than the mean, so it always averages over many images

_VOTING_SHARPENING = 0.35  # the share of its blur taken from the voting filter; more is exact but brittle
_SLOPE_GAIN = 0.7  # how far the learned slope is believed
_VARIANCE_FLOOR = 0.05  # of the mean variance, so that a dead-still cell does not take all the weight
_STEADY_POWER = 1.25  # how strongly steady cells are favoured; 1 would be the inverse variance
_CENTRAL_POWER = 2.5  # how strongly central cells are; higher ignores the background, and the object's ends


class Template(NamedTuple):
    """Running means, over the images as aligned.

    Attributes
    ----------
    edges, slope : (rows, columns, channels)
        The edge map, and its change along the leading bend (as when a solid object turns).
    variance : (rows, columns)
        The edge map's variance.
    warp : (TERMS,) complex
        Learning subtracts this one's departure from the identity, or the frame would slide.
    bends, information : (2 TERMS, 2 TERMS)
        The bends' second moments, and the precision with which an image fixes them (Fisher's).
    filters, precision, leading, own_fit
        What the search uses, as of the last refresh. `own_fit` is the filter's response to the mean.
    """

    edges: np.ndarray
    slope: np.ndarray
    variance: np.ndarray
    warp: np.ndarray
    bends: np.ndarray
    information: np.ndarray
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

    @property
    def energy(self) -> float:
        """The usual sum of squares of an aligned image's edges."""
        return float(np.square(self.edges).sum() + self.variance.sum())

    def learn(self, image: Map, grid: Grid, warp: np.ndarray, information: np.ndarray, rate: float) -> None:
        """Move toward an aligned image."""
        _learn(self, image, grid.inner_basis, warp, information, float(rate))

    def absorb(self, other: "Template", carry: Carry, share: float) -> None:
        """Move by `share` toward another category's template."""
        # The other's leading bend may point the opposite way, or be another bend altogether.
        agreement = np.vdot(self.leading, other.leading).real / (
            np.linalg.norm(self.leading) * np.linalg.norm(other.leading)
        )
        for mine, theirs in (
            (self.edges, carry.cells(other.edges, self.edges)),
            (self.slope, agreement * carry.cells(other.slope, 0 * self.slope)),
            (self.variance, carry.cells(other.variance, self.variance).clip(0)),
            (self.bends, other.bends),
            (self.information, other.information),
        ):
            mine += (share * (theirs - mine)).astype(mine.dtype)

    def correlation(self, other: "Template", carry: Carry) -> float:
        """How alike the two templates' fine edges are."""
        seen = carry.cells(other.edges, 0 * self.edges)
        ours, theirs = (cells - smooth(cells, SURROUND) for cells in (self.edges, seen))
        return float((ours * theirs).sum() / np.sqrt((ours**2).sum() * (theirs**2).sum() + 1e-9))

    def _make_filters(self) -> None:
        _make_filters(
            self.filters,
            self.edges,
            smooth(self.edges, SURROUND),
            self.slope,
            smooth(self.slope, SURROUND),
            self.variance,
        )

    def refresh(self, grid: Grid, evidence: float) -> None:
        """Redo the filters, and estimate anew how the class bends, by a step of expectation-maximisation."""
        self._make_filters()
        self.own_fit[0] = (self.filters[1] * self.edges).sum()
        inner = np.s_[_POSE:, _POSE:]
        trust = evidence / (evidence + _PRIOR_IMAGES)
        seen = self.bends[inner] + np.linalg.inv(self.information.astype(float))[inner]
        covariance = trust * seen + (1 + _LEAST_PRIOR - trust) * np.eye(len(seen))
        self.precision[inner] = np.linalg.inv(covariance)
        self.precision[range(_POSE), range(_POSE)] = 2 * [grid.cell**-2] + 2 * [_TURN_PRECISION]
        # Power iteration keeps the sign of the leading bend, on which `slope` depends.
        leading = self.leading.view(np.float32)[_POSE:]
        direction = leading + _POWER_NUDGE * np.sqrt(np.diag(covariance))
        for _ in range(_POWER_STEPS):
            direction = covariance @ direction
            direction /= np.linalg.norm(direction)
        leading[:] = direction * np.sqrt(direction @ covariance @ direction)


_IDENTITY = identity()


@kernel
def _learn(
    template: Template, image: Map, basis: np.ndarray, warp: np.ndarray, information: np.ndarray, rate: float
) -> None:
    bend, leading, along_leading = relative_bend(warp), template.leading.view(np.float32), 0.0
    for term in range(len(bend)):
        along_leading += bend[term] * dot(leading, template.precision[term])
    _learn_warps(template.warp, template.bends, template.information, warp, bend, information, rate)
    steered = np.empty_like(warp)
    for term in range(len(warp)):
        steered[term] = warp[term] - (template.warp[term] - _IDENTITY[term]) * warp[1]
    cells = sample(image, warped(steered, basis), steered[1])[0]
    _learn_edges(template.edges, template.slope, template.variance, cells, along_leading, rate)


@subkernel
def _learn_warps(
    mean_warp: np.ndarray,
    bends: np.ndarray,
    mean_information: np.ndarray,
    warp: np.ndarray,
    bend: np.ndarray,
    information: np.ndarray,
    rate: float,
) -> None:
    for term in range(len(warp)):
        mean_warp[term] += min(_STEERING_GAIN * rate, max(rate, _MOST_STEERING)) * (
            warp[term] - mean_warp[term]
        )
    for i in range(len(bend)):
        for j in range(len(bend)):
            bends[i, j] += rate * (bend[i] * bend[j] - bends[i, j])
            mean_information[i, j] += rate * (information[i, j] - mean_information[i, j])


@subkernel
def _learn_edges(
    edges: np.ndarray,
    slope: np.ndarray,
    variance: np.ndarray,
    cells: np.ndarray,
    along_leading: float,
    rate: float,
) -> None:
    mean, slopes, seen = edges.ravel(), slope.ravel(), cells.ravel()
    variance, misses = variance.ravel(), cells.reshape(-1, EDGE_CHANNELS)
    step, slope_step = np.float32(rate), np.float32(min(rate, _MOST_SLOPE_RATE))
    for i in range(len(seen)):
        seen[i] -= mean[i]
        slopes[i] += slope_step * (seen[i] * np.float32(along_leading) - slopes[i])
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
    variance: np.ndarray,
) -> None:
    """Sharpen the mean, since any image matches its blur, and trust the steady and the central cells most."""
    rows, columns = variance.shape
    floor, trust = _VARIANCE_FLOOR * variance.mean() + 1e-6, np.empty(edges.shape, np.float32)
    for y in range(rows):
        for x in range(columns):
            radius = ((2 * x + 1) / columns - 1) ** 2 + ((2 * y + 1) / rows - 1) ** 2
            weight = (abs(variance[y, x]) + floor) ** -_STEADY_POWER / (1 + radius / 2) ** _CENTRAL_POWER
            for channel in range(EDGE_CHANNELS):
                trust[y, x, channel] = weight
    _sharpen(filters[0].ravel(), edges.ravel(), blurred.ravel(), trust.ravel(), _VOTING_SHARPENING, 0.0)
    gain = _sharpen(filters[1].ravel(), edges.ravel(), blurred.ravel(), trust.ravel(), 1.0, 0.0)
    _sharpen(filters[2].ravel(), slope.ravel(), blurred_slope.ravel(), trust.ravel(), 1.0, _SLOPE_GAIN * gain)


@subkernel
def _sharpen(
    out: np.ndarray, values: np.ndarray, blurred: np.ndarray, trust: np.ndarray, amount: float, gain: float
) -> float:
    """With no gain given, the one that gives each cell an energy of 1 on average."""
    for i in range(len(out)):
        out[i] = (values[i] - np.float32(amount) * blurred[i]) * trust[i]
    gain = gain or 1 / np.sqrt(dot(out, out) * EDGE_CHANNELS / len(out) + 1e-6)
    for i in range(len(out)):
        out[i] *= np.float32(gain)
    return gain
