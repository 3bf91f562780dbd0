"""Each model's latest checkpoint: a model file, which checks and migrates itself on loading."""

from partwise_learner.errors import BadModel
from partwise_learner.online import OnlineModel

from .database import Database


def model_names(database: Database) -> list[str]:
    """Raises `BadState` if the journal names another."""
    if strays := database.run("SELECT model FROM journal WHERE model NOT IN (SELECT name FROM models)"):
        raise database.damaged(f"the journal names a missing model {strays[0][0]!r}")
    return [name for (name,) in database.run("SELECT name FROM models")]


def read_id(database: Database, name: str) -> str:
    if not (rows := database.run("SELECT id FROM model_ids WHERE model = ?", name)):
        raise database.damaged(f"the model {name!r} has no id")
    return rows[0][0]


def write_id(database: Database, name: str, model_id: str) -> None:
    database.run("INSERT INTO model_ids VALUES (?, ?)", name, model_id)


def read_checkpoint(database: Database, name: str) -> OnlineModel:
    [(data,)] = database.run("SELECT checkpoint FROM models WHERE name = ?", name)
    try:
        return OnlineModel.from_bytes(data)
    except BadModel as error:
        raise database.damaged(f"model {name!r}: {error}") from None


def write_checkpoint(database: Database, name: str, data: bytes) -> None:
    database.run("INSERT OR REPLACE INTO models VALUES (?, ?)", name, data)
