"""Which connections to a TCP socket without keys are those of the daemon's own user."""

import contextlib
import threading
from dataclasses import dataclass

import zmq
from zmq.utils.monitor import recv_monitor_message

from ..wire.sockets import borrowed, readable
from . import peers

_HANDSHAKES = "inproc://zeromq.zap.01"  # where ZeroMQ asks about each new connection
_IDLE_MS = 1000  # between readings of the events, of which a port scan causes some without a handshake
_STOP = b"stop"


@dataclass(frozen=True)
class Origin:
    """A connection: its descriptor, and how many others had ended by its handshake."""

    descriptor: int
    ended: int

    @classmethod
    def of(cls, part: zmq.Frame) -> "Origin":
        return cls(int(part.get(zmq.SRCFD)), int(part.get("User-Id")))


class Owners:
    """Make it before the listener is bound. Any thread may ask.

    A message outlives its connection, whose descriptor then goes to the next one: a stranger's request
    could pass for the owner's. So connections are numbered as they end, and each handshake is stamped
    with the count. A descriptor is still a message's own if nothing has ended on it since that stamp.
    """

    def __init__(self, listener: zmq.Socket) -> None:
        self._listener = listener
        self._events = listener.get_monitor_socket(zmq.EVENT_DISCONNECTED)  # sent before each is closed
        self._ended = 0
        self._last_ended: dict[int, int] = {}  # by descriptor
        self._known: dict[int, Origin] = {}  # the last on each descriptor that was found to be ours
        self._lock = threading.Lock()
        self._handshakes = listener.context.socket(zmq.REP)
        self._handshakes.bind(_HANDSHAKES)
        self._thread = threading.Thread(target=self._stamp_handshakes, name="handshakes", daemon=True)
        self._thread.start()

    def is_ours(self, origin: Origin) -> bool:
        """Whether the system says so of a connection that is still open."""
        if self._known.get(origin.descriptor) != origin:
            with contextlib.suppress(OSError), borrowed(origin.descriptor) as connection:
                if peers.is_ours(connection.getpeername()[:2], connection.getsockname()[:2]):
                    self._known[origin.descriptor] = origin
        # Last, to be sure that it was this connection that the system spoke of.
        return self._known.get(origin.descriptor) == origin and self.is_open(origin)

    def is_open(self, origin: Origin) -> bool:
        self._count_ended()
        return self._last_ended.get(origin.descriptor, 0) <= origin.ended

    def close(self) -> None:
        self._listener.disable_monitor()
        with self._listener.context.socket(zmq.REQ) as stopper:
            stopper.connect(_HANDSHAKES)
            stopper.send(_STOP)
            self._thread.join()
        self._events.close()
        self._handshakes.close()

    def _count_ended(self) -> int:
        with self._lock:
            while readable(self._events):
                self._ended += 1
                self._last_ended[recv_monitor_message(self._events)["value"]] = self._ended
            return self._ended

    def _stamp_handshakes(self) -> None:
        """On a thread of its own, so that a busy daemon is not taken for an absent one."""
        while True:
            request = self._handshakes.recv_multipart() if self._handshakes.poll(_IDLE_MS) else None
            stamp = b"%d" % self._count_ended()
            if request == [_STOP]:
                return
            if request:
                self._handshakes.send_multipart([*request[:2], b"200", b"OK", stamp, b""])
