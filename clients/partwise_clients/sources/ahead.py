"""Decoding large images on other threads, ahead of their turn."""

import math
from collections.abc import Callable, Iterable, Iterator

from partwise_learner.ahead import ahead
from partwise_learner.errors import BadImage
from partwise_learner.images import Frame, LazyImage, Shape, to_frame
from partwise_learner.online import Failure

_WORTH_A_THREAD = 100_000  # pixels; smaller images take less time than handing them over


def decoded_ahead(
    images: Iterable[LazyImage | Failure], model_shape: Callable[[], Shape | None]
) -> Iterator[tuple[Frame | LazyImage | Failure, str | None]]:
    """(frame, label) pairs in order, for `Client.stream`. Until the model has a shape, nothing is decoded."""
    rest, shape = iter(images), None

    def decoded(image: LazyImage | Failure) -> tuple[Frame | LazyImage | Failure, str | None]:
        return frame_or_failure(image, shape) if shape else image, getattr(image, "label", None)

    for image in rest:
        if not isinstance(image, Failure):
            shape = shape or model_shape()
        frame, label = decoded(image)
        yield frame, label
        if isinstance(frame, Frame) and math.prod(frame.source_shape) > _WORTH_A_THREAD:
            yield from ahead(decoded, rest)


def frame_or_failure(image: LazyImage | Failure, shape: Shape | None) -> Frame | Failure:
    if isinstance(image, Failure):
        return image
    try:
        return to_frame(image, shape)
    except BadImage as error:
        return Failure(image.source, str(error))
