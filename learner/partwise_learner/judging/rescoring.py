"""Scoring a young category's images again, now that there is more to judge them by.

An image's first cues were taken against the few images before it, and say little of how a new one will
fare. Against the present modes it would meet itself. So each is scored by cross-validation: against modes
built from the others.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..appearance.aligned import COLOUR, GRAY, Appearance
from ..appearance.modes import Modes
from ..pose.grid import Grid
from ..weighting import Weighting, young_rate
from .calibration import CUES, cues_of

MOST_KEPT = 200  # images; by then the first cues are as good, and the kept ones are dropped
_FOLDS = 5  # more are less pessimistic, and cost time in proportion
_STEP = 1 / 32  # of the kept values, which are bytes


class Kept(NamedTuple):
    """A young category's aligned images.

    Attributes
    ----------
    values, inside : (images, channels, cells) int8 and (images, cells) bool
    colour : (images,) bool
    found : (images,)
        The share of the parts that was found; -1 where there were no parts yet.
    """

    values: np.ndarray
    inside: np.ndarray
    colour: np.ndarray
    found: np.ndarray

    @classmethod
    def empty(cls, grid: Grid) -> "Kept":
        cells = grid.cells[0] * grid.cells[1]
        return cls(
            np.zeros((0, COLOUR, cells), np.int8), np.zeros((0, cells), bool), np.zeros(0, bool), np.zeros(0)
        )

    @property
    def images(self) -> int:
        return len(self.found)

    def plus(self, appearance: Appearance, colour: bool, found: float) -> "Kept":
        row = np.rint(appearance.values / _STEP).clip(-127, 127), appearance.inside, colour, found
        return Kept(
            *(np.concatenate([old, np.array([new], old.dtype)]) for old, new in zip(self, row, strict=True))
        )

    def take(self, rows: np.ndarray | slice) -> "Kept":
        return Kept(*(column[rows] for column in self))

    def appearance(self, row: int) -> Appearance:
        return Appearance(self.values[row] * np.float32(_STEP), self.inside[row].astype(np.float32))

    def modes(self, grid: Grid, rows: Iterable[int]) -> Modes:
        """The modes of some of the images."""
        modes = Modes.empty(grid)
        for seen, row in enumerate(rows, 1):
            appearance, channels = self.appearance(row), COLOUR if self.colour[row] else GRAY
            modes.learn(
                appearance, modes.distances(appearance, channels), channels, Weighting(1.0, young_rate(seen))
            )
        return modes

    def rescored(self, grid: Grid, relevance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (images, CUES) of all, in gray; and of those that have colour, in colour."""
        count, known = self.images, self.found[self.found >= 0]
        # The first images borrow later ones' shares.
        found = np.where(self.found >= 0, self.found, np.resize(known, count))
        cues = np.zeros((2, count, CUES))
        for fold in range(min(_FOLDS, count)):
            modes = self.modes(grid, (row for row in range(count) if row % _FOLDS != fold))
            for row in range(fold, count, _FOLDS):
                for kind, channels in enumerate((GRAY, COLOUR)[: 1 + self.colour[row]]):
                    comparison = modes.compare(self.appearance(row), channels, relevance)
                    cues[kind, row] = cues_of(comparison, found[row])
        return cues[0], cues[1, self.colour]
