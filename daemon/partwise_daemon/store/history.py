"""A model's past snapshots: dense at its start and near the present, sparse in between."""

from functools import cached_property
from typing import Any

import msgspec

from ..wire.protocol import encode
from ..wire.replies import HistoryRow
from .database import Database
from .sqlite_file import seal

Entries = dict[int, tuple[HistoryRow, bytes]]  # by image count: the row, and the encoded snapshot

_DENSE_IMAGES = 1000


def stride(distance: int) -> int:
    """How far apart snapshots lie, `distance` images from the nearer end: 10, 50, 100, 500, 1000...

    Each stride divides the next, so what is kept does not depend on when thinning took place. A tenfold
    longer stream keeps 200 more snapshots.
    """
    result = 10
    while (wider := result * (5 if str(result).startswith("1") else 2)) * 20 <= distance:
        result = wider
    return result


def is_due(images: int) -> bool:
    """Whether a snapshot is taken at this count."""
    return images % stride(min(images, _DENSE_IMAGES)) == 0


def is_kept(images: int, now: int) -> bool:
    return images % stride(min(images, now - images)) == 0


def history_row(snapshot: Any) -> HistoryRow:
    flags = {"converged": snapshot.converged, "drifting": snapshot.drifting}
    return {"images": snapshot.images, **flags, **snapshot.measures()}


class History:
    """Snapshots since the last checkpoint wait in memory: after a crash, the replay takes them again."""

    def __init__(self, database: Database, model: str) -> None:
        self._database = database
        self._model = model
        self._unsaved: Entries = {}

    def add(self, snapshot: Any, encoded: bytes) -> None:
        self._unsaved[snapshot.images] = history_row(snapshot), encoded

    def unsaved(self) -> Entries:
        """A copy of what the disk lacks, for `write` within a transaction and `saved` after it."""
        return dict(self._unsaved)

    def write(self, entries: Entries, now: int) -> None:
        """Store the entries, and thin the history of a model that has `now` images."""
        rows = [
            (self._model, images, seal(encode(row)), seal(snapshot))
            for images, (row, snapshot) in entries.items()
        ]
        self._database.run_many("INSERT OR REPLACE INTO history VALUES (?, ?, ?, ?)", rows)
        stored = self._database.run("SELECT images FROM history WHERE model = ? ORDER BY images", self._model)
        surplus = [(self._model, images) for (images,) in stored[1:] if not is_kept(images, now)]
        self._database.run_many("DELETE FROM history WHERE model = ? AND images = ?", surplus)

    def saved(self, entries: Entries) -> None:
        self._unsaved = {images: entry for images, entry in self._unsaved.items() if images not in entries}

    @cached_property
    def first(self) -> int:
        """The image count at which the past starts, and which thinning always keeps."""
        [(stored,)] = self._database.run("SELECT min(images) FROM history WHERE model = ?", self._model)
        return min(self._unsaved, default=0) if stored is None else stored

    def rows(self) -> list[HistoryRow]:
        stored = self._database.run("SELECT images, measures FROM history WHERE model = ?", self._model)
        rows = {images: msgspec.msgpack.decode(self._database.unseal(row)) for images, row in stored}
        rows |= {images: row for images, (row, _) in self._unsaved.items()}
        return [rows[images] for images in sorted(rows)]

    def snapshot_at(self, images: int) -> bytes | None:
        """The latest kept snapshot at or before that count, encoded."""
        if recent := [count for count in self._unsaved if count <= images]:
            return self._unsaved[max(recent)][1]
        latest = "SELECT snapshot FROM history WHERE model = ? AND images <= ? ORDER BY images DESC LIMIT 1"
        stored = self._database.run(latest, self._model, images)
        return self._database.unseal(stored[0][0]) if stored else None
