"""Learning a source in this process, with no daemon."""

from collections.abc import Iterable, Iterator

from partwise_learner.errors import BadInput
from partwise_learner.images import LazyImage, Shape
from partwise_learner.online import Failure, OnlineModel

from .sources.ahead import decoded_ahead, frame_or_failure


def learn_each(
    model: OnlineModel, images: Iterable[LazyImage], *, live: bool = False, shape: Shape | None = None
) -> Iterator[Failure | None]:
    """Learn images in order, and yield for each None, or why it could not be used.

    A `live` source is not read ahead. `shape` is the frame for a model that has none yet.
    """

    def frame_shape() -> Shape | None:
        return model.shape or shape

    pairs = ((image, image.label) for image in images) if live else decoded_ahead(images, frame_shape)
    for image, label in pairs:
        frame = frame_or_failure(image, frame_shape()) if isinstance(image, LazyImage) else image
        if isinstance(frame, Failure):
            yield frame
            continue
        try:
            model.learn(model.prepare(frame, label))
        except BadInput as error:
            yield Failure(frame.source, f"{frame.source}: {error}")
        else:
            yield None
