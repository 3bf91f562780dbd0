"""The pixels of a region or of a whole, upright in the caller's image."""

from typing import Any

import numpy as np

from ..jit import kernel, subkernel
from ..parts.tracking import SIDE
from ..parts.wholes import MASK_SIDE
from ..pose.extent import Way, carried_bounds
from ..results import Box, Patch, Picture
from .categories import Reading
from .prepared import View


def region_mask(view: View, hypothesis: int) -> np.ndarray:
    """Over the view's pixels."""
    tree, _, hypotheses = view.regions
    return _covered(tree.labels, tree.ancestors, hypotheses.members[hypothesis])


def region_patch(view: View, hypothesis: int, source_shape: tuple[int, int]) -> Patch:
    return _patch(region_mask(view, hypothesis), view.to_source, source_shape)


def whole_patch(reading: Reading, row: int, source_shape: tuple[int, int]) -> Patch:
    view = reading.sight.alignment.view
    wholes = reading.category.finder.wholes
    located = reading.findings.wholes
    step = complex(wholes.steps[row]) * SIDE / MASK_SIDE
    corners = np.array([0, step.real, 1j * step.imag]) - step * (MASK_SIDE - 1) / 2
    origin, across, down = view.in_source(
        located.centres[row] + located.turns[row] * corners - view.corner
    ).tolist()
    return _patch(wholes.masks[row] > 127, (origin, across - origin, down - origin), source_shape)


def _patch(inside: np.ndarray, to_source: Way, source_shape: tuple[int, int]) -> Patch:
    """A mask whose [y, x] is the caller's origin + x across + y down, turned upright."""
    pixels, box = _upright(inside, to_source)
    return Patch(Picture(pixels.shape, pixels.tobytes()), box, source_shape)


@kernel
def _covered(labels: np.ndarray, ancestors: np.ndarray, members: np.ndarray) -> np.ndarray:
    held = np.zeros(ancestors.shape[1], np.bool_)
    for scale in range(len(ancestors)):
        for leaf, region in enumerate(ancestors[scale]):
            held[leaf] |= (region == members[0]) | (region == members[1]) | (region == members[2])
    mask, leaves = np.empty(labels.size, np.bool_), labels.ravel()
    for i in range(len(mask)):
        mask[i] = held[leaves[i]]
    return mask.reshape(labels.shape)


@kernel
def _upright(inside: np.ndarray, to_source: Way) -> tuple[Any, Box]:
    """By the nearest pixel, and at the mask's own resolution."""
    (origin, across, down), (low, high) = to_source, carried_bounds(_row_ends(inside), to_source)
    zoom_x, zoom_y, area = abs(across), abs(down), (across.conjugate() * down).imag
    rows, columns = int((high - low).imag / zoom_y + 1.5), int((high - low).real / zoom_x + 1.5)
    pixels = np.zeros((rows, columns), np.uint8)
    for row in range(rows):
        for column in range(columns):
            offset = low - origin + complex(column * zoom_x, row * zoom_y)
            x, y = (
                (offset.conjugate() * down).imag / area + 0.5,
                (across.conjugate() * offset).imag / area + 0.5,
            )
            if 0 <= x < inside.shape[1] and 0 <= y < len(inside):
                pixels[row, column] = 255 * inside[int(y), int(x)]
    return pixels, (low.real + (1 - zoom_x) / 2, low.imag + (1 - zoom_y) / 2, columns * zoom_x, rows * zoom_y)


@subkernel
def _row_ends(inside: np.ndarray) -> np.ndarray:
    """The x + iy of each row's first and last pixel; the origin alone, if the mask is empty."""
    ends, count = np.zeros(2 * len(inside), np.complex64), 0
    for y in range(len(inside)):
        first, last = np.int32(inside.shape[1]), np.int32(-1)
        for x in range(inside.shape[1]):
            first = min(first, np.int32(x if inside[y, x] else inside.shape[1]))
            last = max(last, np.int32(x if inside[y, x] else -1))
        if last >= 0:
            ends[count], ends[count + 1], count = complex(first, y), complex(last, y), count + 2
    return ends[: max(count, 1)]
