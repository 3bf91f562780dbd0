"""Socket settings and calls that the daemon and its clients share.

pyzmq's multipart calls spend most of their time on enum arithmetic, so these use plain integers.
"""

import contextlib
from collections.abc import Iterator, Sequence
from socket import socket as SystemSocket

import zmq

_DONTWAIT = int(zmq.DONTWAIT)
_MORE = int(zmq.DONTWAIT | zmq.SNDMORE)
_EVENTS = int(zmq.EVENTS)
_POLLIN = int(zmq.POLLIN)


def keep_alive(socket: zmq.Socket) -> None:
    """Notice a vanished peer within a minute. ZeroMQ's own heartbeats would cut off a merely slow one."""
    socket.tcp_keepalive = 1
    socket.tcp_keepalive_idle = 30
    socket.tcp_keepalive_intvl = 10
    socket.tcp_keepalive_cnt = 3


def readable(socket: zmq.Socket) -> bool:
    return bool(socket.get(_EVENTS) & _POLLIN)  # type: ignore[operator]


def receive_now(socket: zmq.Socket) -> list[bytes]:
    """The parts of a message that is waiting."""
    return [part.bytes for part in receive_frames(socket)]


def receive_frames(socket: zmq.Socket) -> list[zmq.Frame]:
    """The same, with what ZeroMQ knows of their connection."""
    parts = []
    while True:
        parts.append(part := socket.recv(_DONTWAIT, copy=False))
        if not part.more:
            return parts


def send_now(socket: zmq.Socket, parts: Sequence[bytes]) -> None:
    """Queue a message, or drop it if the peer is gone or its queue is full: clients send again."""
    try:
        for part in parts[:-1]:
            socket.send(part, _MORE)
        socket.send(parts[-1], _DONTWAIT)
    except zmq.ZMQError as error:
        if error.errno not in (zmq.EAGAIN, zmq.EHOSTUNREACH):
            raise


@contextlib.contextmanager
def borrowed(descriptor: int) -> Iterator[SystemSocket]:
    """One of ZeroMQ's connections. Not a copy: were it by now a database, closing that would unlock it."""
    connection = SystemSocket(fileno=descriptor)
    try:
        yield connection
    finally:
        connection.detach()
