"""Finding a marked point again: the detail round it, sought near the place that the warp gives it."""

import numpy as np

from ..jit import kernel, subkernel
from .tracking import weighted_sums

SIDE = 24  # samples across a point's look; more tell it from its like, and suffer more from bending
_STEP = 0.5  # pixels of the frame between samples; pictures mostly have that much more detail than it
_REACH = 9  # samples that a point may lie from its place
_STRAYING = 2.5  # pixels of the frame: the usual error of that place
_SHARPNESS = 12  # how many independent samples a look is worth; higher trusts one picture over the class
_BEST = 0.98  # a correlation counts for no more than this, so that a peak keeps a width
_NOISE = 4.0  # squared gray levels, under which a patch is flat

_TAPER = np.exp(-2 * np.linspace(-1, 1, SIDE) ** 2)
_WEIGHTS = (np.outer(_TAPER, _TAPER) / _TAPER.sum() ** 2).astype(np.float32)


def looks_at(gray: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """The (n, SIDE, SIDE) looks of points. A row of `frames` is a place in `gray`, and its steps for a pixel
    of the model's frame across and down."""
    looks = _sampled(gray, frames, SIDE)
    looks -= (looks * _WEIGHTS).sum(axis=(1, 2), keepdims=True)
    return looks / np.sqrt((looks**2 * _WEIGHTS).sum(axis=(1, 2), keepdims=True) + np.float32(_NOISE))


def follow(gray: np.ndarray, frames: np.ndarray, looks: np.ndarray) -> np.ndarray:
    """Each point's place in `gray`."""
    shifts = _shifts(_sampled(gray, frames, SIDE + 2 * _REACH), looks, _WEIGHTS)
    return frames[:, 0] + shifts.real * frames[:, 1] + shifts.imag * frames[:, 2]


@kernel
def _sampled(gray: np.ndarray, frames: np.ndarray, side: int) -> np.ndarray:
    out = np.empty((len(frames), side, side), np.float32)
    for point in range(len(frames)):
        for row in range(side):
            for column in range(side):
                across, down = (column - (side - 1) / 2) * _STEP, (row - (side - 1) / 2) * _STEP
                out[point, row, column] = _bilinear(
                    gray, frames[point, 0] + across * frames[point, 1] + down * frames[point, 2]
                )
    return out


@subkernel
def _bilinear(gray: np.ndarray, place: complex) -> float:
    last_x, last_y = gray.shape[1] - 1, gray.shape[0] - 1
    x, y = (
        (min(place.real, last_x) if place.real > 0 else 0.0),
        (min(place.imag, last_y) if place.imag > 0 else 0.0),
    )
    left, top = int(x), int(y)
    right, bottom, x, y = min(left + 1, last_x), min(top + 1, last_y), x - left, y - top
    upper = gray[top, left] * (1 - x) + gray[top, right] * x
    return upper * (1 - y) + (gray[bottom, left] * (1 - x) + gray[bottom, right] * x) * y


@kernel
def _shifts(windows: np.ndarray, looks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The posterior mean of each shift, so that a point on plain ground stays where the warp puts it."""
    shifts = np.empty(len(looks), np.complex128)
    for point in range(len(looks)):
        mass, moment = 0.0, 0j
        for y in range(2 * _REACH + 1):
            for x in range(2 * _REACH + 1):
                total, squares, product = weighted_sums(windows[point], y, x, weights, looks[point])
                correlation = product / np.sqrt(abs(squares - total * total) + _NOISE)
                correlation = min(correlation, _BEST) if correlation > 0 else 0.0
                shift = complex(x - _REACH, y - _REACH) * _STEP
                odds = np.exp(-_SHARPNESS * np.log(1 - correlation**2) - abs(shift) ** 2 / (2 * _STRAYING**2))
                mass, moment = mass + odds, moment + odds * shift
        shifts[point] = moment / mass
    return shifts
