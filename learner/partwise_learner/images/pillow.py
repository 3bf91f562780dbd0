"""PIL images, and the files that Pillow opens, to upright arrays at their full depth."""

import logging
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from ..errors import BadImage
from .reader import Page, Spare, upright
from .values import OVER_THE_LIMIT, check_size

# Naming the formats keeps Pillow from those that start other programs, as EPS does.
_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "WEBP", "AVIF", "JPEG2000", "QOI", "TGA")
_ARRAY_MODES = {"L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L", "I;16N"}
_JPEG2000_START = b"\xff\x4f\xff\x51"
_JPEG2000_DEPTH = 42  # bytes from that start to the first channel's number of bits, less one

# libpng remarks on sound files, such as every interlaced one, and that would reach the terminal.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


class PillowReader:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        try:
            self._picture = Image.open(stream, formats=_FORMATS)
        except UnidentifiedImageError:
            formats = ", ".join((*_FORMATS, "TIFF", "HEIC"))
            raise BadImage(f"damaged, or not in a format that Partwise reads ({formats})") from None
        except Image.DecompressionBombError:
            raise BadImage(OVER_THE_LIMIT) from None
        self._deep = self._is_deep_colour()

    def pages(self) -> list[int]:
        return list(range(getattr(self._picture, "n_frames", 1)))

    def read(self, page: int = 0, spare: Spare | None = None) -> Page:
        picture = self._picture
        check_size(*picture.size)
        if self._deep:
            return Page.whole(upright(self._read_deep(page), _orientation(picture)))
        picture.seek(page)
        if spare and picture.format in ("JPEG", "MPO"):
            return _read_jpeg(picture, spare)
        return Page.whole(to_array(picture))

    def _is_deep_colour(self) -> bool:
        """Pillow keeps 8 bits of each of several channels, which leaves 16 levels of 12 bits in 16."""
        picture = self._picture
        if picture.mode not in ("LA", "RGB", "RGBA"):
            return False
        match picture.format, picture.tile:
            case "PNG", [(_, _, _, str(layout))]:
                return ";16" in layout
            case "PPM", [("ppm", _, _, (_, int(highest)))]:
                return highest > 255
            case "JPEG2000", _:
                data = self._bytes()
                return data[data.find(_JPEG2000_START) + _JPEG2000_DEPTH] >= 8
        return False

    def _read_deep(self, page: int) -> np.ndarray:
        picture = self._picture
        if picture.format == "PPM":
            values = np.frombuffer(
                self._bytes(), ">u2", picture.width * picture.height * 3, picture.tile[0][2]
            )
            return values.reshape(picture.height, picture.width, 3)
        if picture.format == "JPEG2000":
            return imagecodecs.jpeg2k_decode(self._bytes())
        if page == 0:
            return imagecodecs.png_decode(self._bytes())
        # Pillow counts a still that stands in for an animation as its first frame.
        return imagecodecs.apng_decode(self._bytes(), index=page - picture.info.get("default_image", 0))

    def _bytes(self) -> bytes:
        self._stream.seek(0)
        return self._stream.read()


def to_array(picture: Image.Image) -> np.ndarray:
    """A PIL image upright, as gray or RGB with any alpha last."""
    check_size(*picture.size)
    picture.load()  # first, as Pillow turns a TIFF upright while loading it
    orientation = _orientation(picture)
    if picture.mode in ("1", "L", "P", "PA", "RGB", "RGBa") and picture.has_transparency_data:
        picture = picture.convert("RGBA")
    elif picture.mode not in _ARRAY_MODES:
        picture = picture.convert("L" if picture.mode == "1" else "RGB")
    return _keyed(upright(np.asarray(picture), orientation), picture.info.get("transparency"))


def _keyed(array: np.ndarray, key: object) -> np.ndarray:
    """16-bit pixels with an alpha channel for their one transparent colour, which Pillow leaves undone."""
    if key is None or array.dtype != np.uint16:
        return array
    return np.dstack([array, (np.atleast_3d(array) != key).any(axis=2) * np.uint16(65535)])


def _orientation(picture: Image.Image) -> int:
    return picture.getexif().get(ExifTags.Base.Orientation, 1)


def _read_jpeg(picture: Image.Image, spare: Spare) -> Page:
    width, height = picture.size
    shape = (width, height) if _orientation(picture) in (5, 6, 7, 8) else (height, width)
    shrink = spare(shape)
    if shrink >= 2 and (draft := picture.draft(None, (int(width / shrink) + 1, int(height / shrink) + 1))):
        # The last row and column may stand for part of a block, which would shift every position.
        picture = picture.resize(picture.size, Image.Resampling.BILINEAR, draft[1])
    return Page(to_array(picture), shape)
