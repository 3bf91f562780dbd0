"""Listening to what a daemon publishes, across its restarts."""

import time
from abc import ABC, abstractmethod
from typing import Any, Generic, Self, TypeVar

import zmq

from partwise_daemon.wire import protocol
from partwise_daemon.wire.replies import AnyMatch, AnySnapshot, Hello, ModelInfo, Verdict
from partwise_daemon.wire.samples import unpack_sample
from partwise_learner.images.frame import Frame

from .connection import FIRST_CONTACT_SECONDS, REDIAL_SECONDS, Connection, decode
from .errors import NoDaemon
from .link import Link

Item = TypeVar("Item")

_REDIAL_PATIENCE = 1.0


class Subscription(ABC, Generic[Item]):
    """An endless iterator, which waits out a daemon's absence. It may be handed to another thread.

    A subscriber that falls far behind misses messages; the daemon never waits for it.
    """

    def __init__(self, connection: Connection, stream: protocol.Stream, model: str) -> None:
        self._connection = connection
        self._topic = protocol.topic(stream, model)
        self._link: Link | None = None
        self._first: list[bytes] | None = None
        self._closed = False
        try:
            connection.call(protocol.Describe(model=model), ModelInfo)
            self._dial()
        except BaseException:
            self.close()
            raise
        connection.patience = _REDIAL_PATIENCE

    @property
    def connected(self) -> bool:
        """Whether the daemon was there at the last `receive`."""
        return self._link is not None

    def receive(self, timeout: float | None = None) -> Item | None:
        """The next item, or None after `timeout` seconds (a second more while the daemon is away)."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not self._closed:
            message = self._next_message(min(deadline - time.monotonic(), 1.0))
            if message and len(message) > 1 and (item := self._read(message)) is not None:
                return item
            if not message and time.monotonic() >= deadline:
                break
        return None

    def close(self) -> None:
        self._closed = True
        self._hang_up()
        self._connection.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        if (item := self.receive()) is None:
            raise StopIteration
        return item

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abstractmethod
    def _read(self, message: list[bytes]) -> Item | None: ...

    def _next_message(self, seconds: float) -> list[bytes] | None:
        if self._link is None:
            try:
                self._dial()
            except NoDaemon:
                time.sleep(REDIAL_SECONDS)
                return None
        assert self._link
        message, self._first = self._first or self._link.receive(seconds), None
        if not message and self._link.broken:
            self._hang_up()
        return message

    def _dial(self) -> None:
        """Ask where the stream is now, and wait for its greeting, after which nothing is missed."""
        connection = self._connection
        endpoint = connection.endpoint.stream(connection.call(protocol.Greet(), Hello).publish_port)
        connection.close()
        link = Link(zmq.SUB, endpoint, connection.key)
        link.socket.subscribe(self._topic)
        deadline = time.monotonic() + 3 * FIRST_CONTACT_SECONDS
        while not link.broken and time.monotonic() < deadline:
            if message := link.receive(0.25):
                self._link, self._first = link, message
                return
        link.close()
        raise NoDaemon(f"cannot reach the daemon's stream at {endpoint}; does a firewall block that port?")

    def _hang_up(self) -> None:
        if self._link:
            self._link.close()
            self._link = None


class SnapshotSubscription(Subscription[Any]):
    """Gives each snapshot once, and skips to the newest when several wait."""

    def __init__(self, connection: Connection, model: str) -> None:
        self._last_header = b""
        super().__init__(connection, "snapshot", model)

    def _read(self, message: list[bytes]) -> Any:
        while self._link and (newer := self._link.receive(0)):
            message = newer if len(newer) > 1 else message
        if message[1] == self._last_header:
            return None
        self._last_header = message[1]
        return decode(message[2], AnySnapshot)


class VerdictSubscription(Subscription[Verdict]):
    def __init__(self, connection: Connection, model: str, frames: bool) -> None:
        super().__init__(connection, "picture" if frames else "verdict", model)

    def _read(self, message: list[bytes]) -> Verdict:
        header = decode(message[1], protocol.VerdictHeader)
        sample = unpack_sample(header.sample, message[3]) if header.sample else None
        frame = sample if isinstance(sample, Frame) else None
        match = decode(message[2], AnyMatch)
        return Verdict(header.model, header.sender, header.time, header.learned, match, frame)
