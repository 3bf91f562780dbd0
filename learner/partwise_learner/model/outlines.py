"""Each part's usual outline, in its category's frame."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from ..parts.graph import ellipses
from ..parts.tracking import SIDE
from ..parts.wholes import MASK_SIDE
from ..regions.contours import ring_at, thinned
from ..results import Outline
from .category import Category

SHAPE_THRESHOLD = 0.6  # of a map's maximum, as in Perrin et al.
LEAST_SAMPLES = 8  # with fewer, a region's map would be the outline that it had in one image
_MOST_CORNERS = 48  # more are truer to a ragged outline, and make a snapshot larger
_TOLERANCE = 0.1  # pixels; a corner that is nearer to a side is left out
_CIRCLE = np.exp(2j * np.pi * np.arange(16) / 16)


def outlines(category: Category) -> list[Outline]:
    middle = complex(category.shape[1] - 1, category.shape[0] - 1) / 2
    return as_outlines(usual_rings(category, range(len(category.finder.graph.ids))), middle)


def usual_rings(category: Category, rows: Iterable[int]) -> Iterator[np.ndarray]:
    """The corners of rows of the graph. A detail that has been matched too seldom has its ellipse."""
    wholes, graph, maps = category.finder.wholes, category.finder.graph, category.pixel_maps
    (first, stride), details = maps.lattice_of_hits(category.shape), graph.details.tolist()
    for row in rows:
        if row < len(wholes.ids):
            ring = (ring_at(wholes.masks[row], 127.5) - (MASK_SIDE - 1) / 2 * (1 + 1j)) * SIDE / MASK_SIDE
            step = wholes.steps[row]
            yield wholes.homes[row] + ring.real * step.real + 1j * ring.imag * step.imag
            continue
        detail = details[row - len(wholes.ids)]
        if maps.samples[detail] >= LEAST_SAMPLES and (peak := maps.hits[detail].max()):
            yield first + stride * ring_at(maps.hits[detail], SHAPE_THRESHOLD * int(peak))
        else:
            [shape] = ellipses(graph.moments[row, None])
            ring = shape.major * _CIRCLE.real + 1j * shape.minor * _CIRCLE.imag
            yield graph.places[row] + ring * np.exp(1j * np.radians(shape.angle))


def as_outlines(rings: Iterable[np.ndarray], origin: complex = 0j) -> list[Outline]:
    """Thinned, moved to an origin, and rounded to tenths of a pixel."""
    thin = [thinned(np.ascontiguousarray(ring, complex), _MOST_CORNERS, _TOLERANCE) for ring in rings]
    coordinates = (np.rint(10 * (np.concatenate([_CIRCLE[:0], *thin]) + origin).view(float)) / 10).tolist()
    corners = zip(coordinates[::2], coordinates[1::2], strict=True)
    return [list(islice(corners, len(ring))) for ring in thin]
