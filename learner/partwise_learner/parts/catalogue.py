"""The table of a model's parts, and of its other frequent regions."""

from typing import NamedTuple

import numpy as np

from ..jit import brief
from ..settings import FEATURES

MAX_PARTS = 64  # bounds a match's size and time
BEST = 16  # the parts that overall figures are taken over
MAPPED = 25  # the most frequent regions of each scale, whose pixels are counted for the paper's figures
FINDERS = 4  # nodes that may find one part: one for each of the default scales


class Catalogue(NamedTuple):
    """Rows for the parts, best first, and then for the other frequent regions.

    Attributes
    ----------
    networks : (n,)
        The leading node's network: start × scales + scale.
    finders : (n, FINDERS)
        The nodes, counted through all networks, that may find it: the leading one first; -1 for none.
    middles : (n, features)
    variation : (n,)
        The root-mean-square error of the matched regions' places, in pixels.
    trust : (n,)
        The share of that error which is the part's own movement, and not the segmentation's.
    record : (n, 2)
        How many images it has been sought in, and found in by any finder.
    since : (n,)
        The image count at which it became a part; -1 for a region that is not one.
    """

    ids: np.ndarray
    networks: np.ndarray
    finders: np.ndarray
    middles: np.ndarray
    frequency: np.ndarray
    salience: np.ndarray
    variation: np.ndarray
    trust: np.ndarray
    record: np.ndarray
    since: np.ndarray

    @classmethod
    def empty(cls) -> "Catalogue":
        whole, real, finders = np.zeros(0, np.int64), np.zeros(0), np.zeros((0, FINDERS), np.int64)
        return cls(
            whole,
            whole,
            finders,
            np.zeros((0, len(FEATURES))),
            real,
            real,
            real,
            real,
            np.zeros((0, 2)),
            whole,
        )

    def take(self, index: np.ndarray | slice) -> "Catalogue":
        return Catalogue(*(column[index] for column in self))

    def parts(self) -> "Catalogue":
        return self.take(slice(np.count_nonzero(self.since >= 0)))


@brief
def rows_of(ids: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each id is among others, or -1."""
    rows = np.empty(len(ids), np.int64)
    for i in range(len(ids)):
        row = -1
        for other in range(len(among)):
            row = max(row, other if among[other] == ids[i] else -1)
        rows[i] = row
    return rows


@brief
def note_found(record: np.ndarray, winners: np.ndarray, kept: float) -> None:
    """Add one image to the catalogue's record."""
    for row in range(len(record)):
        record[row, 0] = record[row, 0] * kept + 1
        record[row, 1] = record[row, 1] * kept + (winners[row] >= 0)
