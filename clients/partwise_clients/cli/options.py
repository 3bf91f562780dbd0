"""The options that name a daemon and a model, and counts."""

import argparse
import math
import os
from typing import TYPE_CHECKING, Any

from partwise_daemon.wire.defaults import DEFAULT_ENDPOINT, DEFAULT_MODEL

from .progress import warn

if TYPE_CHECKING:
    from ..client import Client
    from ..sources import Source


def add_client_options(
    parser: argparse.ArgumentParser,
    *,
    model: bool = True,
    inherit: bool = False,
    file_verb: str | None = None,
) -> None:
    """Add --connect, --key and --model, for `open_client`. `inherit` keeps a parent command's values.

    `file_verb` adds --file, in place of --model, and says what the command does with it.
    """
    group = parser.add_argument_group("daemon")
    group.add_argument(
        "--connect",
        metavar="ENDPOINT",
        default=argparse.SUPPRESS if inherit else os.environ.get("PARTWISE_CONNECT", DEFAULT_ENDPOINT),
        help=f"where the daemon is (default: $PARTWISE_CONNECT, or {DEFAULT_ENDPOINT})",
    )
    group.add_argument(
        "--key",
        metavar="FILE",
        default=argparse.SUPPRESS if inherit else os.environ.get("PARTWISE_KEY"),
        help="this client's file from `partwise keys`, if the daemon asks for one (default: $PARTWISE_KEY)",
    )
    if model:
        either = group.add_mutually_exclusive_group()
        either.add_argument(
            "--model", metavar="NAME", default=DEFAULT_MODEL, help="which model (default: %(default)s)"
        )
        if file_verb:
            either.add_argument(
                "--file", metavar="MODEL", help=f"{file_verb} this saved model instead; no daemon is needed"
            )


def open_client(args: argparse.Namespace, **options: Any) -> "Client":
    """The client that the command line describes. `options` go to `Client`."""
    from ..client import Client

    options.setdefault("model", getattr(args, "model", DEFAULT_MODEL))
    return Client(args.connect, key=args.key, **options)


def open_client_for(args: argparse.Namespace, source: "Source") -> "Client":
    """A client for this source. For a live one it waits for the daemon for ever, and says so."""
    from ..errors import NoDaemon

    if not source.live:
        return open_client(args)
    with open_client(args) as probe:
        try:
            probe.status()
        except NoDaemon as error:
            warn(f"{error}. Waiting for it...")
    return open_client(args, patience=math.inf)


def count(text: str) -> int:
    """An argument type: a whole number, 0 or more."""
    if not text.isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError(f"{text!r} is not a count, such as 200")
    return int(text)
