"""Where the object ends and the background begins: the cells whose edges are the same from image to image."""

from typing import Literal

import numpy as np
from scipy import ndimage

from ..jit import brief
from .edges import SURROUND, smooth
from .template import Template

_STRONG = 90  # the percentile of steady edge energy that stands for the object's own
_FAINT = 0.2  # of that, under which a cell is background; lower takes in shadows and the commonest clutter
_ENERGIES, _FAINT_CORE = (0.1, 0.45), (0.5, 0.28)  # likewise for the core, of a blurred and of a crisp mean
_BLURRED = (0.2, 0.12)  # energies under each of which the outline is a cell further out
_CRUMB = 0.05  # of the largest patch's energy, under which a separate one is ignored
_RIM = 1, 3  # cells from the object, between which a departure comes to count as the background's
_BACKGROUND = 0.25  # of a squared departure there; lower would pass a foreign thing beside the object

Fit = Literal["core", "steady", "generous"]
Way = tuple[complex, complex, complex]  # leads from x + iy to origin + x across + y down


def object_cells(template: Template, images: float, fit: Fit) -> np.ndarray:
    """Which (rows, columns) cells the object covers; all of them, if nothing stands out.

    `images` is how many the template is a mean of. The fewer, the more of its edges are left by chance.
    The outline of a class that varies is faint. A `core` leaves it out, with the shoulders and shadows that
    often come along; `generous` allows for it lying beyond what is steady.
    """
    fine = template.edges - smooth(template.edges, SURROUND)
    steady = (fine**2).sum(axis=2) - template.variance / max(images, 1)
    steady = smooth(steady[..., None].astype(np.float32), (1, 0, 0))[..., 0]
    strong = max(float(np.percentile(steady, _STRONG)), 1e-6)
    faint = np.interp(strong, _ENERGIES, _FAINT_CORE) if fit == "core" else _FAINT
    patches, count = ndimage.label(steady > faint * strong, np.ones((3, 3)))
    energies = np.bincount(patches.ravel(), steady.ravel())
    energies[0] = 0
    covered = (energies > _CRUMB * energies.max())[patches] if count else np.ones(steady.shape, bool)
    for _ in range(sum(strong < energy for energy in _BLURRED) * (fit == "generous")):
        covered = ndimage.binary_dilation(covered, np.ones((3, 3)))
    return covered


def relevance_of(covered: np.ndarray) -> np.ndarray:
    """How much a departure counts in each cell: in full on the object, and less on its background."""
    away = ndimage.distance_transform_edt(~ndimage.binary_fill_holes(covered))
    return np.interp(away, _RIM, (1, _BACKGROUND)).astype(np.float32)


def turned_reach(corner: complex, turn: complex) -> complex:
    """How far across and down a centred box with this corner reaches, once it is turned and resized."""
    one, other = turn * corner, turn * corner.conjugate()
    return complex(max(abs(one.real), abs(other.real)), max(abs(one.imag), abs(other.imag)))


def bounds(places: np.ndarray, margin: float = 0.0) -> tuple[complex, complex]:
    """The top left and the bottom right corner of the box round some places."""
    low, high = carried_bounds(np.ascontiguousarray(places, np.complex64).ravel(), (0j, 1 + 0j, 1j))
    return low - margin * (1 + 1j), high + margin * (1 + 1j)


@brief
def carried_bounds(places: np.ndarray, way: Way) -> tuple[complex, complex]:
    """The `bounds` of flat places, at the end of a way."""
    (origin, across, down), left, top, right, bottom = way, np.inf, np.inf, -np.inf, -np.inf
    for place in places:
        x = origin.real + place.real * across.real + place.imag * down.real
        y = origin.imag + place.real * across.imag + place.imag * down.imag
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return complex(left, top), complex(right, bottom)
