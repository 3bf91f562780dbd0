"""The web server, on loopback."""

import contextlib
import logging
import signal
import socket
from collections.abc import Callable

import waitress
from flask import Flask

from partwise_learner.errors import PartwiseError

from .access import Door

ADDRESS = "127.0.0.1"

_THREADS = 8  # while the daemon is away, each open tab keeps one waiting


def serve(app: Flask, port: int, ready: Callable[[Door], None], *, share: bool) -> None:
    """Serve until SIGINT or SIGTERM. `ready` is called once the port is open."""
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        raise PartwiseError(f"cannot listen on port {port} ({error.strerror}); try another --port") from None
    door = Door(listener.getsockname(), share=share)
    app.before_request(door.admit)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page's pictures queue, harmlessly
    server = waitress.create_server(app, sockets=[listener], threads=_THREADS, max_request_body_size=1024)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listener, contextlib.suppress(KeyboardInterrupt):
        ready(door)
        server.run()
