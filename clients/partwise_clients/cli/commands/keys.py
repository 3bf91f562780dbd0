"""`partwise keys`: make the keys that a daemon needs beyond loopback."""

import argparse
import shlex
import subprocess
import sys
from typing import Any

from ..terminal import printable


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "keys",
        help="make keys for a daemon and its clients",
        description="Make and allow a key for each client, and the daemon's key if the folder has none. "
        "To revoke a key, delete FOLDER/allowed/CLIENT.pub.",
    )
    parser.add_argument("folder", metavar="FOLDER", help="the folder for `partwise serve --keys`")
    parser.add_argument("clients", nargs="*", metavar="CLIENT", help="names; with none, list those allowed")


def run(args: argparse.Namespace) -> int:
    from partwise_daemon.wire.keys import KeyFolder

    keys = KeyFolder(args.folder)
    if not args.clients:
        names = ", ".join(keys.allowed().values())
        print(printable(f"Allowed: {names}" if names else f"No client is allowed. Add one: {_again(args)}"))
        return 0
    files = keys.add_clients(args.clients)
    for file in files:
        print(f"Wrote {printable(str(file))}")
    print("Move each file to its client's machine, privately. Then run")
    print(printable(f"  here:   partwise serve --bind tcp://0.0.0.0:5570 --keys {_quoted(args.folder)}"))
    print(f"  there:  partwise status --connect tcp://THIS-HOST:5570 --key {files[0].name}")
    return 0


def _again(args: argparse.Namespace) -> str:
    return f"partwise keys {_quoted(args.folder)} NAME"


def _quoted(word: str) -> str:
    return subprocess.list2cmdline([word]) if sys.platform == "win32" else shlex.quote(word)
