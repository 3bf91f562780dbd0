"""Whether learning has settled, whether the stream has changed, and whether there is anything to learn."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..parts.catalogue import BEST, Catalogue
from ..results import Progress, Status

_LATELY = 100  # images
_WINDOW = 400
RECENT = 20  # the images that show a drift
_SETTLED, _UNSETTLED = 0.07, 0.3  # turnover
_AS_USUAL = 0.8
_FAR_OFF = 0.7
_STILL = 0.01  # weight movement
_COHERENT = 0.38  # the likeness to their mean that unrelated images stay under

_SEEN, _DRIFT_ENDS, _CONVERGED = range(3)


class Convergence(NamedTuple):
    """Running means, for each scale and last for the best parts overall.

    Attributes
    ----------
    found, sought, movement : (scales + 1,)
    likeness : (window,)
        A ring of each fresh image's correlation with the mean of all.
    levels : (3,)
        The usual likeness, the one under which an image suggests a change, and the mean of late.
    marks : (3,)
        How many images have entered the ring, the count until which drift is reported, and 1 if converged.
    """

    found: np.ndarray
    sought: np.ndarray
    movement: np.ndarray
    likeness: np.ndarray
    levels: np.ndarray
    marks: np.ndarray

    @classmethod
    def empty(cls, scales: int) -> "Convergence":
        found, sought, movement = np.zeros((3, scales + 1))
        return cls(found, sought, movement, np.zeros(_WINDOW), np.array([0.0, -1, 0]), np.zeros(3, np.int64))

    def add(self, found: np.ndarray, scales: np.ndarray, movements: np.ndarray, rate: float) -> None:
        """Add one image: which parts it showed before it was learned, and how far the weights moved."""
        _count(self.found, self.sought, self.movement, found, scales, movements, max(rate, 2 / _LATELY))

    def watch(self, likeness: float, fresh: bool, images: int) -> None:
        """Add an image's likeness. Most of the latest being unlike the earlier ones is drift.

        Repeats count only if far off: one unusual object held in view is no change of class.
        """
        if (fresh or likeness < _FAR_OFF * self.levels[1]) and _watch(
            self.likeness, self.marks, likeness, self.levels[1]
        ):
            self.marks[_DRIFT_ENDS], self.marks[_CONVERGED] = images + _LATELY, 0

    @property
    def coherence(self) -> float:
        return float(self.levels[0])

    def is_drifting(self, images: int) -> bool:
        return bool(images < self.marks[_DRIFT_ENDS])

    def measure_levels(self) -> None:
        seen = int(self.marks[_SEEN])
        ring = self.likeness[np.arange(max(seen - _WINDOW, seen // 4), seen) % _WINDOW]
        if len(ring):
            self.levels[2] = ring[-_LATELY:].mean()
            self.levels[0] = max(self.levels[2], ring.mean())
        if len(earlier := np.sort(ring[:-RECENT])) >= RECENT:
            median = earlier[len(earlier) // 2]
            self.levels[1] = min(earlier[len(earlier) // 16], 0.9 * median) if median > _COHERENT else -1

    def refresh(self, parts: Catalogue, images: int) -> None:
        churn, best = _turnover(parts, images), parts.frequency[:BEST]
        # Parts left over from an earlier class are found less often than their record says.
        stale = (
            self.found[-1] * len(best) < _AS_USUAL * best.sum() * self.sought[-1]
            or self.levels[2] < _COHERENT
        )
        if not self._structured(parts) or self.is_drifting(images) or churn > _UNSETTLED or stale:
            self.marks[_CONVERGED] = 0
        elif churn <= _SETTLED and self.movement[-1] < _STILL:
            self.marks[_CONVERGED] = 1

    def status(self, parts: Catalogue, images: int) -> Status:
        if self.is_drifting(images):
            return "drifting"
        if self.marks[_CONVERGED]:
            return "converged"
        return "learning" if self._structured(parts) or images < _LATELY else "no structure"

    def progress(self, parts: Catalogue, nodes: list[int], images: int) -> list[Progress]:
        """For each scale, then overall."""
        groups = [parts.take(parts.networks % len(nodes) == scale) for scale in range(len(nodes))]
        rates = self.found / np.maximum(self.sought, 1)
        return [
            Progress(float(rate), float(movement), _turnover(group, images), count)
            for rate, movement, group, count in zip(
                rates, self.movement, [*groups, parts], [*nodes, sum(nodes)], strict=True
            )
        ]

    def _structured(self, parts: Catalogue) -> bool:
        return len(parts.ids) > 0 and self.coherence > _COHERENT


def _turnover(parts: Catalogue, images: int) -> float:
    """The share of the best parts' salience that belongs to newcomers."""
    salience = parts.salience[:BEST]
    return float(salience @ (parts.since[:BEST] > images - _LATELY) / (salience.sum() + 1e-9))


@kernel
def _count(
    found: np.ndarray,
    sought: np.ndarray,
    movement: np.ndarray,
    showed: np.ndarray,
    scales: np.ndarray,
    movements: np.ndarray,
    rate: float,
) -> None:
    for row in range(len(found)):
        found[row] *= 1 - rate
        sought[row] *= 1 - rate
        movement[row] *= 1 - rate
    for scale in range(len(movements)):
        movement[scale] += rate * movements[scale]
        movement[-1] += rate * movements[scale] / len(movements)
    for part in range(len(showed)):
        found[scales[part]] += showed[part]
        sought[scales[part]] += 1
        found[-1] += showed[part] and part < BEST
        sought[-1] += part < BEST


@kernel
def _watch(ring: np.ndarray, marks: np.ndarray, likeness: float, limit: float) -> bool:
    ring[marks[_SEEN] % _WINDOW] = likeness
    marks[_SEEN] += 1
    low = 0
    for age in range(1, RECENT + 1):
        low += ring[(marks[_SEEN] - age) % _WINDOW] < limit
    return low >= 0.65 * RECENT
