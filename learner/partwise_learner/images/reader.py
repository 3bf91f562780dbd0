"""What the readers of image files have in common."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from .frame import Shape

Spare = Callable[[Shape], float]  # how many times larger than needed a picture of a given shape is


class Page(NamedTuple):
    """Upright pixels, gray or RGB with any alpha last, and the picture's shape at its full size."""

    pixels: np.ndarray
    shape: Shape

    @classmethod
    def whole(cls, pixels: np.ndarray) -> "Page":
        return cls(pixels, (pixels.shape[0], pixels.shape[1]))


class Reader(Protocol):
    """An open image file. Its pages may be read in any order, by one thread at a time."""

    def pages(self) -> list[int]:
        """The numbers of the pages or frames that are pictures in their own right."""

    def read(self, page: int = 0, spare: Spare | None = None) -> Page:
        """A page at its full depth. Given `spare`, its pixels may come out fewer."""


def upright(array: np.ndarray, orientation: int) -> np.ndarray:
    """A view of the array as its EXIF orientation, 1 to 8, says to show it."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        array = array[:, ::-1]
    return array[::-1] if orientation in (3, 4, 7, 8) else array
