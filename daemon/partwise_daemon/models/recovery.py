"""Bringing the models from their checkpoints up to the end of the journal."""

import contextlib
import logging
import os
import struct
from pathlib import Path

from partwise_learner.errors import BadInput

from ..store.database import Database
from ..store.history import History
from ..store.migrations import upgrade
from ..store.model_files import read_checkpoint
from ..wire.errors import InternalError
from ..wire.protocol import Learn
from ..wire.samples import unpack_sample
from .hosted import HostedModel
from .registry import Registry

log = logging.getLogger(__name__)

MAX_CRASHES = 2


def open_registry(database: Database) -> Registry:
    """The models at their checkpoints, ready for `replay`. A damaged state is found before any write."""
    upgrade(database)
    registry = Registry(database)
    for entry_id in registry.journal.ids():
        registry.journal.read(entry_id)
    database.start_writing()
    return registry


def replay(registry: Registry) -> None:
    """Learn what the last run journalled after its checkpoints."""
    ids = registry.journal.ids()
    if ids:
        log.info("replaying %d journalled images", len(ids))
    with contextlib.closing(_CrashMark(registry.database.folder / "replaying")) as mark:
        for entry_id in ids:
            request, data = registry.journal.read(entry_id)
            if mark.crashes_at(entry_id) >= MAX_CRASHES:
                set_aside(registry, entry_id, request, f"the daemon died {MAX_CRASHES} times replaying it")
                continue
            mark.enter(entry_id)
            try:
                _relearn(registry, entry_id, request, data)
            except Exception as error:
                recover_from(error, registry, entry_id, request)


def recover_from(fault: Exception, registry: Registry, entry_id: int, request: Learn) -> InternalError:
    """Set aside an image that raised an unforeseen error, and undo whatever it did to the model."""
    log.error("learning an image failed", exc_info=fault)
    error = set_aside(registry, entry_id, request, f"{type(fault).__name__}: {fault}")
    _rebuild(registry, registry[request.model])
    return error


def set_aside(registry: Registry, entry_id: int, request: Learn, reason: str) -> InternalError:
    error = InternalError(f"the image was set aside, not learned: {reason}")
    registry.refusals.add(request, error)
    with registry.database.transaction():
        registry.journal.set_aside(entry_id, request.sample.source, reason)
        registry.refusals.write(registry.refusals.unsaved())
    if request.fingerprint is not None:  # or every later feed would bring it back
        registry.remember(request.model, [(request.fingerprint, request.label)])
    log.error("set aside the image %r of the model %r: %s", request.sample.source, request.model, reason)
    return error


def _rebuild(registry: Registry, hosted: HostedModel) -> None:
    ids, hosted.backlog = hosted.backlog, []
    hosted.model = read_checkpoint(registry.database, hosted.name)
    hosted.history = History(registry.database, hosted.name)
    hosted.taught.load()
    hosted.changed()
    for entry_id in ids:
        _relearn(registry, entry_id, *registry.journal.read(entry_id))


def _relearn(registry: Registry, entry_id: int, request: Learn, data: bytes) -> None:
    hosted = registry[request.model]
    try:
        registry.refusals.check_chain(request)
        prepared = hosted.model.prepare(unpack_sample(request.sample, data), request.label)
        hosted.learn(request, prepared, answer=False)
        hosted.keep_history()
    except BadInput as error:
        registry.refusals.add(request, error)
    hosted.add_to_backlog(entry_id, len(data))


class _CrashMark:
    """A file that names the entry being replayed, and so outlives a crash in it."""

    _RECORD = struct.Struct("<qq")  # entry, times entered

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        record = os.pread(self._descriptor, self._RECORD.size, 0).ljust(self._RECORD.size, b"\0")
        self._entry, self._crashes = self._RECORD.unpack(record)

    def crashes_at(self, entry_id: int) -> int:
        return self._crashes if entry_id == self._entry else 0

    def enter(self, entry_id: int) -> None:
        with contextlib.suppress(OSError):  # a full disk must not keep the daemon from answering queries
            os.pwrite(self._descriptor, self._RECORD.pack(entry_id, self.crashes_at(entry_id) + 1), 0)

    def close(self) -> None:
        os.close(self._descriptor)
        self._path.unlink()
