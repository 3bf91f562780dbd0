"""A picture on its way through a model, and the views of it that categories take."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..errors import BadInput
from ..images import Frame, Shape
from ..images.framing import fitted_size
from ..images.values import stretch
from ..judging.usable import thumbnail_of, why_useless
from ..pose.coarse import coarse_map
from ..pose.detector import Placement
from ..pose.edges import Map, Source
from ..pose.extent import Way, turned_reach
from ..pose.grid import shrink_for
from ..pose.resizing import gray_of, resized, turned
from ..pose.search import Search
from ..pose.window import EVERYWHERE, Window, blank_outside
from ..regions.segmentation import Segmentation
from ..settings import Settings
from .foresight import Foresight, foresee

_MAPS_AN_OCTAVE = 4  # sizes between share a coarse map; more are truer to each size, and cost a map each
_SEAM = 3  # pixels of a frame over which the picture's own border would pass for an edge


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
    window : Window
        Where the frame, if it has pixels there, has the picture's own.
    to_source : (origin, across, down), each complex
        `pixels[y, x]` is the caller's origin + x across + y down.
    foresight : Foresight or None
        What another thread has worked out.
    """

    def __init__(
        self, picture: "Prepared", shape: Shape, placement: Placement | None, search: Search | None = None
    ) -> None:
        """Given a `search`, for a whole picture, it works out at once all that follows from that."""
        self._settings, self._label_maps, middle = picture.settings, None, _middle(shape)
        if placement is None:
            frame = _refitted(picture.frame, shape)
            zoom_x, zoom_y, x0, y0 = frame.to_source
            self.pixels, self.placement, self.window = frame.pixels, picture.fitted(shape), EVERYWHERE
            self.to_source = complex(x0, y0), complex(zoom_x), 1j * zoom_y
            self.corner = complex(*frame.corner) - middle
            if picture.label_maps is not None:
                self._label_maps = [_fitted(np.asarray(labels), frame) for labels in picture.label_maps]
        else:
            centre, zoom = map(complex, placement)
            self.pixels, self.placement, self.corner = _cut(picture, shape, placement), placement, -middle
            self.window = Window(centre, zoom, _middle(picture.gray.shape) - _SEAM * abs(zoom) * (1 + 1j))
            self.to_source = picture.way_to_source(Placement(centre - zoom * middle, zoom))
        self.gray = gray_of(self.pixels)
        self.foresight: Foresight | None = None
        source, maps = Source.of(self.pixels, self.gray, self.corner, shrink_for(shape)), None
        if search:
            self.regions, maps, self.foresight = foresee(
                self.gray, source, self.corner, shape, search, self._settings
            )
        self.edges, self.tones = source.maps(maps)
        if placement:
            blank_outside(self.edges, self.window)

    @cached_property
    def regions(self) -> Segmentation:
        return Segmentation.of(self.gray, self._settings, self._label_maps)

    def foreseen(self, warp: np.ndarray) -> Foresight | None:
        return self.foresight if self.foresight and self.foresight.warp is warp else None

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
        self.gray = gray_of(frame.pixels)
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

    def work_ahead(self, shape: Shape, search: Search) -> None:
        self._whole_views[shape] = View(self, shape, None, search)

    def forget_views(self) -> None:
        """For a picture that is kept: views are several times its size."""
        self._whole_views.clear()

    def coarse(self, side: float, *, glance: bool = False) -> Map:
        """The coarse edges, for cells of about this side. A glance makes do with half as many sizes."""
        level = (1 + glance) * round(_MAPS_AN_OCTAVE / (1 + glance) * math.log2(side / self.side))
        if level not in self._coarse_maps:
            self._coarse_maps[level] = coarse_map(self.gray, self.side * 2 ** (level / _MAPS_AN_OCTAVE))
        return self._coarse_maps[level]

    def fitted(self, shape: Shape) -> Placement:
        """The placement at which a frame just holds the picture."""
        return Placement(0j, complex(max(self.gray.shape[0] / shape[0], self.gray.shape[1] / shape[1])))

    def way_to_source(self, placement: Placement) -> Way:
        """The place x + iy of a frame that is laid so is the caller's origin + x across + y down."""
        (zoom_x, zoom_y, x0, y0), (centre, zoom) = self.frame.to_source, placement
        centre += _middle(self.gray.shape)
        across = complex(zoom_x * zoom.real, zoom_y * zoom.imag)
        down = complex(-zoom_x * zoom.imag, zoom_y * zoom.real)
        return complex(x0 + zoom_x * centre.real, y0 + zoom_y * centre.imag), across, down

    def from_source(self, places: np.ndarray) -> np.ndarray:
        """The x + iy in its own pixels for the caller's."""
        zoom_x, zoom_y, x0, y0 = self.frame.to_source
        return (places.real - x0) / zoom_x + 1j * ((places.imag - y0) / zoom_y)

    @cached_property
    def rim_shade(self) -> np.ndarray:
        """The median of each channel along the border."""
        pixels = np.atleast_3d(self.frame.pixels)
        rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
        return np.sort(rim, axis=0, kind="stable")[len(rim) // 2].astype(np.float32)


def _middle(shape: tuple[int, ...]) -> complex:
    return complex(shape[1] - 1, shape[0] - 1) / 2


def _refitted(frame: Frame, shape: Shape) -> Frame:
    """As `to_frame` would make it."""
    pixels, size = frame.pixels, fitted_size(frame.box[3], frame.box[2], shape)
    if shape != frame.shape and size != pixels.shape[:2]:
        pixels = stretch(resized(pixels, 0, complex(pixels.shape[1], len(pixels)), size)).copy()
    return Frame(pixels, shape, frame.box, frame.source_shape)


def _cut(picture: Prepared, shape: Shape, placement: Placement) -> np.ndarray:
    """The frame's pixels, upright and stretched. Beyond the picture, they have the shade of its rim."""
    (rows, columns), turn = shape, complex(placement.zoom / abs(placement.zoom))
    if turn != 1:  # first the upright box round the frame, at its resolution; turning cannot also shrink well
        reach = turned_reach(complex(columns, rows) / 2, turn)
        rows, columns = 2 * math.ceil(reach.imag) + 4, 2 * math.ceil(reach.real) + 4
    centre = placement.centre + complex(*picture.gray.shape[::-1]) / 2
    half = abs(placement.zoom) * complex(columns, rows) / 2
    pixels = resized(picture.frame.pixels, centre - half, centre + half, (rows, columns), picture.rim_shade)
    return stretch(pixels if turn == 1 else turned(pixels, turn, shape)).copy()


def _fitted(labels: np.ndarray, frame: Frame) -> np.ndarray:
    if labels.shape != frame.source_shape:
        raise BadInput(f"a label map is {labels.shape}, but its image is {frame.source_shape}")
    zoom_x, zoom_y, x0, y0 = frame.to_source
    rows = np.rint(y0 + zoom_y * np.arange(frame.pixels.shape[0])).astype(int)
    columns = np.rint(x0 + zoom_x * np.arange(frame.pixels.shape[1])).astype(int)
    return labels.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
