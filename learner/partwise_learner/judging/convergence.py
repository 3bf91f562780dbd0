"""Whether a category's learning has settled, and whether there is anything in it to learn."""

from typing import NamedTuple

import numpy as np

from ..jit import brief
from ..parts.catalogue import BEST, Catalogue
from ..results import Progress, Status
from .drift import RECENT

LATELY = 100  # the images over which change is measured; more is steadier, and says `converged` later
_WINDOW = 400  # the images over which the usual coherence is
_SETTLED, _UNSETTLED = 0.07, 0.3  # turnovers that begin and end `converged`; the gap keeps it from flickering
_AS_USUAL = 0.8  # of their recorded frequency, under which parts are left over from an earlier look
_STILL = 0.01  # the weight movement of a settled network
_COHERENT = 0.38  # the correlation with their mean that unrelated images stay under
# An image is unfamiliar under this quantile of coherence, and this share of the median; higher notices a
# smaller change, and takes a run of like objects for one.
_UNFAMILIAR_QUANTILE, _UNFAMILIAR_SHARE = 1 / 16, 0.9

_USUAL, _UNFAMILIAR, _OF_LATE = range(3)
_SEEN, _CONVERGED = range(2)


class Convergence(NamedTuple):
    """Running means, for each scale and last for the best parts overall.

    Attributes
    ----------
    found, sought, movement : (scales + 1,)
    coherences : (window,)
        A ring of each image's correlation with the mean of all.
    levels : (3,)
        The usual coherence, the one under which an image is unfamiliar, and the mean of late.
    marks : (2,)
        How many images have entered the ring, and 1 if converged.
    """

    found: np.ndarray
    sought: np.ndarray
    movement: np.ndarray
    coherences: np.ndarray
    levels: np.ndarray
    marks: np.ndarray

    @classmethod
    def empty(cls, scales: int) -> "Convergence":
        found, sought, movement = np.zeros((3, scales + 1))
        return cls(found, sought, movement, np.zeros(_WINDOW), np.array([0.0, -1, 0]), np.zeros(2, np.int64))

    def add(
        self, coherence: float, winners: np.ndarray, scales: np.ndarray, movements: np.ndarray, rate: float
    ) -> None:
        """Add one image: what the parts, of these `scales`, matched in it, and how far the weights moved."""
        _count(self, coherence, winners, scales, movements, max(rate, 2 / LATELY))

    @property
    def coherence(self) -> float:
        return self.levels.item(_USUAL)

    @property
    def converged(self) -> bool:
        return bool(self.marks.item(_CONVERGED))

    def is_unfamiliar(self, coherence: float) -> bool:
        return coherence < self.levels.item(_UNFAMILIAR)

    def measure_levels(self) -> None:
        seen = int(self.marks[_SEEN])
        ring = self.coherences[np.arange(max(seen - _WINDOW, seen // 4), seen) % _WINDOW]
        if len(ring):
            self.levels[_OF_LATE] = ring[-LATELY:].mean()
            self.levels[_USUAL] = max(self.levels[_OF_LATE], ring.mean())
        if len(earlier := np.sort(ring[:-RECENT])) >= RECENT:
            low, median = earlier[int(_UNFAMILIAR_QUANTILE * len(earlier))], earlier[len(earlier) // 2]
            self.levels[_UNFAMILIAR] = min(low, _UNFAMILIAR_SHARE * median) if median > _COHERENT else -1

    def refresh(self, parts: Catalogue, images: int) -> None:
        churn, best = _turnover(parts, images), parts.frequency[:BEST]
        # Parts left over from an earlier class are found less often than their record says.
        stale = (
            self.found[-1] * len(best) < _AS_USUAL * best.sum() * self.sought[-1]
            or self.levels[_OF_LATE] < _COHERENT
        )
        if not self.is_structured(parts) or churn > _UNSETTLED or stale:
            self.marks[_CONVERGED] = 0
        elif churn <= _SETTLED and self.movement[-1] < _STILL:
            self.marks[_CONVERGED] = 1

    def status(self, parts: Catalogue, images: int) -> Status:
        if self.converged:
            return "converged"
        return "learning" if self.is_structured(parts) or images < LATELY else "no structure"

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

    def is_structured(self, parts: Catalogue) -> bool:
        return len(parts.ids) > 0 and self.coherence > _COHERENT


def _turnover(parts: Catalogue, images: int) -> float:
    """The share of the best parts' salience that belongs to newcomers."""
    salience = parts.salience[:BEST]
    return float(salience @ (parts.since[:BEST] > images - LATELY) / (salience.sum() + 1e-9))


@brief
def _count(
    convergence: Convergence,
    coherence: float,
    winners: np.ndarray,
    scales: np.ndarray,
    movements: np.ndarray,
    rate: float,
) -> None:
    found, sought, movement, coherences, _, marks = convergence
    coherences[marks[_SEEN] % _WINDOW] = coherence
    marks[_SEEN] += 1
    for row in range(len(found)):
        found[row] *= 1 - rate
        sought[row] *= 1 - rate
        movement[row] *= 1 - rate
    for scale in range(len(movements)):
        movement[scale] += rate * movements[scale]
        movement[-1] += rate * movements[scale] / len(movements)
    for part in range(len(scales)):
        found[scales[part]] += winners[part] >= 0
        sought[scales[part]] += 1
        found[-1] += winners[part] >= 0 and part < BEST
        sought[-1] += part < BEST
