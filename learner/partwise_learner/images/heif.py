"""HEIC files, as phones save them."""

from typing import BinaryIO

import numpy as np
import pi_heif

from ..errors import BadImage
from .colours import with_alpha
from .reader import Page, Spare
from .values import check_size


class HeifReader:
    """Gives the primary picture alone; the others are depth maps, thumbnails and the rest of a burst."""

    def __init__(self, stream: BinaryIO) -> None:
        data = stream.read()
        _check_whole(data)
        self._file = pi_heif.open_heif(data, convert_hdr_to_8bit=False)

    def pages(self) -> list[int]:
        return [0]

    def read(self, page: int = 0, spare: Spare | None = None) -> Page:
        check_size(*self._file.size)
        pixels = np.array(self._file)  # already upright, so its EXIF orientation must not be applied again
        if self._file.premultiplied_alpha:
            pixels = with_alpha(pixels[..., :-1], pixels[..., -1:], premultiplied=True)
        return Page.whole(pixels)


def _check_whole(data: bytes) -> None:
    """libheif leaves missing tiles blank, so see that the box of coded pixels ends within the file."""
    start = 0
    while start + 8 <= len(data):
        size, kind = int.from_bytes(data[start : start + 4]), data[start + 4 : start + 8]
        if size == 1:  # a longer size follows
            size = int.from_bytes(data[start + 8 : start + 16])
        start += size or len(data) - start
        if kind == b"mdat" and start > len(data):
            raise BadImage("the file is cut short")
