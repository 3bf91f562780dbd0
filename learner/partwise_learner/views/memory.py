"""The stored views: for each label, those that LEARN-CLF keeps and a reservoir of the others."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from . import maps
from .distances import Rows, distances_among, distances_to
from .encoding import THUMBNAIL_SIDE, View
from .maps import Vector
from .settings import ViewSettings
from .table import ViewTable


@dataclass(slots=True)
class Shelf:
    """One label's rows in the memory, and how many of its views were `seen` and `passed` over."""

    seen: int = 0
    passed: int = 0
    kept: list[int] = field(default_factory=list)
    reservoir: list[int] = field(default_factory=list)


class Memory:
    """Vectors in one array, a row a view. A row belongs to one owner (a label's index) for ever."""

    def __init__(self, settings: ViewSettings, length: int) -> None:
        self.settings = settings
        self.shelves: list[Shelf] = []
        self.thumbnails: dict[int, bytes] = {}  # of the kept rows
        self.writes = 0
        self._size = 0
        self._coloured = 0
        self._vectors = np.zeros((0, length), np.float32)
        self._owners = np.zeros(0, np.int64)

    @property
    def vectors(self) -> Vector:
        return self._vectors[: self._size]

    @property
    def owners(self) -> Rows:
        return self._owners[: self._size]

    def comparable(self, vector: Vector) -> Vector:
        """The vector, less its colour if it is gray and all stored views are coloured, or the reverse."""
        alike = self._coloured if _has_colour(vector) else self._size - self._coloured
        return vector if alike else vector[: maps.GRAY_LENGTH]

    def offer(self, view: View, owner: int, spacing: float) -> bool:
        """Take one step of LEARN-CLF, and say whether the view was kept.

        It is kept if its squared distance from each of the owner's kept views is over `spacing`.
        """
        if owner == len(self.shelves):
            self.shelves.append(Shelf())
        shelf = self.shelves[owner]
        shelf.seen += 1
        slot = self._slot_to_keep(shelf, view.vector, spacing)
        if slot is not None:
            self.thumbnails[self._write(shelf.kept, slot, view.vector, owner)] = view.thumbnail()
            return True
        shelf.passed += 1
        slot = shelf.passed - 1
        if slot >= self.settings.reservoir:  # every view passed over is equally likely to be held
            slot = int(np.random.default_rng([self.settings.seed, owner, slot]).integers(shelf.passed))
        if slot < self.settings.reservoir:
            self._write(shelf.reservoir, slot, view.vector, owner)
        return False

    def _slot_to_keep(self, shelf: Shelf, vector: Vector, spacing: float) -> int | None:
        rows = np.array(shelf.kept, np.int64)
        gap = distances_to(self._vectors, rows, vector).min(initial=np.inf)
        if gap <= spacing:
            return None
        if len(rows) < self.settings.max_views:
            return len(rows)
        # A full shelf gives up one of its two closest views, so its spacing grows to suit the object.
        gaps = distances_among(self._vectors, rows, len(vector))
        np.fill_diagonal(gaps, np.inf)
        return int(gaps.argmin()) // len(rows) if gap > gaps.min() else None

    def _write(self, rows: list[int], slot: int, vector: Vector, owner: int) -> int:
        if slot == len(rows):
            if self._size == len(self._owners):
                room = self._size // 2 + 16
                self._vectors = np.pad(self._vectors, ((0, room), (0, 0)))
                self._owners = np.pad(self._owners, (0, room))
            rows.append(self._size)
            self._size += 1
        row = rows[slot]
        self._coloured += _has_colour(vector) - _has_colour(self._vectors[row])
        self._vectors[row], self._owners[row] = vector, owner
        self.writes += 1
        return row

    def to_table(self) -> ViewTable:
        """A copy of the views."""
        kept = np.zeros(self._size, bool)
        kept[list(self.thumbnails)] = True
        pixels = bytearray().join(self.thumbnails[row] for row in sorted(self.thumbnails))
        thumbnails = np.frombuffer(pixels, np.uint8).reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE)
        counts = np.array([(shelf.seen, shelf.passed) for shelf in self.shelves], np.int64).reshape(-1, 2)
        return ViewTable(self.vectors.copy(), self.owners.copy(), kept, thumbnails, counts)

    @classmethod
    def from_table(cls, table: ViewTable, settings: ViewSettings) -> Self:
        """Undo `to_table`, taking over the table's arrays."""
        memory = cls(settings, table.vectors.shape[1])
        memory._vectors, memory._owners, memory._size = table.vectors, table.owners, len(table.vectors)
        memory._coloured = sum(map(_has_colour, table.vectors))
        memory.shelves = [Shelf(seen, passed) for seen, passed in table.counts.tolist()]
        for row, owner in enumerate(table.owners.tolist()):
            shelf = memory.shelves[owner]
            (shelf.kept if table.kept[row] else shelf.reservoir).append(row)
        kept_rows = np.flatnonzero(table.kept).tolist()
        memory.thumbnails = dict(zip(kept_rows, map(bytes, table.thumbnails), strict=True))
        return memory


def _has_colour(vector: Vector) -> bool:
    """Vectors of points are shorter than an image's gray runs, so they never have any."""
    return bool(vector[maps.GRAY_LENGTH :].any())
