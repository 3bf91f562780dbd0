"""The pixels of a region or of a whole, upright in the caller's image."""

import numpy as np
from PIL import Image

from ..parts.tracking import SIDE
from ..parts.wholes import MASK_SIDE
from ..pose.extent import bounds
from ..results import Patch, Picture
from .categories import Reading
from .prepared import View


def region_mask(view: View, hypothesis: int) -> np.ndarray:
    """Over the view's pixels."""
    tree, _, hypotheses = view.regions
    return np.take(
        (tree.ancestors[..., None] == hypotheses.members[hypothesis]).any(axis=(0, 2)), tree.labels
    )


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


def _patch(
    inside: np.ndarray, to_source: tuple[complex, complex, complex], source_shape: tuple[int, int]
) -> Patch:
    """A mask whose [y, x] is the caller's origin + x across + y down, turned upright."""
    (origin, across, down), (rows, columns) = to_source, np.nonzero(inside)
    places, zoom_x, zoom_y = origin + columns * across + rows * down, abs(across), abs(down)
    low, high = bounds(places)
    size = round((high - low).real / zoom_x) + 1, round((high - low).imag / zoom_y) + 1
    corner = low - complex(zoom_x, zoom_y) / 2
    steps = np.linalg.solve(
        [[across.real, down.real], [across.imag, down.imag]],
        [[zoom_x, 0, (corner - origin).real], [0, zoom_y, (corner - origin).imag]],
    )
    steps[:, 2] += 0.5  # Pillow counts from a pixel's corner
    pixels = Image.fromarray(inside * np.uint8(255)).transform(
        size, Image.Transform.AFFINE, steps.ravel().tolist()
    )
    box = corner.real + 0.5, corner.imag + 0.5, size[0] * zoom_x, size[1] * zoom_y
    return Patch(Picture(size[::-1], pixels.tobytes()), box, source_shape)
