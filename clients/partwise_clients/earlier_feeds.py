"""Recognising the files that release 0.1.0 fed, which the daemon has no fingerprints of.

That release named a feed by a hash of its source, and the daemon holds how far each got. It also noted each
image's place in each feed in `fed.sqlite`. Both are hashes, so they can only be read against the files.
"""

import hashlib
import logging
import re
import sqlite3
from collections.abc import Iterable, Iterator

import platformdirs

from partwise_daemon.wire.replies import Feed
from partwise_learner.images import LazyImage

from .sources import Source
from .sources.stored import Stored

log = logging.getLogger(__name__)


class EarlierFeeds:
    """Reads nothing unless the model has feeds of 0.1.0, and writes nothing."""

    def __init__(self, feeds: Iterable[Feed], model: str, source: Source) -> None:
        self._reached = {
            bytes.fromhex(feed.name): feed.position
            for feed in feeds
            if feed.position and re.fullmatch("[0-9a-f]{32}", feed.name)
        }
        self._model, self._source = model, source
        self._treatment = repr(
            (source.crop, source.faces, source.objects, source.label, source.label_from_folder)
        )
        self._former_keys: dict[str | None, str | None] = {}
        self._path = platformdirs.user_state_path("partwise") / "fed.sqlite"
        self._record: sqlite3.Connection | None = None
        self._readable = bool(self._reached) and self._path.is_file()

    def images(self) -> Iterator[tuple[LazyImage, bool]]:
        """The source's images, each with whether 0.1.0 fed it to the model."""
        if not self._reached:
            return ((image, False) for image in self._source)
        name = b"" if self._source.live else self._feed_name()
        numbered = enumerate(self._source.images(self._note), 1)
        return ((image, self._was_fed(image, name, place)) for place, image in numbered)

    def close(self) -> None:
        if self._record:
            self._record.close()

    def _note(self, file: Stored, image: LazyImage) -> None:
        if file.former_key != file.key:
            self._former_keys[image.key] = _former_key(file, image.key)

    def _feed_name(self) -> bytes:
        source = self._source
        keys = [(file.former_key, _former_key(file, getattr(it, "key", None))) for file, it in source.entries]
        return hashlib.sha256(ascii((self._treatment, source.fps, (0, 1), keys)).encode()).digest()[:16]

    def _was_fed(self, image: LazyImage, feed: bytes, place: int) -> bool:
        if image.key is None:
            return False
        uncropped = image.key.removesuffix(str(image.box))
        key = f"{self._former_keys.get(uncropped, uncropped)}{image.key.removeprefix(uncropped)}"
        places = {feed: place, **self._places(key)}
        return any(at is not None and at <= self._reached.get(name, 0) for name, at in places.items())

    def _places(self, key: str) -> dict[bytes, int | None]:
        """By feed, the image's place in it, or None if it failed there."""
        if not self._readable:
            return {}
        image = hashlib.blake2b(ascii(((self._model, self._treatment), key)).encode(), digest_size=12)
        try:
            self._record = self._record or sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True)
            query = "SELECT feed, place FROM places WHERE image = ?"
            return dict(self._record.execute(query, (image.digest(),)))
        except sqlite3.Error as error:
            log.warning("cannot read %s (%s); files that 0.1.0 fed may be learned again", self._path, error)
            self._readable = False
            return {}


def _former_key(file: Stored, key: str | None) -> str | None:
    """What the key of the file, or of a page or frame in it, was."""
    return key and f"{file.former_key}{key.removeprefix(file.key or '')}"
