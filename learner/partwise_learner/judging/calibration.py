"""Turning what is measured of an image into a score and a verdict, by the images seen while learning."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .convergence import RECENT

WINDOW = 500
CUES = 4
EDGE_CORRELATION, LOCAL_FIT, PARTS_FOUND, MODE_CORRELATION = range(
    CUES
)  # each is higher for a more typical image

_MEDIAN, _SPREAD, _WEIGHT = range(3)
_LEAST_SPREAD = np.array([0.002, 0.05, 0.05, 1])
_GLARING = 4.0  # spreads; a flaw beyond this counts in full in any class
_FEW = 25  # images, at which the doubt about the quantile costs one more spread
_MARGIN = 0.7  # spreads; streams repeat their objects, so new ones score lower than those seen
_FLAW = 3.0  # spreads
_WARM_UP = 10  # the first images meet too poor a model to say what is usual


class Calibration(NamedTuple):
    """The cues of recent images, each taken before the image was learned.

    Attributes
    ----------
    cues, seen : (WINDOW, CUES) and (1,)
        A ring, and how many images have entered it.
    scaling : (3, CUES)
        Each cue's median, spread and weight.
    threshold : (2,)
        1 once calibrated, and the lowest typical score.
    """

    cues: np.ndarray
    seen: np.ndarray
    scaling: np.ndarray
    threshold: np.ndarray

    @classmethod
    def empty(cls) -> "Calibration":
        scaling = np.array([[0.0, 0, 0, 0], [1, 1, 1, 1], [1, 0, 0, 0]])
        return cls(np.zeros((WINDOW, CUES)), np.zeros(1, np.int64), scaling, np.zeros(2))

    def add(self, cues: np.ndarray) -> None:
        self.cues[self.seen[0] % WINDOW] = cues
        self.seen[0] += 1

    def retract(self) -> None:
        """Take back the images that showed a drift. `recent` leaves room for the rows that they replaced."""
        self.seen[0] = max(self.seen[0] - RECENT, 0)

    def recent(self) -> np.ndarray:
        """The cues that count, oldest first."""
        seen = int(self.seen[0])
        return self.cues[
            np.arange(max(seen - WINDOW + RECENT, min(_WARM_UP, seen // 2), seen // 4), seen) % WINDOW
        ]

    def judge(self, cues: np.ndarray) -> tuple[float, bool | None]:
        """The score, in spreads from the median image's, and whether it is typical."""
        score = _scores(cues[None], self.scaling).item()
        return score, bool(score >= self.threshold[1]) if self.threshold[0] else None

    def is_flawed(self, cues: np.ndarray) -> bool:
        """Whether some place is much more surprising than the worst place of a usual image."""
        return bool(
            self.threshold[0]
            and cues[LOCAL_FIT] < self.scaling[_MEDIAN, LOCAL_FIT] - _FLAW * self.scaling[_SPREAD, LOCAL_FIT]
        )

    def refresh(self, false_alarm_rate: float) -> None:
        cues = self.recent()
        if len(cues) < 4:
            return
        low, median, high = np.sort(cues, axis=0)[[len(cues) // 6, len(cues) // 2, len(cues) * 5 // 6]]
        # A flaw in one place tells much of a class that repeats closely, and little of one that varies.
        closeness = np.interp(median[MODE_CORRELATION], (0.84, 0.96), (0.03, 0.85))
        weights = np.array([1 - closeness, closeness, 0.3 * (1 - closeness), 0])
        self.scaling[:] = median, np.maximum((high - low) / 2, _LEAST_SPREAD), weights / weights.sum()
        rank = int((len(cues) + 1) * false_alarm_rate)
        if rank >= 1:
            scores = np.sort(_scores(cues, self.scaling))
            spread = scores[len(scores) // 2] - scores[len(scores) // 6]
            self.threshold[:] = 1, scores[rank - 1] - (_MARGIN + _FEW / len(scores)) * spread


@kernel
def _scores(cues: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    scores = np.zeros(len(cues))
    for row in range(len(cues)):
        for cue in range(CUES):
            spreads = (cues[row, cue] - scaling[_MEDIAN, cue]) / scaling[_SPREAD, cue]
            scores[row] += scaling[_WEIGHT, cue] * spreads
            if cue == LOCAL_FIT:
                scores[row] += (1 - scaling[_WEIGHT, cue]) * min(spreads + _GLARING, 0.0)
    return scores
