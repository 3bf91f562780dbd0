"""A view given as the places of an object's features. Nothing here needs Numba."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import BadInput

MIN_POINTS = 3
MAX_POINTS = 256
_MAX_COORDINATE = 1e100  # squares and their sums stay finite


@dataclass(frozen=True, eq=False, slots=True, init=False)
class Points:
    """The (x, y) of k features in one view, in any units: where they lie and their spread do not matter.

    Attributes
    ----------
    xy : (k, 2) float64
    source : str or None
        Where the view came from.

    Examples
    --------
    >>> from partwise_learner import Points
    >>> Points([(0, 0), (4, 0), (4, 1), (0, 1)], source="brick").xy.shape
    (4, 2)
    """

    xy: NDArray[np.float64]
    source: str | None

    def __init__(self, xy: ArrayLike, source: str | None = None) -> None:
        try:
            given = np.asarray(xy)
        except (TypeError, ValueError) as error:
            raise BadInput(f"points must be a (k, 2) array of numbers: {error}") from None
        if given.dtype.kind not in "iuf" or given.ndim != 2 or given.shape[1] != 2:
            raise BadInput(f"points must be a (k, 2) array of numbers, not {given.dtype} {given.shape}")
        if not MIN_POINTS <= len(given) <= MAX_POINTS:
            raise BadInput(f"a view has {MIN_POINTS} to {MAX_POINTS} points, not {len(given)}")
        copy = np.array(given, np.float64, order="C")
        if not (np.abs(copy) < _MAX_COORDINATE).all():
            raise BadInput("the points hold NaN, infinity or values too large to use")
        if (copy == copy[0]).all():
            raise BadInput("the points all lie in one place")
        object.__setattr__(self, "xy", copy)
        object.__setattr__(self, "source", source)


def as_points(sample: object) -> Points | None:
    """`Points`, or a (k, 2) array or list of pairs as `Points`; None for anything else."""
    if isinstance(sample, Points):
        return sample
    if isinstance(sample, np.ndarray):
        paired = sample.ndim == 2 and sample.shape[1] == 2
    else:
        paired = isinstance(sample, list | tuple) and len(sample) > 0 and _is_pair(sample[0])
    return Points(sample) if paired else None  # type: ignore[arg-type]


def _is_pair(item: object) -> bool:
    if isinstance(item, np.ndarray):
        return item.shape == (2,)
    return isinstance(item, list | tuple) and len(item) == 2
