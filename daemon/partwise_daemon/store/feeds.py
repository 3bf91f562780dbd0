"""Named feeds, and how far each has got."""

import contextlib
import time

from ..wire.errors import Conflict, StorageError
from ..wire.limits import MAX_FEEDS
from ..wire.replies import Feed
from .database import Database


def open_feed(database: Database, model: str, name: str, again: bool) -> Feed:
    """Start or find a feed. Past the limit, a new one takes the place of the one longest unused."""
    run, now = database.run, time.time()
    if not again and run("SELECT 1 FROM feeds WHERE model = ? AND name = ?", model, name):
        with contextlib.suppress(StorageError):  # a full disk must not hide how far a feed has got
            run("UPDATE feeds SET used = ? WHERE model = ? AND name = ?", now, model, name)
    else:
        surplus = "SELECT rowid FROM feeds WHERE model = ? AND name != ? ORDER BY used DESC LIMIT -1 OFFSET ?"
        with database.transaction():
            run("INSERT OR REPLACE INTO feeds VALUES (?, ?, 0, FALSE, ?)", model, name, now)
            run(f"DELETE FROM feeds WHERE rowid IN ({surplus})", model, name, MAX_FEEDS - 1)
    return stored_feed(database, model, name)


def finish_feed(database: Database, model: str, name: str) -> None:
    stored_feed(database, model, name)
    database.run("UPDATE feeds SET finished = TRUE WHERE model = ? AND name = ?", model, name)


def all_feeds(database: Database, model: str) -> list[Feed]:
    rows = database.run("SELECT name, position, finished FROM feeds WHERE model = ? ORDER BY name", model)
    return [Feed(name, position, bool(finished)) for name, position, finished in rows]


def stored_feed(database: Database, model: str, name: str) -> Feed:
    rows = database.run("SELECT position, finished FROM feeds WHERE model = ? AND name = ?", model, name)
    if not rows:
        raise Conflict(f"this feed is not open on the model {model!r}; was the model deleted or replaced?")
    return Feed(name, rows[0][0], bool(rows[0][1]))
