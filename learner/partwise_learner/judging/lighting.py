"""Whether a picture is exposed much worse than a category's usually are.

Every picture is stretched to the full range, so nothing else would notice.
"""

import math
from typing import NamedTuple

import numpy as np

from ..images.frame import Exposure
from ..jit import brief
from .usable import DARK, WASHED_OUT

_RANGE, _SHARE, _TOP, _BURNT, _WHITE = range(5)
_WINDOW, _LEAST_IMAGES = 64, 5  # of which the usual exposure is taken; more follow a slow change less well
_SPREADS = 4.0  # under the median; fewer reject more of a class whose lighting varies
_LEAST_DIMMING = math.log(2.5)  # less than this is a harmless change of light, however steady it has been
_LEAST_BURN = 0.15  # of the frame's middle, likewise, beyond the most that has been seen
_VARIED_BURN = 0.6  # where a class varies, less may be an object on a white ground
_DEEP, _DEEP_DIMMING = (
    math.log(1000),
    math.log(20),
)  # more than lies between 12 and 16 bits is no change of scale
_BURNT_LEVEL, _FULL = 253, 0.98  # of the stretched pixels, in a picture that reaches this share of white


class Lighting(NamedTuple):
    """How a category's latest images were exposed.

    Attributes
    ----------
    recent, seen : (window, 5) and (1,)
        A ring of what `_measure` gives, and how many images have entered it.
    limits : (2, 5)
        The medians, and the most that each may fall short of its median, or exceed it if it is the burn.
    """

    recent: np.ndarray
    seen: np.ndarray
    limits: np.ndarray

    @classmethod
    def empty(cls) -> "Lighting":
        return cls(np.zeros((_WINDOW, 5)), np.zeros(1, np.int64), np.zeros((2, 5)))

    def learn(self, exposure: Exposure | None, gray: np.ndarray) -> None:
        if (measured := _measure(exposure, gray)) is None:
            return
        self.seen[0] = seen = self.seen.item() + 1
        self.recent[(seen - 1) % _WINDOW] = measured
        if seen < _WINDOW or seen % _WINDOW == 0:
            # The spread is of the better half, so that bad pictures among the first excuse no later ones.
            ranked = np.sort(self.recent[:seen], axis=0)
            median, better = ranked[len(ranked) // 2], ranked[len(ranked) * 5 // 6]
            self.limits[:] = median, np.maximum(_SPREADS * (better - median), _LEAST_DIMMING)
            self.limits[1, _BURNT] = ranked[-1, _BURNT] - median[_BURNT] + _LEAST_BURN

    def fault(self, exposure: Exposure | None, gray: np.ndarray, steady: bool) -> str | None:
        """What is wrong with the exposure of a picture, of which `gray` shows an object of a class that
        is `steady`, or varies.
        """
        if self.seen.item() < _LEAST_IMAGES or (measured := _measure(exposure, gray)) is None:
            return None
        usual, allowed = self.limits.tolist()
        loss = [first - second for first, second in zip(usual, measured, strict=True)]
        # Either scale may be guessed wrong, so a range that is the usual one in its own units is no loss.
        if loss[_SHARE] > allowed[_SHARE] and abs(loss[_RANGE]) > _LEAST_DIMMING:
            return WASHED_OUT if measured[_TOP] > usual[_TOP] / 2 else DARK
        if min(usual[_WHITE], measured[_WHITE]) > _DEEP and loss[_RANGE] > _DEEP_DIMMING:
            return DARK
        return WASHED_OUT if -loss[_BURNT] > max(allowed[_BURNT], 0 if steady else _VARIED_BURN) else None


def _measure(exposure: Exposure | None, gray: np.ndarray) -> tuple[float, ...] | None:
    """The logarithm of the range, in its own units and as a share of white; the top as such a share; the
    share of the middle that is burnt out; and the logarithm of white.
    """
    if not exposure or not exposure.white or exposure.high <= exposure.low:
        return None
    span, white = math.log(exposure.high - exposure.low), math.log(exposure.white)
    top = exposure.high / exposure.white
    return span, span - white, top, _burnt_share(gray) if top >= _FULL else 0.0, white


@brief
def _burnt_share(gray: np.ndarray) -> float:
    top, left, burnt = gray.shape[0] // 4, gray.shape[1] // 4, 0
    middle = gray[top : gray.shape[0] - top, left : gray.shape[1] - left]
    for y in range(middle.shape[0]):
        for x in range(middle.shape[1]):
            burnt += middle[y, x] >= _BURNT_LEVEL
    return burnt / middle.size
