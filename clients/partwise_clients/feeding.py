"""Feeding a source to a daemon so that no stored image is learned twice.

The daemon counts how far each named feed has got, and a source's `identity` names its feed: that is enough to
resume. A folder that has changed is another feed, so the feeder also records each image's place in each
feed. An image is learned if the daemon's count for that feed has passed its place.
"""

import contextlib
import hashlib
import itertools
import logging
import secrets
import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Literal

import platformdirs

from partwise_daemon.wire.replies import Feed
from partwise_learner.images import LazyImage
from partwise_learner.online import Failure

from .client import Client
from .sources import Source
from .sources.ahead import decoded_ahead

log = logging.getLogger(__name__)

Outcome = Literal["learned", "known"] | Failure

RECORDED_IMAGES = 2_000_000
_FEEDS_ASKED = 8  # of those that an image has been in, newest first; most may have gone to other daemons
_KNOWN = Failure(None, "learned before")  # holds an image's place in a feed without being sent
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS places (image BLOB, feed BLOB, place INTEGER, UNIQUE (image, feed));
"""


def feed(client: Client, source: Source, *, again: bool = False) -> Iterator[Outcome]:
    """Learn what the model has not had from this source, or with `again` all of it. Yields for each image."""
    if not source.stored:
        # A camera's frames never come again, so there is nothing to resume.
        yield from (result or "learned" for result in results_in_order(client, source, True, results=False))
        return
    name = secrets.token_hex(16) if source.live else source.identity[:32]
    current = client.open_feed(name, again=again)
    with contextlib.closing(_Record(client, source.treatment, again)) as record:
        images = iter(source)
        retries = []
        for image in itertools.islice(images, current.position):
            if record.has_failed(image.key, current) and not record.is_learned(image.key, other_than=current):
                retries.append(image)
            else:
                yield "known"
        yield from _send(client, record, current, images, source.live)
        if retries:
            yield from _send(client, record, client.open_feed(secrets.token_hex(16)), retries, False)


def results_in_order(client: Client, images: Iterable[Any], live: bool, **options: Any) -> Iterator[Any]:
    """`Client.stream`, one at a time for a live source, and otherwise with decoding done ahead."""
    if live:
        return client.stream(images, window=1, **options)
    return client.stream(decoded_ahead(images, lambda: client.shape), **options)


def _send(
    client: Client, record: "_Record", feed: Feed, images: Iterable[LazyImage], live: bool
) -> Iterator[Outcome]:
    waiting: deque[tuple[str | None, bool]] = deque()

    def inputs() -> Iterator[LazyImage | Failure]:
        for place, image in enumerate(images, feed.position + 1):
            known = record.is_learned(image.key, other_than=feed)
            if not known:
                record.note(image.key, feed, place)
            waiting.append((image.key, known))
            yield _KNOWN if known else image

    for result in results_in_order(client, inputs(), live, results=False, feed=feed):
        key, known = waiting.popleft()
        if not known and isinstance(result, Failure):
            record.note(key, feed, None)
        yield "known" if known else result or "learned"


class _Record:
    """Hashes of the images that this user has fed, in their state folder. A place of None marks a failure."""

    def __init__(self, client: Client, treatment: str, again: bool) -> None:
        self._scope = client.model, treatment
        self._again = again
        self._reached = cache(lambda feed: client.open_feed(feed.hex()).position)
        try:
            folder = platformdirs.user_state_path("partwise")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = _connect(str(folder / "fed.sqlite"))
        except (OSError, sqlite3.Error) as error:
            log.warning("cannot keep a record of fed files (%s); only an unchanged source will resume", error)
            self._database = _connect(":memory:")

    def note(self, key: str | None, feed: Feed, place: int | None) -> None:
        if key:
            row = self._hash(key), bytes.fromhex(feed.name), place
            self._database.execute("INSERT OR REPLACE INTO places VALUES (?, ?, ?)", row)

    def is_learned(self, key: str | None, other_than: Feed) -> bool:
        places = {} if self._again else self._places(key)
        return any(
            place is not None and feed.hex() != other_than.name and place <= self._reached(feed)
            for feed, place in itertools.islice(places.items(), _FEEDS_ASKED)
        )

    def has_failed(self, key: str | None, feed: Feed) -> bool:
        return not key or self._places(key).get(bytes.fromhex(feed.name), 0) is None

    def close(self) -> None:
        self._database.close()

    def _places(self, key: str | None) -> dict[bytes, int | None]:
        query = "SELECT feed, place FROM places WHERE image = ? ORDER BY rowid DESC"
        return dict(self._database.execute(query, (self._hash(key),))) if key else {}

    def _hash(self, key: str | None) -> bytes:
        return hashlib.blake2b(ascii((self._scope, key)).encode(), digest_size=12).digest()


def _connect(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=60, isolation_level=None)
    database.executescript(_SCHEMA)
    database.execute(
        "DELETE FROM places WHERE rowid <= (SELECT max(rowid) FROM places) - ?", (RECORDED_IMAGES,)
    )
    return database
