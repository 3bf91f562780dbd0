"""The working frame: the one form in which a model, the wire and the journal see an image."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, int]

FRAME_PIXELS = 92 * 112  # a category's frame: the size of Perrin et al.'s images
# The most of a picture that is kept. More shows smaller objects, and makes messages and the journal larger.
PICTURE_PIXELS = 320 * 320
SCENE_PIXELS = 1024 * 1024  # likewise, for `find`
MIN_FRAME_SIDE = 16
MAX_FRAME_SIDE = 1024


class Exposure(NamedTuple):
    """What stretching took from a picture: its darkest and brightest values, in its own units.

    `white` is the likely top of its scale, or 0 where it has none, as with negative values.
    `coarse` says that the values were bytes, so that a narrow range means few shades.
    """

    low: float
    high: float
    white: float
    coarse: bool


@dataclass(frozen=True, eq=False, slots=True)
class Frame:
    """An image fitted into a model's frame, and the way back to the caller's pixels.

    Coordinates name pixel centres: (0, 0) is the middle of the top left pixel.

    Attributes
    ----------
    pixels : (h, w) gray or (h, w, 3) RGB, uint8, C-contiguous and writable
        The picture alone, without padding. A gray picture is always 2-D.
    shape : (height, width)
        The model's frame. `pixels` sits centred in it, at `corner`.
    box : (x, y, width, height)
        The rectangle of the caller's image that `pixels` shows: all of it, unless cropped.
    source_shape : (height, width)
        The caller's whole image.
    source : str or None
        Where the image came from, such as a file name.
    exposure : Exposure or None
        None if the maker of the frame did not say.
    """

    pixels: NDArray[np.uint8]
    shape: Shape
    box: tuple[float, float, float, float]
    source_shape: Shape
    source: str | None = None
    exposure: Exposure | None = None

    @property
    def corner(self) -> tuple[int, int]:
        """The (x, y) of the frame at which `pixels` starts."""
        return (self.shape[1] - self.pixels.shape[1]) // 2, (self.shape[0] - self.pixels.shape[0]) // 2

    @property
    def to_source(self) -> tuple[float, float, float, float]:
        """(zoom_x, zoom_y, x0, y0): `pixels[r, c]` is the caller's (x0 + zoom_x c, y0 + zoom_y r)."""
        left, top, width, height = self.box
        zoom_x, zoom_y = width / self.pixels.shape[1], height / self.pixels.shape[0]
        return zoom_x, zoom_y, left + (zoom_x - 1) / 2, top + (zoom_y - 1) / 2
