"""Connections that are really another user's."""

import contextlib
import os
import socket
import socketserver
import subprocess
import sys
import threading

import pytest

as_root = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="only root can act as a second user, and on Linux"
)

MAKE_A_SOCKET_AS_NOBODY = """import os, socket
os.setuid(65534)
made = socket.socket()
socket.send_fds(socket.socket(fileno=0), [b"."], [made.fileno()])"""


def strangers_socket():
    """A socket stays its maker's, whoever holds it."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        subprocess.run([sys.executable, "-ISc", MAKE_A_SOCKET_AS_NOBODY], stdin=theirs, check=True)
        return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])


@contextlib.contextmanager
def forwarded_port(port, new_socket=socket.socket):
    """Another port of this machine that leads to `port`, as `ssh -L` makes."""

    def copy(source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def relay(near, *_):
        with new_socket() as far:
            far.connect(("127.0.0.1", port))
            threading.Thread(target=copy, args=(near, far), daemon=True).start()
            copy(far, near)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextlib.contextmanager
def strangers_endpoint(daemon):
    """Whoever connects here reaches the daemon as another user."""
    with forwarded_port(int(daemon.endpoint.rpartition(":")[2]), strangers_socket) as port:
        yield f"tcp://127.0.0.1:{port}"
