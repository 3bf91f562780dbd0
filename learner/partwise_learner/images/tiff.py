"""TIFF files, through tifffile and imagecodecs."""

import math
from typing import BinaryIO

import imagecodecs
import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, FILETYPE, PHOTOMETRIC, TiffPage

from ..errors import BadImage
from . import colours
from .reader import Page, Spare, upright
from .values import MAX_IMAGE_PIXELS, OVER_THE_LIMIT, check_size

_CHANNELS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.MASK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.ICCLAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_MAX_SAMPLES = 5 * MAX_IMAGE_PIXELS  # in one directory: the largest picture, as CMYK with alpha
_CUT_SHORT = "the file is cut short"


class TiffReader:
    """A page is a directory of the file, or one of several planes that a directory stands for."""

    def __init__(self, stream: BinaryIO) -> None:
        self._tiff = tifffile.TiffFile(stream, name="image")
        self._directories = len(self._tiff.pages)
        self._planes = self._count_planes() if self._directories == 1 else 1

    def pages(self) -> list[int]:
        """Thumbnails and masks are left out. A file cut short gets one more page, which cannot be read."""
        if self._planes > 1:
            return list(range(self._planes))
        lesser = FILETYPE.REDUCEDIMAGE | FILETYPE.MASK
        pages = [n for n in range(self._directories) if n == 0 or not self._directory(n).subfiletype & lesser]
        self._tiff.filehandle.seek(self._tiff.pages.next_page_offset or 0)
        link = self._tiff.filehandle.read(self._tiff.tiff.offsetsize)
        return [*pages, self._directories] if any(link) else pages

    def read(self, page: int = 0, spare: Spare | None = None) -> Page:
        number, plane = divmod(page, self._planes)
        if number >= self._directories:
            raise BadImage(_CUT_SHORT)
        stored = self._directory(number)
        _check(stored)
        orientation = stored.tags.valueof("Orientation", 1)
        if stored.photometric == PHOTOMETRIC.YCBCR and not _is_ordinary_jpeg(stored):
            # tifffile leaves these to its caller. libtiff converts them, and flips but does not transpose.
            self._tiff.filehandle.seek(0)
            rgba = imagecodecs.tiff_decode(self._tiff.filehandle.read(), index=number, asrgb=True)
            pixels = upright(rgba[..., :3], (orientation - 1) % 4 + 1)
        else:
            pixels = _as_shown(stored, self._samples(stored, plane))
        return Page.whole(upright(pixels, orientation))

    def _directory(self, number: int) -> TiffPage:
        return self._tiff.pages[number].aspage()

    def _count_planes(self) -> int:
        """ImageJ and MetaMorph write the planes of a stack end to end, after a single directory."""
        tiff, first = self._tiff, self._directory(0)
        if first.imagedepth > 1:
            _check(first)
            return first.imagedepth
        if not (first.is_final and first.nbytes and (tiff.is_imagej or tiff.is_stk or tiff.is_shaped)):
            return 1
        held = (tiff.filehandle.size - first.dataoffsets[0]) // first.nbytes
        if held < 2:  # such as one page saved from a stack, with the stack's description
            return 1
        declared = (tiff.imagej_metadata or {}).get("images") or tiff.series[0].size // first.size
        return max(min(declared, held + 1), 1)

    def _samples(self, stored: TiffPage, plane: int) -> np.ndarray:
        """One plane as (h, w, samples)."""
        if plane and stored.imagedepth == 1:
            offset = stored.dataoffsets[0] + plane * stored.nbytes
            if offset + stored.nbytes > self._tiff.filehandle.size:
                raise BadImage(_CUT_SHORT)
            self._tiff.filehandle.seek(offset)
            dtype = np.dtype(stored.dtype).newbyteorder(self._tiff.byteorder)
            layer = self._tiff.filehandle.read_array(dtype, stored.size).reshape(stored.shaped)[:, 0]
        else:
            layer = stored.asarray(squeeze=False, maxworkers=1)[:, plane]
        return np.moveaxis(layer, 0, -1).reshape(stored.imagelength, stored.imagewidth, -1)


def _check(stored: TiffPage) -> None:
    check_size(stored.imagewidth, stored.imagelength)
    if max(stored.size, math.prod(stored.chunks)) > _MAX_SAMPLES:
        raise BadImage(f"with all its channels and planes, it is {OVER_THE_LIMIT}")
    channels = _CHANNELS.get(stored.photometric)
    if (
        channels is None
        or stored.samplesperpixel < channels
        or (channels == 1 and stored.samplesperpixel > 4)
    ):
        kind = getattr(stored.photometric, "name", stored.photometric)
        raise BadImage(
            f"a TIFF of type {kind} with {stored.samplesperpixel} channels is neither gray nor colour"
        )
    # Some codecs fill in what is missing, without a word.
    ends = map(sum, zip(stored.dataoffsets, stored.databytecounts, strict=False))
    if stored.compression != tifffile.COMPRESSION.NONE and max(ends) > stored.parent.filehandle.size:
        raise BadImage(_CUT_SHORT)


def _is_ordinary_jpeg(stored: TiffPage) -> bool:
    """Whether the codec itself turns the samples into RGB."""
    return stored.compression in tifffile.TIFF.IMAGE_COMPRESSIONS and stored.axes == "YXS"


def _as_shown(stored: TiffPage, samples: np.ndarray) -> np.ndarray:
    """Gray or RGB with any alpha last. Other extra channels, such as infrared, are left out."""
    channels = _CHANNELS[stored.photometric]
    extras = stored.extrasamples or (EXTRASAMPLE.UNASSALPHA,) * (stored.samplesperpixel == channels + 1)
    if stored.photometric == PHOTOMETRIC.MINISBLACK and stored.samplesperpixel >= 3 and not any(extras[:2]):
        channels, extras = 3, extras[2:]  # how scientific tools label colour that is deeper than 8 bits
    bits = stored.bitspersample if isinstance(stored.bitspersample, int) else 8 * samples.itemsize
    scaled = colours.filling_type(samples, bits)
    shown = scaled[..., :channels]
    match stored.photometric:
        case PHOTOMETRIC.MINISWHITE:
            shown = colours.inverted(shown)
        case PHOTOMETRIC.PALETTE:
            shown = _palette(stored).take(samples[..., 0], axis=0)
        case PHOTOMETRIC.SEPARATED:
            shown = colours.from_cmyk(shown)
        case PHOTOMETRIC.CIELAB | PHOTOMETRIC.ICCLAB:
            shown = colours.from_lab(shown, signed=stored.photometric == PHOTOMETRIC.CIELAB)
    for channel, kind in enumerate(extras, channels):
        if kind != EXTRASAMPLE.UNSPECIFIED:
            alpha = scaled[..., channel : channel + 1]
            return colours.with_alpha(shown, alpha, premultiplied=kind == EXTRASAMPLE.ASSOCALPHA)
    return shown[..., 0] if shown.shape[2] == 1 else shown


def _palette(stored: TiffPage) -> np.ndarray:
    """(entries, 3) bytes. The entries should have 16 bits, but some programs write 8."""
    if stored.colormap is None:
        raise BadImage("the TIFF's palette is missing")
    entries = stored.colormap.T
    return (entries >> 8 if entries.max() > 255 else entries).astype(np.uint8)
