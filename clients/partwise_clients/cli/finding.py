"""The objects in a scene, or in the crop of one item, for `--find`."""

from typing import TYPE_CHECKING, Any

import msgspec

from partwise_learner.errors import BadInput

if TYPE_CHECKING:
    from partwise_learner.images import LazyImage
    from partwise_learner.results import Box

_WITHIN = 0.8  # of an object's box that lies in a crop; less answers twice for neighbours, more loses items


class Nothing(msgspec.Struct, frozen=True, tag="nothing", tag_field="kind"):
    """Stands in the results for a scene without an object."""

    source: str | None
    reason: str = "no object is found"


def objects_in(
    image: "LazyImage", model: Any, is_item: bool, masks: bool = False, **extras: bool
) -> list[Any]:
    """At least one result, from a `Learner` or a `Client`.

    A crop that `is_item` is known to hold something, which is judged even if it is too faulty to be found.
    Its neighbours, of which it may show a piece, have crops of their own.
    """
    from partwise_learner.online import Failure

    try:
        found = model.find(image, masks, **extras)
        if is_item and image.box:
            own = [match for match in found if _belongs(match.box, image.box)]
            return own or [model.match_one(image, masks, **extras)]
    except BadInput as error:
        return [Failure(image.source, str(error))]
    return found or [Nothing(image.source)]


def _belongs(box: "Box", crop: "Box") -> bool:
    """Items that touch share a crop, so it may have more objects than the one at its centre."""
    width, height = (min(box[i] + box[i + 2], crop[i] + crop[i + 2]) - max(box[i], crop[i]) for i in (0, 1))
    central = all(0 <= crop[i] + crop[i + 2] / 2 - box[i] <= box[i + 2] for i in (0, 1))
    return central or max(width, 0) * max(height, 0) >= _WITHIN * box[2] * box[3]
