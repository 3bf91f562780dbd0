"""The options that give a new model its kind and settings."""

import argparse
import re
import tomllib
from pathlib import Path
from typing import Any

from partwise_learner.errors import BadSettings

_SETTING_FLAGS = ("preset", "seed", "starts", "half_life", "false_alarm_rate", "shape")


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
        help="any other setting, with its value as in TOML, or none; may be repeated",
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
        return name, None if value.lower() == "none" else value  # a bare word: the shell has eaten any quotes
