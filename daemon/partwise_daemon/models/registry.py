"""The daemon's named models, and the changes to them other than learning."""

import logging
import secrets
from collections.abc import Iterator
from typing import Any

import msgspec

from partwise_learner.errors import BadSettings
from partwise_learner.online import OnlineModel, model_class

from ..store.database import Database
from ..store.former_rates import add_former_rate, former_rates
from ..store.journal import Journal
from ..store.model_files import model_names, read_checkpoint, read_id, write_id
from ..store.refusals import Refusals
from ..wire.defaults import DEFAULT_MODEL
from ..wire.errors import Conflict, NoSuchModel
from ..wire.fingerprints import Fingerprints, unpack_fingerprints
from ..wire.limits import MAX_MODELS
from ..wire.protocol import Edit, Marked, check_model_name
from .checkpoint import Checkpoint
from .hosted import HostedModel

log = logging.getLogger(__name__)

_RATE = "false_alarm_rate"  # the one setting that an edit can change


class Registry:
    """Each change is on the disk before it shows in memory.

    Make one only when every committed image has been learned and no write is under way. `ids` holds the
    models' ids, and may be read from any thread.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self.journal = Journal(database)
        self.refusals = Refusals(database)
        self._models: dict[str, HostedModel] = {}
        for name in model_names(database):
            hosted = HostedModel(name, read_id(database, name), read_checkpoint(database, name), database)
            hosted.taught.load()
            self._models[name] = hosted
        self._list_ids()

    def __iter__(self) -> Iterator[HostedModel]:
        return iter(self._models.values())

    def __contains__(self, name: str) -> bool:
        return name in self._models

    def __getitem__(self, name: str) -> HostedModel:
        if name not in self._models:
            names = sorted(self._models)
            known = ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")
            raise NoSuchModel(f"no model is named {name!r}; the daemon has: {known}")
        return self._models[name]

    def create(self, name: str, kind: str | None, settings: dict[str, Any]) -> HostedModel:
        """Make a model, or check that the one of that name has this kind and these settings."""
        if name not in self._models:
            return self._install(name, _build(kind or "parts", settings))
        hosted = self._models[name]
        if kind is None and not settings:
            return hosted
        wanted = _build(kind or hosted.model.kind, settings)
        differences = _differences(hosted.model, wanted, settings)
        if _RATE in differences and _rate_of(wanted) in former_rates(self.database, name):
            log.info("the model %r keeps the rate that it was set to: %s", name, differences.pop(_RATE))
        if not differences:
            return hosted
        if self._is_placeholder(hosted):
            return self._install(name, wanted, keep_feeds=True)
        remedy = "Settings are fixed when a model is made: use another name, or delete it"
        if differences.keys() == {_RATE}:
            remedy = "Leave the rate out, and change it with `partwise models set` (set_false_alarm_rate)"
        raise Conflict(f"the model {name!r} exists with {'; '.join(differences.values())}. {remedy}")

    def import_model(self, name: str, data: bytes, replace: bool) -> HostedModel:
        if name in self._models and not replace and not self._is_placeholder(self._models[name]):
            raise Conflict(f"the model {name!r} exists; use another name, or --replace (replace=True)")
        return self._install(name, OnlineModel.from_bytes(data), unpack_fingerprints(data))

    def delete(self, name: str, confirmed: bool) -> None:
        images = self[name].model.images
        if not confirmed:
            raise Conflict(f"deleting the model {name!r}, with {images} images learned, must be confirmed")
        if name == DEFAULT_MODEL:
            self._install(name, _build("parts", {}))
        else:
            with self.database.transaction():
                self._erase(name)
                self.refusals.write(self.refusals.unsaved())  # no replay would find them again
            del self._models[name]
            self._list_ids()
        log.info("deleted the model %r, of %d images", name, images)

    def edit(self, request: Edit, data: bytes) -> HostedModel:
        """Change a model and checkpoint it. If either fails, the model is as it was."""
        hosted = self[request.model]
        before, rate = hosted.model.to_bytes(), _rate_of(hosted.model)
        try:
            request.apply(hosted.model, data)
            if hosted.model.to_bytes() == before:
                return hosted
            checkpoint = self.capture(hosted)
            with self.database.transaction():
                checkpoint.write()
                hosted.taught.relabel(request.relabelled())
                if rate and rate != _rate_of(hosted.model):
                    add_former_rate(self.database, hosted.name, rate)
        except BaseException:
            hosted.model = OnlineModel.from_bytes(before)
            raise
        checkpoint.saved()
        hosted.changed()
        if request.relabelled():
            hosted.taught.load()
        log.info("changed a model: %.300r", request)
        return hosted

    def remember(self, name: str, images: list[Marked]) -> None:
        """Count (fingerprint, label) pairs as taught."""
        taught = self[name].taught
        new = taught.lacking(images)
        with self.database.transaction():
            taught.write(new)
        taught.saved(new)

    def capture(self, hosted: HostedModel) -> Checkpoint:
        return Checkpoint(hosted, self.database, self.journal, self.refusals)

    def checkpoint(self, hosted: HostedModel) -> None:
        checkpoint = self.capture(hosted)
        with self.database.transaction():
            checkpoint.write()
        checkpoint.saved()

    def _install(
        self, name: str, model: OnlineModel, taught: Fingerprints | None = None, *, keep_feeds: bool = False
    ) -> HostedModel:
        check_model_name(name)
        if name not in self._models and len(self._models) >= MAX_MODELS:
            raise Conflict(f"the daemon has reached its limit of {MAX_MODELS} models; delete one first")
        hosted = HostedModel(name, secrets.token_hex(8), model, self.database)
        hosted.history.add(hosted.snapshot, hosted.encoded_snapshot)
        checkpoint = self.capture(hosted)
        with self.database.transaction():
            self._erase(name, keep_feeds=keep_feeds)
            checkpoint.write()
            hosted.taught.write(taught or {})
            write_id(self.database, name, hosted.id)
        checkpoint.saved()
        hosted.taught.saved(taught or {})
        self._models[name] = hosted
        self._list_ids()
        log.info("stored the %s model %r, of %d images", model.kind, name, model.images)
        return hosted

    def _list_ids(self) -> None:
        self.ids = frozenset(hosted.id for hosted in self)

    def _erase(self, name: str, *, keep_feeds: bool = False) -> None:
        self.database.run("DELETE FROM models WHERE name = ?", name)
        tables = "journal", "set_aside", "history", "taught", "former_rates", "model_ids"
        for table in tables if keep_feeds else (*tables, "feeds"):
            self.database.run(f"DELETE FROM {table} WHERE model = ?", name)

    def _is_placeholder(self, hosted: HostedModel) -> bool:
        """Whether this is the default model as the daemon made it, which anything may replace."""
        model = hosted.model
        untouched = hosted.name == DEFAULT_MODEL and model.images == 0 and not model.frozen
        return untouched and model.kind == "parts" and model.settings == _build("parts", {}).settings


def _build(kind: str, settings: dict[str, Any]) -> OnlineModel:
    model_type = model_class(kind)
    # A constructor's other arguments, such as `prototypes`, could name files for the daemon to read.
    known = model_type().settings.__struct_fields__
    for key in settings:
        if key not in known:
            raise BadSettings(f"unknown setting {key!r} for a {kind} model; choose from {', '.join(known)}")
    return model_type(**settings)


def _rate_of(model: OnlineModel) -> float | None:
    return getattr(model.settings, _RATE, None)


def _differences(stored: OnlineModel, wanted: OnlineModel, given: dict[str, Any]) -> dict[str, str]:
    """Only settings that were given count: leaving one out accepts the stored value."""
    if stored.kind != wanted.kind:
        return {"kind": f"kind {stored.kind}, not {wanted.kind}"}
    old = msgspec.to_builtins(stored.settings) | {"shape": stored.shape}
    new = msgspec.to_builtins(wanted.settings) | {"shape": wanted.shape or stored.shape}
    return {key: f"{key} = {old[key]!r}, not {new[key]!r}" for key in given if old.get(key) != new.get(key)}
