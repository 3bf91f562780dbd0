"""Reading a map through a warp."""

import numpy as np

from ..images.frame import Shape
from ..jit import kernel, subkernel
from ..lanes import LANES, Lanes, filled, load, store, swapped
from .edges import EDGE_CHANNELS, Map
from .grid import SHEAR, TERMS, basis_at

_INVERSION_STEPS = 5  # a warp is nearly rigid, so each step gains about a digit


@kernel
def warped(warp: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Where the warp puts each place of the basis."""
    count, shear = basis.shape[1], np.float32(SHEAR) * warp[2]
    # The basis holds x and y where the warp has p and its conjugate.
    weights = warp.copy()
    weights[1], weights[2] = warp[1] + shear, np.complex64(1j) * (warp[1] - shear)
    places = np.empty(2 * count, np.float32)
    for i in range(count):
        x = y = np.float32(0)
        for term in range(TERMS):
            x, y = x + weights[term].real * basis[term, i], y + weights[term].imag * basis[term, i]
        places[2 * i], places[2 * i + 1] = x, y
    return places.view(np.complex64)


def unwarped(warp: np.ndarray, targets: np.ndarray, shape: Shape) -> np.ndarray:
    """The places of a frame that the warp puts at the targets."""
    turn = complex(warp[1])
    places = (targets - warp[0]) / turn
    for _ in range(_INVERSION_STEPS):
        places = places + (targets - warped(warp, basis_at(places, shape))) / turn
    return places


@kernel
def sample(image: Map, places: np.ndarray, turn: np.complex64) -> tuple[np.ndarray, np.ndarray]:
    """A map's (places, channels) values, 0 outside it, and which are inside. Edges turn back by `turn`."""
    (values, origin, stride), (width, channels) = image, image.values.shape[1:]
    source, pitch = values.reshape(values.size), width * channels
    out, inside = np.empty(len(places) * channels, np.float32), np.empty(len(places), np.float32)
    starts, weights = _corners(places, origin, stride, values.shape, inside)
    if channels == EDGE_CHANNELS:
        cosines, sines = _harmonic_turns(turn)
        for i, at in enumerate(starts):
            upper = filled(weights[0, i]) * load(source, at) + filled(weights[1, i]) * load(
                source, at + LANES
            )
            at += pitch
            lower = filled(weights[2, i]) * load(source, at) + filled(weights[3, i]) * load(
                source, at + LANES
            )
            store(out, i * LANES, (upper + lower) * cosines + swapped(upper + lower) * sines)
    else:
        for i, start in enumerate(starts):
            for channel in range(channels):
                above = np.uint64(start + channel)
                below = np.uint64(start + pitch + channel)
                step = np.uint64(channels)
                value = weights[0, i] * source[above] + weights[1, i] * source[above + step]
                value += weights[2, i] * source[below] + weights[3, i] * source[below + step]
                out[np.uint64(i * channels + channel)] = value
    return out.reshape(len(places), channels), inside


@subkernel
def _corners(
    places: np.ndarray, origin: complex, stride: float, shape: tuple[int, ...], inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each place's four cells start in the flat map, and their (4, places) weights. Fills `inside`."""
    starts, weights = np.empty(len(places), np.int32), np.empty((4, len(places)), np.float32)
    xs, ys, zoom, zero, one = weights[0], weights[1], np.float32(1 / stride), np.float32(0), np.float32(1)
    (height, width, channels), pairs, low = shape, places.view(np.float32), np.float32(-0.5)
    for i in range(len(places)):
        x = (pairs[2 * i] - np.float32(origin.real)) * zoom
        y = (pairs[2 * i + 1] - np.float32(origin.imag)) * zoom
        within = (x >= low) & (y >= low) & (x <= np.float32(width - 0.5)) & (y <= np.float32(height - 0.5))
        xs[i], ys[i], inside[i] = x if within else zero, y if within else zero, one if within else zero
    for i in range(len(places)):
        column, row = min(np.int32(xs[i]), np.int32(width - 2)), min(np.int32(ys[i]), np.int32(height - 2))
        xs[i], ys[i], starts[i] = (
            xs[i] - np.float32(column),
            ys[i] - np.float32(row),
            (row * width + column) * channels,
        )
    below, beyond = weights[2], weights[3]
    for i in range(len(places)):
        x, lower, upper = xs[i], ys[i] * inside[i], (one - ys[i]) * inside[i]
        xs[i], ys[i], below[i], beyond[i] = (one - x) * upper, x * upper, (one - x) * lower, x * lower
    return starts, weights


@subkernel
def _harmonic_turns(turn: np.complex64) -> tuple[Lanes, Lanes]:
    """What multiplies a cell, and what its swapped self, to turn its nth pair back by n times an angle."""
    factors, power = np.empty(2 * LANES, np.float32), 1 + 0j
    for pair in range(0, LANES, 2):
        factors[pair] = factors[pair + 1] = power.real
        factors[LANES + pair], factors[LANES + pair + 1] = power.imag, -power.imag
        power *= complex(turn) * (1 / abs(complex(turn))) if turn.imag else 1
    return load(factors, 0), load(factors, LANES)


@kernel
def relative_bend(warp: np.ndarray) -> np.ndarray:
    """The warp with its pose taken out, as (real, imaginary) pairs."""
    bend = np.zeros(len(warp), np.complex64)
    for term in range(2, len(warp)):
        bend[term] = warp[term] * warp[1].conjugate() * (1 / (warp[1].real ** 2 + warp[1].imag ** 2 + 1e-9))
    return bend.view(np.float32)
