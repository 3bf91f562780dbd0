"""Bicubic resampling of (h, w) or (h, w, 3) bytes, as Pillow does it but several times as fast.

Places are x + iy, and count from the outer corner of the first pixel.
"""

import numpy as np

from ..images.frame import Shape
from ..jit import kernel, lean, subkernel
from ..lanes import LANES, filled, load, store

_NO_GROUND = np.zeros(0, np.float32)


def resized(
    pixels: np.ndarray, low: complex, high: complex, size: Shape, ground: np.ndarray = _NO_GROUND
) -> np.ndarray:
    """The box between two corners. What lies outside has the colour of the `ground`, or else is left out."""
    out = _resized(pixels.reshape(*pixels.shape[:2], -1), complex(low), complex(high), size, ground)
    return out.reshape(size + pixels.shape[2:])


def turned(pixels: np.ndarray, turn: complex, size: Shape) -> np.ndarray:
    """What a frame of this size shows that is turned about the picture's centre."""
    return _turned(pixels.reshape(*pixels.shape[:2], -1), turn, size).reshape(size + pixels.shape[2:])


def gray_of(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else _luma(pixels)


@kernel
def _luma(pixels: np.ndarray) -> np.ndarray:
    """By ITU-R 601, in fixed point."""
    gray, values = np.empty(pixels.size // 3, np.uint8), pixels.reshape(pixels.size)
    for i in range(len(gray)):
        gray[i] = (19595 * values[3 * i] + 38470 * values[3 * i + 1] + 7471 * values[3 * i + 2] + 2**15) >> 16
    return gray.reshape(pixels.shape[:2])


@kernel
def _resized(
    pixels: np.ndarray, low: complex, high: complex, size: tuple[int, int], ground: np.ndarray
) -> np.ndarray:
    """Down the columns and then along the rows, for a band of new rows at a time: one in each lane."""
    (height, width, channels), (rows, columns) = pixels.shape, size
    tops, downs, row_shares = _taps(low.imag, rows + LANES, (high - low).imag / rows, height, len(ground) > 0)
    lefts, acrosses, shares = _taps(low.real, columns, (high - low).real / columns, width, len(ground) > 0)
    first, length = lefts[0] * channels, (lefts[-1] + acrosses.shape[1] - lefts[0]) * channels
    lines, band = np.empty((LANES, length), np.float32), np.empty(length * LANES, np.float32)
    mixed = np.empty(columns * channels * LANES, np.float32)
    out = np.empty((rows, columns * channels), np.uint8)
    for top in range(0, rows, LANES):
        for lane in range(LANES):
            start = tops[top + lane] * width * channels + first
            _mix_rows(pixels.reshape(pixels.size)[start:], width * channels, downs[top + lane], lines[lane])
        for i in range(np.uint64(length)):
            for each in range(np.uint64(LANES)):
                band[i * np.uint64(LANES) + each] = lines[each, i]
        for column in range(columns):
            outside = filled(1) - load(row_shares, top) * filled(shares[column])
            for channel in range(channels):
                total = outside * filled(ground[channel] if len(ground) else 0)
                at = lefts[column] * channels + channel - first
                for tap in range(acrosses.shape[1]):
                    total += filled(acrosses[column, tap]) * load(band, (at + tap * channels) * LANES)
                store(mixed, (column * channels + channel) * LANES, total)
        for lane in range(min(LANES, rows - top)):
            for i in range(np.uint64(columns * channels)):
                out[top + lane, i] = _byte(mixed[i * np.uint64(LANES) + np.uint64(lane)])
    return out


@lean
def _mix_rows(source: np.ndarray, pitch: int, weights: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = 0
    for tap in range(len(weights)):
        weight, start = weights[tap], np.uint64(tap * pitch)
        for i in range(np.uint64(len(out))):
            out[i] += weight * np.float32(source[start + i])


@subkernel
def _taps(low: float, count: int, step: float, length: int, grounded: bool) -> tuple[np.ndarray, ...]:
    """Along one axis: each new pixel's first old one, their weights, and the sum of those."""
    stretch = max(step, 1.0)
    taps = int(np.ceil(4 * stretch))
    firsts, shares = np.empty(count, np.int64), np.empty(count, np.float32)
    weights = np.zeros((count, min(taps, length)), np.float32)
    for i in range(count):
        centre, inside, total = low + (i + 0.5) * step - 0.5, 0.0, 0.0
        start = int(np.floor(centre - 2 * stretch)) + 1
        firsts[i] = min(max(start, 0), length - weights.shape[1])
        for place in range(start, start + taps):
            weight = float(_cubic(np.float32((place - centre) * (1 / stretch))))
            total += weight
            if 0 <= place < length:
                weights[i, place - firsts[i]], inside = weight, inside + weight
        gain = 1 / (total if grounded or inside <= 0 else inside)
        for tap in range(weights.shape[1]):
            weights[i, tap] *= np.float32(gain)
        shares[i] = inside * gain
    return firsts, weights, shares


@kernel
def _turned(pixels: np.ndarray, turn: complex, size: tuple[int, int]) -> np.ndarray:
    height, width, channels = pixels.shape
    source, values = np.zeros(pixels.size + LANES, np.float32), pixels.reshape(pixels.size)
    for i in range(len(values)):
        source[i] = values[i]
    origin = complex(width - 1, height - 1) / 2 - turn * complex(size[1] - 1, size[0] - 1) / 2
    out = np.empty((size[0], size[1] * channels), np.uint8)
    mixed = np.empty(size[1] * channels + LANES, np.float32)
    corners, weights = np.empty((2, size[1]), np.int32), np.empty((2, 4, size[1]), np.float32)
    for row in range(size[0]):
        start = origin + turn * 1j * row
        _line_taps(start.real, turn.real, width, corners[0], weights[0])
        _line_taps(start.imag, turn.imag, height, corners[1], weights[1])
        for column in range(size[1]):
            total = filled(0)
            for y in range(4):
                along, at = filled(0), ((corners[1, column] + y) * width + corners[0, column]) * channels
                for x in range(4):
                    along += filled(weights[0, x, column]) * load(source, at + x * channels)
                total += filled(weights[1, y, column]) * along
            store(mixed, column * channels, total)  # the next pixel writes over the spare lanes
        for i in range(out.shape[1]):
            out[row, i] = _byte(mixed[i])
    return out


@lean
def _line_taps(start: float, step: float, length: int, firsts: np.ndarray, weights: np.ndarray) -> None:
    """For evenly spaced places along one axis: the first of each one's four pixels, and their weights."""
    origin, stride = np.float32(start), np.float32(step)
    for i in range(len(firsts)):
        firsts[i] = min(max(np.int32(origin + stride * np.float32(i)) - 1, 0), length - 4)
    for tap in range(4):
        for i in range(len(firsts)):
            weights[tap, i] = _cubic(
                origin + stride * np.float32(i) - np.float32(firsts[i]) - np.float32(tap)
            )


@lean
def _cubic(offset: np.float32) -> np.float32:
    """Catmull and Rom's."""
    x = min(abs(offset), np.float32(2))
    near = (np.float32(1.5) * x - np.float32(2.5)) * x * x + np.float32(1)
    far = ((np.float32(2.5) - np.float32(0.5) * x) * x - np.float32(4)) * x + np.float32(2)
    return near if x < 1 else far


@lean
def _byte(value: np.float32) -> np.int32:
    return min(max(np.int32(value + np.float32(0.5)), np.int32(0)), np.int32(255))
