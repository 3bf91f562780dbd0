"""The record's file: every model's counts and odd verdicts, within a limit."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ..wire.protocol import GetOddVerdicts, encode
from ..wire.replies import OddPage, OddVerdict
from . import spans
from .repeats import REMEMBERED_CLIENTS, Window
from .sqlite_file import SqliteFile, seal

_TABLES = f"""
{spans.TABLE}
CREATE TABLE odd (
    id INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT NOT NULL, time REAL NOT NULL, images INTEGER NOT NULL,
    learned INTEGER NOT NULL, size INTEGER NOT NULL, source TEXT, sender TEXT NOT NULL, reason TEXT NOT NULL,
    verdict BLOB NOT NULL);
CREATE INDEX odd_by_model ON odd (model, id, time, images, learned, size);
CREATE TABLE clients (id TEXT UNIQUE NOT NULL, last INTEGER NOT NULL, seen BLOB NOT NULL);
"""
_FILLED = 0.9  # of the limit; the rest takes a write, so that the file need not shrink after each
_DROPPED_AT_ONCE = 64
_ROWS_AT_ONCE = 256  # SQLite bounds a statement's values
_JOINED_EVERY = 60  # writes of a model's counts

_verdicts = msgspec.msgpack.Decoder(OddVerdict)


@dataclass
class Additions:
    """What one transaction adds. Models are named by their ids."""

    tallies: spans.Tallies = field(default_factory=dict)
    odd: list[tuple[str, OddVerdict]] = field(default_factory=list)
    windows: dict[str, Window] = field(default_factory=dict)


class Record(SqliteFile):
    """Apart from the state, so that it neither slows the journal nor, if damaged, stops the daemon.

    At the limit, the model that holds the most loses its oldest odd verdicts.
    """

    name = "record"
    application_id = b"PtWr"
    latest_version = 1
    tables = _TABLES
    synchronous = "NORMAL"  # a kill loses no commit; a power cut may lose the latest, and damages nothing
    remedy = "to start it afresh, stop the daemon and delete record.sqlite*"

    def __init__(self, folder: Path, limit: int) -> None:
        super().__init__(folder)
        self._limit = limit
        self._whole = 0  # bytes after the last addition, with free pages
        self._writes: Counter[str] = Counter()
        self._held: dict[str, int] | None = None  # bytes by model; None where a failure left them in doubt
        self.start_writing()

    @classmethod
    def delete_in(cls, folder: Path) -> None:
        """The log goes first, since one without its file would count as damage."""
        for file in sorted(cls.files_in(folder), reverse=True):
            file.unlink()

    def add(self, additions: Additions) -> None:
        rows = [_row(model, verdict) for model, verdict in additions.odd]
        held, self._held = self._held, None
        with self.transaction():
            if held is None:
                held = dict(self.run("SELECT model, sum(size) FROM odd GROUP BY model"))
            spans.add_tallies(self, additions.tallies)
            for model in {model for model, _, _ in additions.tallies}:
                if self._writes[model] % _JOINED_EVERY == 0:
                    spans.join_old_spans(self, model)
                self._writes[model] += 1
            self._add_windows(additions.windows)
            for first in range(0, len(rows), _ROWS_AT_ONCE):
                self.insert("odd", rows[first : first + _ROWS_AT_ONCE])
            for _, model, _, _, _, size, *_ in rows:
                held[model] = held.get(model, 0) + size
            self._whole = self._make_room(held)
        self._held = held

    def fit_limit(self) -> None:
        """Apart from `add`, whose failure must mean that nothing was added."""
        if self._whole > self._limit:
            self.shrink()

    def keep_only(self, models: Collection[str]) -> None:
        """Erase every other model."""
        gone = [(model,) for (model,) in self.run("SELECT DISTINCT model FROM spans") if model not in models]
        self._held, self._writes = None, Counter()
        with self.transaction():
            for table in ("spans", "odd"):
                self.run_many(f"DELETE FROM {table} WHERE model = ?", gone)
        self.shrink()

    def windows(self) -> dict[str, Window]:
        """By client, the longest idle first."""
        rows = self.run("SELECT * FROM clients ORDER BY rowid")
        return {client: Window(last, int.from_bytes(seen)) for client, last, seen in rows}

    def page(self, model: str, wanted: GetOddVerdicts) -> OddPage:
        tests = {
            "model = ?": model,
            "time >= ?": wanted.since,
            "time < ?": wanted.until,
            "images <= ?": wanted.at,
            "learned = ?": wanted.learned,
            "instr(source, ?)": wanted.source or None,
            "instr(sender, ?)": wanted.sender or None,
            "instr(reason, ?)": wanted.reason or None,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        chosen = f"FROM odd WHERE {' AND '.join(given)}"
        [(total,)] = self.run(f"SELECT count(*) {chosen}", *given.values())
        rows = self.run(
            f"SELECT id, verdict {chosen} AND id < ? ORDER BY id DESC LIMIT ? OFFSET ?",
            *(
                *given.values(),
                2**62 if wanted.before is None else wanted.before,
                wanted.limit + 1,
                wanted.offset,
            ),
        )
        verdicts = [self._verdict(*row).without_pictures() for row in rows[: wanted.limit]]
        return OddPage(verdicts, total, verdicts[-1].id if 0 < len(verdicts) < len(rows) else None)

    def verdict(self, model: str, number: int) -> OddVerdict | None:
        rows = self.run("SELECT id, verdict FROM odd WHERE id = ? AND model = ?", number, model)
        return self._verdict(*rows[0]) if rows else None

    def _verdict(self, number: int, sealed: bytes) -> OddVerdict:
        return msgspec.structs.replace(_verdicts.decode(self.unseal(sealed)), id=number)

    def _add_windows(self, windows: dict[str, Window]) -> None:
        if windows:
            rows = [(client, window.last, window.seen_bytes) for client, window in windows.items()]
            self.run_many("INSERT OR REPLACE INTO clients VALUES (?, ?, ?)", rows)
            idle = "SELECT rowid FROM clients ORDER BY rowid DESC LIMIT -1 OFFSET ?"
            self.run(f"DELETE FROM clients WHERE rowid IN ({idle})", REMEMBERED_CLIENTS)

    def _make_room(self, held: dict[str, int]) -> int:
        """Returns the file's size, with its free pages."""
        while True:
            [(whole, free)] = self.run(
                "SELECT page_size * page_count, page_size * freelist_count "
                "FROM pragma_page_size, pragma_page_count, pragma_freelist_count"
            )
            excess = whole - free - _FILLED * self._limit
            if excess <= 0 or not any(held.values()):
                return whole
            model, last = max(held, key=held.__getitem__), 0
            oldest = "SELECT id, size FROM odd WHERE model = ? ORDER BY id LIMIT ?"
            others = max((size for other, size in held.items() if other != model), default=0)
            for number, size in self.run(oldest, model, _DROPPED_AT_ONCE):
                last, excess, held[model] = number, excess - size, held[model] - size
                if excess <= 0 or held[model] < others:
                    break
            if not self.run("DELETE FROM odd WHERE model = ? AND id <= ? RETURNING 1", model, last):
                del held[model]  # another program has deleted them


def _row(model: str, verdict: OddVerdict) -> tuple:
    match, sealed = verdict.match, seal(encode(verdict))
    facts = verdict.time, match.images, verdict.learned, len(sealed)
    return None, model, *facts, match.source, verdict.sender, verdict.reason, sealed
