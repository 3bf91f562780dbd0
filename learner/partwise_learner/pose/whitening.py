"""From the mean edges of an object to the filter that best tells it from anything else.

That filter is the mean's departure from the background, times the inverse of the background's covariance
(linear discriminant analysis). It discounts what any picture has, such as long straight edges. The
background here is generated: shapes of all sizes that hide each other, the "dead leaves" model.
"""

from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw
from scipy import fft

from ..images.frame import Shape
from .coarse import coarse_map
from .edges import EDGE_CHANNELS
from .grid import lattice
from .sampling import sample

_REACH = 8  # cells over which the background is taken to be correlated
_RIDGE = 0.02  # of the mean variance; more bears a change of size or angle better, and lets in more clutter
_STEPS = 6  # of conjugate gradients, which then have the filter to a few per cent

_PICTURES, _SIDE, _CELL = 4, 320, 5  # generated backgrounds, their side and a cell's side, in pixels
_LEAVES, _SMALLEST = 1500, 5.0  # a picture's shapes, and their least radius in pixels
_LONGNESS = 0.8  # the deviation of the logarithm of a shape's aspect


def discriminant(mean: np.ndarray) -> np.ndarray:
    """The filter for a (rows, columns, channels) mean, given less the background's.

    Its response to background has a deviation of 1.
    """
    covariance, inverse, padded = _spectra(mean.shape[:2])

    def apply(spectrum: np.ndarray, values: np.ndarray) -> np.ndarray:
        waves = np.einsum("yxij,yxj->yxi", spectrum, fft.rfft2(values, padded, axes=(0, 1)))
        return fft.irfft2(waves, padded, axes=(0, 1))[: mean.shape[0], : mean.shape[1]]

    wanted = mean.astype(np.float32)
    solution, residual = np.zeros_like(wanted), wanted.copy()
    direction = apply(inverse, residual)
    error = (residual * direction).sum()
    for _ in range(_STEPS):
        change = apply(covariance, direction)
        length = error / ((direction * change).sum() + np.float32(1e-20))
        solution += length * direction
        residual -= length * change
        eased = apply(inverse, residual)
        error, earlier = (residual * eased).sum(), error
        direction = eased + error / (earlier + np.float32(1e-20)) * direction
    return solution / np.sqrt((solution * wanted).sum() + np.float32(1e-20))


def background_strength() -> float:
    """The mean of the first channel. The others are as often negative as positive."""
    return _background()[0]


@cache
def backgrounds() -> list[np.ndarray]:
    """Gray pictures of nothing in particular."""
    rng = np.random.default_rng(0)
    return [_dead_leaves(rng) for _ in range(_PICTURES)]


@lru_cache(maxsize=32)
def _spectra(cells: Shape) -> tuple[np.ndarray, np.ndarray, Shape]:
    """The covariance and its inverse by frequency, on a grid padded so that nothing wraps round."""
    padded = (
        fft.next_fast_len(max(cells[0], _REACH + 1) + _REACH),
        fft.next_fast_len(max(cells[1], _REACH + 1) + _REACH),
    )
    lags, offsets = np.zeros((*padded, EDGE_CHANNELS, EDGE_CHANNELS)), np.arange(-_REACH, _REACH + 1)
    lags[np.ix_(offsets, offsets)] = _background()[1]
    lags[0, 0] += _RIDGE * np.trace(lags[0, 0]) / EDGE_CHANNELS * np.eye(EDGE_CHANNELS)
    spectrum = fft.rfft2(lags, axes=(0, 1)).conj()
    return spectrum.astype(np.complex64), np.linalg.inv(spectrum).astype(np.complex64), padded


@cache
def _background() -> tuple[float, np.ndarray]:
    """The mean strength, and the channels' covariances at each offset down and across."""
    count = _SIDE // _CELL
    places = lattice(count, count, _CELL).ravel()
    maps = np.array(
        [sample(coarse_map(picture, _CELL), places, np.complex64(1))[0] for picture in backgrounds()]
    ).reshape(_PICTURES, count, count, EDGE_CHANNELS)
    mean, padded = float(maps[..., 0].mean()), (count + _REACH,) * 2
    maps[..., 0] -= mean
    waves = fft.rfft2(maps, padded, axes=(1, 2))
    lags = fft.irfft2(np.einsum("nyxi,nyxj->yxij", waves.conj(), waves), padded, axes=(0, 1))
    offsets = np.arange(-_REACH, _REACH + 1)
    taper = 1 - abs(offsets) / (_REACH + 1)  # Bartlett's, which keeps the covariance positive definite
    return mean, lags[np.ix_(offsets, offsets)] * np.outer(taper, taper)[..., None, None] / maps[..., 0].size


def _dead_leaves(rng: np.random.Generator) -> np.ndarray:
    """Half are boxes and half ellipses; half stand upright, as things in photographs tend to."""
    outlines = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]).repeat(4), np.exp(2j * np.pi * np.arange(16) / 16)
    points = np.array(outlines)[rng.integers(2, size=_LEAVES)]
    longness = np.exp(rng.normal(0, _LONGNESS, (_LEAVES, 1)))
    turns = np.exp(2j * np.pi * rng.random((_LEAVES, 1)) * rng.integers(2, size=(_LEAVES, 1)))
    radii = np.minimum(_SMALLEST / np.sqrt(1 - rng.random((_LEAVES, 1))), _SIDE / 2)
    points = radii * turns * (points.real * longness + 1j * points.imag / longness)
    points += rng.uniform(0, _SIDE, (_LEAVES, 2)).view(complex)
    picture = Image.new("L", (_SIDE, _SIDE), 128)
    draw = ImageDraw.Draw(picture)
    for outline, shade in zip(
        points.view(float).tolist(), rng.integers(256, size=_LEAVES).tolist(), strict=True
    ):
        draw.polygon(outline, shade)
    return np.asarray(picture)
