"""`partwise dashboard`: watch models in a browser."""

import argparse
import contextlib
import importlib.util
import webbrowser
from typing import Any

from partwise_learner.errors import PartwiseError

from ..options import add_client_options, open_client

_PATIENCE = 2.0  # seconds of silence before the page says that it is not live


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "dashboard",
        help="watch models in a browser",
        description="Serve a read-only page of the daemon's models, to this machine only, until Ctrl-C.",
    )
    parser.add_argument(
        "--port", type=_port, default=5580, help="the page's port; 0 takes a free one (default: %(default)s)"
    )
    parser.add_argument("--open", action="store_true", help="open the page in the default browser")
    add_client_options(parser)


def run(args: argparse.Namespace) -> int:
    if importlib.util.find_spec("bokeh") is None:
        raise PartwiseError(
            "this needs the dashboard extra; in the project's folder, run: pip install '.[dashboard]'"
        )
    from ...dashboard.monitor import Monitor
    from ...dashboard.server import serve

    def ready(address: str) -> None:
        print(f"The dashboard is at {address} (Ctrl-C stops it)", flush=True)
        if args.open:
            webbrowser.open(address)

    monitor = Monitor(lambda model: open_client(args, model=model, patience=_PATIENCE), args.model)
    monitor.start()
    with contextlib.closing(monitor):
        serve(monitor, args.port, ready)
    return 0


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
