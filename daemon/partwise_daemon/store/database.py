"""The state folder's SQLite file: making, locking, checking and opening it."""

import contextlib
import fcntl
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..wire.errors import BadState, StorageError

STATE_VERSION = 2
FILE_NAME = "state.sqlite"

_LOCK_WAIT_MS = 5000  # for an outside program that writes; readers are never waited for
_APPLICATION_ID = int.from_bytes(b"PtWs", "big")
_SCHEMA = f"""
PRAGMA page_size = 8192;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {STATE_VERSION};
BEGIN;
CREATE TABLE models (name TEXT PRIMARY KEY, checkpoint BLOB NOT NULL);
CREATE TABLE journal (id INTEGER PRIMARY KEY, model TEXT NOT NULL, entry BLOB NOT NULL);
CREATE TABLE set_aside (model TEXT NOT NULL, source TEXT, reason TEXT NOT NULL, entry BLOB NOT NULL);
CREATE TABLE history (
    model TEXT, images INTEGER, measures BLOB NOT NULL, snapshot BLOB NOT NULL, PRIMARY KEY (model, images));
CREATE TABLE feeds (
    model TEXT, name TEXT, position INTEGER NOT NULL, finished INTEGER NOT NULL, used REAL NOT NULL,
    PRIMARY KEY (model, name));
CREATE TABLE clients (id TEXT PRIMARY KEY, last INTEGER NOT NULL, seen REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE refusals (
    client TEXT, number INTEGER, code TEXT NOT NULL, message TEXT NOT NULL, PRIMARY KEY (client, number));
CREATE TABLE taught (
    id INTEGER PRIMARY KEY, model TEXT NOT NULL, label TEXT NOT NULL, fingerprints BLOB NOT NULL);
CREATE TABLE former_rates (model TEXT, rate REAL, PRIMARY KEY (model, rate));
COMMIT;
PRAGMA journal_mode = WAL;
"""


class Database:
    """The one connection to a state folder.

    It starts read-only, so that a damaged state is found before anything is written over it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        self.path = folder / FILE_NAME
        if folder.is_file():
            raise BadState(f"the state is kept in a folder, but {folder} is a file")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            stack.enter_context(_locked(folder))
            with self._access():
                if not self.path.exists():
                    self._create()
                if self.path.stat().st_size == 0:  # SQLite would call it new, and delete its log
                    raise self.damaged("the file is empty")
                self._connection = self._connect("ro")
                stack.callback(lambda: self._connection.close())
                self._check()
            self.close = stack.pop_all().close

    @property
    def version(self) -> int:
        return self.run("PRAGMA user_version")[0][0]

    def start_writing(self) -> None:
        self._connection.close()
        with self._access():
            self._connection = self._connect("rw")
            self._connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = FAST;"
                f"PRAGMA journal_size_limit = {16 * 2**20}; PRAGMA wal_autocheckpoint = 500;"
            )

    def run(self, sql: str, *values: Any) -> list[Any]:
        """Execute a statement, and return its rows."""
        with self._access():
            return self._connection.execute(sql, values).fetchall()

    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            with self._access():
                self._connection.executemany(sql, rows)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """On the disk when the block ends, or not at all, with `StorageError`."""
        with self._access(), self._connection:
            self._connection.execute("BEGIN")
            yield

    def shrink(self) -> None:
        """Give back the room of deleted rows, so that no trace of their images stays in the files.

        What an outside reader still looks at is left for a later call.
        """
        with self._access():
            try:
                self._connection.executescript(
                    "PRAGMA incremental_vacuum; PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE);"
                )
            finally:
                self._connection.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_MS}")

    def size(self) -> int:
        return sum(file.stat().st_size for file in self.folder.glob(f"{FILE_NAME}*"))

    def damaged(self, cause: object) -> BadState:
        return BadState(
            f"the state in {self.folder} is damaged ({cause}) and was left as it is; "
            "restore it from a copy, or serve from another --state folder"
        )

    def unseal(self, sealed: Any) -> bytes:
        """Undo `seal`, or raise `BadState`."""
        if not isinstance(sealed, bytes) or sealed[:4] != _checksum(data := sealed[4:]):
            raise self.damaged("a record has the wrong checksum")
        return data

    def _connect(self, mode: str) -> sqlite3.Connection:
        uri = f"{self.path.absolute().as_uri()}?mode={mode}"
        return sqlite3.connect(
            uri, timeout=_LOCK_WAIT_MS / 1000, uri=True, isolation_level=None, check_same_thread=False
        )

    def _create(self) -> None:
        """Built aside and renamed, so that a file in place is either whole or damaged."""
        if Path(f"{self.path}-wal").exists():
            raise self.damaged(f"{FILE_NAME} is missing")
        draft = self.folder / "new.sqlite"
        for leftover in self.folder.glob("new.sqlite*"):
            leftover.unlink()
        draft.touch(0o600)
        with contextlib.closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.executescript(_SCHEMA)
        draft.replace(self.path)

    def _check(self) -> None:
        if self.run("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise self.damaged(f"{FILE_NAME} is not a Partwise state")
        if (version := self.version) < 1:
            raise self.damaged(f"there is no format {version}")
        if version > STATE_VERSION:
            raise BadState(
                f"the state in {self.folder} has format {version}, newer than this release's "
                f"{STATE_VERSION}, and was left as it is; upgrade Partwise"
            )
        [(verdict,)] = self.run("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise self.damaged(" ".join(verdict.split()))

    @contextlib.contextmanager
    def _access(self) -> Iterator[None]:
        """One thread at a time, with SQLite's errors turned into ours."""
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE:
                raise self.damaged(error) from None
            raise StorageError(f"the daemon cannot store its state: {error}; is its disk full?") from None


_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def seal(data: bytes) -> bytes:
    """The data behind a checksum: SQLite checks its own structure, but not what it holds."""
    return _checksum(data) + data


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadState(f"another daemon is using {folder}; stop it, or give another --state") from None
        yield
    finally:
        os.close(descriptor)
