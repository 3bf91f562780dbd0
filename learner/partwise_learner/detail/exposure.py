"""Taking a change of light out of a close-up, by medians, so that a large fault does not pass for one."""

from typing import NamedTuple

import numpy as np

from .closeup import BROAD_EDGES, TONES

_SAMPLED = 5  # one cell in so many is enough for a median
_LEAST_DEVIATIONS = 0.05, 2.0  # of the contrast's logarithm and of brightness: no cell decides alone


class UsualLight(NamedTuple):
    """Each cell's (1 + TONES, cells) logarithm of contrast, and tones: their running means and deviations."""

    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def empty(cls, cells: int) -> "UsualLight":
        return cls(*np.zeros((2, 1 + TONES, cells), np.float32))

    def correction(self, values: np.ndarray, judged: np.ndarray) -> tuple[float, float]:
        """The gain and offset that bring (planes, cells) values to the usual light, by the steady cells."""
        cells = np.flatnonzero(judged)[::_SAMPLED]
        if not (len(cells) and self.means.any()):
            return 1.0, 0.0
        (contrast, brightness), (usual_contrast, usual) = (
            _light(values.take(cells, 1))[:2],
            self.means[:2].take(cells, 1),
        )
        unsteady = self.deviations[:2].take(cells, 1) + np.array(_LEAST_DEVIATIONS)[:, None]
        edges = np.maximum(
            usual_contrast - np.sort(usual_contrast)[len(cells) // 2], 1e-3
        )  # blank cells show only noise
        gain = np.exp(_median(usual_contrast - contrast, edges / unsteady[0]))
        return float(gain), _median(usual - gain * brightness, 1 / unsteady[1])

    def variety(self, judged: np.ndarray) -> np.ndarray:
        """(TONES, cells) weights that sum to 1, highest where the tone differs most from item to item."""
        weights = (self.deviations[1:] ** 2 + 1e-3) * judged
        return weights / (weights.sum(axis=1, keepdims=True) + 1e-9)

    def learn(self, values: np.ndarray, rate: float) -> None:
        misses = _light(values) - self.means
        self.means[:] += np.float32(rate) * misses
        self.deviations[:] += np.float32(rate) * (abs(misses) * (rate < 1) - self.deviations)


def _light(values: np.ndarray) -> np.ndarray:
    return np.vstack([np.log1p(values[BROAD_EDGES] + values[BROAD_EDGES + 1]), values[:TONES]])


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    order = values.argsort()
    totals = weights[order].cumsum()
    return float(values[order[totals.searchsorted(totals[-1] / 2)]])
