"""Whether a picture is exposed much worse than a category's usually are.

Every picture is stretched to the full range, so nothing else would notice.
"""

import math
from typing import NamedTuple

import numpy as np

from ..images.frame import Exposure
from .usable import DARK, WASHED_OUT

_RANGE, _SHARE, _TOP, _BURNT, _WHITE, _WEIGHT = range(6)
_LEAST_WEIGHT = 0.9  # of the means, which a model from before exposure was kept takes some images to reach
_DEVIATIONS = 4.0  # beyond the usual; fewer reject more of a class whose lighting varies
_LEAST_DIMMING = math.log(2.5)  # less than this is a harmless change of light, however steady it has been
_LEAST_BURN = 0.15  # of the frame, likewise
_DEEP_DIMMING = math.log(20)  # more than lies between 12 and 16 bits, so it cannot be a change of scale
_BURNT_LEVEL, _FULL = 253, 0.98  # of the stretched pixels, in a picture that reaches this share of white


class Lighting(NamedTuple):
    """The running means, and those of the squares, of what `_measure` gives: (2, 6)."""

    moments: np.ndarray

    @classmethod
    def empty(cls) -> "Lighting":
        return cls(np.zeros((2, 6)))

    def learn(self, exposure: Exposure | None, gray: np.ndarray, rate: float) -> None:
        if (seen := _measure(exposure, gray)) is not None:
            self.moments[:] += rate * (np.array([seen, seen**2]) - self.moments)

    def fault(self, exposure: Exposure | None, gray: np.ndarray) -> str | None:
        """What is wrong with the exposure of a picture, of which `gray` shows the object."""
        weight = self.moments[0, _WEIGHT]
        if weight < _LEAST_WEIGHT or (seen := _measure(exposure, gray)) is None:
            return None
        usual, squares = self.moments / weight
        loss, allowed = usual - seen, _DEVIATIONS * np.sqrt(np.maximum(squares - usual**2, 0))
        # Either scale may be guessed wrong, so a range that is the usual one in its own units is no loss.
        dimmed = loss[_SHARE] > max(allowed[_SHARE], _LEAST_DIMMING) and abs(loss[_RANGE]) > _LEAST_DIMMING
        both_deep = min(usual[_WHITE], seen[_WHITE]) > math.log(1000)
        if dimmed or (both_deep and loss[_RANGE] > _DEEP_DIMMING):
            return WASHED_OUT if dimmed and seen[_TOP] > usual[_TOP] / 2 else DARK
        return WASHED_OUT if -loss[_BURNT] > max(allowed[_BURNT], _LEAST_BURN) else None


def _measure(exposure: Exposure | None, gray: np.ndarray) -> np.ndarray | None:
    """The logarithm of the range, in its own units and as a share of white; the top as such a share; the
    share of pixels that are burnt out; the logarithm of white; and 1.
    """
    if not exposure or not exposure.white or exposure.high <= exposure.low:
        return None
    span, top, white = (
        math.log(exposure.high - exposure.low),
        exposure.high / exposure.white,
        math.log(exposure.white),
    )
    burnt = np.count_nonzero(gray >= _BURNT_LEVEL) / gray.size if top >= _FULL else 0.0
    return np.array([span, span - white, top, burnt, white, 1.0])
