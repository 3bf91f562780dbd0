"""Listing what a location holds, and opening a share of that list again in another process."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from partwise_learner.errors import BadInput
from partwise_learner.images.framing import path_text

from .contents import Entry, contents
from .stored import Spool, Stored
from .walking import Listed, list_files


class Place(NamedTuple):
    """Where an entry is, in plain values: entry `number` of a file, or of an archive's `member`.

    `named` is as in `Listed`, and None for a location that holds nothing.
    """

    path: str
    named: bool | None
    member: str = ""
    number: int = 0


def listing(location: str, spool: Spool) -> list[tuple[Place, Entry]]:
    found = [pair for file in list_files(location) for pair in _placed(file, spool)]
    return found or [(Place(location, None), _nothing(location))]


def reopen(places: Sequence[Place]) -> list[Entry]:
    """The entries at these places, in order. No folder is walked, and no other file is opened."""
    spool, wanted = Spool(), defaultdict(set)
    for place in places:
        wanted[place.path, place.named].add(place.path + place.member)
    found: dict[Place, Entry] = {}
    for (path, named), names in wanted.items():
        if named is None:
            found[Place(path, None)] = _nothing(path)
        else:
            found.update(_placed(Listed(path, named), spool, names))
    try:
        return [found[place] for place in places]
    except KeyError as error:
        raise BadInput(f"{path_text(error.args[0].path)} is not as it was when it was listed") from None


def _placed(file: Listed, spool: Spool, only: Container[str] | None = None) -> Iterator[tuple[Place, Entry]]:
    seen: dict[str, int] = {}
    for entry in contents(file, spool, only):
        member = entry[0].name.removeprefix(file.path)
        seen[member] = number = seen.get(member, -1) + 1
        yield Place(*file, member, number), entry


def _nothing(location: str) -> Entry:
    return Stored(location), Stored(location).failure("no images here")
