"""From a picture to blurred feature maps: the paper's "retina", for real images.

A window is laid round the picture's strong edges, so that the object's place and size do not matter. The
vector then has three runs, the first two of unit length together:

1. edge strength in `DIRECTIONS` directions, blurred onto a grid: the shape;
2. edge strength by direction and brightness, over the whole window: the surface, which turning changes less;
3. two opponent colours on a coarse grid, all 0 for a gray picture.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .. import sums
from ..jit import kernel, subkernel

Vector = NDArray[np.float32]

# Every constant here gives stored views their meaning, so changing one takes a new model format.
SIDE = 48  # the window's pixels; more resolve finer edges, and cost time
DIRECTIONS = 8  # more tell shapes apart better, and bear less roll
GRID = 8  # the shape's cells; more tell shapes apart better, and bear less turning
LEVELS = 8  # the surface's brightnesses; more tell surfaces apart better, and bear less change of light
COLOUR_GRID = 4  # more cells place colours better, and bear less turning
GRAY_LENGTH = DIRECTIONS * (GRID * GRID + LEVELS)
LENGTH = GRAY_LENGTH + 2 * COLOUR_GRID * COLOUR_GRID

_REACH = 2.1  # the window's half-side, in deviations of the edges' places; more holds tips, and more ground
_SHAPE_SHARE = 0.625  # of the gray runs' squared length; more tells look-alikes apart, and needs more views
_COLOUR_WEIGHT = 2.0  # red is then about as far from blue as one shape is from another
_RIM_FALL = 2  # the rim counts e to the minus this; more ignores more background, and more of the outline
_LEAST_EDGE = 1e-2  # in gray levels; above the rounding in a flat area, and far below any real step

_FALL = np.exp(-_RIM_FALL * np.linspace(-1, 1, SIDE) ** 2)
_FOCUS = np.outer(_FALL, _FALL).astype(np.float32)
_COLOUR_FOCUS = _FALL.reshape(COLOUR_GRID, -1).sum(axis=1) / _FALL.sum()
_COLOUR_GAIN = np.sqrt(_COLOUR_WEIGHT * np.outer(_COLOUR_FOCUS, _COLOUR_FOCUS)).astype(np.float32)


def describe(pixels: NDArray[np.uint8]) -> Vector:
    """The vector of an (h, w) or (h, w, 3) picture. It is all 0 if the picture has no edges."""
    gray = brightness(pixels)
    vector = np.zeros(LENGTH, np.float32)
    window = find_window(gray)
    shape, surface = edge_maps(resample(gray, window, SIDE), _FOCUS)
    if not surface.any():
        return vector
    vector[: shape.size] = _SHAPE_SHARE**0.5 * standardise(np.sqrt(shape))
    vector[shape.size : GRAY_LENGTH] = (1 - _SHAPE_SHARE) ** 0.5 * standardise(np.sqrt(surface))
    if pixels.ndim == 3:
        red, green, blue = np.ascontiguousarray(pixels.transpose(2, 0, 1), np.float32)
        opponents = (red - green, (red + green) / 2 - blue)
        grids = [resample(plane, window, COLOUR_GRID) * _COLOUR_GAIN / 255 for plane in opponents]
        vector[GRAY_LENGTH:] = np.ravel(grids)
    return vector


def brightness(pixels: NDArray[np.uint8]) -> Vector:
    """A gray or RGB picture as one plane."""
    return np.array(
        Image.fromarray(pixels).convert("L") if pixels.ndim == 3 else pixels, np.float32, order="C"
    )


def standardise(activity: NDArray[np.floating]) -> NDArray[np.floating]:
    """Flatten to mean 0 and length 1. The squared distance of two such vectors is 2 − 2 × correlation."""
    centred = activity.ravel() - activity.mean()
    return centred / max(np.sqrt(np.square(centred).sum()), 1e-12)


@kernel
def find_window(gray: Vector) -> tuple[float, float, float, float]:
    """The centre (x, y), half-width and half-height of a window round the strong edges."""
    height, width = gray.shape
    edges = np.zeros((height, width), np.float32)
    for y in range(height - 1):
        for x in range(width - 1):
            falling, rising = gray[y + 1, x + 1] - gray[y, x], gray[y, x + 1] - gray[y + 1, x]
            edges[y, x] = np.sqrt(falling * falling + rising * rising)
    floor = np.float32(
        sums.total(edges.ravel()) / edges.size
    )  # keeps a noisy background from pulling the window open
    columns, rows = np.zeros(width, np.float32), np.zeros(height, np.float32)
    for y in range(height):
        for x in range(width):
            edges[y, x] = max(edges[y, x] - floor, np.float32(0))
            columns[x] += edges[y, x]
        rows[y] = sums.total(edges[y])
    (x0, spread_x), (y0, spread_y) = _mean_and_spread(columns), _mean_and_spread(rows)
    # Following the aspect half way undoes some foreshortening, and still tells wide from tall.
    spread = np.sqrt((spread_x**2 + spread_y**2) / 2)
    return x0, y0, _REACH * np.sqrt(spread * spread_x), _REACH * np.sqrt(spread * spread_y)


@subkernel
def _mean_and_spread(weights: Vector) -> tuple[float, float]:
    total = first = second = 0.0
    for index in range(len(weights)):
        place = index + 0.5  # an edge lies between two pixels
        total += weights[index]
        first += weights[index] * place
        second += weights[index] * place * place
    if total <= 0:
        return (len(weights) - 1) / 2, len(weights) / 4
    return first / total, np.sqrt(max(second / total - (first / total) ** 2, 1.0))


@kernel
def resample(plane: Vector, window: tuple[float, float, float, float], side: int) -> Vector:
    """The window as side × side samples under a tent filter. Beyond the picture, its rim goes on."""
    x, y, half_width, half_height = window
    return _resample_rows(_resample_rows(plane, y, half_height, side), x, half_width, side)


@subkernel
def _resample_rows(plane: Vector, centre: float, half: float, count: int) -> Vector:
    """Resample down the columns and transpose, so that two calls do both directions."""
    height, width = plane.shape
    step = 2 * half / count
    radius = max(step, 1.0)
    result = np.zeros((count, width), np.float32)
    for row in range(count):
        place = min(max(centre + (row - (count - 1) / 2) * step, 0.0), height - 1.0)
        total = np.float32(0)
        for source in range(max(int(place - radius), 0), min(int(place + radius) + 1, height)):
            weight = np.float32(max(1 - abs(source - place) / radius, 0.0))
            total += weight
            for column in range(width):
                result[row, column] += weight * plane[source, column]
        for column in range(width):
            result[row, column] /= total
    return result.T.copy()


@kernel
def edge_maps(window: Vector, focus: Vector) -> tuple[Vector, Vector]:
    """Edge strength by (row, column, direction) and by (brightness, direction), shared between near bins."""
    side = len(window)
    shape = np.zeros((GRID + 2, GRID + 2, DIRECTIONS), np.float32)  # a margin takes the rim's outer share
    surface = np.zeros((LEVELS + 1, DIRECTIONS), np.float32)
    darkest = window.min()
    per_level = (LEVELS - 1) / max(window.max() - darkest, 1.0)
    for y in range(1, side - 1):
        row, lower = _split((y + 0.5) * GRID / side + 0.5)
        for x in range(1, side - 1):
            dx, dy = window[y, x + 1] - window[y, x - 1], window[y + 1, x] - window[y - 1, x]
            strength = np.sqrt(dx * dx + dy * dy)
            if strength < _LEAST_EDGE:
                continue
            column, right = _split((x + 0.5) * GRID / side + 0.5)
            level, brighter = _split((window[y, x] - darkest) * per_level)
            direction, onward = _split((np.arctan2(dy, dx) / (2 * np.pi) + 1) * DIRECTIONS)
            for turn in range(2):
                heading = (direction + turn) % DIRECTIONS
                share = focus[y, x] * (onward if turn else 1 - onward)
                shape[row, column, heading] += share * strength * (1 - lower) * (1 - right)
                shape[row, column + 1, heading] += share * strength * (1 - lower) * right
                shape[row + 1, column, heading] += share * strength * lower * (1 - right)
                shape[row + 1, column + 1, heading] += share * strength * lower * right
                surface[level, heading] += share * np.sqrt(strength) * (1 - brighter)
                surface[level + 1, heading] += share * np.sqrt(strength) * brighter
    return shape[1:-1, 1:-1].copy(), surface[:LEVELS]


@subkernel
def _split(place: float) -> tuple[int, float]:
    return int(place), place - int(place)
