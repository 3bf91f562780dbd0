"""Decoding large images on other threads, ahead of their turn."""

import math
from collections.abc import Callable, Iterable, Iterator

from partwise_learner.ahead import ahead
from partwise_learner.errors import BadImage
from partwise_learner.images import Frame, LazyImage
from partwise_learner.online import Failure

_WORTH_A_THREAD = 100_000  # pixels; smaller images take less time than handing them over

FrameOf = Callable[[LazyImage], Frame]


def decoded_ahead(
    images: Iterable[LazyImage | Failure], frame_of: FrameOf
) -> Iterator[tuple[Frame | Failure, str | None]]:
    """(frame, label) pairs in order, for `Client.stream`."""

    def decoded(image: LazyImage | Failure) -> tuple[Frame | Failure, str | None]:
        return frame_or_failure(image, frame_of), getattr(image, "label", None)

    rest = iter(images)
    for image in rest:
        frame, label = decoded(image)
        yield frame, label
        if isinstance(frame, Frame) and math.prod(frame.source_shape) > _WORTH_A_THREAD:
            yield from ahead(decoded, rest)


def frame_or_failure(image: LazyImage | Failure, frame_of: FrameOf) -> Frame | Failure:
    if isinstance(image, Failure):
        return image
    try:
        return frame_of(image)
    except BadImage as error:
        return Failure(image.source, str(error))
