"""Options that several commands share."""

import argparse
import math
import os
import re
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partwise_daemon.wire.defaults import DEFAULT_ENDPOINT, DEFAULT_MODEL
from partwise_learner.errors import BadSettings

from .progress import warn

if TYPE_CHECKING:
    from ..client import Client
    from ..sources import Source

_SETTING_FLAGS = ("preset", "seed", "starts", "half_life", "false_alarm_rate", "shape")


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


def add_kind_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kind", choices=["parts", "views"], help="a part model (the default), or a view recogniser"
    )


def add_settings_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags for a model's settings, for `read_settings`."""
    group = parser.add_argument_group(
        "model settings", "Fixed when a model is made. Flags override --config."
    )
    group.add_argument("--preset", metavar="NAME", help="default, or paper for the method as published")
    group.add_argument("--seed", type=int, metavar="N", help="seed of every random choice")
    group.add_argument(
        "--starts", type=int, metavar="N", help="prototypes to start from, joined by consensus"
    )
    group.add_argument("--half-life", type=int, metavar="IMAGES", help="how fast old images are forgotten")
    group.add_argument(
        "--false-alarm-rate",
        type=float,
        metavar="R",
        help="the share of good items that may be called odd; `partwise models set` changes it later",
    )
    group.add_argument(
        "--shape",
        type=_shape,
        metavar="HEIGHTxWIDTH",
        help="the frame (default: each category has its own; 112x112 for views)",
    )
    group.add_argument(
        "--set",
        type=_assignment,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="any other setting, with its value as in TOML; may be repeated",
    )
    group.add_argument("--config", type=Path, metavar="FILE.toml", help="read settings from a file")


def read_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that were given, and no others, for `model_class(kind)(**settings)`."""
    from partwise_daemon.wire.toml_file import read_toml

    settings = read_toml(args.config, dict[str, Any]) if args.config else {}
    flags = [(name, getattr(args, name)) for name in _SETTING_FLAGS if getattr(args, name) is not None]
    given: dict[str, Any] = {}
    for name, value in [*args.set, *flags]:
        if given.setdefault(name, value) != value:
            raise BadSettings(f"{name} is given twice, as {given[name]} and as {value}")
    return settings | given


def count(text: str) -> int:
    """An argument type: a whole number, 0 or more."""
    if not text.isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError(f"{text!r} is not a count, such as 200")
    return int(text)


def _shape(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)[xX×,](\d+)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not HEIGHTxWIDTH, such as 112x92")
    return int(sides[1]), int(sides[2])


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    name = name.strip().replace("-", "_")
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value  # a bare word: the shell has eaten any quotes
