"""A Gaussian over the features of each cell, learned online (as in PaDiM: Defard et al., 2021).

Its covariance learns which changes come together in good items, such as an edge that moves, and so leaves
the others glaring. The first features are the context, which is the same in every cell: they are not judged,
but say what to expect, as the colour of a juice says which fruit is on its label.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, subkernel
from .closeup import BRIGHTNESS, PLANES, TONES

CONTEXT = TONES
FEATURES = CONTEXT + PLANES + 1  # the last is the pattern's misfit
_PAIRS = FEATURES * (FEATURES + 1) // 2
_ROWS, _COLUMNS = np.indices((FEATURES, FEATURES))
_DIAGONAL = np.arange(1, FEATURES + 1).cumsum() - 1
_SQUARE = _DIAGONAL[np.maximum(_ROWS, _COLUMNS)] - abs(_ROWS - _COLUMNS)  # unpacks a triangle
_APART = (_ROWS < CONTEXT) == (_COLUMNS < CONTEXT)  # a covariance in which the context says nothing

# The share of a feature's mean variance that every cell adds: for the context, tones, edges and misfit.
# Less sees fainter flaws, and takes more of the rare good items for flawed.
_RIDGES = (0.006, 0.2, 0.03, 0.04)
_LEAST_VARIANCE = 1.0  # in squared steps of a byte, for objects that repeat to the last digit
_CONTEXT_REACH = 2.0  # deviations; a context beyond is itself a fault, and excuses no more
_TONE_STEPS, _EDGE_STEPS = 0.75, 12.0  # a gray level, and the root of one


class Gaussians(NamedTuple):
    """Triangles are packed row by row.

    Attributes
    ----------
    means : (FEATURES, cells)
    covariances, factors : (pairs, cells)
        The factors are Cholesky's, as of each cell's last refresh, with their diagonal inverted.
    """

    means: np.ndarray
    covariances: np.ndarray
    factors: np.ndarray

    @classmethod
    def empty(cls, cells: int) -> "Gaussians":
        return cls(*(np.zeros((count, cells), np.float32) for count in (FEATURES, _PAIRS, _PAIRS)))

    def distances(self, features: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
        """Each cell's Mahalanobis distance, a feature.

        Where these features are one of the `counts` that a cell has learned with equal weight, it is the
        distance from the others alone, by Sherman and Morrison's formula. A count of 0 says they are not.
        """
        context, own = _squared_distances(self, features)
        if counts is not None:
            others = np.where(counts > 1, counts - 1, np.float32(1e9))
            context, both = (
                each * (1 + 1 / others) / np.maximum(1 - each / others, 0.05)
                for each in (context, context + own)
            )
            own = np.maximum(both - context, own)
        return np.sqrt(own / np.float32(FEATURES - CONTEXT))

    def learn(self, features: np.ndarray, rates: np.ndarray, pulls: np.ndarray) -> None:
        """Move each cell at its rate toward a point the share `pulls` of the way to the features."""
        _learn(self, features, rates, pulls)

    def misses(self, features: np.ndarray) -> np.ndarray:
        """(FEATURES - CONTEXT, cells) departures from what the context makes likeliest."""
        misses = features - self.means
        for column in range(CONTEXT):
            rows = np.arange(column + 1, FEATURES)
            white = misses[column] * self.factors[_DIAGONAL[column]]
            misses[rows] -= self.factors[_DIAGONAL[rows] - rows + column] * white
        return misses[CONTEXT:]

    def variances(self, judged: np.ndarray) -> np.ndarray:
        """Each feature's mean variance over these cells."""
        sums = np.einsum("fc,c->f", self.covariances[_DIAGONAL], judged.astype(np.float32))
        return sums / np.float32(np.count_nonzero(judged)) + np.float32(_LEAST_VARIANCE)

    def context_share(self, features: np.ndarray, cells: np.ndarray, judged: np.ndarray) -> float:
        """The share of these cells' squared distance that is there only because of the context."""
        covariances = self.covariances[:, cells].T[:, _SQUARE] + np.diag(self._ridge(judged)).astype(float)
        misses = (features[:, cells] - self.means[:, cells]).T[..., None]
        joint, apart = misses * np.linalg.solve(np.stack([covariances, covariances * _APART]), misses)
        return float(1 - apart[:, CONTEXT:].sum() / (joint.sum() - apart[:, :CONTEXT].sum() + 1e-9))

    def _ridge(self, judged: np.ndarray) -> np.ndarray:
        return (
            np.repeat(_RIDGES, (CONTEXT, TONES, PLANES - TONES, 1)) * self.variances(judged) + _LEAST_VARIANCE
        ).astype(np.float32)

    def refresh(self, judged: np.ndarray, share: int = 0, shares: int = 1) -> None:
        """Factor the covariances anew, in one of so many shares of the cells."""
        start, stop = (len(judged) * each // shares for each in (share, share + 1))
        _factor(self, self._ridge(judged), start, stop)


def features_of(
    values: np.ndarray, misfit: np.ndarray, gain: float, offset: float, variety: np.ndarray
) -> np.ndarray:
    """(FEATURES, cells) bytes from (PLANES, cells) values. The root evens out the noise of strong edges."""
    features = np.empty((FEATURES, values.shape[1]), np.float32)
    tones, edges = features[CONTEXT : CONTEXT + TONES], features[CONTEXT + TONES : -1]
    tones[:] = np.float32(_TONE_STEPS * gain) * values[:TONES] + np.float32(128)
    tones[BRIGHTNESS] += np.float32(_TONE_STEPS * (offset - 128))
    edges[:] = np.float32(_EDGE_STEPS) * np.sqrt(np.float32(gain) * values[TONES:] + 1)
    features[-1] = np.float32(2 * _EDGE_STEPS) * np.sqrt(misfit)
    features[:CONTEXT] = (tones * variety).sum(axis=1, keepdims=True)
    return features.clip(0, 255, out=features).astype(np.uint8)


@subkernel
def _pair(row: int, column: int) -> int:
    return row * (row + 1) // 2 + column


@subkernel
def _take_product(out: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] -= first[i] * second[i]


@kernel
def _squared_distances(gaussians: Gaussians, features: np.ndarray) -> np.ndarray:
    """Of the context, and of the rest given the context."""
    means, covariances, factors = gaussians
    cells = means.shape[1]
    white, sums = np.empty((FEATURES, cells), np.float32), np.zeros((2, cells), np.float32)
    for row in range(FEATURES):
        miss, seen, mean, total = white[row], features[row], means[row], sums[int(row >= CONTEXT)]
        for i in range(cells):
            miss[i] = np.float32(seen[i]) - mean[i]
        variance, inverse = covariances[_pair(row, row)], factors[_pair(row, row)]
        for i in range(cells if row < CONTEXT else 0):
            reach = np.float32(_CONTEXT_REACH) * np.sqrt(abs(variance[i]))
            miss[i] = min(max(miss[i], -reach), reach)
        for column in range(row):
            _take_product(miss, factors[_pair(row, column)], white[column])
        for i in range(cells):
            miss[i] *= inverse[i]
            total[i] += miss[i] * miss[i]
    return sums


@kernel
def _learn(gaussians: Gaussians, features: np.ndarray, rates: np.ndarray, pulls: np.ndarray) -> None:
    means, covariances, _ = gaussians
    misses = np.empty(means.shape, np.float32)
    for row in range(FEATURES):
        miss, seen, mean = misses[row], features[row], means[row]
        for i in range(len(rates)):
            miss[i] = pulls[i] * (np.float32(seen[i]) - mean[i])
            mean[i] += rates[i] * miss[i]
        for column in range(row + 1):
            covariance, other = covariances[_pair(row, column)], misses[column]
            for i in range(len(rates)):
                covariance[i] = (np.float32(1) - rates[i]) * (covariance[i] + rates[i] * miss[i] * other[i])


@kernel
def _factor(gaussians: Gaussians, ridge: np.ndarray, start: int, stop: int) -> None:
    _, covariances, factors = gaussians
    for row in range(FEATURES):
        for column in range(row + 1):
            out, covariance = (
                factors[_pair(row, column), start:stop],
                covariances[_pair(row, column), start:stop],
            )
            for i in range(len(out)):
                out[i] = covariance[i]
            for k in range(column):
                _take_product(out, factors[_pair(row, k), start:stop], factors[_pair(column, k), start:stop])
            if column < row:
                inverse = factors[_pair(column, column), start:stop]
                for i in range(len(out)):
                    out[i] *= inverse[i]
            else:
                for i in range(len(out)):
                    out[i] = np.float32(1) / np.sqrt(max(out[i], np.float32(0)) + ridge[row])
