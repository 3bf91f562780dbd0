"""Images that have arrived and wait for their turn."""

import time
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import msgspec

from partwise_learner.errors import PartwiseError

from ..wire.errors import Busy
from ..wire.limits import MAX_QUEUED_BYTES, WINDOW
from ..wire.protocol import Request

Outcome = msgspec.Struct | list | bytes | PartwiseError | None  # bytes are sent as they are


@dataclass(slots=True)
class Call:
    """A request, from a socket or from another thread. `answer(outcome, duplicate)` is called once.

    Where the caller may be a stranger to an `OwnersQuery`, `is_owners()` finds out, which takes milliseconds.
    """

    peer: Hashable
    request: Request
    data: bytes
    size: int
    answer: Callable[[Outcome, bool], None]
    is_owners: Callable[[], bool] | None = None
    arrived: float = field(default_factory=time.monotonic)


class Inbox:
    """One bounded queue a peer, taken from in turn."""

    def __init__(self) -> None:
        self._queues: dict[Hashable, deque[Call]] = {}
        self.count = 0
        self.bytes = 0

    def put(self, call: Call) -> None:
        if len(self._queues.get(call.peer, ())) >= 2 * WINDOW or self.bytes + call.size > MAX_QUEUED_BYTES:
            raise Busy("the daemon's queue is full; send this again shortly")
        self._queues.setdefault(call.peer, deque()).append(call)
        self.count += 1
        self.bytes += call.size

    def take(self) -> Call:
        peer = next(iter(self._queues))
        queue = self._queues.pop(peer)
        call = queue.popleft()
        if queue:
            self._queues[peer] = queue
        self.count -= 1
        self.bytes -= call.size
        return call
