"""The `partwise` command.

Each subcommand is a module in `commands`, with `add_parser(subparsers)` and
`run(args)`, which returns the exit status. Heavy imports belong inside `run`.
"""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from partwise_learner.errors import PartwiseError

from .terminal import printable

COMMANDS: list[str] = [
    # In the order of --help.
    "demo",
    "serve",
    "feed",
    "match",
    "verdicts",
    "evaluate",
    "accept",
    "ignore",
    "model",
    "mark",
    "export",
    "fit",
    "merge",
    "watch",
    "dashboard",
    "history",
    "compare",
    "models",
    "status",
    "keys",
]


class _Version(argparse.Action):
    """Looks the version up only when asked, since that would slow every command."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"partwise {version('partwise')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="partwise", description="Learn what a kind of object is made of from unlabelled images of it."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name in COMMANDS:
        command = importlib.import_module(f".commands.{name}", __package__)
        command.add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # Windows would use a code page
    args = build_parser().parse_args((sys.argv[1:] if argv is None else argv) or ["--help"])
    try:
        status = importlib.import_module(f".commands.{args.command}", __package__).run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (PartwiseError, OSError) as error:
        print(f"partwise {args.command}: {printable(_reason(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
