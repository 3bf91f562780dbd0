"""Image files and PIL images to upright arrays, at their full depth."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from ..errors import BadImage
from .frame import Shape
from .values import check_size

# Naming the formats keeps Pillow from those that start other programs, as EPS does.
FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000", "QOI", "TGA")

_ARRAY_MODES = {"L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L", "I;16N"}


def decode(
    file: str | os.PathLike[str] | bytes, page: int, spare: Callable[[Shape], float] | None
) -> tuple[np.ndarray, Shape]:
    """A file's pixels and its full upright shape.

    `spare` says how many times too large a picture of a given shape is; a JPEG may then come out smaller.
    """
    with io.BytesIO(file) if isinstance(file, bytes) else Path(file).open("rb") as stream:
        picture = open_picture(stream)
        picture.seek(page)
        check_size(*picture.size)
        if spare and picture.format in ("JPEG", "MPO"):
            return _decode_jpeg(picture, spare)
        array = to_array(picture)
        return array, (array.shape[0], array.shape[1])


def open_picture(stream: BinaryIO) -> Image.Image:
    """Read a file's header."""
    try:
        return Image.open(stream, formats=FORMATS)
    except UnidentifiedImageError:
        raise BadImage(f"not an image in a format that Partwise reads ({', '.join(FORMATS)})") from None


def to_array(picture: Image.Image) -> np.ndarray:
    """A PIL image upright, as gray or RGB with any alpha last."""
    check_size(*picture.size)
    picture.load()
    if _orientation(picture) != 1:
        picture = ImageOps.exif_transpose(picture)
    if picture.mode in ("1", "L", "P", "PA", "RGB", "RGBa") and picture.has_transparency_data:
        picture = picture.convert("RGBA")
    elif picture.mode not in _ARRAY_MODES:
        picture = picture.convert("RGB")
    return np.asarray(picture)


def _orientation(picture: Image.Image) -> int:
    return picture.getexif().get(ExifTags.Base.Orientation, 1)


def _decode_jpeg(picture: Image.Image, spare: Callable[[Shape], float]) -> tuple[np.ndarray, Shape]:
    width, height = picture.size
    shape = (width, height) if _orientation(picture) in (5, 6, 7, 8) else (height, width)
    shrink = spare(shape)
    if shrink >= 2 and (draft := picture.draft(None, (int(width / shrink) + 1, int(height / shrink) + 1))):
        # The last row and column may stand for part of a block, which would shift every position.
        picture = picture.resize(picture.size, Image.Resampling.BILINEAR, draft[1])
    return to_array(picture), shape
