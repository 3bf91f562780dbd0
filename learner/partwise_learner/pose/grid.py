"""The cells in which a model sees appearance, and the smooth warps that carry them onto an image.

A place is the complex number x + iy, in pixels from the frame's centre. A warp is a complex vector w: the
model's place p lies at w[0] + w[1] p + w[2] SHEAR conj(p) + Σ w[k] cosine_k(p) in the image. So w[0] is the
shift, w[1] the size and tilt, and w[2:] / w[1] the bend.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..images.frame import FRAME_PIXELS, Shape
from ..jit import kernel, subkernel

BLOCK = 4  # cells along a block's side; a block moves as one
MARGIN = 2  # cells sampled beyond the frame, which is how far a block can move in one step
_BLOCKS = 52  # more align finer, at a cost in time that is nearly proportional
_WAVES = np.array([(0, 1, 1, 0, 2, 1, 2, 2, 0, 3, 1, 3), (1, 0, 1, 2, 0, 2, 1, 2, 3, 0, 3, 1)]).T.copy()
TERMS = 3 + len(_WAVES)

# The usual bends before any are learned. Larger ones fit a supple class sooner, and clutter too.
SHEAR = 0.035
_WAVE_HEIGHT = 0.03  # of the frame's side
_WAVE_DECAY = 0.15  # with the squared frequency
_HEIGHTS = _WAVE_HEIGHT * np.exp(-_WAVE_DECAY * (_WAVES**2).sum(axis=1))
_MAX_SHIFT = 0.16  # of the frame's side; the vote's time grows with its square
_FEWEST_SHIFTS, _MOST_SHIFTS = 2, 8  # cells, for the short and the long side of a narrow frame

Layout = tuple[
    np.ndarray, tuple[int, int], float
]  # the basis of a frame's cells, their count, and their side


class Grid(NamedTuple):
    """The geometry that follows from a frame's shape.

    Attributes
    ----------
    cell : float
        A cell's side, in pixels.
    places : (rows + 2 MARGIN, columns + 2 MARGIN) complex
        The cells' centres.
    basis, inner_basis, block_basis : (TERMS, n)
        `basis_at` the places, those of them within the frame, and the blocks' centres.
    jacobian : (2 TERMS, blocks) complex
        How far, in cells, each block moves with the real and the imaginary part of each term.
    shifts : (int, int)
        How many cells the object may be off centre, down and across.
    """

    cell: float
    places: np.ndarray
    basis: np.ndarray
    inner_basis: np.ndarray
    block_basis: np.ndarray
    jacobian: np.ndarray
    shifts: tuple[int, int]

    @property
    def cells(self) -> tuple[int, int]:
        return self.places.shape[0] - 2 * MARGIN, self.places.shape[1] - 2 * MARGIN

    @property
    def layout(self) -> Layout:
        return self.inner_basis, self.cells, self.cell


def identity() -> np.ndarray:
    """The warp that moves nothing."""
    warp = np.zeros(TERMS, np.complex64)
    warp[1] = 1
    return warp


def shrink_for(shape: Shape) -> int:
    """By how much a frame that is larger than usual is reduced for all but its regions."""
    return max(1, round((shape[0] * shape[1] / FRAME_PIXELS) ** 0.5))


def lattice(rows: int, columns: int, stride: complex) -> np.ndarray:
    """Evenly spaced places round the frame's centre. `stride` leads one place across."""
    return lattice_of(int(rows), int(columns), complex(stride), 0j)


@kernel
def lattice_of(rows: int, columns: int, stride: complex, centre: complex) -> np.ndarray:
    """`lattice` round any centre, for exactly these types."""
    places = np.empty((rows, columns), np.complex64)
    for y in range(rows):
        for x in range(columns):
            places[y, x] = centre + stride * complex(x - (columns - 1) / 2, y - (rows - 1) / 2)
    return places


def basis_at(places: np.ndarray, shape: Shape) -> np.ndarray:
    """Rows of 1, x, y and each cosine at the places, scaled so that a bend of 1 in any term is usual."""
    return _basis_at(np.ascontiguousarray(places, complex).ravel(), *map(int, shape))


@kernel
def _basis_at(places: np.ndarray, height: int, width: int) -> np.ndarray:
    basis, side = np.empty((TERMS, len(places)), np.float32), (height * width) ** 0.5
    for n, place in enumerate(places):
        across, down = _cosines(place.real / width), _cosines(place.imag / height)
        basis[0, n], basis[1, n], basis[2, n] = 1, place.real, place.imag
        for wave in range(len(_WAVES)):
            basis[3 + wave, n] = side * _HEIGHTS[wave] * across[_WAVES[wave, 0]] * down[_WAVES[wave, 1]]
    return basis


@subkernel
def _cosines(share: float) -> tuple[float, float, float, float]:
    """Of no, one, two and three half waves over the frame, at this share of its side from the centre."""
    first = np.cos(np.pi * min(max(share + 0.5, 0.0), 1.0))
    return 1.0, first, 2 * first * first - 1, (4 * first * first - 3) * first


@lru_cache(maxsize=64)
def grid_for(shape: Shape) -> Grid:
    height, width = shape
    side = (height * width) ** 0.5
    block_rows = max(1, round(height / side * _BLOCKS**0.5))
    block_columns = max(1, round(width / side * _BLOCKS**0.5))
    cell = side / BLOCK / (block_rows * block_columns) ** 0.5
    places = lattice(block_rows * BLOCK + 2 * MARGIN, block_columns * BLOCK + 2 * MARGIN, cell)
    blocks = lattice(block_rows, block_columns, BLOCK * cell)
    down, across = (
        min(max(round(_MAX_SHIFT * length / cell), _FEWEST_SHIFTS), _MOST_SHIFTS) for length in shape
    )
    bases = [basis_at(each, shape) for each in (places, places[MARGIN:-MARGIN, MARGIN:-MARGIN], blocks)]
    terms = bases[2].astype(np.complex64)
    terms[1], terms[2] = blocks.ravel(), SHEAR * blocks.ravel().conj()
    jacobian = np.stack([terms, 1j * terms], axis=1).reshape(2 * TERMS, -1) / cell
    return Grid(cell, places, bases[0], bases[1], bases[2], jacobian, (down, across))
