"""Feeding a source to a daemon, which learns each stored image once.

Each goes with its fingerprint, and the daemon refuses one that the model has been taught. Asking first only
saves decoding and sending it.
"""

import contextlib
import hashlib
import itertools
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from typing import Any, Literal

from partwise_daemon.wire.errors import NoSuchModel
from partwise_daemon.wire.replies import ModelInfo
from partwise_daemon.wire.samples import frame_for
from partwise_learner.images import LazyImage, whole_frame
from partwise_learner.online import Failure, attempted

from .client import Client
from .earlier_feeds import EarlierFeeds
from .pipeline import AlreadyLearned
from .sources import Source
from .sources.ahead import decoded_ahead

Outcome = Literal["learned", "known"] | Failure

# Images asked about at once. More save round trips, but a video's frames wait in memory meanwhile.
_ASKED_LISTED = 512
_ASKED_DECODED = 8


def feed(client: Client, source: Source, *, again: bool = False) -> Iterator[Outcome]:
    """Learn what the model has not had from this source, or with `again` all of it. Yields for each image.

    A model is made only once an image can be read, so that a mistyped source leaves none behind.
    """
    images, info = iter(source), info_if_any(client)
    is_new = not (info and info.images)
    if is_new:
        for image in images:
            if not isinstance(tried := attempted(whole_frame, image), Failure):
                images = itertools.chain([image], images)
                break
            yield tried
        else:
            return
    client.create("views" if source.labelled else None)
    fingerprints: deque[int | None] = deque()

    def inputs(checked: Iterable[tuple[LazyImage, bool]]) -> Iterator[LazyImage | Failure]:
        for image, known in checked:
            fingerprints.append(fingerprint(image))
            yield AlreadyLearned(image.source, "learned before") if known else image

    worth_asking = source.stored and not (again or is_new)
    checked = _checked(client, source) if worth_asking else ((image, False) for image in images)
    in_step = (fingerprints.popleft() for _ in itertools.count())
    options = {"results": False, "fingerprints": in_step, "again": again}
    with contextlib.closing(checked):
        for result in results_in_order(client, inputs(checked), source.live, **options):
            yield "known" if isinstance(result, AlreadyLearned) else result or "learned"


def info_if_any(client: Client) -> ModelInfo | None:
    """None if the daemon has no such model."""
    try:
        return client.info()
    except NoSuchModel:
        return None


def fingerprint(image: LazyImage) -> int | None:
    """64 bits for a stored image and its crop. Models keep them, so a change would relearn every file."""
    if image.key is None:
        return None
    text = f"{image.key}\0{','.join(str(int(side)) for side in image.box or ())}"
    return int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())


def results_in_order(client: Client, images: Iterable[Any], live: bool, **options: Any) -> Iterator[Any]:
    """`Client.stream`, one at a time for a live source, and otherwise with decoding done ahead."""
    if live:
        return client.stream(images, window=1, **options)
    frame_of = partial(frame_for, client.info())
    return client.stream(decoded_ahead(images, frame_of), **options)


def _checked(client: Client, source: Source) -> Generator[tuple[LazyImage, bool], None, None]:
    """Each image, and whether the model has been taught it."""
    at_once = 1 if source.live else _ASKED_DECODED if source.total is None else _ASKED_LISTED
    with contextlib.closing(EarlierFeeds(client.feeds(), client.model, source)) as earlier:
        images = earlier.images()
        while batch := list(itertools.islice(images, at_once)):
            pairs = [(fingerprint(image), image.label) for image, _ in batch]
            stored = [(value, label) for value, label in pairs if value is not None]
            known = set(itertools.compress(stored, client.known(stored)))
            fed = {pair for pair, (_, was_fed) in zip(pairs, batch, strict=True) if was_fed}
            client.remember(pair for pair in stored if pair in fed and pair not in known)
            for pair, (image, was_fed) in zip(pairs, batch, strict=True):
                yield image, was_fed or pair in known
