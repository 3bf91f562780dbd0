"""Each part's usual outline, in its category's frame."""

import numpy as np

from ..contours import longest_contour
from ..parts.tracking import SIDE
from ..parts.wholes import MASK_SIDE
from ..results import Ellipse, Outline
from .category import Category

SHAPE_THRESHOLD = 0.6  # of a map's maximum, as in the first paper
LEAST_SAMPLES = 8  # with fewer, a region's map would be the outline that it had in one image
_MOST_CORNERS = 48  # more are truer to a ragged outline, and make a snapshot larger
_CIRCLE = np.exp(2j * np.pi * np.arange(16) / 16)


def outlines(category: Category, shapes: list[Ellipse]) -> list[Outline]:
    """A detail that has been matched too seldom since it became a part has its ellipse, one of `shapes`."""
    wholes, graph, maps = category.finder.wholes, category.finder.graph, category.pixel_maps
    rings = []
    for mask, home, step in zip(wholes.masks, wholes.homes, wholes.steps, strict=True):
        ring = (_ring(mask, 127.5) - (MASK_SIDE - 1) / 2 * (1 + 1j)) * SIDE / MASK_SIDE
        rings.append(home + ring.real * step.real + 1j * ring.imag * step.imag)
    first, stride = maps.lattice_of_hits(category.shape)
    for row, detail in enumerate(graph.details.tolist(), len(rings)):
        hits, shape = maps.hits[detail], shapes[row]
        if maps.samples[detail] >= LEAST_SAMPLES and (peak := hits.max()):
            rings.append(first + stride * _ring(hits, SHAPE_THRESHOLD * peak))
        else:
            ring = shape.major * _CIRCLE.real + 1j * shape.minor * _CIRCLE.imag
            rings.append(graph.places[row] + ring * np.exp(1j * np.radians(shape.angle)))
    middle = complex(category.shape[1] - 1, category.shape[0] - 1) / 2
    thinned = (np.array(ring[:: -(-len(ring) // _MOST_CORNERS)] + middle, complex).round(1) for ring in rings)
    return [list(zip(ring.real.tolist(), ring.imag.tolist(), strict=True)) for ring in thinned]


def _ring(values: np.ndarray, level: float) -> np.ndarray:
    return longest_contour(values, level) @ np.array([1, 1j])
