"""Each part's usual outline, in its category's frame."""

import numpy as np

from ..parts.graph import ellipses
from ..parts.tracking import SIDE
from ..parts.wholes import MASK_SIDE
from ..regions.contours import ring_at
from ..results import Outline
from .category import Category

SHAPE_THRESHOLD = 0.6  # of a map's maximum, as in Perrin et al.
LEAST_SAMPLES = 8  # with fewer, a region's map would be the outline that it had in one image
_MOST_CORNERS = 48  # more are truer to a ragged outline, and make a snapshot larger
_CIRCLE = np.exp(2j * np.pi * np.arange(16) / 16)


def outlines(category: Category) -> list[Outline]:
    middle = complex(category.shape[1] - 1, category.shape[0] - 1) / 2
    return [as_outline(usual_ring(category, row) + middle) for row in range(len(category.finder.graph.ids))]


def usual_ring(category: Category, row: int) -> np.ndarray:
    """The corners of a row of the graph. A detail that has been matched too seldom has its ellipse."""
    wholes, graph, maps = category.finder.wholes, category.finder.graph, category.pixel_maps
    if row < len(wholes.ids):
        ring = (ring_at(wholes.masks[row], 127.5) - (MASK_SIDE - 1) / 2 * (1 + 1j)) * SIDE / MASK_SIDE
        return (
            wholes.homes[row] + ring.real * wholes.steps[row].real + 1j * ring.imag * wholes.steps[row].imag
        )
    detail, (first, stride) = graph.details[row - len(wholes.ids)], maps.lattice_of_hits(category.shape)
    if maps.samples[detail] >= LEAST_SAMPLES and (peak := maps.hits[detail].max()):
        return first + stride * ring_at(maps.hits[detail], SHAPE_THRESHOLD * peak)
    [shape] = ellipses(graph.moments[row, None])
    ring = shape.major * _CIRCLE.real + 1j * shape.minor * _CIRCLE.imag
    return graph.places[row] + ring * np.exp(1j * np.radians(shape.angle))


def as_outline(ring: np.ndarray) -> Outline:
    thinned = np.array(ring[:: -(-len(ring) // _MOST_CORNERS)], complex)
    coordinates = (np.rint(10 * thinned.view(float)) / 10).tolist()
    return list(zip(coordinates[::2], coordinates[1::2], strict=True))
