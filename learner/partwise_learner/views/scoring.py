"""Scoring a view against the memory, and setting the Gaussians' width and the threshold from the memory."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dposv

from ..settings import spread_over
from .distances import Distances, Rows, distances_among, nearest_rows
from .maps import Vector
from .memory import Memory

Item = TypeVar("Item")

# A saved threshold is a score under these two, so changing one takes a new model format.
NEIGHBOURS = 24  # the views in a fit; more come closer to the exact one, at a cubic cost
_RIDGE = 0.01  # keeps the fit well posed when views repeat; more lowers a view's score at itself

_SPACINGS_IN_A_WIDTH = 5  # more keep views closer together, which names more and fills a label sooner
_WIDTHS = (0.1, 1.0)  # narrower would know only exact repeats, and wider would blur all objects together
_THRESHOLDS = (0.4, 0.9)  # lower would name clutter, and higher would name next to nothing
# What a lone label goes by. A wider Gaussian or a lower threshold names more views, and more strangers.
_PRIOR_WIDTH = 0.5
_PRIOR_THRESHOLD = 0.65
# What each prior weighs, in labels. The strangers' best scores turn on whether two labels happen to look
# alike, so they take more labels to trust than their usual distance does.
_WIDTH_PRIOR_LABELS = 6
_THRESHOLD_PRIOR_LABELS = 24
_TAIL = 0.2  # the highest-scoring share of the strangers sets the threshold; less is stricter, and noisier
_PROBES = (48, 192)  # the fewest and most strangers; more steady a calibration, and lengthen its pause
_COMPARISONS = 500_000  # a large memory gets fewer probes, to keep the pause short


class Calibration(NamedTuple):
    """`width` is the squared distance at which a Gaussian falls to 1/e."""

    width: float = _PRIOR_WIDTH
    threshold: float = _PRIOR_THRESHOLD

    @property
    def spacing(self) -> float:
        """LEARN-CLF's "large enough", as a squared distance."""
        return self.width / _SPACINGS_IN_A_WIDTH


class Neighbourhood(NamedTuple):
    """The stored views nearest to a query, compared over the first `length` numbers."""

    rows: Rows
    distances: Distances
    length: int


def gaussian(distances: Distances, width: float) -> Distances:
    """The paper's G, of squared distances."""
    return np.exp(-distances / width)


def neighbourhood(memory: Memory, vector: Vector, skip: int = -1) -> Neighbourhood:
    """Find the nearest stored views, other than those of the owner `skip`."""
    query = memory.comparable(vector)
    return Neighbourhood(*nearest_rows(memory.vectors, memory.owners, query, skip, NEIGHBOURS), len(query))


def score(memory: Memory, near: Neighbourhood, width: float) -> NDArray[np.float64]:
    """Each label's score: about 1 at its own views, and 0 at other labels' views and far from all.

    Far Gaussians add next to nothing, so the RBF is fitted to the neighbourhood alone. There are then no
    stored coefficients to go stale, and one small solve serves all labels.
    """
    owners, activity = memory.owners[near.rows], gaussian(near.distances, width)
    if memory.settings.method == "nearest":
        scores = np.zeros(len(memory.shelves))
        np.maximum.at(scores, owners, activity)
        return scores
    overlaps = gaussian(distances_among(memory.vectors, near.rows, near.length), width)
    overlaps.flat[:: len(overlaps) + 1] += _RIDGE
    _, weights, _ = dposv(overlaps, activity)  # Cholesky, without the wrappers that would cost more than it
    return np.bincount(owners, weights, len(memory.shelves)).astype(float)


def calibrate(memory: Memory) -> Calibration:
    """Let kept views play strangers, by hiding their own label's views from them.

    The width is a stranger's usual distance from the nearest view, and the threshold turns most strangers
    away. With few labels there are few strangers, so both lean on priors.
    """
    others = len(memory.shelves) - 1
    if others < 1:
        return Calibration()
    count = int(np.clip(_COMPARISONS // len(memory.owners), *_PROBES))
    # Every label gets the same say, however many views it has.
    each = max(count // len(memory.shelves), 1)
    probes = [row for shelf in spread(memory.shelves, count) for row in spread(shelf.kept, each)]
    strangers = [neighbourhood(memory, memory.vectors[row], int(memory.owners[row])) for row in probes]

    def with_prior(measured: float, prior: float, weight: int) -> float:
        return float(others * measured + weight * prior) / (others + weight)

    usual = float(np.median([near.distances[0] for near in strangers]))
    width = float(np.clip(with_prior(usual, _PRIOR_WIDTH, _WIDTH_PRIOR_LABELS), *_WIDTHS))
    scores = np.sort([score(memory, near, width).max() for near in strangers])
    high = scores[int(len(scores) * (1 - _TAIL)) :].mean()  # steadier than a quantile this far out
    threshold = with_prior(high, _PRIOR_THRESHOLD, _THRESHOLD_PRIOR_LABELS)
    return Calibration(width, float(np.clip(threshold, *_THRESHOLDS)))


def spread(items: list[Item], count: int) -> list[Item]:
    """At most `count` of the items, evenly spaced."""
    return spread_over(items, min(count, len(items)))
