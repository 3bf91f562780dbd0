"""Turning what is measured of an image into a score, and a false-alarm rate into a threshold."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..appearance.modes import Comparison
from ..jit import brief
from ..piecewise import interpolated
from ..settings import HIGHEST_RATE, LOWEST_RATE

WINDOW = 500  # images; more steady the threshold, and follow a change more slowly
LEAST_IMAGES = 24  # under this, the spread of the scores is too uncertain for a verdict
CUES = 4  # each is higher for a more typical image:
EDGE_CORRELATION, LOCAL_FIT, PARTS_FOUND, MODE_CORRELATION = range(CUES)

RATES = np.array([LOWEST_RATE, 0.01, 0.02, 0.05, 0.1, 0.2, HIGHEST_RATE])  # at which thresholds are kept
_USUAL_RATE = 0.05
_MEDIAN, _SPREAD, _WEIGHT = range(3)
_LEAST_SPREAD = np.array([0.002, 0.05, 0.05, 1])  # so that a cue that never varies does not decide alone
_ALONE = np.eye(CUES, dtype=bool)
_LEAST_SURPRISE = 0.1  # keeps the logarithm of a perfect fit finite
# A flaw in one place tells much of a class that repeats closely, and little of one that varies: the local
# cue's weight at two correlations with the nearest mode.
_LOCAL_WEIGHTS = (0.84, 0.96), (0.03, 0.85)
_PARTS_WEIGHT = 0.3  # against the edges; the segmentation misses parts of good images too
_GLARING = 4.0  # spreads; a flaw beyond this counts in full in any class
_FLAW = 3.0  # spreads; a local departure beyond this is explained even if the image passes
_TAIL = (0.3, 0.07)  # the quantiles through which the lower tail is drawn; lower ones are truer, and noisier
# The tail's scale against the good side's spread, up to so many images. A normal sample gives 0.75 at 5 %.
_LONGEST_TAIL, _FEW = 1.1, 40
_LEAST_GOOD_SIDE = 0.3  # spreads, for a class whose best images all score alike


def local_fit(surprise: float) -> float:
    """The cue for the greatest surprise in an image."""
    return -math.log(surprise + _LEAST_SURPRISE)


def cues_of(comparison: Comparison, share_found: float) -> np.ndarray:
    return np.array(
        [comparison.edge_correlation, local_fit(comparison.peak), share_found, comparison.correlation]
    )


class Calibration(NamedTuple):
    """The cues of recent images, each against a model that had not learned it.

    Attributes
    ----------
    cues, seen : (WINDOW, CUES) and (1,)
        A ring, and how many images have entered it.
    scaling : (3, CUES)
        Each cue's median, spread and weight.
    thresholds : (1 + RATES,)
        1 once calibrated; then the score under which each share of the usual images falls.
    """

    cues: np.ndarray
    seen: np.ndarray
    scaling: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def empty(cls) -> "Calibration":
        scaling = np.array([[0.0, 0, 0, 0], [1, 1, 1, 1], [1, 0, 0, 0]])
        return cls(np.zeros((WINDOW, CUES)), np.zeros(1, np.int64), scaling, np.zeros(1 + len(RATES)))

    @property
    def ready(self) -> bool:
        return bool(self.thresholds.item(0))

    @property
    def usual_correlation(self) -> float:
        return self.usual(EDGE_CORRELATION)

    def usual(self, cue: int) -> float:
        return self.scaling.item(_MEDIAN, cue)

    def surprise_at(self, spreads: float) -> float:
        """The greatest surprise in an image whose local cue is so many spreads under the usual one."""
        cue = self.usual(LOCAL_FIT) - spreads * self.scaling[_SPREAD, LOCAL_FIT]
        return max(math.exp(min(-cue, 50)) - _LEAST_SURPRISE, _LEAST_SURPRISE)

    def odd_surprise(self, false_alarm_rate: float) -> float:
        """The surprise at which one place makes odd an image that is otherwise usual."""
        weight = self.scaling[_WEIGHT, LOCAL_FIT]
        loss = max(-self.threshold(false_alarm_rate), 0) if self.ready else _FLAW
        return self.surprise_at(min(loss / max(weight, 1e-9), loss + (1 - weight) * _GLARING))

    def add(self, cues: np.ndarray) -> None:
        seen = self.seen.item()
        self.cues[seen % WINDOW], self.seen[0] = cues, seen + 1

    def recent(self) -> np.ndarray:
        """A copy of the cues, oldest first."""
        return self.cues[np.arange(max(self.seen[0] - WINDOW, 0), self.seen[0]) % WINDOW]

    def replace(self, cues: np.ndarray) -> None:
        """Start the ring anew with at most WINDOW rows."""
        self.cues[:], self.seen[0] = 0, len(cues)
        self.cues[: len(cues)] = cues

    def score(self, cues: np.ndarray) -> float:
        """In spreads from the median image's."""
        return _score(cues, self.scaling)

    def threshold(self, false_alarm_rate: float) -> float:
        return interpolated(math.log(false_alarm_rate), _LOG_RATES, self.thresholds.tolist()[1:])

    def tolerate(self, surprise: float) -> None:
        """Stretch the thresholds, if need be, so that so much surprise alone passes at the usual rate."""
        cues, threshold = self.scaling[_MEDIAN].copy(), self.threshold(_USUAL_RATE)
        cues[LOCAL_FIT] = local_fit(surprise)
        if threshold < 0:
            self.thresholds[1:] += np.minimum(self.thresholds[1:], 0) * max(
                self.score(cues) / threshold - 1, 0
            )

    def shortfalls(self, cues: np.ndarray) -> np.ndarray:
        """What each cue takes from the score."""
        return -_scores(np.where(_ALONE, cues, self.scaling[_MEDIAN]), self.scaling)

    def is_flawed(self, cues: np.ndarray) -> bool:
        """Whether some place is much more surprising than the worst place of a usual image."""
        spread = self.scaling.item(_SPREAD, LOCAL_FIT)
        return self.ready and cues.item(LOCAL_FIT) < self.usual(LOCAL_FIT) - _FLAW * spread

    def refresh(
        self,
        latest: int = WINDOW,
        local_weights: tuple[Sequence[float], Sequence[float]] = _LOCAL_WEIGHTS,
        longest_tail: float = _LONGEST_TAIL,
    ) -> None:
        """Scale the cues, and draw the thresholds, by the `latest` images."""
        cues = self.recent()[-latest:]
        if len(cues) < 4:
            return
        low, median, high = np.sort(cues, axis=0)[[len(cues) // 6, len(cues) // 2, len(cues) * 5 // 6]]
        local = interpolated(median[MODE_CORRELATION], *local_weights)
        weights = np.array([1 - local, local, _PARTS_WEIGHT * (1 - local), 0])
        self.scaling[:] = median, np.maximum((high - low) / 2, _LEAST_SPREAD), weights / weights.sum()
        if len(cues) >= LEAST_IMAGES:
            self.thresholds[:] = 1, *lower_quantiles(_scores(cues, self.scaling), RATES, longest_tail)


_LOG_RATES = np.log(RATES).tolist()


def lower_quantiles(scores: np.ndarray, rates: np.ndarray, longest_tail: float = _LONGEST_TAIL) -> np.ndarray:
    """The values under which these shares of further scores will fall.

    The tail is taken to be exponential, which reaches rates that the sample cannot. In a small sample two or
    three unlucky images would stretch it, so it may be only so much longer than the good side is.
    """
    scores, count = np.sort(scores), len(scores)
    shares = np.arange(1, count + 1) / (count + 1)
    start, end, median, good = np.interp((*_TAIL, 0.5, 5 / 6), shares, scores)
    tail = start + (end - start) * np.log(_TAIL[0] / rates) / math.log(_TAIL[0] / _TAIL[1])
    longest = longest_tail * max(count / _FEW, 1) * max(good - median, _LEAST_GOOD_SIDE)
    quantiles = np.where(rates < _TAIL[0], tail, np.interp(rates, shares, scores))
    return np.maximum(quantiles, median - longest * np.log(0.5 / rates))


@brief
def _scores(cues: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    scores = np.empty(len(cues))
    for row in range(len(cues)):
        scores[row] = _score(cues[row], scaling)
    return scores


@brief
def _score(cues: np.ndarray, scaling: np.ndarray) -> float:
    score = 0.0
    for cue in range(CUES):
        spreads = (cues[cue] - scaling[_MEDIAN, cue]) / scaling[_SPREAD, cue]
        score += scaling[_WEIGHT, cue] * spreads
        if cue == LOCAL_FIT:
            score += (1 - scaling[_WEIGHT, cue]) * min(spreads + _GLARING, 0.0)
    return score
