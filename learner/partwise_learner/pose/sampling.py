"""Reading a map through a warp."""

import numpy as np

from ..images.frame import Shape
from ..jit import inlined, kernel, subkernel
from .edges import EDGE_CHANNELS
from .grid import SHEAR, basis_at

_INVERSION_STEPS = 5  # a warp is nearly rigid, so each step gains about a digit


@kernel
def warped(warp: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Where the warp puts each place of the basis."""
    xs, ys = np.zeros(basis.shape[1], np.float32), np.zeros(basis.shape[1], np.float32)
    shear = np.float32(SHEAR) * warp[2]
    for term in range(len(warp)):
        # The basis holds x and y where the warp has p and its conjugate.
        weight = (
            warp[1] + shear
            if term == 1
            else np.complex64(1j) * (warp[1] - shear)
            if term == 2
            else warp[term]
        )
        for i in range(len(xs)):
            xs[i] += weight.real * basis[term, i]
            ys[i] += weight.imag * basis[term, i]
    places = np.empty(2 * len(xs), np.float32)
    for i in range(len(xs)):
        places[2 * i], places[2 * i + 1] = xs[i], ys[i]
    return places.view(np.complex64)


def unwarped(warp: np.ndarray, targets: np.ndarray, shape: Shape) -> np.ndarray:
    """The places of a frame that the warp puts at the targets."""
    turn = complex(warp[1])
    places = (targets - warp[0]) / turn
    for _ in range(_INVERSION_STEPS):
        places = places + (targets - warped(warp, basis_at(places, shape))) / turn
    return places


@kernel
def sample(
    values: np.ndarray, origin: complex, stride: float, places: np.ndarray, turn: np.complex64
) -> tuple[np.ndarray, np.ndarray]:
    """A map's (places, channels) values, 0 outside it, and which are inside. Edges turn back by `turn`."""
    height, width, channels = values.shape
    source = values.reshape(values.size)
    out, inside = np.zeros((len(places), channels), np.float32), np.zeros(len(places), np.float32)
    left, top, zoom = np.float32(origin.real), np.float32(origin.imag), np.float32(1 / stride)
    for i in range(len(places)):
        x, y = (places[i].real - left) * zoom, (places[i].imag - top) * zoom
        if -0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5:
            column, row = min(np.int32(x), width - 2), min(np.int32(y), height - 2)
            at, x, y = (row * width + column) * channels, x - np.float32(column), y - np.float32(row)
            if channels == EDGE_CHANNELS:  # a constant count lets the loop unroll
                _blend(source, at, width, x, y, out, i, EDGE_CHANNELS)
            else:
                _blend(source, at, width, x, y, out, i, channels)
            inside[i] = 1
    if channels == EDGE_CHANNELS and turn.imag != 0:
        _turn_harmonics(out.view(np.complex64), np.complex64(turn.conjugate() * (1 / abs(turn))))
    return out, inside


@inlined
def _blend(
    source: np.ndarray,
    at: int,
    width: int,
    x: np.float32,
    y: np.float32,
    out: np.ndarray,
    row: int,
    channels: int,
) -> None:
    one = np.float32(1)
    a, b, c, d = (one - x) * (one - y), x * (one - y), (one - x) * y, x * y
    for channel in range(channels):
        above, below = np.uint64(at + channel), np.uint64(at + channel + width * channels)
        upper = a * source[above] + b * source[above + np.uint64(channels)]
        out[row, channel] = upper + c * source[below] + d * source[below + np.uint64(channels)]


@subkernel
def _turn_harmonics(pairs: np.ndarray, turn: np.complex64) -> None:
    twice, thrice = turn * turn, turn * turn * turn
    for i in range(len(pairs)):
        pairs[i, 1] *= turn
        pairs[i, 2] *= twice
        pairs[i, 3] *= thrice


@kernel
def relative_bend(warp: np.ndarray) -> np.ndarray:
    """The warp with its pose taken out, as (real, imaginary) pairs."""
    bend = np.zeros(len(warp), np.complex64)
    for term in range(2, len(warp)):
        bend[term] = warp[term] * warp[1].conjugate() * (1 / (warp[1].real ** 2 + warp[1].imag ** 2 + 1e-9))
    return bend.view(np.float32)
