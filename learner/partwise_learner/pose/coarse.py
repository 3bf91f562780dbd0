"""Coarse edge maps, in which a whole object is a couple of hundred cells."""

import numpy as np
from PIL import Image

from ..images.frame import Shape
from .edges import Map, image_maps, smooth

_CELLS = 260  # of a frame; more tell objects from clutter better, and need finer steps of size and angle
_CELL_PIXELS = 4  # the side of a cell when its edges are measured


def coarse_grid(shape: Shape) -> tuple[Shape, float]:
    """The rows and columns of coarse cells in a frame, and their side in its pixels."""
    side = (shape[0] * shape[1] / _CELLS) ** 0.5
    return (max(round(shape[0] / side), 1), max(round(shape[1] / side), 1)), side


def coarse_map(gray: np.ndarray, side: float) -> Map:
    """A picture's edges for cells of this side. Places are in its pixels, from its centre."""
    zoom = _CELL_PIXELS / side
    # Whole pairs of pixels, over a box that keeps the picture's centre and its aspect.
    size = np.maximum(np.array(gray.shape[::-1]) * zoom // 2 * 2, 2)
    margins = np.maximum(gray.shape[::-1] - size / zoom, 0) / 2
    box = (*margins, *(gray.shape[::-1] - margins))
    small = np.array(Image.fromarray(gray).resize(tuple(size.astype(int)), Image.Resampling.BICUBIC, box))
    edges = image_maps(small, small, -complex(*(size - 1)) / 2)[0]
    return Map(smooth(edges.values, (1, 0, 0)), edges.origin / zoom, edges.stride / zoom)
