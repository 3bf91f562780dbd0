"""A folder of pictures, crops and annotations."""

import cmath
import math
import re
import zlib
from pathlib import Path, PurePosixPath

import msgspec
import numpy as np
from PIL import Image

from partwise_learner.images import LazyImage, to_picture
from partwise_learner.results import CategorySnapshot, Match, Part
from partwise_learner.storage import write_atomically

from .coco import Coco

_ENLARGED = 2  # an aligned crop against its category's frame; more keeps the detail of larger pictures


class DataSet:
    """Files are named by a number and their source, so that no name repeats or leaves the folder."""

    def __init__(self, folder: Path, categories: list[CategorySnapshot], parts: list[Part]) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it will hold the user's pictures
        self._folder, self._coco = folder, Coco(categories, parts)
        self._shapes = {category.id: category.shape for category in categories}
        self._part_folders = {part.id: _plain(f"{part.id}-{part.name or ''}") for part in parts}
        self._last: tuple[LazyImage, np.ndarray] | None = None
        self.objects = 0

    @property
    def pictures(self) -> int:
        return len(self._coco.images)

    def add(self, image: LazyImage, matches: list[Match]) -> None:
        """A picture that shows no known kind of object has no annotations."""
        stem = _plain(PurePosixPath((image.source or "").replace("\\", "/")).stem)
        if not (
            self._last and image.box and self._last[0].content is image.content
        ):  # as crops of one picture do
            self._last, name = (image, to_picture(image)), f"images/{self.pictures + 1:06}-{stem}.png"
            self._save(Image.fromarray(self._last[1]), name)
            self._coco.add_image(
                name, image.source and image.source.encode(errors="replace").decode(), self._last[1].shape
            )
        for match in matches:
            if match.category is not None:
                self.objects += 1
                self._add_object(self._last[1], match, match.category, f"{self.objects:06}-{stem}.png")

    def finish(self) -> None:
        write_atomically(self._folder / "annotations.json", msgspec.json.encode(self._coco.document()))

    def _add_object(self, pixels: np.ndarray, match: Match, category: int, name: str) -> None:
        owner = self._coco.add_object(match, category)
        self._save(aligned(pixels, match, self._shapes[category]), f"aligned/{category}/{name}")
        for part in match.parts:
            mask = part.mask if part.id in self._part_folders else None
            if mask is not None and mask.any():
                (left, right), (top, bottom) = _span(mask.max(axis=0)), _span(mask.max(axis=1))
                self._coco.add_part(part.id, mask, [left, top, right - left, bottom - top], owner)
                self._save(
                    Image.fromarray(pixels[top:bottom, left:right]),
                    f"parts/{self._part_folders[part.id]}/{name}",
                )

    def _save(self, picture: Image.Image, name: str) -> None:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.save(path, compress_type=zlib.Z_RLE, compress_level=1)


def aligned(pixels: np.ndarray, match: Match, shape: tuple[int, int]) -> Image.Image:
    """The category's frame, cut from the picture and turned upright. It is black beyond the picture."""
    pose, (height, width) = match.pose, shape
    # Turning cannot also shrink well, so it keeps the picture's resolution.
    fineness = max(_ENLARGED, math.ceil(pose.zoom))
    step = cmath.rect(pose.zoom / fineness, math.radians(pose.angle))
    origin = complex(pose.x + 0.5, pose.y + 0.5) - step * fineness * complex(width, height) / 2
    matrix = step.real, -step.imag, origin.real, step.imag, step.real, origin.imag
    size = fineness * width, fineness * height
    upright = Image.fromarray(pixels).transform(
        size, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC
    )
    return upright.resize((_ENLARGED * width, _ENLARGED * height))


def _span(flags: np.ndarray) -> tuple[int, int]:
    return int(flags.argmax()), len(flags) - int(flags[::-1].argmax())


def _plain(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text)[:48].strip("-_")
