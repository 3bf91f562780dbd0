"""TIFF files. Pillow has the codecs for photographs, and tifffile the sample types of science."""

import os
from typing import BinaryIO

import numpy as np
import tifffile

from ..errors import BadImage
from .decoding import ImageFile, Spare, upright
from .frame import Shape
from .values import check_size

_PLAIN_COLOURS = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)
_PLAIN_CODECS = tuple(tifffile.COMPRESSION[name] for name in ("NONE", "ADOBE_DEFLATE", "DEFLATE", "LZMA"))


class TiffFile(ImageFile):
    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        self._tiff = tifffile.TiffFile(stream, name="image")
        self._count = len(self._tiff.pages)

    def pages(self) -> list[int]:
        """Thumbnails and masks are left out. A file cut short gets one more page, which cannot be read."""
        pages = [n for n in range(self._count) if n == 0 or not self._page(n).subfiletype & 0b101]
        self._stream.seek(self._tiff.pages.next_page_offset or 0, os.SEEK_SET)
        link = self._stream.read(self._tiff.tiff.offsetsize)
        return [*pages, self._count] if any(link) else pages

    def read(self, page: int = 0, spare: Spare | None = None) -> tuple[np.ndarray, Shape]:
        if page >= self._count:
            raise BadImage("the file is cut short")
        stored = self._page(page)
        check_size(stored.imagewidth, stored.imagelength)
        if stored.samplesperpixel > 4 + (stored.photometric == tifffile.PHOTOMETRIC.SEPARATED):
            raise BadImage(f"a TIFF of {stored.samplesperpixel} channels is neither gray nor colour")
        if not _suits_tifffile(stored):
            try:
                return super().read(page)
            except SyntaxError:  # how Pillow refuses a later page
                raise BadImage(_undecodable(stored)) from None
        array = stored.asarray(maxworkers=1)
        if stored.axes == "SYX":
            array = np.moveaxis(array, 0, -1)
        array = upright(array, stored.tags.valueof("Orientation", 1))
        return array, (array.shape[0], array.shape[1])

    def _page(self, number: int) -> tifffile.TiffPage:
        return self._tiff.pages[number].aspage()

    def _why_unreadable(self) -> str:
        return _undecodable(self._page(0))


def _undecodable(page: tifffile.TiffPage) -> str:
    codec = getattr(page.compression, "name", page.compression)
    return (
        f"cannot decode a TIFF of {page.samplesperpixel} × {page.bitspersample}-bit samples with "
        f"compression {codec}; save it with 8 or 16 bits a sample"
    )


def _suits_tifffile(page: tifffile.TiffPage) -> bool:
    """Whether the samples are more than plain bytes, and tifffile needs no further package for them."""
    return (
        page.dtype != np.uint8
        and page.bitspersample in (8, 16, 32, 64)
        and page.imagedepth == 1
        and page.photometric in _PLAIN_COLOURS
        and page.compression in _PLAIN_CODECS
        and page.predictor <= 2
    )
