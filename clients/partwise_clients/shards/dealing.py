"""Dealing out a source, which is listed once, into shares that can be sent to other processes."""

import itertools
import json
import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from partwise_learner.errors import BadSettings
from partwise_learner.images import LazyImage

from ..sources import Source
from ..sources.listing import Place, reopen
from ..sources.tally import Tally
from ..sources.video import Clip


class Shard(NamedTuple):
    """Every `step`th image, from the `first`, of some entries of a source.

    The `source` gives only its options and keeps the tally. The entries' `places` are packed, as Dask would
    look through a list item by item.
    """

    source: Source
    places: bytes
    first: int = 0
    step: int = 1

    def images(self) -> Iterator[LazyImage]:
        entries = reopen([Place(*row) for row in json.loads(zlib.decompress(self.places))])
        return itertools.islice(self.source.images_of(entries), self.first, None, self.step)


def deal(source: Source, count: int) -> list[Shard]:
    """Whole entries are dealt out, so that a shard opens only its own files, wherever that is possible."""
    if source.live:
        raise BadSettings("a live source cannot be split between workers")
    places = [place for place, _ in source.listing[: source.total]]
    if not _deals_entries(source, count):
        packed = _packed(places)
        return [Shard(replace(source), packed, number, count) for number in range(count)]
    clips_last = sorted(range(len(places)), key=lambda row: isinstance(source.entries[row][1], Clip))
    shares = ([places[row] for row in sorted(clips_last[number::count])] for number in range(count))
    return [Shard(replace(source), _packed(share)) for share in shares]


def gather(source: Source, tallies: Sequence[Tally]) -> None:
    """Count what a source's shards left out. Unless they had their own entries, each has counted it all."""
    combined = sum if _deals_entries(source, len(tallies)) else max
    source.tally.incomplete = combined([tally.incomplete for tally in tallies])
    source.tally.faceless = combined([tally.faceless for tally in tallies])


def _deals_entries(source: Source, count: int) -> bool:
    """Not if that would change the images, or leave a share without a video."""
    clips = sum(isinstance(content, Clip) for _, content in source.entries)
    return source.total is not None or (source.limit is None and not source.objects and not 0 < clips < count)


def _packed(places: list[Place]) -> bytes:
    """A worker has a folder of its own, so paths are made absolute."""
    here = str(Path.cwd())
    rows = [(os.path.join(here, path), *rest) for path, *rest in places]  # noqa: PTH118 (once a file)
    return zlib.compress(json.dumps(rows).encode(), 1)
