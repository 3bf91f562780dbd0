"""A decoded video frame as a player shows it: its colours, shape and orientation."""

import math
import struct
import threading
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from partwise_learner.errors import BadImage
from partwise_learner.images.values import check_size

from .containers import import_av

if TYPE_CHECKING:
    from av import VideoFrame
    from av.video.reformatter import VideoReformatter

# Codes of ITU-T H.273, and FFmpeg's for the range.
_BT709, _BT601, _YCGCO, _BT2020, _FULL_RANGE = 1, 5, 8, 9, 2
_HDR_TRANSFERS = (16, 18)  # PQ and HLG
_LAST_KNOWN_MATRIX = 10
_STAND_IN_MATRICES = {3: _BT601, 10: _BT2020}  # for "reserved", and for BT.2020 of constant luminance

_TONE_MAPPERS = 8  # kinds of HDR frame kept ready: each holds a few megabytes, and takes seconds to make
_tone_mapping = threading.Lock()


def displayed_pixels(frame: "VideoFrame", pixel_aspect: float) -> np.ndarray:
    """Square, upright pixels: RGB, or 16-bit gray where the video is deep gray."""
    # The short side of a pixel is kept, so that no detail is lost.
    width, height = round(frame.width * max(pixel_aspect, 1)), round(frame.height / min(pixel_aspect, 1))
    check_size(width, height)
    if frame.interlaced_frame:
        # The two fields are two moments, which would double whatever moves.
        field = _colours(frame, width, frame.height)[::2]
        pixels = field[np.arange(height) * frame.height // (2 * height)]
    else:
        pixels = _colours(frame, width, height)
    return _oriented(pixels, frame)


def _colours(frame: "VideoFrame", width: int, height: int) -> np.ndarray:
    first, *others = frame.format.components
    if not others and first.bits > 8:
        return frame.reformat(width, height, "gray16le").to_ndarray()
    if frame.colorspace == _YCGCO:
        return _from_ycgco(frame, width, height)
    if frame.colorspace > _LAST_KNOWN_MATRIX:
        raise BadImage(f"its colour matrix (number {frame.colorspace} of H.273) cannot be converted")
    matrix = _STAND_IN_MATRICES.get(frame.colorspace)
    if frame.color_trc not in _HDR_TRANSFERS:
        return frame.reformat(width, height, "rgb24", matrix, matrix).to_ndarray()
    with _tone_mapping:
        mapper = _tone_mapper(frame.width, frame.height, frame.color_trc)
        return mapper.reformat(
            frame, width, height, "rgb24", matrix, matrix, dst_color_trc=_BT709, dst_color_primaries=_BT709
        ).to_ndarray()


@lru_cache(_TONE_MAPPERS)
def _tone_mapper(*kind: int) -> "VideoReformatter":
    """A converter keeps its table for as long as it is given frames of one kind."""
    return import_av().video.reformatter.VideoReformatter()


def _from_ycgco(frame: "VideoFrame", width: int, height: int) -> np.ndarray:
    """FFmpeg's scaler lacks this matrix. Told that both sides have the same one, it only resamples."""
    planes = frame.reformat(width, height, "yuv444p", _BT601, _BT601).to_ndarray().astype(np.float32)
    luma, green, orange = planes[0], planes[1] - 128, planes[2] - 128
    rgb = np.dstack([luma - green + orange, luma + green, luma - green - orange])
    if frame.color_range != _FULL_RANGE:
        rgb = (rgb - 16) * (255 / 219)
    return rgb.round().clip(0, 255).astype(np.uint8)


def _oriented(pixels: np.ndarray, frame: "VideoFrame") -> np.ndarray:
    """Mirrored and turned by the frame's display matrix, which takes (x, y) to (ax + cy, bx + dy)."""
    # `frame.side_data` would tie the frame into a cycle, and its pixels would wait for the collector.
    matrix = import_av().sidedata.sidedata.SideDataContainer(frame).get("DISPLAYMATRIX")
    if matrix is None:
        return pixels
    a, b, _, c, d = struct.unpack_from("5i", matrix)
    if a * d < b * c:
        pixels, a, b = pixels[:, ::-1], -a, -b
    anticlockwise = -round(math.degrees(math.atan2(b, a)))
    if anticlockwise % 90 == 0:
        return np.rot90(pixels, anticlockwise // 90)
    from scipy import ndimage

    return ndimage.rotate(pixels, anticlockwise, reshape=False, order=1)
