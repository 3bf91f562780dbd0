"""What each request does."""

import logging
import time
from importlib.metadata import version

from partwise_learner.errors import PartwiseError

from .models.activity import Activity
from .models.inbox import Call, Outcome
from .models.registry import Registry
from .models.writer import Writer
from .store import ledger
from .wire import protocol
from .wire.errors import BadRequest, InternalError
from .wire.fingerprints import pack_model
from .wire.replies import Hello, Status

log = logging.getLogger(__name__)


class Service:
    """Images queue for the writer. All else is answered at once, so a query never waits behind a feeder."""

    def __init__(
        self, registry: Registry, writer: Writer, activity: Activity, publish_port: int | None
    ) -> None:
        self._registry = registry
        self._writer = writer
        self._activity = activity
        self._hello = Hello(version("partwise"), publish_port)

    def handle(self, call: Call) -> None:
        request = call.request
        if isinstance(request, _AFTER_COMMITTED):
            self._writer.drain()
        outcome: Outcome
        try:
            if isinstance(request, protocol.SampleRequest):
                self._writer.inbox.put(call)
                return
            outcome = self._perform(request, call.data)
        except PartwiseError as error:
            outcome = error
        except Exception as fault:
            log.exception("a request failed")
            outcome = InternalError(f"the request failed: {type(fault).__name__}: {fault}")
        call.answer(outcome, False)

    def _perform(self, request: protocol.Request, data: bytes) -> Outcome:
        registry = self._registry
        match request:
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
                return ledger.all_feeds(registry.database, registry[name].name)
            case protocol.Greet():
                return self._hello
            case protocol.GetStatus():
                return self._status()
            case protocol.Create(model=name, kind=kind, settings=settings):
                return registry.create(name, kind, settings).info()
            case protocol.Edit():
                return registry.edit(request, data).info()
            case protocol.Import(model=name, replace=replace):
                return registry.import_model(name, data, replace).info()
            case protocol.Delete(model=name, confirm=confirm):
                registry.delete(name, confirm)
                return None
            case protocol.OpenFeed(model=name, name=feed, again=again):
                return ledger.open_feed(registry.database, registry[name].name, feed, again)
            case protocol.FinishFeed(model=name, name=feed):
                ledger.finish_feed(registry.database, registry[name].name, feed)
                return None
        raise BadRequest(f"unknown request {type(request).__name__}")

    def _status(self) -> Status:
        activity, registry = self._activity, self._registry
        return Status(
            version=self._hello.version,
            uptime=time.monotonic() - activity.started,
            rate=activity.rate,
            queued=self._writer.waiting,
            queued_bytes=self._writer.inbox.bytes,
            journalled=sum(len(hosted.backlog) for hosted in registry),
            disk_bytes=registry.database.size(),
            storage_error=activity.storage_error,
            rejections=dict(activity.rejections),
            latency=activity.latency,
            set_aside=registry.journal.all_set_aside(),
            models=sorted((hosted.info() for hosted in registry), key=lambda model: model.name),
        )


# These come after every image that has been committed, with no write under way. An export would otherwise
# find a checkpoint's fingerprints both on the disk and in memory.
_AFTER_COMMITTED = (
    *(protocol.Create, protocol.Edit, protocol.Import, protocol.Delete),
    *(protocol.OpenFeed, protocol.Remember, protocol.Export),
)
