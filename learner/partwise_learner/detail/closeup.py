"""The aligned object at nearly the picture's own resolution, and the features of each of its cells."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, subkernel
from ..pose.edges import smooth

CELL = 4  # pixels of a close-up along a cell's side
# The planes: brightness, two colour differences, then the sizes of edges in four directions, of light and of
# dark specks, and of broader edges across and down.
BRIGHTNESS, TONES, BROAD_EDGES, PLANES = 0, 3, 9, 11


class Closeup(NamedTuple):
    """(PLANES, rows, columns) at half of the close-up's resolution, so that a cell can be read off centre."""

    planes: np.ndarray

    @classmethod
    def of(
        cls, pixels: np.ndarray, gray: np.ndarray, corners: np.ndarray, exposure: float = 1.0
    ) -> "Closeup":
        """The cells' `corners` lie at these x + iy of the pixels. More `exposure` burns the lights out."""
        if exposure != 1:
            table = (exposure * np.arange(256)).clip(0, 255).astype(np.uint8).tobytes()
            pixels = np.frombuffer(bytearray(pixels.tobytes().translate(table)), np.uint8).reshape(
                pixels.shape
            )
            gray = pixels if pixels.ndim == 2 else (pixels @ _LUMA).astype(np.uint8)
        return cls(_planes(_resampled(gray, corners), _chroma(np.atleast_3d(pixels), corners)))

    def at(self, moves: np.ndarray) -> np.ndarray:
        """The (PLANES, cells) values of cells that have each moved by x + iy of the planes' pixels."""
        return read(self.planes, moves, CELL // 2)


_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@subkernel
def _line(corners: np.ndarray, row: int, per_cell: int, shape: tuple, xs: np.ndarray, ys: np.ndarray) -> None:
    """Fill in where a row of pixels lies, kept inside the picture."""
    above, below = corners[row // per_cell], corners[row // per_cell + 1]
    down, share = np.float32((row % per_cell + 0.5) / per_cell), np.float32(1 / per_cell)
    right, bottom = np.float32(shape[1] - 1.001), np.float32(shape[0] - 1.001)
    end = above[0] + down * (below[0] - above[0])
    for cell in range(len(above) - 1):
        start, end = end, above[cell + 1] + down * (below[cell + 1] - above[cell + 1])
        for step in range(per_cell):
            along = (np.float32(step) + np.float32(0.5)) * share
            xs[np.uint64(cell * per_cell + step)] = start.real + along * (end.real - start.real)
            ys[np.uint64(cell * per_cell + step)] = start.imag + along * (end.imag - start.imag)
    for i in range(len(xs)):
        xs[i] = min(xs[i], right) if xs[i] > 0 else np.float32(0)
        ys[i] = min(ys[i], bottom) if ys[i] > 0 else np.float32(0)


@kernel
def _resampled(gray: np.ndarray, corners: np.ndarray) -> np.ndarray:
    out = np.empty((CELL * (len(corners) - 1), CELL * (corners.shape[1] - 1), 1), np.float32)
    xs, ys = np.empty(out.shape[1], np.float32), np.empty(out.shape[1], np.float32)
    source, width, one = gray.ravel(), np.uint64(gray.shape[1]), np.uint64(1)
    for row in range(len(out)):
        _line(corners, row, CELL, gray.shape, xs, ys)
        line = out[row].ravel()
        for i in range(len(xs)):
            left, top = np.int32(xs[i]), np.int32(ys[i])
            x, y, at = (
                xs[i] - np.float32(left),
                ys[i] - np.float32(top),
                np.uint64(top) * width + np.uint64(left),
            )
            a, b = np.float32(source[at]), np.float32(source[at + one])
            c, d = np.float32(source[at + width]), np.float32(source[at + width + one])
            upper, lower = a + x * (b - a), c + x * (d - c)
            line[i] = upper + y * (lower - upper)
    return out


@kernel
def _chroma(pixels: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Red against green and yellow against blue, from the nearest pixels."""
    out = np.zeros((2, 2 * (len(corners) - 1), 2 * (corners.shape[1] - 1), 1), np.float32)
    xs, ys = np.empty(out.shape[2], np.float32), np.empty(out.shape[2], np.float32)
    for row in range(out.shape[1] if pixels.shape[2] == 3 else 0):
        _line(corners, row, 2, (len(pixels), pixels.shape[1]), xs, ys)
        for i in range(len(xs)):
            x, y = np.uint32(xs[i] + np.float32(0.5)), np.uint32(ys[i] + np.float32(0.5))
            red, green = np.float32(pixels[y, x, 0]), np.float32(pixels[y, x, 1])
            out[0, row, i, 0] = red - green
            out[1, row, i, 0] = np.float32(0.5) * (red + green) - np.float32(pixels[y, x, 2])
    return out


@kernel
def _planes(gray: np.ndarray, chroma: np.ndarray) -> np.ndarray:
    rows, columns = chroma.shape[1:3]
    planes, fine = np.zeros((PLANES, rows, columns, 1), np.float32), smooth(gray, (1, 0, 0)).ravel()
    sums, width = np.empty(2 * columns, np.float32), 2 * columns
    for row in range(rows):
        _halve(fine[2 * row * width :], fine[(2 * row + 1) * width :], planes[BRIGHTNESS, row].ravel())
        if 0 < row < rows - 1:
            at = 2 * row * width
            for plane, step in enumerate((1, width, width + 1, width - 1)):
                _edges(fine[at - step :], fine[at + step :], width, sums)
                _halve(sums, sums, planes[TONES + plane, row].ravel())
            for plane, sign in enumerate((1.0, -1.0)):
                _specks(fine[at - 2 * width :], width, np.float32(sign), sums)
                _halve(sums, sums, planes[TONES + 4 + plane, row].ravel())
    broad = smooth(planes[BRIGHTNESS], (1, 0, 0)).ravel()
    for plane, step in enumerate((1, columns)):
        out, after = planes[BROAD_EDGES + plane].ravel()[step:], broad[2 * step :]
        for i in range(len(after)):
            out[i] = abs(after[i] - broad[i])
    for plane in range(PLANES):
        source = chroma[plane - 1] if BRIGHTNESS < plane < TONES else planes[plane]
        reaches = (1, int(plane >= TONES), 2 * int(plane >= BROAD_EDGES))
        out, blurred = planes[plane].ravel(), smooth(source, reaches).ravel()
        for i in range(len(out)):
            out[i] = blurred[i]
    return planes.reshape(PLANES, rows, columns)


@subkernel
def _halve(upper: np.ndarray, lower: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = np.float32(0.25) * (upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1])


@subkernel
def _edges(before: np.ndarray, after: np.ndarray, width: int, out: np.ndarray) -> None:
    """The mean difference over two rows."""
    next_before, next_after = before[width:], after[width:]
    for i in range(width):
        out[i] = np.float32(0.5) * (abs(after[i] - before[i]) + abs(next_after[i] - next_before[i]))


@subkernel
def _specks(top: np.ndarray, width: int, sign: np.float32, out: np.ndarray) -> None:
    """By how much two rows' pixels exceed those two steps away. `top` starts two rows above them."""
    for i in range(width):
        out[i] = 0
    for start in (0, width):
        above, below, middle = top[start:], top[start + 4 * width :], top[start + 2 * width :]
        left, right = top[start + 2 * width - 2 :], top[start + 2 * width + 2 :]
        for i in range(width):
            excess = sign * (middle[i] - np.float32(0.25) * (above[i] + below[i] + left[i] + right[i]))
            out[i] += excess if excess > 0 else np.float32(0)


@kernel
def read(planes: np.ndarray, moves: np.ndarray, stride: int) -> np.ndarray:
    """(planes, places) values between pixels, at the middles of squares of `stride` that have each moved."""
    count, height, width = planes.shape
    out, flat = np.empty((count, moves.size), np.float32), planes.reshape(count, height * width)
    one, pitch = np.uint64(1), np.uint64(width)
    for row in range(len(moves)):
        for column in range(moves.shape[1]):
            x = min(max(stride * (column + 0.5) - 0.5 + moves[row, column].real, 0.0), width - 1.001)
            y = min(max(stride * (row + 0.5) - 0.5 + moves[row, column].imag, 0.0), height - 1.001)
            at, place = np.uint64(int(y) * width + int(x)), np.uint64(row * moves.shape[1] + column)
            across, down = np.float32(x - int(x)), np.float32(y - int(y))
            for plane in range(count):
                a, b = flat[plane, at], flat[plane, at + one]
                c, d = flat[plane, at + pitch], flat[plane, at + pitch + one]
                upper, lower = a + across * (b - a), c + across * (d - c)
                out[plane, place] = upper + down * (lower - upper)
    return out
