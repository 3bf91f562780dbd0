"""The pieces of a rigid object: places whose colour is alike in each of many aligned pictures.

One picture cannot tell a yellow label from yellow juice. Among many, the juice changes and the label does
not. Each pixel is the vector of its tones in all of them, and the basins of that vector's gradient are
joined by Ward's rule.
"""

import numpy as np
from skimage import segmentation

from ..jit import kernel, subkernel
from ..sums import squared_distance

_CONTRAST = 0.0065  # Ward's cost, in the pictures' variance, that parts two pieces; lower cuts up shading
_CHANGE = 1.7  # how much a place's changes count against its mean, which is shading as often as not
_GAMMA = 0.6  # lower parts dark pieces from a dark ground, and bright ones from each other less
_FULL_WEIGHT = 1 / 25  # of the picture; beyond this, size no longer protects a faint border


# Brightness, red against green and yellow against blue. More colour parts hues sooner, and fringes with them.
_OPPONENTS = np.array([[0.3, 0.59, 0.11], [1, -1, 0], [0.5, 0.5, -1]], np.float32)


def tones_of(pixels: np.ndarray) -> np.ndarray:
    """Brightness and any colour, of (..., 1 or 3) pixels."""
    return pixels @ _OPPONENTS.T if pixels.shape[-1] == 3 else pixels.astype(np.float32)


def lightened(pictures: np.ndarray) -> np.ndarray:
    """The tones of uint8 pictures, with the dark ones drawn apart."""
    return tones_of((np.arange(256, dtype=np.float32) ** _GAMMA)[pictures])


def edge_strengths(stack: np.ndarray) -> np.ndarray:
    """The squared gradient, (pictures, h, w), of (pictures, h, w, channels) tones."""
    down, across = np.gradient(stack, axis=(1, 2))
    return np.einsum("...c,...c", down, down) + np.einsum("...c,...c", across, across)


def pieces(stack: np.ndarray) -> np.ndarray:
    """Number the pieces of (pictures, h, w, channels) aligned tones, (h, w)."""
    stack = stack + (_CHANGE - 1) * (stack - stack.mean(axis=0))
    basins = segmentation.watershed(edge_strengths(stack).sum(axis=0)).astype(np.int64) - 1
    vectors = np.moveaxis(stack, 0, 2).reshape(basins.size, -1)
    vectors = vectors - vectors.mean(axis=0)
    vectors /= np.sqrt((vectors**2).sum(axis=1).mean() + 1e-9)
    first = np.concatenate([basins[1:].ravel(), basins[:, 1:].ravel()])
    second = np.concatenate([basins[:-1].ravel(), basins[:, :-1].ravel()])
    pairs = np.unique((np.minimum(first, second) * basins.size + np.maximum(first, second))[first != second])
    return _join(np.ascontiguousarray(vectors, np.float32), basins.ravel(), *np.divmod(pairs, basins.size))[
        basins
    ]


@kernel
def _join(vectors: np.ndarray, basins: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Join the cheapest pair of neighbours while one is cheap enough. Returns each basin's piece."""
    count = basins.max() + 1
    means, shares = np.zeros((count, vectors.shape[1]), np.float32), np.zeros(count)
    for pixel, basin in enumerate(basins):
        _take_in(means, shares, basin, vectors[pixel], 1 / len(basins))
    owners, costs = np.arange(count), np.empty(len(first))
    for pair in range(len(first)):
        costs[pair] = _cost(means, shares, first[pair], second[pair])
    while len(costs) and costs[costs.argmin()] < _CONTRAST:
        kept, gone = first[costs.argmin()], second[costs.argmin()]
        _take_in(means, shares, kept, means[gone], shares[gone])
        for names in (owners, first, second):
            for i in range(len(names)):
                names[i] = kept if names[i] == gone else names[i]
        for pair in range(len(first)):
            if first[pair] == kept or second[pair] == kept:
                costs[pair] = _cost(means, shares, first[pair], second[pair])
    return owners


@subkernel
def _take_in(means: np.ndarray, shares: np.ndarray, row: int, vector: np.ndarray, share: float) -> None:
    shares[row] += share
    for i in range(len(vector)):
        means[row, i] += share / shares[row] * (vector[i] - means[row, i])


@subkernel
def _cost(means: np.ndarray, shares: np.ndarray, a: int, b: int) -> float:
    if a == b:
        return np.inf
    return float(squared_distance(means[a], means[b])) / (1 / shares[a] + 1 / shares[b] + 1 / _FULL_WEIGHT)
