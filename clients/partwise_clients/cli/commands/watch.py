"""`partwise watch`: follow a model as it learns."""

import argparse
import contextlib
import itertools
import sys
from typing import Any

from ..options import add_client_options, count, open_client
from ..terminal import print_json

_PATIENCE = 2.0  # seconds for which the view may stand still, if the daemon goes while it is asked


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "watch",
        help="follow a model as it learns",
        description="Show a model's rate, convergence, best parts and latest verdicts until Ctrl-C. "
        "When piped, print each new snapshot as a line of JSON.",
    )
    parser.add_argument("--json", action="store_true", help="print JSON lines on a terminal too")
    parser.add_argument(
        "--verdicts", action="store_true", help="print each image's verdict as JSON, instead of snapshots"
    )
    parser.add_argument("--count", type=count, metavar="N", help="stop after N snapshots or verdicts")
    add_client_options(parser)


def run(args: argparse.Namespace) -> int:
    with open_client(args) as client, contextlib.suppress(KeyboardInterrupt):
        if sys.stdout.isatty() and not (args.json or args.verdicts):
            from ..live_view import show

            with open_client(args, patience=_PATIENCE) as impatient:
                show(client, impatient, args.count)
            return 0
        with client.verdicts() if args.verdicts else client.subscribe() as stream:
            for item in itertools.islice(stream, args.count):
                print_json(item)
    return 0
