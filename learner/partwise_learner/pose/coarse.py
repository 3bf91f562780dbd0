"""Coarse edge maps, in which a whole object is a couple of hundred cells, or fewer at a glance."""

import numpy as np

from ..images.frame import Shape
from .edges import Map, coarse_edges
from .resizing import resized

CELLS = 260  # of a frame; more tell objects from clutter better, and need finer steps of size and angle
GLANCE_CELLS = 65  # fewer scan a scene faster, and leave more places to be looked at again
_CELL_PIXELS = 4  # the side of a cell when its edges are measured


def coarse_grid(shape: Shape, cells: int = CELLS) -> tuple[Shape, float]:
    """The rows and columns of coarse cells in a frame, and their side in its pixels."""
    side = (shape[0] * shape[1] / cells) ** 0.5
    return (max(round(shape[0] / side), 1), max(round(shape[1] / side), 1)), side


def coarse_map(gray: np.ndarray, side: float, centre: complex = 0j, reach: complex | None = None) -> Map:
    """A picture's edges for cells of this side: all, or those up to `reach` across and down from `centre`.

    Places are in its pixels, from its centre.
    """
    half, pixel = complex(*gray.shape[::-1]) / 2, side / _CELL_PIXELS
    reach = half if reach is None else reach
    low = complex(max(centre.real - reach.real, -half.real), max(centre.imag - reach.imag, -half.imag))
    high = complex(min(centre.real + reach.real, half.real), min(centre.imag + reach.imag, half.imag))
    # Whole pairs of pixels, over a box that keeps its centre.
    rows, columns = (int(length / pixel / 2) * 2 for length in ((high - low).imag, (high - low).real))
    size = max(rows, 4), max(columns, 4)
    middle, sides = (low + high) / 2, pixel * complex(size[1], size[0])
    if (rows, columns) == size:
        small = resized(gray, half + middle - sides / 2, half + middle + sides / 2, size)
    else:
        small = np.zeros(size, np.uint8)  # a sliver has no edges to speak of
    return Map(coarse_edges(small), middle - sides / 2 + pixel * (1 + 1j), 2 * pixel)
