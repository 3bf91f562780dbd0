"""Choosing the reader for a file, by its first bytes."""

import re
from typing import BinaryIO

from ..errors import BadImage
from .pillow import PillowReader
from .reader import Reader

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# AVIF uses the same container, and names itself among the brands that follow the first.
HEIF_SIGNATURE = rb"....ftyp(?!.{0,32}avi[fs])(hei[cxms]|hev[cx]|m[is]f1)"

_HEAD_BYTES = 48


def open_image(stream: BinaryIO) -> Reader:
    """A reader for a stream's content, whatever the file's name. Each library is loaded on first use."""
    head = stream.read(_HEAD_BYTES)
    stream.seek(0)
    if not head:
        raise BadImage("the file is empty")
    if head.startswith(TIFF_SIGNATURES):
        from .tiff import TiffReader

        return TiffReader(stream)
    if re.match(HEIF_SIGNATURE, head, re.DOTALL):
        from .heif import HeifReader

        return HeifReader(stream)
    return PillowReader(stream)
