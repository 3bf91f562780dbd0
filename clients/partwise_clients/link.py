"""One connection to a daemon, which says when it has broken."""

import sys
import weakref

import zmq

from partwise_daemon.wire.endpoints import Endpoint
from partwise_daemon.wire.keys import ClientKey
from partwise_daemon.wire.sockets import keep_alive, readable, receive_now
from partwise_learner.errors import BadSettings

_REFUSED = zmq.EVENT_HANDSHAKE_FAILED_AUTH
_MISMATCHED = zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
_BROKEN = zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED | zmq.EVENT_CONNECT_RETRIED | _REFUSED | _MISMATCHED
# Milliseconds, so in effect never. With reconnecting switched off, a failed name lookup would give no event.
_RECONNECT_AFTER = 2**30 - 1


class Link:
    """A socket that never reconnects by itself, since what it had sent would be lost without a word.

    Attributes
    ----------
    opened : bool
        The handshake succeeded, so messages may have reached the daemon.
    broken : bool
        Nothing more will be sent. Make a new link.
    refused : bool
        The daemon does not allow the key.
    mismatched : bool
        Something listens, but the handshake failed.
    unresolved : bool
        The host's name could not be looked up.
    """

    def __init__(self, socket_type: int, endpoint: Endpoint, key: ClientKey | None) -> None:
        self.opened = self.broken = self.refused = self.mismatched = self.unresolved = False
        socket: zmq.Socket = zmq.Context.instance().socket(socket_type)
        self.socket = socket
        socket.linger = 0
        socket.sndhwm = 0  # the caller's window bounds the queue
        socket.reconnect_ivl = _RECONNECT_AFTER
        socket.connect_timeout = 5000
        socket.ipv6 = endpoint.ipv6
        keep_alive(socket)
        self._monitor = socket.get_monitor_socket(_BROKEN | zmq.EVENT_HANDSHAKE_SUCCEEDED)
        self.close = weakref.finalize(self, _close, socket, self._monitor)
        self._poller = zmq.Poller()
        self._poller.register(socket, zmq.POLLIN)
        self._poller.register(self._monitor, zmq.POLLIN)
        if key:
            key.apply(socket)
        try:
            socket.connect(str(endpoint))
        except zmq.ZMQError as error:
            raise BadSettings(f"cannot connect to {endpoint}: {zmq.strerror(error.errno or 0)}") from None

    def receive(self, seconds: float) -> list[bytes] | None:
        """The next message, or None once the time is up or the link's state has changed."""
        if not readable(self.socket):
            if not self.broken:
                self._poller.poll(max(round(seconds * 1000), 0))
            if not readable(self.socket):
                self.update()
                return None
        self.opened = True
        return receive_now(self.socket)

    def update(self) -> None:
        """Bring the attributes up to date."""
        while readable(self._monitor):
            # pyzmq's own parser would import asyncio, which slows every command's start.
            event = int.from_bytes(receive_now(self._monitor)[0][:2], sys.byteorder)
            self.opened |= event == zmq.EVENT_HANDSHAKE_SUCCEEDED
            self.unresolved |= event == zmq.EVENT_CONNECT_RETRIED and not self.broken  # nothing was dialled
            self.broken |= bool(event & _BROKEN)
            self.refused |= bool(event & _REFUSED)
            self.mismatched |= bool(event & _MISMATCHED)


def _close(socket: zmq.Socket, monitor: zmq.Socket) -> None:
    if not socket.closed:
        socket.disable_monitor()
    monitor.close(0)
    socket.close()
