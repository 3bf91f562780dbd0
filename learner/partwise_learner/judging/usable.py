"""What a picture tells with no model: whether it shows anything, and whether it is an earlier one."""

import numpy as np

from ..images.frame import Frame
from ..jit import brief
from ..sums import dot, squared_distance, total

THUMBNAIL = 48  # pixels a side at most; fewer average more noise away, and small objects with it

_LEAST_SIDE = 8  # pixels
_LEAST_SHADES = 12  # of 255; with fewer, edges are steps of rounding and of noise
_STRUCTURE = 0.3  # the correlation of neighbouring pixels under which there is only noise
# Squared differences between thumbnails of length 1. Higher takes two precise, well-placed items for one.
_SAME, _SAME_BUT_FOR_NOISE = 3e-4, 0.3
_CHANGE = 0.17  # the correlation of neighbouring differences from which they are more than noise

BLANK, DARK, WASHED_OUT, NOISE, THIN = (
    "the picture is blank",
    "the picture is too dark",
    "the picture is washed out",
    "the picture shows only noise",
    "the picture is too small or too thin",
)


def why_useless(frame: Frame, thumbnail: np.ndarray) -> str | None:
    """Why no model could learn from a frame, if that is so."""
    if min(frame.pixels.shape[:2]) < _LEAST_SIDE:
        return THIN
    if (exposure := frame.exposure) and exposure.coarse and 1 < exposure.high - exposure.low < _LEAST_SHADES:
        return DARK if exposure.high < exposure.white / 4 else WASHED_OUT
    if _structure(thumbnail) >= _STRUCTURE:
        return None
    return NOISE if thumbnail.any() else BLANK


@brief
def thumbnail_of(gray: np.ndarray) -> np.ndarray:
    """Means of square blocks, standardised, in the top left of a (THUMBNAIL, THUMBNAIL) array of zeros."""
    block = (max(gray.shape) + THUMBNAIL - 1) // THUMBNAIL
    rows, columns = gray.shape[0] // block, gray.shape[1] // block
    sums, line = np.zeros(rows * columns, np.float32), np.empty(gray.shape[1], np.int32)
    for row in range(rows):
        line[:] = 0
        for y in range(row * block, (row + 1) * block):
            for x in range(len(line)):
                line[x] += gray[y, x]
        for column in range(columns):
            for x in range(column * block, (column + 1) * block):
                sums[row * columns + column] += line[x]
    mean, out = total(sums) / np.float32(max(len(sums), 1)), np.zeros((THUMBNAIL, THUMBNAIL), np.float32)
    for i in range(len(sums)):
        sums[i] -= mean
    length = np.sqrt(dot(sums, sums))
    for row in range(rows if length > 1 else 0):
        for column in range(columns):
            out[row, column] = sums[row * columns + column] / length
    return out


@brief
def same_picture(thumbnail: np.ndarray, earlier: np.ndarray) -> int:
    """Which of some (n, THUMBNAIL, THUMBNAIL) thumbnails differs from this one by noise alone, or -1."""
    for index in range(len(earlier)):
        gap = squared_distance(thumbnail.ravel(), earlier[index].ravel())
        if gap < _SAME:
            return index
        if gap < _SAME_BUT_FOR_NOISE:
            difference = thumbnail.copy()
            for y in range(THUMBNAIL):
                for x in range(THUMBNAIL):
                    difference[y, x] -= earlier[index, y, x]
            if _structure(difference) < _CHANGE:
                return index
    return -1


@brief
def _structure(values: np.ndarray) -> float:
    """How well a value foretells the next one across or down, whichever it does better."""
    flat = values.ravel()
    return float(max(dot(flat[1:], flat), dot(flat[THUMBNAIL:], flat)) / (dot(flat, flat) + 1e-12))
