"""Image files and PIL images to upright arrays, at their full depth."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from ..errors import BadImage
from .frame import Shape
from .values import OVER_THE_LIMIT, check_size

# Naming the formats keeps Pillow from those that start other programs, as EPS does.
FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000", "QOI", "TGA")
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

Spare = Callable[[Shape], float]  # how many times larger than needed a picture of a given shape is

_ARRAY_MODES = {"L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L", "I;16N"}
_DEEP_COLOUR = re.compile(r"(RGB[AX]?;16)([BLN])")


class ImageFile:
    """An open file that Pillow reads. Its pages may be read in any order, by one thread at a time."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def pages(self) -> list[int]:
        """The numbers of the pages or frames that are pictures in their own right."""
        return list(range(getattr(self._picture, "n_frames", 1)))

    def read(self, page: int = 0, spare: Spare | None = None) -> tuple[np.ndarray, Shape]:
        """A page's pixels and its full upright shape. Given `spare`, a JPEG may come out smaller."""
        picture = self._picture
        picture.seek(page)
        check_size(*picture.size)
        if spare and picture.format in ("JPEG", "MPO"):
            return _read_jpeg(picture, spare)
        array = self._read_deep(page) if picture.format in ("PNG", "TIFF", "PPM") else None
        if array is None:
            array = to_array(picture)
        return array, (array.shape[0], array.shape[1])

    @cached_property
    def _picture(self) -> Image.Image:
        return self._open()

    def _open(self) -> Image.Image:
        try:
            return Image.open(self._stream, formats=FORMATS)
        except UnidentifiedImageError:
            raise BadImage(self._why_unreadable()) from None
        except Image.DecompressionBombError:
            raise BadImage(OVER_THE_LIMIT) from None

    def _why_unreadable(self) -> str:
        self._stream.seek(0)
        head = self._stream.read(12)
        if not head:
            return "the file is empty"
        if head[4:] in (b"ftypheic", b"ftypheix", b"ftypmif1"):
            return "HEIC is not a format that Partwise reads; export it as JPEG"
        return f"damaged, or not in a format that Partwise reads ({', '.join(FORMATS)})"

    def _read_deep(self, page: int) -> np.ndarray | None:
        """16-bit colour. Pillow keeps only high bytes, which would leave 16 levels of a 12-bit picture."""
        picture = self._picture
        tiles = getattr(picture, "tile", None)
        if not tiles or picture.mode not in ("RGB", "RGBA"):
            return None
        codec, _, offset, arguments = tiles[0]
        if codec == "ppm" and arguments[-1] > 255:
            self._stream.seek(offset)
            data = self._stream.read(picture.width * picture.height * 6)
            return np.frombuffer(data, ">u2").reshape(picture.height, picture.width, 3)
        layout = _DEEP_COLOUR.fullmatch(arguments if isinstance(arguments, str) else arguments[0])
        if not layout:
            return None
        # Declaring the other byte order makes a second decoding keep the low bytes.
        swapped = layout[1] + ("L" if layout[2] == "B" else "B")
        twin = self._open()
        twin.seek(page)
        arguments = swapped if isinstance(arguments, str) else (swapped, *arguments[1:])
        twin.tile = [tile._replace(args=arguments) for tile in tiles]  # type: ignore[attr-defined]
        key = picture.info.get("transparency")
        high, low = (upright(np.asarray(half), _orientation(half)) for half in (picture, twin))
        return _keyed(high.astype(np.uint16) << 8 | low, key)


def open_image(stream: BinaryIO) -> ImageFile:
    """A reader for a stream's content, whatever the file's name."""
    is_tiff = stream.read(4) in TIFF_SIGNATURES
    stream.seek(0)
    if is_tiff:
        from .tiff import TiffFile

        return TiffFile(stream)
    return ImageFile(stream)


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


def upright(array: np.ndarray, orientation: int) -> np.ndarray:
    """A view of the array as its EXIF orientation, 1 to 8, says to show it."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        array = array[:, ::-1]
    return array[::-1] if orientation in (3, 4, 7, 8) else array


def _keyed(array: np.ndarray, key: object) -> np.ndarray:
    """16-bit pixels with an alpha channel for their one transparent colour, which Pillow leaves undone."""
    if key is None or array.dtype != np.uint16:
        return array
    return np.dstack([array, (np.atleast_3d(array) != key).any(axis=2) * np.uint16(65535)])


def _orientation(picture: Image.Image) -> int:
    return picture.getexif().get(ExifTags.Base.Orientation, 1)


def _read_jpeg(picture: Image.Image, spare: Spare) -> tuple[np.ndarray, Shape]:
    width, height = picture.size
    shape = (width, height) if _orientation(picture) in (5, 6, 7, 8) else (height, width)
    shrink = spare(shape)
    if shrink >= 2 and (draft := picture.draft(None, (int(width / shrink) + 1, int(height / shrink) + 1))):
        # The last row and column may stand for part of a block, which would shift every position.
        picture = picture.resize(picture.size, Image.Resampling.BILINEAR, draft[1])
    return to_array(picture), shape
