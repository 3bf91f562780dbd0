"""Edelman's algorithms as printed: one object, positive examples only, every view at hand.

Views are the rows of an array: 2k coordinates with correspondence, or a flattened `encoding.retina` without.

References
----------
S. Edelman, "On Learning to Recognize 3-D Objects from Examples", IEEE Trans. PAMI, 1993.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from .scoring import gaussian

Floats = NDArray[np.float64]


def learn_clf(views: Floats, spacing: float, metric: str = "sqeuclidean") -> list[int]:
    """The indices of the views kept: each is more than `spacing` from all those kept before it.

    `metric` is SciPy's name for the distance; "correlation" suits views without correspondence.
    """
    kept: list[int] = []
    for index in range(len(views)):
        if cdist(views[[index]], views[kept], metric).min(initial=np.inf) > spacing:
            kept.append(index)
    return kept


def best_correlation(stored: Floats, queries: Floats) -> Floats:
    """Recogniser N: each query's highest correlation with a stored view."""
    return 1 - cdist(queries, stored, "correlation").min(axis=1)


def nearest_distance(stored: Floats, queries: Floats) -> Floats:
    """Recogniser C: each query's distance from the nearest stored view."""
    return cdist(queries, stored).min(axis=1)


def fit_rbf(
    kept: Floats, views: Floats, width: float, targets: Floats | None = None
) -> Callable[[Floats], Floats]:
    """Recogniser R: Gaussians on the kept views, fitted to all views by equation 4.

    Returns the fitted function of queries. The paper's `targets` are all 1; give a column an object to fit
    several at once, with 0 at the others' views.
    """

    def activity(queries: Floats) -> Floats:
        return gaussian(cdist(queries, kept, "sqeuclidean"), width)

    coefficients = np.linalg.lstsq(activity(views), np.ones(len(views)) if targets is None else targets)[0]
    return lambda queries: activity(queries) @ coefficients


def deviation_bound(examples: float, log_capacity: float, alpha: float, nu: float) -> float:
    """Equation 2 for a loss of at most 1: a bound on the chance that training and true error differ by α."""
    return 4 * math.exp(min(log_capacity - alpha**2 * nu * examples / 8, 700))


def log_capacity(points: int, epsilon: float, receptors: int | None = None) -> float:
    """The logarithm of section II-B's capacity, 2 ((2e/ε) ln(2e/ε))^K.

    K is 6k with correspondence, and nk on a retina of n `receptors`.
    """
    ratio = 2 * math.e / epsilon
    return math.log(2) + (receptors or 6) * points * math.log(ratio * math.log(ratio))


def sample_bound(points: int, alpha: float, nu: float, delta: float, receptors: int | None = None) -> int:
    """Equation 3: how many examples bring `deviation_bound` down to δ for an object of so many points.

    The paper gives only the order of growth. The constants are ours, from solving equation 2 with M = 1.
    """
    if not (points > 0 and 0 < alpha < 1 and 0 < nu <= 1 and 0 < delta < 1):
        raise ValueError("the bound needs points > 0, 0 < alpha < 1, 0 < nu ≤ 1 and 0 < delta < 1")
    capacity = log_capacity(points, alpha * nu / 8, receptors)
    return math.ceil(8 * (capacity + math.log(4 / delta)) / (alpha**2 * nu))
