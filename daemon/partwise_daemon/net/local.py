"""Requests from other threads of the daemon's own process."""

import contextlib
import socket
import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any

from partwise_learner.errors import PartwiseError

from ..models.inbox import Call, Outcome
from ..wire.protocol import Request

_STOPPING = "the daemon is stopping"


class LocalCalls:
    """A queue of calls, with a descriptor that wakes the daemon's loop."""

    def __init__(self, rejected: Callable[[PartwiseError], None]) -> None:
        self.calls: deque[Call] = deque()
        self._rejected = rejected
        self._reader, self._writer = socket.socketpair()
        self._reader.setblocking(False)
        self._writer.setblocking(False)
        self._lock = threading.Lock()
        self._waiting: set[Future[Any]] = set()
        self._closed = False

    def fileno(self) -> int:
        return self._reader.fileno()

    def wake(self) -> None:
        """Safe in a signal handler."""
        with contextlib.suppress(OSError):  # awake already, or closed
            self._writer.send(b"!")

    def woken(self) -> None:
        self._reader.recv(4096)

    def call(self, peer: Hashable, request: Request, data: bytes = b"") -> Any:
        """Block until the request is answered; return its outcome, or raise it."""
        future: Future[Any] = Future()

        def answer(outcome: Outcome, duplicate: bool) -> None:
            if isinstance(outcome, PartwiseError):
                self._rejected(outcome)
                future.set_exception(outcome)
            else:
                future.set_result(outcome)

        with self._lock:
            if self._closed:
                raise PartwiseError(_STOPPING)
            self._waiting.add(future)
            self.calls.append(Call(peer, request, data, len(data), answer))
        self.wake()
        try:
            return future.result()
        finally:
            with self._lock:
                self._waiting.discard(future)

    def close(self) -> None:
        """Fail every call that waits. The loop must have ended."""
        with self._lock:
            self._closed = True
            for future in self._waiting:
                if not future.done():
                    future.set_exception(PartwiseError(_STOPPING))
        self._reader.close()
        self._writer.close()
