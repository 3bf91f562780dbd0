"""Which places of a frame show the picture, where the frame overhangs it."""

import math
from typing import NamedTuple

import numpy as np

from ..jit import kernel, lean
from .edges import Map


class Window(NamedTuple):
    """The frame's place p is the picture's `centre` + `zoom` p, and the picture reaches to ± `corner`."""

    centre: complex
    zoom: complex
    corner: complex


EVERYWHERE = Window(0j, 1 + 0j, complex(math.inf, math.inf))


@lean
def shows(window: Window, place: complex) -> bool:
    place = window.centre + window.zoom * place
    return abs(place.real) < window.corner.real and abs(place.imag) < window.corner.imag


@kernel
def blank_outside(image: Map, window: Window) -> None:
    for y, x in np.ndindex(image.values.shape[:2]):
        if not shows(window, image.origin + image.stride * complex(x, y)):
            for channel in range(image.values.shape[2]):
                image.values[y, x, channel] = 0
