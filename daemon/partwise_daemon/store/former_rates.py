"""The false-alarm rates that a model has had, so that a script which names one still runs."""

from .database import Database

_LATEST = 100  # kept beside the first; more only matter where a program keeps moving the rate


def former_rates(database: Database, model: str) -> list[float]:
    return [rate for (rate,) in database.run("SELECT rate FROM former_rates WHERE model = ?", model)]


def add_former_rate(database: Database, model: str, rate: float) -> None:
    """Call within a transaction."""
    database.run("INSERT OR IGNORE INTO former_rates VALUES (?, ?)", model, rate)
    rows = database.run("SELECT rowid FROM former_rates WHERE model = ? ORDER BY rowid", model)
    database.run_many("DELETE FROM former_rates WHERE rowid = ?", rows[1:-_LATEST])
