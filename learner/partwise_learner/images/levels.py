"""The darkest and brightest values of a picture, leaving out a sensor's stuck pixels.

A value is stuck if it is one of few, stands alone or in a speck, and lies far outside the range of the
rest. Only ranks and ratios count, so the answer is the same at any depth.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..errors import BadImage
from .frame import Exposure

# How far outside the range of the rest a stuck value lies, as a share of that range. Less would take
# glints for faults; more would let a fault cost more contrast. No 8-bit ratio ties with it.
_MARGIN = 0.501
_SPECK = 4  # pixels in a window that may be stuck together; more would erase the smallest objects
_WINDOW = 5  # pixels a side: wide enough that a thin line is more than a speck
_STUCK_SHARE = 0.002  # of the pixels, at either end; more would take a field of fine dots for faults
_FEW = 8  # pixels that may be stuck however small the picture
_SAMPLE = 512  # pixels looked at first; fewer would send more sound pictures through the full search

_WHITES = (1, 255, 1023, 4095, 16383, 65535)  # the scales that pictures come in
_OVERSHOOT = 2  # how far past white arithmetic may have taken floats

_NONE = np.empty(0, np.intp)


class Levels(NamedTuple):
    """A picture's range in its own units, and the flat indices of the stuck values outside it."""

    low: float
    high: float
    stuck: np.ndarray = _NONE


def extremes(array: np.ndarray) -> Levels:
    """The lowest and highest values, with nothing left out."""
    low, high = float(array.min()), float(array.max())
    if not high - low < float("inf"):
        raise BadImage("the image holds NaN or infinite values")
    return Levels(low, high)


def find_levels(array: np.ndarray) -> Levels:
    """The range of an (h, w) or (h, w, 3) picture without its stuck values."""
    whole = extremes(array)
    if min(array.shape[:2]) <= _WINDOW:
        return whole
    channels = array.shape[2] if array.ndim == 3 else 1
    sample = np.sort(array[_sample_places(*array.shape[:2])], axis=None, kind="stable")
    dark, bright = sample[_FEW * channels], sample[-1 - _FEW * channels]
    floor, ceiling = _widened(float(dark), float(bright))
    if floor <= whole.low and whole.high <= ceiling:
        return whole

    most = max(round(_STUCK_SHARE * array.size / channels), _FEW) * channels
    low = -_highest_sound(array, np.flatnonzero(array < dark), most, float(dark), -1)
    high = _highest_sound(array, np.flatnonzero(array > bright), most, float(bright), 1)
    floor, ceiling = _widened(low, high)
    # On a ground that is quite flat, the specks are all that there is to see.
    if low == high or (floor <= whole.low and whole.high <= ceiling):
        return whole
    stuck = (array < np.float64(floor)) | (array > np.float64(ceiling))
    return extremes(array[~stuck])._replace(stuck=np.flatnonzero(stuck))


def exposure_of(levels: Levels, dtype: np.dtype) -> Exposure:
    """An array declares no scale, so white is the lowest usual one that its type and its values allow."""
    least = 255 if dtype == np.uint8 else 1023 if dtype.itemsize == 2 and dtype.kind in "iu" else 1
    top = max(least, levels.high / (_OVERSHOOT if dtype.kind == "f" else 1))
    white = next((white for white in _WHITES if white >= top), 0) if levels.low >= -levels.high / 4 else 0
    return Exposure(levels.low, levels.high, float(white), dtype == np.uint8)


def mended(array: np.ndarray, levels: Levels) -> np.ndarray:
    """The picture with each stuck value replaced by the median round it; `array` itself if there is none."""
    if not levels.stuck.size:
        return array
    medians = np.sort(_windows(array, levels.stuck, 3))[:, 4]
    array = array.copy()
    array.flat[levels.stuck] = medians
    return array


def _widened(low: float, high: float) -> tuple[float, float]:
    margin = _MARGIN * (high - low)
    return low - margin, high + margin


def _highest_sound(array: np.ndarray, suspects: np.ndarray, most: int, known: float, sign: int) -> float:
    """The highest of `sign` × the values that more than a speck reaches, or more than `most` values do."""
    values = sign * array.flat[suspects].astype(np.float64)
    level = sign * known
    if len(values) > most:
        level = np.partition(values, -1 - most)[-1 - most]
        suspects = suspects[values > level]
    windows = np.sort(sign * _windows(array, suspects, _WINDOW).astype(np.float64))
    return float(windows[:, -1 - _SPECK].max(initial=level))


def _windows(array: np.ndarray, places: np.ndarray, side: int) -> np.ndarray:
    """(places, side²): the values of its own channel round each place, moved inward at the borders."""
    planes = np.atleast_3d(array)
    rows, columns, channels = np.unravel_index(places, planes.shape)
    squares = np.lib.stride_tricks.sliding_window_view(planes, (side, side), axis=(0, 1))
    top = (rows - side // 2).clip(0, squares.shape[0] - 1)
    left = (columns - side // 2).clip(0, squares.shape[1] - 1)
    return squares[top, left, channels].reshape(-1, side * side)


@lru_cache(maxsize=256)
def _sample_places(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spread, by the golden ratio, so that no grid in a picture can line up with them."""
    steps = np.arange(_SAMPLE) + 0.5
    return (steps * height / _SAMPLE).astype(np.intp), (steps * (5**0.5 - 1) / 2 % 1 * width).astype(np.intp)
