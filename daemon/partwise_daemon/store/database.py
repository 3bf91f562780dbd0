"""The state folder, its lock, and the file of its models."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from ..wire.errors import BadState
from .sqlite_file import SqliteFile

STATE_VERSION = 3

_TABLES = """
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
CREATE TABLE model_ids (model TEXT PRIMARY KEY, id TEXT NOT NULL);
"""


class Database(SqliteFile):
    """All that must outlive a power cut. Making one takes the folder."""

    name = "state"
    application_id = b"PtWs"
    latest_version = STATE_VERSION
    tables = _TABLES
    synchronous = "FULL"
    remedy = "restore it from a copy, or serve from another --state folder"

    def __init__(self, folder: Path) -> None:
        if folder.is_file():
            raise BadState(f"the state is kept in a folder, but {folder} is a file")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            stack.enter_context(_locked(folder))
            super().__init__(folder)
            self._unlock = stack.pop_all().close

    def close(self) -> None:
        super().close()
        self._unlock()

    def _check(self) -> None:
        super()._check()
        [(verdict,)] = self.run("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise self.damaged(" ".join(verdict.split()))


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
