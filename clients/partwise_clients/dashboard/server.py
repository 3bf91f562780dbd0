"""The web server: on loopback, and for its own pages only."""

import asyncio
import re
import signal
from collections.abc import Callable
from typing import Any

from bokeh.application import Application
from bokeh.application.handlers import FunctionHandler
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from tornado import web
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPServerRequest
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets
from tornado.routing import AnyMatches, Matcher, Rule, RuleRouter

from partwise_learner.errors import PartwiseError

from .monitor import Monitor
from .page import Page

ADDRESS = "127.0.0.1"

# Any port will do, since an SSH tunnel may end on another.
_OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1)(:\d+)?", re.IGNORECASE)
_OWN_ORIGINS = ["localhost:*", "127.0.0.1:*"]


class _OwnPage(Matcher):
    """Another site's script gives itself away by its Origin, or after DNS rebinding by its Host."""

    def match(self, request: HTTPServerRequest) -> dict[str, Any] | None:
        host = request.headers.get("Host", "")
        own = f"http://{host}"
        return {} if _OWN_HOST.fullmatch(host) and request.headers.get("Origin", own) == own else None


def serve(monitor: Monitor, port: int, ready: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM. `ready` is given the page's address."""
    asyncio.run(_serve(monitor, port, ready))


async def _serve(monitor: Monitor, port: int, ready: Callable[[str], None]) -> None:
    try:
        sockets = bind_sockets(port, ADDRESS)
    except OSError as error:
        raise PartwiseError(f"cannot listen on port {port} ({error.strerror}); try another --port") from None

    def open_page(document: Any) -> None:
        Page(monitor, document)  # the document's callbacks keep it alive

    pages = BokehTornado(Application(FunctionHandler(open_page)), extra_websocket_origins=_OWN_ORIGINS)
    refusal = web.Application(
        default_handler_class=web.ErrorHandler, default_handler_args={"status_code": 403}
    )
    http = HTTPServer(RuleRouter([Rule(_OwnPage(), pages), Rule(AnyMatches(), refusal)]))
    http.add_sockets(sockets)
    BaseServer(IOLoop.current(), pages, http).start()
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))  # Windows has no loop handlers
    ready(f"http://{ADDRESS}:{sockets[0].getsockname()[1]}/")
    await stop.wait()
