"""Decoding large images on other threads, ahead of their turn."""

import math
from collections.abc import Callable, Iterable, Iterator

from partwise_learner.ahead import ahead
from partwise_learner.images import Frame, LazyImage
from partwise_learner.online import Failure, attempted

_WORTH_A_THREAD = 100_000  # pixels; smaller images take less time than handing them over

FrameOf = Callable[[LazyImage], Frame]


def decoded_ahead(
    images: Iterable[LazyImage | Failure], frame_of: FrameOf
) -> Iterator[tuple[Frame | Failure, str | None]]:
    """(frame, label) pairs in order, for `Client.stream`."""

    def decoded(image: LazyImage | Failure) -> tuple[Frame | Failure, str | None]:
        return attempted(frame_of, image), getattr(image, "label", None)

    rest = iter(images)
    for image in rest:
        frame, label = decoded(image)
        yield frame, label
        if isinstance(frame, Frame) and math.prod(frame.source_shape) > _WORTH_A_THREAD:
            yield from ahead(decoded, rest)
