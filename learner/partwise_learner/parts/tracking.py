"""Finding one whole by itself: a coarse search over its play, then Lucas and Kanade's steps.

A whole is seen through a lattice of SIDE × SIDE places. `step` holds their spacing across and down, as
x + iy, and a pose is the lattice's (centre, turn) on the picture.
"""

import numpy as np

from ..jit import kernel, subkernel, summing
from ..pose.bending import solve
from ..pose.edges import TONE_CHANNELS, Map

SIDE = 16  # more tell finer differences, and cost time by their square
COARSE, FINE = 2, 1  # a search takes every so many places of the lattice, and as many shifts

_STEPS, _SETTLED = 6, 0.08  # Newton steps at most, and the move, in places of the lattice, that ends them
_DAMPING = (
    0.02  # of the curvature, added in every direction: a round or a straight whole does not fix them all
)
_GAINS = (0.67, 3.0)  # the changes of contrast that are forgiven; a lower one takes a stain for the thing
_LARGEST_TURN = 0.5  # a change of size or tilt beyond this makes another thing of it


@subkernel
def seek(
    tones: Map,
    looks: np.ndarray,
    weights: np.ndarray,
    step: complex,
    pose: tuple[complex, complex],
    reach: complex,
    skip: int,
    channels: int,
) -> tuple[complex, complex, float, int, np.ndarray]:
    """The best match within `reach` of a pose: its centre, turn and fit, which look it is, and what is seen.

    `looks` are (n, TONE_CHANNELS, SIDE, SIDE), of which the first `channels` count.
    """
    centre, turn = pose
    across, down = round(reach.real / step.real / skip), round(reach.imag / step.imag / skip)
    side, pitch = SIDE // skip, step * skip
    corner = centre - turn * (step * (SIDE - 1) / 2 + complex(across * pitch.real, down * pitch.imag))
    window = _read(tones, corner, turn, pitch, (channels, side + 2 * down, side + 2 * across))
    best, look = -np.inf, 0
    for each in range(len(looks)):
        fit, x, y = _slide(window, looks[each], weights, skip)
        if fit > best:
            best, look = fit, each
            centre = pose[0] + turn * complex((x - across) * pitch.real, (y - down) * pitch.imag)
    for _ in range(_STEPS):
        shift, twist = _newton_step(
            patch(tones, weights, step, centre, turn), looks[look], weights, step, channels
        )
        if not abs(turn * (1 - twist) / pose[1] - 1) < _LARGEST_TURN:
            break
        centre, turn = centre - turn * shift, turn * (1 - twist)
        if abs(shift) / abs(step) + abs(twist) * SIDE / 4 < _SETTLED:
            break
    seen, best = patch(tones, weights, step, centre, turn), -np.inf
    for each in range(len(looks)):
        fit = _slide(seen[:channels], looks[each], weights, FINE)[0]
        if fit > best:
            best, look = fit, each
    return centre, turn, best, look, seen


@kernel
def patch(tones: Map, weights: np.ndarray, step: complex, centre: complex, turn: complex) -> np.ndarray:
    """The lattice's (TONE_CHANNELS, SIDE, SIDE) tones, less their mean under `weights`, which sum to 1."""
    seen = _read(tones, centre - turn * step * (SIDE - 1) / 2, turn, step, (TONE_CHANNELS, SIDE, SIDE))
    for plane in seen:
        level, values = weighted_sums(plane, 0, 0, weights, weights)[0], plane.ravel()
        for i in range(len(values)):
            values[i] -= level
    return seen


@subkernel
def _read(
    tones: Map, corner: complex, turn: complex, step: complex, shape: tuple[int, int, int]
) -> np.ndarray:
    """Bilinear samples. Beyond the map, its rim goes on."""
    values, out = tones.values, np.empty(shape, np.float32)
    last_x, last_y = values.shape[1] - 1.001, values.shape[0] - 1.001
    first, unit = (corner - tones.origin) * (1 / tones.stride), turn * (1 / tones.stride)
    for row in range(shape[1]):
        for column in range(shape[2]):
            place = first + unit * complex(column * step.real, row * step.imag)
            x = min(place.real, last_x) if place.real > 0 else 0.0
            y = min(place.imag, last_y) if place.imag > 0 else 0.0
            left, top, right, bottom = np.uint32(x), np.uint32(y), np.uint32(x + 1), np.uint32(y + 1)
            across, down = np.float32(x - left), np.float32(y - top)
            for channel in range(shape[0]):
                a, b = values[top, left, channel], values[top, right, channel]
                c, d = values[bottom, left, channel], values[bottom, right, channel]
                upper = a + across * (b - a)
                out[channel, row, column] = upper + down * (c + across * (d - c) - upper)
    return out


@subkernel
def _slide(window: np.ndarray, look: np.ndarray, weights: np.ndarray, skip: int) -> tuple[float, int, int]:
    """The best fit in a window, and its x and y. A fit is a correlation, less for too unlike a contrast."""
    side = SIDE // skip
    kept, wanted = np.empty((side, side), np.float32), np.empty((len(window), side, side), np.float32)
    mass, energy = 1e-9, 1e-9
    for y in range(side):
        for x in range(side):
            kept[y, x] = weights[y * skip, x * skip]
            mass += kept[y, x]
            for channel in range(len(window)):
                wanted[channel, y, x] = look[channel, y * skip, x * skip]
    levels = np.empty(len(window))
    for channel in range(len(window)):
        total, squares, _ = weighted_sums(wanted[channel], 0, 0, kept, kept)
        levels[channel] = total / mass
        energy += squares - total * levels[channel]
    best = -np.inf, 0, 0
    for y in range(window.shape[1] - side + 1):
        for x in range(window.shape[2] - side + 1):
            shared, own = 0.0, 0.0
            for channel in range(len(window)):
                total, squares, product = weighted_sums(window[channel], y, x, kept, wanted[channel])
                shared, own = (
                    shared + product - total * levels[channel],
                    own + float(squares - total**2 / mass),
                )
            gain = min(max(np.sqrt(abs(own / energy)), _GAINS[0]), _GAINS[1])
            fit = 2 * gain * shared / (own + gain * gain * energy)
            if fit > best[0]:
                best = fit, x, y
    return best


@summing
def weighted_sums(
    plane: np.ndarray, top: int, left: int, weights: np.ndarray, other: np.ndarray
) -> tuple[np.float32, np.float32, np.float32]:
    """The weighted sums of a square of the plane, of its squares, and of its products with `other`."""
    total = squares = product = np.float32(0)
    for y in range(len(weights)):
        for x in range(len(weights)):
            value = plane[np.uint64(top + y), np.uint64(left + x)]
            weighted = weights[y, x] * value
            total, squares, product = (
                total + weighted,
                squares + weighted * value,
                product + weighted * other[y, x],
            )
    return total, squares, product


@subkernel
def _newton_step(
    seen: np.ndarray, look: np.ndarray, weights: np.ndarray, step: complex, channels: int
) -> tuple[complex, complex]:
    """The shift, and the change of size and tilt, by which a look would become what is seen."""
    curvature, pull, slopes = np.zeros((4, 4), np.float32), np.zeros(4, np.float32), np.empty(4, np.float32)
    ours = theirs = 1e-9
    for channel in range(channels):
        ours += float(weighted_sums(look[channel], 0, 0, weights, weights)[1])
        theirs += float(weighted_sums(seen[channel], 0, 0, weights, weights)[1])
    gain = min(np.sqrt(ours / theirs), 1 / _GAINS[0])  # or a change of contrast would pass for one of size
    radius = abs(step) * SIDE / 4  # puts a twist in the units of a shift
    for y in range(1, SIDE - 1):
        for x in range(1, SIDE - 1):
            u, v = (x - (SIDE - 1) / 2) * step.real / radius, (y - (SIDE - 1) / 2) * step.imag / radius
            for channel in range(channels if weights[y, x] else 0):
                dx = (look[channel, y, x + 1] - look[channel, y, x - 1]) * (0.5 / step.real)
                dy = (look[channel, y + 1, x] - look[channel, y - 1, x]) * (0.5 / step.imag)
                slopes[0], slopes[1], slopes[2], slopes[3] = dx, dy, dx * u + dy * v, dy * u - dx * v
                miss = gain * seen[channel, y, x] - look[channel, y, x]
                for i in range(4):
                    weighted = weights[y, x] * slopes[i]
                    pull[i] += weighted * miss
                    for j in range(4):
                        curvature[i, j] += weighted * slopes[j]
    damping = _DAMPING * (curvature[0, 0] + curvature[1, 1]) + 1e-9
    for i in range(4):
        curvature[i, i] += damping
    move = solve(curvature, pull)
    return complex(move[0], move[1]), complex(move[2], move[3]) / radius
