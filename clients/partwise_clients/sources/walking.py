"""From the files, folders and patterns that a user names to a list of files."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .kinds import is_clutter, natural_order


class Listed(NamedTuple):
    """A path to read. One that the user `named` is reported if it is no image; any other is passed over."""

    path: str
    named: bool = False


def list_files(location: str) -> list[Listed]:
    """A file itself, or all that a folder or a pattern holds, in natural order."""
    path = os.path.expanduser(location)  # noqa: PTH111 (Path raises for a name such as ~x.png)
    if path and Path(path).is_dir():
        found = list(_walk(path, ()))
    elif os.path.lexists(path) or not is_pattern(path):
        return [Listed(path, named=True)]
    else:
        found = sorted({file for match in _matches(path) for file in _walk(match, ())})
    return [Listed(file) for file in sorted(found, key=natural_order)]


def is_pattern(location: str) -> bool:
    return glob.escape(location) != location


def _matches(pattern: str) -> Iterator[str]:
    spelled_out = set(Path(pattern).parts)
    for match in glob.iglob(pattern, recursive=True):  # noqa: PTH207 (Path.glob includes hidden files)
        if not any(is_clutter(part) for part in set(Path(match).parts) - spelled_out):
            yield match


def _walk(folder: str, ancestors: tuple[str, ...]) -> Iterator[str]:
    """Links to folders elsewhere are followed. What cannot be listed is yielded, to be read or to fail."""
    real = os.path.realpath(folder)
    if ancestors and Path(folder).is_symlink() and any(map(Path(real).is_relative_to, ancestors)):
        return
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not is_clutter(entry.name)]
    except OSError:
        yield folder
        return
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry.path, (*ancestors, real))
        elif entry.is_file() or entry.is_symlink():
            yield entry.path
