"""Watching folders that are being written to."""

import os
import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from partwise_learner.errors import BadImage
from partwise_learner.images import LazyImage, to_frame

from .contents import Entry, contents
from .stored import Spool, Stored
from .walking import Listed, list_files

_POLL = 0.2
# Seconds for which a file must be unchanged before it is:
_SETTLE_IMAGE = 0.3  # tried, if it is one image, which shows by decoding that it is whole
_SETTLE_MANY = 3.0  # read, if it is a stack, an archive or a video, half of which may look whole
_GIVE_UP = 30.0  # reported, if it does not decode


@dataclass
class _Watched:
    version: tuple[int, int]  # size and time of change
    since: float
    wait: float = _SETTLE_IMAGE


def arrivals(
    locations: list[str], arrange: Callable[[list[str]], list[str]], identity: Callable[[Entry], Hashable]
) -> Iterator[Entry]:
    """For ever, the contents of each file once it is complete. Of a rewritten file, what is new in it."""
    watched: dict[str, _Watched] = {}
    taken: dict[str, set[Hashable]] = {}  # by path, what the file held when it was last read
    while True:
        now = time.monotonic()
        paths = (file.path for location in locations for file in list_files(location))
        watched = {path: state for path in paths if (state := _look(path, watched.get(path)))}
        pause = max(_POLL, 2 * (time.monotonic() - now))
        if due := [path for path, state in watched.items() if now > state.since + state.wait]:
            taken = {path: held for path, held in taken.items() if path in watched}
            seen = set[Hashable]().union(*taken.values())
            for path in arrange(due):
                if entries := {identity(entry): entry for entry in _take(path, watched[path])}:
                    yield from (entry for name, entry in entries.items() if name not in seen)
                    taken[path] = set(entries)
                    seen.update(entries)
        time.sleep(pause)


def _look(path: str, state: _Watched | None) -> _Watched | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (this runs for every file, several times a second)
    except OSError:
        return None
    version = status.st_size, status.st_mtime_ns
    return state if state and state.version == version else _Watched(version, time.monotonic())


def _take(path: str, state: _Watched) -> list[Entry]:
    entries = contents(Listed(path), Spool())
    if len(entries) == 1 and isinstance(image := entries[0][1], LazyImage) and image.content == path:
        entries, needed = _checked_image(entries[0][0], image)
    elif any(isinstance(image, LazyImage) and image.key is None for _, image in entries):
        needed = _GIVE_UP
    else:
        needed = _SETTLE_MANY if entries else _SETTLE_IMAGE
    if _look(path, state) is not state:
        return []
    if state.wait < needed:
        state.wait = needed
        return []
    state.wait = float("inf")
    return entries


def _checked_image(file: Stored, image: LazyImage) -> tuple[list[Entry], float]:
    """The image as it is now, safe from the file's deletion, and how long it must have been unchanged."""
    try:
        data = Path(file.name).read_bytes()
        image = replace(image, content=data)
        to_frame(image)
    except (BadImage, OSError):
        return [(file, image)], _GIVE_UP
    # A PNG decodes without its closing chunk, and the first page of a TIFF or a GIF without the others.
    if data.startswith(b"\x89PNG") and b"IEND\xaeB`\x82" not in data:
        return [(file, image)], _GIVE_UP
    return [(file, image)], _SETTLE_MANY if data.startswith((b"II", b"MM", b"GIF")) else _SETTLE_IMAGE
