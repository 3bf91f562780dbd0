"""Arrays of any type and layout to 8-bit gray or RGB that fills the range."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..errors import BadImage
from .levels import Levels, extremes, mended

MAX_IMAGE_PIXELS = 80_000_000
OVER_THE_LIMIT = f"over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels"

# Just over a half, so that a value on a tie rounds the same way whatever type it was stored in.
_HALF = 0.501
_LARGE = 200_000  # values; beyond this, Pillow applies a table faster than `bytes.translate`


def check_size(width: int, height: int) -> None:
    """Refuse an image that is empty or too large, before any work is spent on it."""
    if width * height == 0:
        raise BadImage(f"the image is empty ({width}×{height} pixels)")
    if width * height > MAX_IMAGE_PIXELS:
        raise BadImage(f"{width}×{height} is {OVER_THE_LIMIT}")


def without_alpha(array: np.ndarray) -> np.ndarray:
    """Check an image array and lay it on white, giving (h, w) or (h, w, 3)."""
    if array.dtype.kind not in "buif":
        raise BadImage(f"pixels must be real numbers, not {array.dtype}")
    if array.size == 0:
        raise BadImage(f"the array is empty (shape {array.shape})")
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] > 4):
        raise BadImage(
            f"an image is (height, width) or (height, width, 1 to 4 channels), not shape {array.shape}"
        )
    check_size(array.shape[1], array.shape[0])
    if array.ndim == 2:
        return array
    if array.shape[2] in (2, 4):
        # NumPy copies whole channels several times faster than it copies three values in every four.
        array = _composite(np.dstack(list(np.moveaxis(array, 2, 0)[:-1])), array[..., -1:])
    return array[..., 0] if array.shape[2] == 1 else array


def stretch(array: np.ndarray, levels: Levels | None = None) -> NDArray[np.uint8]:
    """Map the levels, by default the extremes, to 0 and 255 in all channels. May return `array` itself."""
    levels = levels or extremes(array)
    array, low, high = mended(array, levels), levels.low, levels.high
    if low == high:
        return np.full(array.shape, 128, np.uint8)
    if array.dtype != np.uint8:
        return _quantise(array, low, high)
    if high - low == 255:
        return array
    if array.size > _LARGE:
        rows = Image.fromarray(array.reshape(len(array), -1))
        return np.asarray(rows.point(list(_byte_table(low, high)))).reshape(array.shape)
    return np.frombuffer(array.tobytes().translate(_byte_table(low, high)), np.uint8).reshape(array.shape)


def _quantise(array: np.ndarray, low: float, high: float) -> NDArray[np.uint8]:
    exact_in_single = np.can_cast(array.dtype, np.float32) and 1e-30 < high - low < 1e30
    scaled = np.subtract(array, low, dtype=np.float32 if exact_in_single else np.float64)
    scaled /= (high - low) / 255
    scaled += _HALF
    return scaled.astype(np.uint8)


@lru_cache(maxsize=4096)
def _byte_table(low: float, high: float) -> bytes:
    """A table for `bytes.translate`, which is several times quicker than indexing an array."""
    return _quantise(np.arange(256).clip(low, high), low, high).tobytes()


def _composite(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    clearest, opaque, _ = extremes(alpha)
    if clearest == opaque or opaque <= 0:
        return colours
    darkest, brightest, _ = extremes(colours[alpha[..., 0] > 0])
    # An array declares no scale, but its alpha is on the scale of its colours.
    white = max(opaque, brightest)
    background = 0.0 if darkest == white else white  # a plain white shape would vanish on white
    opacity = np.divide(alpha, opaque, dtype=np.float32)
    return np.where(alpha > 0, colours, 0) * opacity + background * (1 - opacity)
