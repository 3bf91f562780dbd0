"""From whole pictures to crops: of a rectangle, of faces or of items."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..errors import BadImage, BadSettings
from .finding import Finder, Found, Shot
from .framing import as_lazy, clipped, to_picture
from .lazy import Box, ImageLike, LazyImage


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
    """Applies a `Cropping` to the pictures of one camera, as they come.

    With `numbered`, the second crop of "a.jpg" is named "a.jpg@2", and so on.
    """

    def __init__(self, cropping: Cropping, *, numbered: bool = True) -> None:
        self._region, self._numbered = cropping.crop, numbered
        self._finder: Finder | None = None
        if cropping.faces:  # each finder loads a large library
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
        return self._as_crops(self._finder.find(searched, Shot(replace(item, box=box))))

    def finish(self) -> list[LazyImage]:
        """The crops still held back when the pictures end."""
        return self._as_crops(self._finder.finish()) if self._finder else []

    def _as_crops(self, found: Found) -> list[LazyImage]:
        crops = []
        for shot, (x, y, width, height) in found:
            image = shot.image
            shot.crops += 1
            if self._numbered and image.source and shot.crops > 1:
                image = replace(image, source=f"{image.source}@{shot.crops}")
            left, top = image.box[:2] if image.box else (0, 0)
            box = left + x, top + y, width, height
            crops.append(replace(image, box=box, key=image.key and f"{image.key}{box}"))
        return crops
