"""One of the state folder's SQLite files: making, checking and opening it."""

import contextlib
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from ..wire.errors import BadState, StorageError

_LOCK_WAIT_MS = 5000  # for an outside program that writes; readers are never waited for
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class SqliteFile:
    """The one connection to a file that only its owner can read.

    It starts read-only, so that a damaged file is found before anything is written over it.
    """

    name: ClassVar[str]  # of the file, and in messages
    application_id: ClassVar[bytes]
    latest_version: ClassVar[int]
    tables: ClassVar[str]
    synchronous: ClassVar[str]
    remedy: ClassVar[str]  # for damage

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / f"{self.name}.sqlite"
        self._lock = threading.RLock()
        with self._access(), contextlib.ExitStack() as stack:
            if not self.path.exists():
                self._create()
            if self.path.stat().st_size == 0:  # SQLite would call it new, and delete its log
                raise self.damaged("the file is empty")
            self._connection = self._connect("ro")
            stack.callback(self._connection.close)
            self._check()
            stack.pop_all()

    @classmethod
    def files_in(cls, folder: Path) -> list[Path]:
        return list(folder.glob(f"{cls.name}.sqlite*"))

    @property
    def version(self) -> int:
        return self.run("PRAGMA user_version")[0][0]

    def start_writing(self) -> None:
        self._connection.close()
        with self._access():
            self._connection = self._connect("rw")
            self._connection.executescript(
                f"PRAGMA synchronous = {self.synchronous}; PRAGMA fullfsync = ON;"
                "PRAGMA secure_delete = FAST;"
                f"PRAGMA journal_size_limit = {16 * 2**20}; PRAGMA wal_autocheckpoint = 500;"
            )

    def close(self) -> None:
        self._connection.close()

    def run(self, sql: str, *values: Any) -> list[Any]:
        """Execute a statement, and return its rows."""
        with self._access():
            return self._connection.execute(sql, values).fetchall()

    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            with self._access():
                self._connection.executemany(sql, rows)

    def insert(self, into: str, rows: Sequence[Sequence[Any]]) -> None:
        """In one statement, since each has to win the GIL back from the learner."""
        if rows:
            places = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * len(rows))
            self.run(f"INSERT INTO {into} VALUES {places}", *(value for row in rows for value in row))

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """In the file when the block ends, or not at all, with `StorageError`."""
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
        return sum(file.stat().st_size for file in self.files_in(self.folder))

    def damaged(self, cause: object) -> BadState:
        return BadState(
            f"the {self.name} in {self.folder} is damaged ({cause}) and was left as it is; {self.remedy}"
        )

    def unseal(self, sealed: Any) -> bytes:
        """Undo `seal`, or raise `BadState`."""
        if not isinstance(sealed, bytes) or sealed[:4] != _checksum(data := sealed[4:]):
            raise self.damaged("an entry has the wrong checksum")
        return data

    def _connect(self, mode: str) -> sqlite3.Connection:
        uri = f"{self.path.absolute().as_uri()}?mode={mode}"
        return sqlite3.connect(
            uri, timeout=_LOCK_WAIT_MS / 1000, uri=True, isolation_level=None, check_same_thread=False
        )

    def _create(self) -> None:
        """Built aside and renamed, so that a file in place is either whole or damaged."""
        if Path(f"{self.path}-wal").exists():
            raise self.damaged(f"{self.path.name} is missing")
        draft = self.folder / "new.sqlite"
        for leftover in self.folder.glob("new.sqlite*"):
            leftover.unlink()
        draft.touch(0o600)
        with contextlib.closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.executescript(
                "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL;"
                f"PRAGMA application_id = {int.from_bytes(self.application_id)};"
                f"PRAGMA user_version = {self.latest_version};"
                f"BEGIN; {self.tables} COMMIT; PRAGMA journal_mode = WAL;"
            )
        draft.replace(self.path)

    def _check(self) -> None:
        if self.run("PRAGMA application_id") != [(int.from_bytes(self.application_id),)]:
            raise self.damaged(f"{self.path.name} is not a Partwise {self.name}")
        if (version := self.version) < 1:
            raise self.damaged(f"there is no format {version}")
        if version > self.latest_version:
            raise BadState(
                f"the {self.name} in {self.folder} has format {version}, newer than this release's "
                f"{self.latest_version}, and was left as it is; upgrade Partwise"
            )

    @contextlib.contextmanager
    def _access(self) -> Iterator[None]:
        """One thread at a time, with SQLite's errors turned into ours."""
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if isinstance(error, sqlite3.Error) and code in _DAMAGE:
                raise self.damaged(error) from None
            raise StorageError(
                f"the daemon cannot store its {self.name}: {error}; is its disk full?"
            ) from None


def seal(data: bytes) -> bytes:
    """The data behind a checksum: SQLite checks its own structure, but not what it holds."""
    return _checksum(data) + data


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")
