"""A recogniser's views as plain arrays, the form in which they are saved, joined and forgotten."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import BadModel
from ..storage import take_array
from .distances import Rows
from .encoding import THUMBNAIL_SIDE
from .maps import Vector
from .settings import ViewSettings

MAX_COUNT = 2**62  # leaves a 64-bit count room to grow
_MAX_VALUE = 4.0  # no encoding gives more, and distances stay finite


class ViewTable(NamedTuple):
    """A row a view, each of one owner (a label's index), and either `kept` or in that owner's reservoir.

    `thumbnails` are of the kept rows. `counts` has a row an owner: its views seen, and those passed over.
    """

    vectors: Vector
    owners: Rows
    kept: NDArray[np.bool_]
    thumbnails: NDArray[np.uint8]
    counts: NDArray[np.int64]

    @classmethod
    def take(cls, arrays: Mapping[str, np.ndarray], settings: ViewSettings, labels: int) -> Self:
        """The table of so many labels from untrusted arrays that have its fields' names, or `BadModel`."""
        vectors = take_array(arrays, "vectors", np.float32, (None, None))
        owners = take_array(arrays, "owners", np.int64, (len(vectors),))
        kept = take_array(arrays, "kept", bool, (len(vectors),))
        thumbnails = take_array(arrays, "thumbnails", np.uint8, (kept.sum(), THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        counts = take_array(arrays, "counts", np.int64, (labels, 2))
        if ((owners < 0) | (owners >= labels)).any() or (np.abs(vectors) > _MAX_VALUE).any():
            raise BadModel("the model's views are out of range")
        seen, passed = counts.T
        shelved, reserved = (np.bincount(owners[rows], minlength=labels) for rows in (kept, ~kept))
        if not (
            (counts >= 0).all()
            and sum(seen.tolist()) < MAX_COUNT
            and ((shelved >= 1) & (shelved <= np.minimum(settings.max_views, seen - passed))).all()
            and (reserved == np.minimum(settings.reservoir, passed)).all()
        ):
            raise BadModel("the model's counts do not agree with its views")
        return cls(vectors, owners, kept, thumbnails, counts)
