"""`partwise dashboard`: watch models in a browser."""

import argparse
import contextlib
import importlib.util
import webbrowser
from typing import TYPE_CHECKING, Any

from partwise_learner.errors import PartwiseError

from ..options import add_client_options, open_client

if TYPE_CHECKING:
    from ...client import Client

_PATIENCE = 3.0  # seconds of silence before the page says that it is not live


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "dashboard",
        help="watch models in a browser",
        description="Serve a read-only page of the daemon's models, to you alone, until Ctrl-C.",
    )
    parser.add_argument(
        "--port", type=_port, default=5580, help="the page's port; 0 takes a free one (default: %(default)s)"
    )
    parser.add_argument("--open", action="store_true", help="open the page in the default browser")
    parser.add_argument(
        "--share", action="store_true", help="print an address that admits other users of this machine too"
    )
    add_client_options(parser)


def run(args: argparse.Namespace) -> int:
    if not all(map(importlib.util.find_spec, ["flask", "waitress"])):
        raise PartwiseError(
            "this needs the dashboard extra; in the project's folder, run: pip install '.[dashboard]'"
        )
    from ...dashboard.access import Door
    from ...dashboard.app import create_app
    from ...dashboard.recent import Recent
    from ...dashboard.server import serve

    def ready(door: Door) -> None:
        print(f"The dashboard is at {door.address} (Ctrl-C stops it)", flush=True)
        if args.open:
            webbrowser.open(door.own_address)

    def connect(model: str) -> "Client":
        return open_client(args, model=model, patience=_PATIENCE)

    with contextlib.closing(Recent()) as recent:
        with connect(args.model) as client:
            recent.verdicts(client, client.info())  # a mistyped name is refused now
        serve(create_app(connect, args.model, recent), args.port, ready, share=args.share)
    return 0


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
