"""Decoding large images on other threads, ahead of their turn."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from partwise_learner.errors import BadImage
from partwise_learner.images import Frame, LazyImage, Shape, to_frame
from partwise_learner.online import Failure

_WORTH_A_THREAD = 100_000  # pixels; smaller images take less time than handing them over
_THREADS = min(os.cpu_count() or 1, 4)


def decoded_ahead(
    images: Iterable[LazyImage | Failure], model_shape: Callable[[], Shape | None]
) -> Iterator[tuple[Frame | LazyImage | Failure, str | None]]:
    """(frame, label) pairs in order, for `Client.stream`. Until the model has a shape, nothing is decoded."""
    pending: deque[tuple[Future[Frame | Failure], str | None]] = deque()
    shape, large = None, False
    with ThreadPoolExecutor(_THREADS, "decode") as pool:
        for image in images:
            label = getattr(image, "label", None)
            if large:
                pending.append((pool.submit(frame_or_failure, image, shape), label))
                if len(pending) > 2 * _THREADS:
                    future, label = pending.popleft()
                    yield future.result(), label
            elif isinstance(image, Failure) or not (shape := shape or model_shape()):
                yield image, label
            else:
                frame = frame_or_failure(image, shape)
                large = (
                    isinstance(frame, Frame)
                    and frame.source_shape[0] * frame.source_shape[1] > _WORTH_A_THREAD
                )
                yield frame, label
        for future, label in pending:
            yield future.result(), label


def frame_or_failure(image: LazyImage | Failure, shape: Shape | None) -> Frame | Failure:
    if isinstance(image, Failure):
        return image
    try:
        return to_frame(image, shape)
    except BadImage as error:
        return Failure(image.source, str(error))
