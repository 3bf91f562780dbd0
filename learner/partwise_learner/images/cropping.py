"""From whole pictures to the centred crops that the method needs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ..errors import BadImage, BadSettings
from .framing import as_lazy, clipped, to_picture
from .lazy import Box, ImageLike, LazyImage

Found = list[tuple[LazyImage, Box]]


class Finder(Protocol):
    """Finds things in the successive pictures of one camera."""

    def find(self, picture: np.ndarray, image: LazyImage) -> Found:
        """Boxes in `picture`, or in an earlier one, each with the image that came with its picture."""

    def finish(self) -> Found:
        """What was held back in the hope of a better view."""


@dataclass(frozen=True)
class Cropping:
    """Which part of each picture to use.

    Attributes
    ----------
    crop : (x, y, width, height), optional
        A fixed rectangle. With `faces` or `objects`, the rectangle to search.
    faces : bool
        One crop for each frontal face.
    objects : bool
        One crop for each item that comes before a fixed camera.
    """

    crop: Box | None = None
    faces: bool = False
    objects: bool = False

    def __post_init__(self) -> None:
        if self.faces and self.objects:
            raise BadSettings("crop to faces or to objects, not both")
        if self.crop and (len(self.crop) != 4 or min(self.crop[:2]) < 0 or min(self.crop[2:]) < 1):
            raise BadSettings(f"a crop is x, y, width, height, with a size above 0, not {self.crop}")

    @property
    def searches(self) -> bool:
        """Whether a picture may give no crop, or several."""
        return self.faces or self.objects

    def apply(self, images: Iterable[ImageLike]) -> Iterator[LazyImage]:
        """The crops of one camera's pictures."""
        cropper = Cropper(self)
        for image in images:
            yield from cropper.crops(image)
        yield from cropper.finish()


class Cropper:
    """Applies a `Cropping` to the pictures of one camera, as they come."""

    def __init__(self, cropping: Cropping) -> None:
        self._region = cropping.crop
        self._finder: Finder | None = None
        if cropping.faces:
            from .faces import FaceFinder

            self._finder = FaceFinder()
        elif cropping.objects:
            from .objects import ObjectFinder

            self._finder = ObjectFinder()

    def crops(self, image: ImageLike) -> list[LazyImage]:
        """The crops that are ready. A bad image is passed on, to fail by name in `to_frame`."""
        item = as_lazy(image)
        if self._region:
            item = replace(item, box=self._region)
        if self._finder is None:
            return [item]
        try:
            picture = to_picture(item)
            box = left, top, width, height = clipped(item.box, (picture.shape[0], picture.shape[1]))
        except BadImage:
            return [item]
        searched = picture[top : top + height, left : left + width]
        # Crops refer to the undecoded image, so that many can wait in line without filling the memory.
        return _as_crops(self._finder.find(searched, replace(item, box=box)))

    def finish(self) -> list[LazyImage]:
        """The crops still held back when the pictures end."""
        return _as_crops(self._finder.finish()) if self._finder else []


def centred_box(x: float, y: float, width: float, height: float, picture: np.ndarray) -> Box:
    """A box round (x, y). Where the picture ends it shrinks on both sides, so that it stays centred."""
    half_width = min(width / 2, x, picture.shape[1] - x)
    half_height = min(height / 2, y, picture.shape[0] - y)
    return round(x - half_width), round(y - half_height), round(2 * half_width), round(2 * half_height)


def _as_crops(found: Found) -> list[LazyImage]:
    crops = []
    for image, (x, y, width, height) in found:
        left, top = image.box[:2] if image.box else (0, 0)
        box = left + x, top + y, width, height
        crops.append(replace(image, box=box, key=image.key and f"{image.key}{box}"))
    return crops
