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
from ..pose.edges import Map
from ..pose.grid import grid_for
from ..pose.search import Search, align
from ..pose.window import EVERYWHERE, Window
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
    gray: np.ndarray, maps: tuple[Map, Map], corner: complex, shape: Shape, search: Search, settings: Settings
) -> tuple[Segmentation, Foresight]:
    """For a whole picture whose first pixel lies at `corner` of a frame."""
    cutting, frame = (thresholds_for(settings.scales), merging_of(settings)), (shape, grid_for(shape).layout)
    regions, (warp, information), appearance, measured = _foresee(
        gray, maps, corner, EVERYWHERE, frame, search, cutting
    )
    return Segmentation.named(regions), Foresight(
        search, warp, information, Appearance(*appearance), measured
    )


@kernel
def _foresee(
    gray: np.ndarray,
    maps: tuple[Map, Map],
    corner: complex,
    window: Window,
    frame: tuple,
    search: Search,
    cutting: tuple[np.ndarray, Merging],
) -> tuple:
    (edges, tones), (shape, layout), (thresholds, merging) = maps, frame, cutting
    regions = described(gray, segment_at(gray, thresholds), merging)
    warp, information = align(search, edges)
    measured = features.measure(regions[2][2], corner, shape, warp, layout)
    return regions, (warp, information), aligned(edges, tones, window, warp, layout[0]), measured
