"""The steps from each earlier format of the state to this one. docs/daemon.md says how to add one."""

import logging
from collections.abc import Callable
from typing import Any

import msgspec

from partwise_learner.migration import Migrations, migrate
from partwise_learner.views.labels import standard_spelling

from .database import STATE_VERSION, Database
from .model_files import model_names, read_checkpoint
from .sqlite_file import seal

log = logging.getLogger(__name__)

# Every format so far has these columns of msgpack behind a checksum.
_RECORDS = [("journal", "entry"), ("history", "measures"), ("history", "snapshot")]


def upgrade(database: Database) -> None:
    """Bring an earlier format up in one transaction, once all that it holds has proved whole."""
    version = database.version
    if version == STATE_VERSION:
        return
    _verify(database)
    database.start_writing()
    with database.transaction():
        migrate(database, version, MIGRATIONS)
        database.run(f"PRAGMA user_version = {STATE_VERSION}")
    log.info("upgraded the state from format %d to %d", version, STATE_VERSION)


def _verify(database: Database) -> None:
    for table, column in _RECORDS:
        for row in _rows(database, table):
            _read(database, table, column, row)
    for name in model_names(database):
        read_checkpoint(database, name)


def _rows(database: Database, table: str) -> list[int]:
    return [row for (row,) in database.run(f"SELECT rowid FROM {table}")]


def _read(database: Database, table: str, column: str, row: int) -> Any:
    [(sealed,)] = database.run(f"SELECT {column} FROM {table} WHERE rowid = ?", row)
    return msgspec.msgpack.decode(database.unseal(sealed))


def _rewrite(database: Database, table: str, columns: list[str], change: Callable[..., None]) -> None:
    """Let `change` edit each row's records in place, as plain maps and lists."""
    assignments = ", ".join(f"{column} = ?" for column in columns)
    for row in _rows(database, table):
        records = [_read(database, table, column, row) for column in columns]
        change(*records)
        sealed = [seal(msgspec.msgpack.encode(record)) for record in records]
        database.run(f"UPDATE {table} SET {assignments} WHERE rowid = ?", *sealed, row)


def _to_format_2(database: Database) -> None:
    """Models keep fingerprints and former rates, a label has one spelling, and parts have categories."""
    database.run(
        "CREATE TABLE taught ("
        "id INTEGER PRIMARY KEY, model TEXT NOT NULL, label TEXT NOT NULL, fingerprints BLOB NOT NULL)"
    )
    database.run("CREATE TABLE former_rates (model TEXT, rate REAL, PRIMARY KEY (model, rate))")
    _rewrite(database, "journal", ["entry"], _entry_to_format_2)
    _rewrite(database, "history", ["measures", "snapshot"], _history_to_format_2)


def _spelled_in_format_2(label: str) -> str:
    """As the model's own migration spells it."""
    return standard_spelling(label)[:200].rstrip() or "unnamed 1"


def _entry_to_format_2(entry: list[Any]) -> None:
    request, _pixels = entry
    request |= {"fingerprint": None, "again": False}
    if 0 < len(request["label"] or "") <= 200:  # it was acknowledged, so today's rules must not refuse it
        request["label"] = _spelled_in_format_2(request["label"])


def _history_to_format_2(measures: dict[str, Any], snapshot: dict[str, Any]) -> None:
    if snapshot["kind"] == "views":
        objects: dict[str, dict[str, Any]] = {}
        for known in snapshot["objects"]:
            label = _spelled_in_format_2(known["label"])
            joined = objects.setdefault(label, {"label": label, "seen": 0, "kept": 0, "views": []})
            for field in ("seen", "kept", "views"):
                joined[field] += known[field]
        snapshot["objects"], measures["labels"] = list(objects.values()), len(objects)
    else:
        for part in snapshot["parts"]:
            part |= {"whole": False, "name": None, "outline": []}
        categories = [_only_category(snapshot)] if snapshot["mean_image"] else []
        snapshot |= {"categories": categories, "advice": None}
        measures |= {"categories": len(categories), **({"share_1": 1.0} if categories else {})}


def _only_category(snapshot: dict[str, Any]) -> dict[str, Any]:
    """As the model's own migration numbers it. Its threshold was not kept, and only a stream drifts."""
    height, width = snapshot["shape"]
    return {
        "id": 1,
        "share": 1.0,
        **{field: snapshot[field] for field in ("images", "shape", "parts", "mean_image")},
        "box": [0.0, 0.0, float(width), float(height)],
        "status": "learning" if snapshot["drifting"] else snapshot["status"],
        "threshold": None,
        "marks": {},
    }


def _to_format_3(database: Database) -> None:
    """Each model has an id, under which the record knows it."""
    database.run("CREATE TABLE model_ids (model TEXT PRIMARY KEY, id TEXT NOT NULL)")
    database.run("INSERT INTO model_ids SELECT name, lower(hex(randomblob(8))) FROM models")


MIGRATIONS: Migrations[Database] = {2: _to_format_2, 3: _to_format_3}
