"""Working out on another thread all of an image that does not depend on the images just before it.

It is one kernel, since each return to Python stops the thread that learns. It calls the kernels that a step
would call, so the results are the same.
"""

from typing import NamedTuple

import numpy as np

from ..appearance.aligned import Appearance, aligned
from ..images import Shape
from ..jit import kernel
from ..parts import features
from ..pose.edges import Map, Source, edges_and_tones
from ..pose.grid import grid_for
from ..pose.search import Search, align
from ..pose.window import EVERYWHERE
from ..regions.segment import segment_at, thresholds_for
from ..regions.segmentation import Merging, Segmentation, described, merging_of
from ..settings import Settings


class Foresight(NamedTuple):
    """What follows from a search, and holds until the template is next refreshed."""

    search: Search
    warp: np.ndarray
    information: np.ndarray
    appearance: Appearance
    measured: np.ndarray


def foresee(
    gray: np.ndarray, source: Source, corner: complex, shape: Shape, search: Search, settings: Settings
) -> tuple[Segmentation, tuple[np.ndarray, np.ndarray], Foresight]:
    """For a whole picture whose first pixel lies at `corner` of a frame. The pair is `edges_and_tones`."""
    frame = corner, shape, grid_for(shape).layout, EVERYWHERE
    cutting = thresholds_for(settings.scales), merging_of(settings)
    regions, maps, (warp, information), appearance, measured = _foresee(gray, source, frame, search, cutting)
    return (
        Segmentation.named(regions),
        maps,
        Foresight(search, warp, information, Appearance(*appearance), measured),
    )


@kernel
def _foresee(
    gray: np.ndarray, source: Source, frame: tuple, search: Search, cutting: tuple[np.ndarray, Merging]
) -> tuple:
    (corner, shape, layout, window), (thresholds, merging) = frame, cutting
    regions, maps = (
        described(gray, segment_at(gray, thresholds), merging),
        edges_and_tones(source.gray, source.pixels),
    )
    edges, tones = Map(maps[0], source.origin, source.stride), Map(maps[1], source.origin, source.stride)
    warp, information = align(search, edges)
    descriptors = regions[2][2]
    measured = features.measure(descriptors, corner, shape, warp, layout)
    return regions, maps, (warp, information), aligned(edges, tones, window, warp, layout[0]), measured
