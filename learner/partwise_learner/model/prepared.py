"""The work on an image that needs no model, and so can run on any thread."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..errors import BadInput
from ..images.frame import Frame
from ..parts.candidates import RegionGraph
from ..pose.edges import Map, image_maps
from ..regions import Borders, Hypotheses, RegionTree, find_borders, make_hypotheses, region_tree
from ..settings import Settings


class Prepared(NamedTuple):
    """A frame with its gray pixels, regions, hypotheses, and maps of edges and tones."""

    frame: Frame
    gray: np.ndarray
    tree: RegionTree
    borders: Borders
    hypotheses: Hypotheses
    edges: Map
    tones: Map

    @property
    def regions(self) -> RegionGraph:
        return RegionGraph(
            *(self.tree.first, self.tree.parents, self.borders.first, self.borders.neighbours),
            *(self.hypotheses.first, self.hypotheses.members),
        )

    @property
    def corner(self) -> complex:
        """Where the first pixel lies, x + iy from the frame's centre."""
        height, width = self.frame.shape
        return complex(*self.frame.corner) - complex(width - 1, height - 1) / 2

    @property
    def blank(self) -> bool:
        return len(self.tree.parents) == len(self.tree.ancestors)


def prepare(frame: Frame, settings: Settings, label_maps: Sequence[np.ndarray] | None = None) -> Prepared:
    """`label_maps`, in the caller's pixels and coarsest first, replace the segmentation."""
    pixels = frame.pixels
    gray = pixels if pixels.ndim == 2 else np.array(Image.fromarray(pixels).convert("L"))
    if label_maps is not None:
        label_maps = [_fitted(np.asarray(labels), frame) for labels in label_maps]
    tree = region_tree(gray, settings.scales, label_maps)
    borders = find_borders(gray, tree)
    hypotheses = make_hypotheses(tree, borders, settings.merge_order, settings.weak_share)
    return Prepared(frame, gray, tree, borders, hypotheses, *image_maps(frame, gray))


def _fitted(labels: np.ndarray, frame: Frame) -> np.ndarray:
    if labels.shape != frame.source_shape:
        raise BadInput(f"a label map is {labels.shape}, but its image is {frame.source_shape}")
    zoom_x, zoom_y, x0, y0 = frame.to_source
    rows = np.rint(y0 + zoom_y * np.arange(frame.pixels.shape[0])).astype(int)
    columns = np.rint(x0 + zoom_x * np.arange(frame.pixels.shape[1])).astype(int)
    return labels.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
