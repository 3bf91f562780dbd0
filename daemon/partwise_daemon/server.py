"""The daemon: its sockets, its start and stop, and the loop between them."""

import contextlib
import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import platformdirs
import zmq

from partwise_learner.ahead import HELPERS
from partwise_learner.errors import BadSettings
from partwise_learner.images import Frame, ImageLike
from partwise_learner.online import model_class

from .models.activity import Activity
from .models.deferred import Deferred
from .models.recorder import Recorder
from .models.recovery import open_registry, replay
from .models.registry import Registry
from .models.writer import Writer
from .net.access import Guard
from .net.local import LocalCalls
from .net.owners import Owners
from .net.publisher import Publisher
from .net.router import Router
from .service import Service
from .store.commits import Committer
from .store.database import Database
from .timers import TICK, Timers
from .wire import protocol
from .wire.defaults import DEFAULT_ENDPOINT, DEFAULT_MODEL, DEFAULT_RECORD_MB
from .wire.endpoints import Endpoint
from .wire.errors import Frozen, WrongShape
from .wire.limits import MAX_PART_BYTES, WINDOW
from .wire.paths import expanded
from .wire.replies import ModelInfo, Status
from .wire.samples import as_text, frame_for, pack_sample
from .wire.sockets import keep_alive, readable

log = logging.getLogger(__name__)

_RECEIVE_AT_ONCE = 256  # so that a flood of requests cannot starve the writer
_RECEIVE_EVERY = 0.001  # seconds, while there is work; each look at the sockets lets other threads in
_MOST_RECORD_MB = 2**20


def default_state() -> Path:
    return platformdirs.user_data_path("partwise")


class Daemon:
    """Serves the models in a state folder to any number of clients. It is what `partwise serve` runs.

    Each image is committed to a journal, then learned, then acknowledged, so a crash loses none and repeats
    none. One thread changes the models, in order, which makes them equal to the library's bit for bit.
    Making a daemon takes the folder and the endpoint, warms up and recovers; `run` then serves until `stop`.
    `stop`, `submit`, `info` and `status` may be called from any thread.

    Parameters
    ----------
    state : path, optional
        By default, `partwise` in the user's data folder.
    bind : str
        Where to listen. A port of `*` takes a free one; `endpoint` then says which.
    keys : path, optional
        A folder made by `partwise keys`. Required unless only this machine can reach `bind`.
    publish_port : int, optional
        The port of the published stream; by default a free one.
    record_limit : int
        Megabytes for the record of verdicts, which holds the pictures of odd images. 0 keeps no record,
        and deletes the one that is there.

    Attributes
    ----------
    endpoint : str
        Where it listens, for a `Client`.
    state : Path

    Examples
    --------
    >>> import tempfile, threading
    >>> from skimage.data import lfw_subset
    >>> from partwise_daemon.server import Daemon
    >>> with tempfile.TemporaryDirectory() as state, Daemon(state, "tcp://127.0.0.1:*") as daemon:
    ...     serving = threading.Thread(target=daemon.run)
    ...     serving.start()
    ...     matches = [daemon.submit("default", face) for face in lfw_subset()[:10]]
    ...     print(daemon.info().images)
    ...     daemon.stop()
    ...     serving.join()
    10
    """

    def __init__(
        self,
        state: str | os.PathLike[str] | None = None,
        bind: str = DEFAULT_ENDPOINT,
        *,
        keys: str | os.PathLike[str] | None = None,
        publish_port: int | None = None,
        record_limit: int = DEFAULT_RECORD_MB,
    ) -> None:
        if not (isinstance(record_limit, int) and 0 <= record_limit <= _MOST_RECORD_MB):
            raise BadSettings(
                f"the record's limit is 0 to {_MOST_RECORD_MB:,} whole MB, not {record_limit!r}"
            )
        self.state = expanded(state) if state else default_state()
        self._stopping = False
        with contextlib.ExitStack() as stack:
            context = stack.enter_context(zmq.Context())
            endpoint = Endpoint.parse(bind)
            guard = stack.enter_context(contextlib.closing(Guard(context, endpoint, keys)))
            database = stack.enter_context(contextlib.closing(Database(self.state)))

            requests = stack.enter_context(_listener(context, zmq.ROUTER, guard))
            requests.router_mandatory = True
            requests.sndhwm = 8 * WINDOW
            requests.maxmsgsize = MAX_PART_BYTES + 1024  # room for CURVE's overhead
            owners = None
            if keys is None and endpoint.port is not None:  # every user of the machine can connect
                owners = stack.enter_context(contextlib.closing(Owners(requests)))
            endpoint = endpoint.bind(requests)
            stream = stack.enter_context(_listener(context, zmq.XPUB, guard))
            stream.xpub_verbose = True
            stream.sndhwm = 256
            stream.maxmsgsize = 1024
            publish_port = endpoint.stream(publish_port).bind(stream).port
            self.endpoint = str(endpoint)

            self.registry = registry = _recover(database)
            activity = Activity()
            pool = stack.enter_context(ThreadPoolExecutor(HELPERS, "prepare"))
            self._local = stack.enter_context(contextlib.closing(LocalCalls(activity.rejected)))
            self._router = Router(requests, owners, activity.rejected)
            self._publisher = Publisher(stream, registry)
            disk = stack.enter_context(contextlib.closing(Committer(database, self._local.wake)))
            recorder = stack.enter_context(contextlib.closing(Recorder(registry, record_limit * 2**20)))
            self._deferred = Deferred(self._local.wake)
            self._writer = Writer(registry, self._publisher, recorder, activity, pool, disk, self._local.wake)
            stack.callback(self._writer.close)
            self._service = Service(registry, self._writer, recorder, self._deferred, activity, publish_port)
            self._timers = Timers(registry, self._publisher, activity, disk)
            self._timers.save_all()
            self.close = stack.pop_all().close

    def run(self) -> None:
        """Serve until `stop`, then learn what is committed and checkpoint."""
        poller, received = zmq.Poller(), 0.0
        for source in (self._router.socket, self._publisher.socket, self._local.fileno()):
            poller.register(source, zmq.POLLIN)
        try:
            while not self._stopping:
                self._timers.run()
                if is_idle := not self._writer.ready and not self._local.calls:
                    ready = dict(poller.poll(round(1000 * (TICK if self._publisher.active else 1))))
                    if self._local.fileno() in ready:
                        self._local.woken()
                if is_idle or self._local.calls or time.monotonic() - received > _RECEIVE_EVERY:
                    self._receive()
                    received = time.monotonic()
                self._deferred.send()
                self._writer.step()
            self._writer.drain()
            self._deferred.send(wait=True)
            self._publisher.publish_snapshots(0.0)
        finally:
            self._local.close()
        saved = self._timers.save_all()
        log.info("stopped; %s", "every model is saved" if saved else "the journal holds the latest images")

    def stop(self) -> None:
        """Make `run` return. Safe in a signal handler."""
        self._stopping = True
        self._local.wake()

    def submit(self, model: str, image: ImageLike, sender: str = "") -> Any:
        """Learn an image, or match it if the model is frozen, and return the match. Blocks until then.

        Raises `BadInput` for an unusable image, and another `PartwiseError` if the daemon cannot take it.
        Having no sequence number, the image is outside the promise of no duplicates.
        """
        while True:
            info = self.info(model)
            try:
                return self._submit_frame(info, frame_for(info, image), as_text(sender))
            except (WrongShape, Frozen):
                continue  # another client changed the model meanwhile

    def info(self, model: str = DEFAULT_MODEL) -> ModelInfo:
        return self._local.call(None, protocol.Describe(model=model))

    def status(self) -> Status:
        return self._local.call(None, protocol.GetStatus())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _submit_frame(self, model: ModelInfo, frame: Frame, sender: str) -> Any:
        layout, data = pack_sample(frame)
        verb = protocol.Match if model.frozen else protocol.Learn
        request = verb(model=model.name, sample=layout, sender=sender, kind=model.kind)
        return self._local.call(sender, request, data)

    def _receive(self) -> None:
        for _ in range(len(self._local.calls)):
            self._service.handle(self._local.calls.popleft())
        taken = 0
        while taken < _RECEIVE_AT_ONCE and readable(self._router.socket):
            calls = self._router.receive()
            taken += len(calls) or 1
            for call in calls:
                self._service.handle(call)
        if readable(self._publisher.socket):
            self._publisher.read_subscription()


def _listener(context: zmq.Context, socket_type: int, guard: Guard) -> zmq.Socket:
    socket = context.socket(socket_type)
    socket.linger = 500
    socket.rcvhwm = WINDOW // 4
    keep_alive(socket)
    guard.protect(socket)
    return socket


def _recover(database: Database) -> Registry:
    registry = open_registry(database)
    for kind in ("parts", "views"):
        model_class(kind).warm_up()
    replay(registry)
    registry.create(DEFAULT_MODEL, None, {})
    return registry
