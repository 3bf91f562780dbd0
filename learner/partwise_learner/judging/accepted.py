"""False alarms that a user has called good, and what they excuse in pictures like them.

An example is a node in the sense of ART: it has a say only where a picture resonates with it, by departing
from the model in the same way at the same place. So it hides no other fault, and no stronger one.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..jit import kernel

MOST_ACCEPTED = 64  # a category; bounds its size, and the time that an odd picture takes

_VIGILANCE = (
    0.65  # the correlation of two departures; lower excuses looser likenesses, and real faults sooner
)
_SLIP = 2  # cells by which the same mark may lie elsewhere
_TELLING = 0.6  # of an example's peak, from which a cell says what was odd about it
_HEADROOM = 1.1  # times an example's excess heat is excused; more passes a stronger mark too
_EVENING = 0.3  # the channels count alike down to this share of their mean size, so edges do not decide alone
_STEPS = 127  # of a stored departure, at its largest


class Example(NamedTuple):
    """An accepted picture.

    Attributes
    ----------
    misses : (channels, rows, columns) int8
        How it departed from the model.
    heat : (rows, columns)
        In units of a usual picture's peak.
    credit : (CUES,)
        How far each cue fell short of the usual.
    lacking : (n,)
        The ids of the wholes that were not in their places.
    """

    misses: np.ndarray
    heat: np.ndarray
    credit: np.ndarray
    lacking: np.ndarray

    @classmethod
    def of(cls, misses: np.ndarray, heat: np.ndarray, credit: np.ndarray, lacking: np.ndarray) -> "Example":
        steps = np.rint(misses * (_STEPS / (abs(misses).max() + 1e-9)))
        return cls(steps.astype(np.int8), heat.astype(np.float32), credit, lacking)

    def resonates(self, misses: np.ndarray) -> bool:
        if misses.shape != self.misses.shape:
            return False
        telling = self.heat >= _TELLING * self.heat.max()
        sizes = np.sqrt(np.mean(self.misses[:, telling].astype(float) ** 2, axis=1))
        weights = (sizes + _EVENING * sizes.mean() + 1e-9) ** -2
        seen, cells = np.ascontiguousarray(misses, np.float32), np.argwhere(telling).copy()
        return _best_correlation(self.misses, seen, cells, weights) >= _VIGILANCE

    @property
    def allowance(self) -> np.ndarray:
        """How much is taken off the heat of a picture like it."""
        return np.float32(_HEADROOM) * np.maximum(ndimage.maximum_filter(self.heat, 2 * _SLIP + 1) - 1, 0)


@kernel
def _best_correlation(example: np.ndarray, seen: np.ndarray, cells: np.ndarray, weights: np.ndarray) -> float:
    """Over the example's (row, column) cells, with a weight for each channel, at the best slip."""
    channels, rows, columns = seen.shape
    best = 0.0
    for down in range(-_SLIP, _SLIP + 1):
        for across in range(-_SLIP, _SLIP + 1):
            product = first = second = 0.0
            for cell in range(len(cells)):
                row, column = cells[cell, 0], cells[cell, 1]
                y, x = min(max(row + down, 0), rows - 1), min(max(column + across, 0), columns - 1)
                for channel in range(channels):
                    a, b = float(example[channel, row, column]), float(seen[channel, y, x])
                    weight = weights[channel]
                    product += weight * a * b
                    first, second = first + weight * a * a, second + weight * b * b
            best = max(best, product / np.sqrt(first * second + 1e-30))
    return best
