"""What the finders of faces and of objects have in common."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .lazy import Box, LazyImage


@dataclass(eq=False)
class Shot:
    """One picture of a camera. It holds the undecoded image, so that many can wait in little memory."""

    image: LazyImage
    crops: int = 0  # taken from it so far


Found = list[tuple[Shot, Box]]


class Finder(Protocol):
    """Finds things in the successive pictures of one camera."""

    def find(self, picture: np.ndarray, shot: Shot) -> Found:
        """Boxes in `picture`, or in an earlier one, each with the shot that came with its picture."""

    def finish(self) -> Found:
        """What was held back in the hope of a better view."""


def centred_box(x: float, y: float, width: float, height: float, picture: np.ndarray) -> Box:
    """A box round (x, y). Where the picture ends it shrinks on both sides, so that it stays centred."""
    half_width = min(width / 2, x, picture.shape[1] - x)
    half_height = min(height / 2, y, picture.shape[0] - y)
    return round(x - half_width), round(y - half_height), round(2 * half_width), round(2 * half_height)
