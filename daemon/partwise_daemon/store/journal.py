"""Images that are on the disk but not yet in a checkpoint."""

import itertools
from collections.abc import Sequence

import msgspec

from ..wire.protocol import Learn, encode
from ..wire.replies import SetAside
from .database import Database
from .sqlite_file import seal

MAX_SET_ASIDE = 100

_entries = msgspec.msgpack.Decoder(tuple[Learn, bytes])


class Journal:
    """Learn requests with their pixels, numbered in the order of learning."""

    def __init__(self, database: Database) -> None:
        self._database = database
        [(last,)] = database.run("SELECT coalesce(max(id), 0) FROM journal")
        self._ids = itertools.count(last + 1)

    def append(self, entries: Sequence[tuple[Learn, bytes]]) -> list[int]:
        """Call within a transaction. Returns the entries' ids."""
        rows = [(next(self._ids), entry[0].model, seal(encode(entry))) for entry in entries]
        self._database.insert("journal", rows)
        return [row[0] for row in rows]

    def ids(self) -> list[int]:
        return [entry_id for (entry_id,) in self._database.run("SELECT id FROM journal ORDER BY id")]

    def read(self, entry_id: int) -> tuple[Learn, bytes]:
        [(entry,)] = self._database.run("SELECT entry FROM journal WHERE id = ?", entry_id)
        return _entries.decode(self._database.unseal(entry))

    def discard(self, ids: Sequence[int]) -> None:
        self._database.run("DELETE FROM journal WHERE id IN (SELECT value FROM json_each(?))", str(list(ids)))

    def set_aside(self, entry_id: int, source: str | None, reason: str) -> None:
        """Keep an entry for inspection, out of every replay. Call within a transaction."""
        run = self._database.run
        run(
            "INSERT INTO set_aside SELECT model, ?, ?, entry FROM journal WHERE id = ?",
            source,
            reason,
            entry_id,
        )
        run("DELETE FROM set_aside WHERE rowid <= (SELECT max(rowid) FROM set_aside) - ?", MAX_SET_ASIDE)
        self.discard([entry_id])

    def all_set_aside(self) -> list[SetAside]:
        return [SetAside(*row) for row in self._database.run("SELECT model, source, reason FROM set_aside")]
