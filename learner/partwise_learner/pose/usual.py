"""The angles, places and sizes at which a category's object usually comes."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from ..jit import brief
from .detector import Placement

ANGLES = 36  # steps of a full turn; the fine search closes the gaps, and each step costs a scan
TURNS = np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES)
SIZE_STEP = 1.13  # likewise

_X, _Y, _SIZE, _SOURCE_SIZE, _WEIGHT = range(5)
_NEAR = 3  # steps to either side that count as one angle; the fine search reaches about two by itself
_SELDOM = 0.02  # the share of objects under which an angle is not usual
_TURNING = 0.08  # the share of objects off upright from which every picture is searched for its angle
_REACH = 2.5  # deviations of the place and the size that are searched first
_MOST_SIZE_STEPS = 2


class UsualPoses(NamedTuple):
    """Running means.

    Attributes
    ----------
    angles : (ANGLES,)
        The share of objects at each step of a clockwise turn.
    moments : (2, 5)
        The means and mean squares of the place, and of the logarithm of the zoom, in units of the picture's
        side; of the logarithm of the zoom in the caller's pixels; and of 1, by which the others are divided.
    """

    angles: np.ndarray
    moments: np.ndarray

    @classmethod
    def empty(cls) -> "UsualPoses":
        return cls(np.zeros(ANGLES), np.zeros((2, 5)))

    def learn(self, placement: Placement, side: float, source_zoom: float, rate: float) -> None:
        """Add an object in a picture of this side, whose pixels each span `source_zoom` of the caller's."""
        place, size = placement.centre / side, abs(placement.zoom)
        seen = place.real, place.imag, math.log(size / side), math.log(size * source_zoom), 1.0
        _learn(self, seen, _step_of(placement.zoom), float(rate))

    def absorb(self, other: "UsualPoses", turn: complex, share: float) -> None:
        """Move by `share` toward the poses of a frame whose places are ours times `turn`."""
        shift = math.log(abs(turn)) * np.isin(range(_WEIGHT + 1), (_SIZE, _SOURCE_SIZE))
        (means, squares), weight = other.moments, other.moments[0, _WEIGHT]
        moments = np.array([means + shift * weight, squares + 2 * shift * means + shift**2 * weight])
        self.moments[:] += share * (moments - self.moments)
        self.angles[:] += share * (np.roll(other.angles, _step_of(turn)) - self.angles)

    def is_usual(self, zoom: complex) -> bool:
        """Whether objects come at about this angle."""
        return _usual_steps(self).item(_step_of(zoom))

    @property
    def turning(self) -> bool:
        """Whether more than a few objects lie further from upright than the fine search reaches."""
        return sum(self.angles.tolist()[_NEAR + 1 : -_NEAR]) > _TURNING * self._weight

    @property
    def turns(self) -> np.ndarray:
        """The steps worth searching, as complex numbers of size 1."""
        return TURNS[_usual_steps(self)] if self.turning else TURNS[:1]

    @property
    def sizes(self) -> np.ndarray:
        """The sizes worth searching, against the mean."""
        steps = min(round(self._reach(_SIZE) / math.log(SIZE_STEP) - 0.5), _MOST_SIZE_STEPS)
        return SIZE_STEP ** np.arange(-steps, steps + 1)

    def placement(self, side: float) -> Placement:
        """The mean place and size, upright, in a picture of this side."""
        return Placement(
            side * complex(self._mean(_X), self._mean(_Y)), complex(side * math.exp(self._mean(_SIZE)))
        )

    def reach(self, side: float) -> complex:
        """How far across and down from the mean place most objects lie."""
        return side * complex(self._reach(_X), self._reach(_Y))

    @property
    def source_zoom(self) -> float:
        """The caller's pixels in one of the frame's."""
        return math.exp(self._mean(_SOURCE_SIZE))

    def is_sound(self, cropped_side: float | None) -> bool:
        """Whether stored values could have been learned: others might ask for a boundless picture."""
        x, y, size, source_size = map(self._mean, range(_WEIGHT))
        sized = cropped_side is None or abs(size + math.log(cropped_side)) < 4
        return bool(max(abs(x), abs(y), abs(source_size)) < 30 and sized and _usual_steps(self).any())

    @property
    def _weight(self) -> float:
        return self.moments.item(0, _WEIGHT)

    def _mean(self, column: int, power: int = 1) -> float:
        return self.moments.item(power - 1, column) / max(self._weight, 1e-9)

    def _reach(self, column: int) -> float:
        return _REACH * math.sqrt(max(self._mean(column, 2) - self._mean(column) ** 2, 0))


@brief
def _usual_steps(poses: UsualPoses) -> np.ndarray:
    usual = np.empty(ANGLES, np.bool_)
    for step in range(ANGLES):
        share = 0.0
        for near in range(step - _NEAR, step + _NEAR + 1):
            share += poses.angles[near % ANGLES]
        usual[step] = share >= _SELDOM * poses.moments[0, _WEIGHT]
    return usual


@brief
def _learn(poses: UsualPoses, seen: tuple[float, ...], step: int, rate: float) -> None:
    for column, value in enumerate(seen):
        poses.moments[0, column] += rate * (value - poses.moments[0, column])
        poses.moments[1, column] += rate * (value * value - poses.moments[1, column])
    for each in range(ANGLES):
        poses.angles[each] += rate * ((each == step) - poses.angles[each])


def _step_of(turn: complex) -> int:
    return round(cmath.phase(turn) / (2 * math.pi) * ANGLES) % ANGLES
