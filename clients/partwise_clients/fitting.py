"""Learning a source in this process, with no daemon."""

from collections.abc import Iterable, Iterator
from typing import Any

from partwise_learner.errors import BadInput
from partwise_learner.images import LazyImage
from partwise_learner.online import Failure, attempted

from .sources.ahead import decoded_ahead


def learn_each(model: Any, images: Iterable[LazyImage], *, live: bool = False) -> Iterator[Failure | None]:
    """Teach a model of either kind, in order. Yields for each image None, or why it could not be used.

    A `live` source is not read ahead.
    """
    in_turn = ((attempted(model.frame_of, image), image.label) for image in images)
    for frame, label in in_turn if live else decoded_ahead(images, model.frame_of):
        if isinstance(frame, Failure):
            yield frame
            continue
        try:
            # Not `learn_one`, which would describe a match that nobody reads.
            model.learn_many([frame if label is None else (frame, label)])
        except BadInput as error:
            yield Failure(frame.source, f"{frame.source}: {error}")
        else:
            yield None
