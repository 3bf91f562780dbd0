"""What each request does."""

import time
from functools import partial
from importlib.metadata import version
from typing import Any

from .models.activity import Activity
from .models.deferred import Deferred, outcome_of
from .models.inbox import Call, Outcome
from .models.recorder import Recorder
from .models.registry import Registry
from .models.writer import Writer
from .store import feeds
from .wire import protocol
from .wire.errors import AccessDenied, BadRequest
from .wire.fingerprints import pack_model
from .wire.replies import Hello, Status

_LATER = object()  # in place of an outcome that is yet to come


class Service:
    """Images queue for the writer. A query goes ahead of them, so it never waits behind a feeder."""

    def __init__(
        self,
        registry: Registry,
        writer: Writer,
        recorder: Recorder,
        deferred: Deferred,
        activity: Activity,
        publish_port: int | None,
    ) -> None:
        self._registry = registry
        self._writer = writer
        self._recorder = recorder
        self._deferred = deferred
        self._activity = activity
        self._hello = Hello(version("partwise"), publish_port)

    def handle(self, call: Call) -> None:
        request = call.request
        if isinstance(request, _AFTER_COMMITTED):
            self._writer.drain()
        outcome = outcome_of(lambda: self._perform(call))
        if outcome is not _LATER:
            call.answer(outcome, False)

    def _perform(self, call: Call) -> Any:
        registry, data = self._registry, call.data
        match request := call.request:
            case protocol.SampleRequest():
                self._writer.inbox.put(call)
                return _LATER
            case protocol.RecordQuery(model=name):
                self._deferred.check_room()
                look_up = partial(self._look_up, call, registry[name].id, request)
                self._deferred.add(call, self._recorder.then(look_up))
                return _LATER
            case protocol.GetSnapshot(model=name, at=at):
                return registry[name].snapshot_at(at)
            case protocol.Describe(model=name):
                return registry[name].info()
            case protocol.GetHistory(model=name):
                return registry[name].history_rows()
            case protocol.Export(model=name):
                return pack_model(registry[name].model, registry[name].taught.everything())
            case protocol.AskKnown(model=name, images=images):
                taught = registry[name].taught
                return [taught.has(label, fingerprint) for fingerprint, label in images]
            case protocol.Remember(model=name, images=images):
                registry.remember(name, images)
                return None
            case protocol.GetFeeds(model=name):
                return feeds.all_feeds(registry.database, registry[name].name)
            case protocol.Greet():
                return self._hello
            case protocol.GetStatus():
                return self._status()
            case protocol.Create(model=name, kind=kind, settings=settings):
                return registry.create(name, kind, settings).info()
            case protocol.Edit():
                return registry.edit(request, data).info()
            case protocol.Import(model=name, replace=replace):
                return self._once_erased(call, registry.import_model(name, data, replace).info())
            case protocol.Delete(model=name, confirm=confirm):
                registry.delete(name, confirm)
                return self._once_erased(call, None)
            case protocol.OpenFeed(model=name, name=feed, again=again):
                return feeds.open_feed(registry.database, registry[name].name, feed, again)
            case protocol.FinishFeed(model=name, name=feed):
                feeds.finish_feed(registry.database, registry[name].name, feed)
                return None
        raise BadRequest(f"unknown request {type(request).__name__}")

    def _look_up(self, call: Call, model: str, request: protocol.RecordQuery) -> Any:
        """On the recorder's thread, so that no image waits."""
        if call.is_owners and not call.is_owners():
            raise AccessDenied(
                "the daemon shows odd verdicts to its owner alone, and the system does not say that this "
                "connection is theirs; serve with --keys, or bind to an ipc:// path"
            )
        return self._recorder.look_up(model, request)

    def _once_erased(self, call: Call, outcome: Outcome) -> object:
        """Answer when the record of the model that was there has gone too."""
        self._deferred.add(call, self._recorder.then(lambda: outcome))
        return _LATER

    def _status(self) -> Status:
        activity, registry, recorder = self._activity, self._registry, self._recorder
        return Status(
            version=self._hello.version,
            uptime=time.monotonic() - activity.started,
            rate=activity.rate,
            queued=self._writer.waiting,
            queued_bytes=self._writer.inbox.bytes,
            journalled=sum(len(hosted.backlog) for hosted in registry),
            disk_bytes=registry.database.size() + recorder.size,
            storage_error=activity.storage_error or recorder.error,
            rejections=dict(activity.rejections),
            latency=activity.latency,
            set_aside=registry.journal.all_set_aside(),
            models=sorted((hosted.info() for hosted in registry), key=lambda model: model.name),
            record_bytes=recorder.size,
            record_limit=recorder.limit,
        )


# These come after every image that has been committed, with no write under way. An export would otherwise
# find a checkpoint's fingerprints both on the disk and in memory.
_AFTER_COMMITTED = (
    *(protocol.Create, protocol.Edit, protocol.Import, protocol.Delete),
    *(protocol.OpenFeed, protocol.Remember, protocol.Export),
)
