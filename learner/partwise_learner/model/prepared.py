"""A picture on its way through a model, and the views of it that categories take."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..errors import BadInput
from ..images import Frame, Shape, to_frame
from ..images.values import stretch
from ..judging.usable import thumbnail_of, why_useless
from ..parts.candidates import RegionGraph
from ..pose.coarse import coarse_map
from ..pose.detector import Placement
from ..pose.edges import Map, image_maps
from ..pose.grid import shrink_for
from ..regions import Borders, Hypotheses, RegionTree, find_borders, make_hypotheses, region_tree
from ..settings import Settings

_MAPS_AN_OCTAVE = 4  # sizes between share a coarse map; more are truer to each size, and cost a map each
_SEAM = 3  # pixels of a frame over which the picture's own border would pass for an edge


class Segmentation(NamedTuple):
    tree: RegionTree
    borders: Borders
    hypotheses: Hypotheses

    @property
    def graph(self) -> RegionGraph:
        tree, borders, hypotheses = self
        return RegionGraph(
            tree.first, tree.parents, borders.first, borders.neighbours, hypotheses.first, hypotheses.members
        )


class View:
    """A picture as one frame shows it.

    Attributes
    ----------
    pixels, gray : (h, w) or (h, w, 3), and (h, w)
        They fill the frame, unless they are a whole picture of another aspect.
    corner : complex
        Where the first pixel lies, x + iy from the frame's centre.
    placement : Placement
        Of the frame on the picture.
    to_source : (origin, across, down), each complex
        `pixels[y, x]` is the caller's origin + x across + y down.
    """

    def __init__(self, picture: "Prepared", shape: Shape, placement: Placement | None) -> None:
        self._settings, self._label_maps = picture.settings, None
        self._picture_corner = (
            _middle(picture.gray.shape) - _SEAM * abs(placement.zoom) * (1 + 1j) if placement else None
        )
        if placement is None:
            frame = to_frame(picture.frame, shape)
            zoom_x, zoom_y, x0, y0 = frame.to_source
            self.pixels, self.placement = frame.pixels, picture.fitted(shape)
            self.to_source, first = (complex(x0, y0), complex(zoom_x), 1j * zoom_y), complex(*frame.corner)
            if picture.label_maps is not None:
                self._label_maps = [_fitted(np.asarray(labels), frame) for labels in picture.label_maps]
        else:
            self.pixels, self.placement, first = _cut(picture.frame.pixels, shape, placement), placement, 0j
            corners = placement.centre + placement.zoom * (np.array([0, 1, 1j]) - _middle(shape))
            origin, across, down = picture.in_source(corners).tolist()
            self.to_source = origin, across - origin, down - origin
        self.corner, self.gray = first - _middle(shape), _gray(self.pixels)
        self.edges, self.tones = image_maps(self.pixels, self.gray, self.corner, shrink_for(shape))
        if placement:
            values, origin, stride = self.edges
            places = origin + stride * (np.arange(values.shape[1]) + 1j * np.arange(len(values))[:, None])
            values[~self.shows(places)] = 0

    @cached_property
    def regions(self) -> Segmentation:
        settings = self._settings
        tree = region_tree(self.gray, settings.scales, self._label_maps)
        borders = find_borders(self.gray, tree, settings.weak_gradient)
        return Segmentation(
            tree, borders, make_hypotheses(tree, borders, settings.merge_order, settings.weak_share)
        )

    def shows(self, places: np.ndarray) -> np.ndarray:
        """Which places of the frame, where it has pixels, have the picture's own."""
        if self._picture_corner is None:
            return np.ones(places.shape, bool)
        places = self.placement.centre + self.placement.zoom * places
        return (abs(places.real) < self._picture_corner.real) & (abs(places.imag) < self._picture_corner.imag)

    def in_source(self, places: np.ndarray) -> np.ndarray:
        """The caller's x + iy for those of `pixels`."""
        origin, across, down = self.to_source
        return origin + places.real.astype(float) * across + places.imag.astype(float) * down

    def from_source(self, places: np.ndarray) -> np.ndarray:
        """The x + iy in `pixels` for the caller's."""
        origin, across, down = self.to_source
        offsets = places - origin
        return ((offsets.conj() * down).imag + 1j * (across.conjugate() * offsets).imag) / (
            across.conjugate() * down
        ).imag


class Prepared:
    """A frame, with what is known of it so far. `label_maps`, coarsest first, replace the segmentation."""

    def __init__(
        self, frame: Frame, settings: Settings, label_maps: Sequence[np.ndarray] | None = None
    ) -> None:
        self.frame, self.settings, self.label_maps = frame, settings, label_maps
        self.gray = _gray(frame.pixels)
        self.side = math.sqrt(self.gray.size)
        self.thumbnail = thumbnail_of(self.gray)
        self.useless = why_useless(frame, self.thumbnail)
        self._whole_views: dict[Shape, View] = {}
        self._coarse_maps: dict[int, Map] = {}

    def view(self, shape: Shape, placement: Placement | None = None) -> View:
        """What a frame shows of the picture; with no placement, all of it."""
        if placement:
            return View(self, shape, placement)
        if shape not in self._whole_views:
            self._whole_views[shape] = View(self, shape, None)
        return self._whole_views[shape]

    def forget_views(self) -> None:
        """For a picture that is kept: views are several times its size."""
        self._whole_views.clear()

    def coarse(self, side: float) -> Map:
        """The coarse edges, for cells of about this side."""
        level = round(_MAPS_AN_OCTAVE * math.log2(side / self.side))
        if level not in self._coarse_maps:
            self._coarse_maps[level] = coarse_map(self.gray, self.side * 2 ** (level / _MAPS_AN_OCTAVE))
        return self._coarse_maps[level]

    def fitted(self, shape: Shape) -> Placement:
        """The placement at which a frame just holds the picture."""
        return Placement(0j, complex(max(self.gray.shape[0] / shape[0], self.gray.shape[1] / shape[1])))

    def in_source(self, places: np.ndarray) -> np.ndarray:
        """The caller's x + iy for places from the picture's centre."""
        (zoom_x, zoom_y, x0, y0), places = self.frame.to_source, places + _middle(self.gray.shape)
        return x0 + zoom_x * places.real + 1j * (y0 + zoom_y * places.imag)


def _middle(shape: tuple[int, ...]) -> complex:
    return complex(shape[1] - 1, shape[0] - 1) / 2


def _gray(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else np.array(Image.fromarray(pixels).convert("L"))


def _cut(pixels: np.ndarray, shape: Shape, placement: Placement) -> np.ndarray:
    """The frame's pixels, upright and stretched. Beyond the picture, they have the shade of its rim."""
    size, turn = abs(placement.zoom), placement.zoom / abs(placement.zoom)
    sides = np.array(shape[::-1])
    # First the upright box round the frame, at the frame's resolution; turning cannot also shrink well.
    half = np.ceil((abs(turn.real) * sides + abs(turn.imag) * sides[::-1]) / 2) + 2
    if turn == 1:
        half = sides / 2
    centre = np.array([placement.centre.real, placement.centre.imag]) + np.array(pixels.shape[1::-1]) / 2
    low, high = centre - size * half, centre + size * half
    first, last = np.floor(low).astype(int) - 2, np.ceil(high).astype(int) + 2
    cut = Image.new("L" if pixels.ndim == 2 else "RGB", tuple(last - first), _rim_shade(pixels))
    cut.paste(Image.fromarray(pixels), tuple(-first))
    box = (*(low - first), *(high - first))
    image = cut.resize(tuple((2 * half).astype(int)), Image.Resampling.BICUBIC, box)
    if turn != 1:
        origin = complex(*half) - turn * complex(*sides) / 2
        matrix = turn.real, -turn.imag, origin.real, turn.imag, turn.real, origin.imag
        image = image.transform(shape[::-1], Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
    return stretch(np.asarray(image)).copy()


def _rim_shade(pixels: np.ndarray) -> tuple[int, ...]:
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    return tuple(np.atleast_1d(np.sort(rim, axis=0, kind="stable")[len(rim) // 2]).tolist())


def _fitted(labels: np.ndarray, frame: Frame) -> np.ndarray:
    if labels.shape != frame.source_shape:
        raise BadInput(f"a label map is {labels.shape}, but its image is {frame.source_shape}")
    zoom_x, zoom_y, x0, y0 = frame.to_source
    rows = np.rint(y0 + zoom_y * np.arange(frame.pixels.shape[0])).astype(int)
    columns = np.rint(x0 + zoom_x * np.arange(frame.pixels.shape[1])).astype(int)
    return labels.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
