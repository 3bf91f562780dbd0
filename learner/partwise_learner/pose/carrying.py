"""Carrying what one category has learned into the frame of another."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .edges import EDGE_CHANNELS
from .grid import Grid
from .sampling import warped


class Carry(NamedTuple):
    """`warp` leads from the places of `grid`, ours, to those of `other_grid`."""

    grid: Grid
    other_grid: Grid
    warp: np.ndarray

    def cells(self, theirs: np.ndarray, fallback: np.ndarray) -> np.ndarray:
        """Their (rows, columns, ...) cells in our grid, with `fallback` where theirs ends.

        Splines blur less than `sample` does, and a blurred image would seem more typical than it was.
        """
        rows, columns = self.other_grid.cells
        places = (
            warped(self.warp, self.grid.inner_basis) / self.other_grid.cell
            + complex(columns - 1, rows - 1) / 2
        )
        planes = np.moveaxis(np.atleast_3d(theirs), 2, 0)
        seen = np.column_stack(
            [
                ndimage.map_coordinates(plane, [places.imag, places.real], np.float32, mode="nearest")
                for plane in planes
            ]
        )
        if len(planes) >= EDGE_CHANNELS:
            harmonics = np.exp(-1j * np.angle(self.warp[1]) * np.arange(EDGE_CHANNELS // 2))
            edges = seen[:, :EDGE_CHANNELS].copy().view(np.complex64) * harmonics.astype(np.complex64)
            seen[:, :EDGE_CHANNELS] = edges.view(np.float32)
        inside = (places.real >= -1) & (places.real <= columns) & (places.imag >= -1) & (places.imag <= rows)
        return np.where(inside[:, None], seen, fallback.reshape(seen.shape)).reshape(fallback.shape)
