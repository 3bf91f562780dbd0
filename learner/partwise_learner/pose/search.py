"""The search for the warp that lays the template on an image: blocks vote for a pose, then bend it."""

import numpy as np

from .bending import SHARPNESS, bend
from .blocks import respond, strong_blocks
from .edges import EDGE_CHANNELS, Map
from .grid import Grid, identity, lattice
from .sampling import relative_bend, sample, warped
from .template import Template
from .voting import SWING, pose_cost, vote

_WORTH_MATCHING = 0.08  # of the mean block's energy; higher skips more blocks, and faint edges with them
_FIRST_WINDOW, _LAST_WINDOW = 1.0, 0.75  # cells through which a block looks: far at first, then exactly
_SURE = 0.8  # of the mean image's own fit; an image that fits this well where it lies needs no vote
_UPRIGHT = np.complex64(1)


class Search:
    """A template as it was at one time, made ready for finding its warps."""

    def __init__(self, template: Template, grid: Grid) -> None:
        self._grid, self._precision, self._leading = grid, template.precision, template.leading
        self._voting, self._bending, self._slope = template.filters
        self.ready = bool(self._bending.any())
        self._sure = _SURE * SHARPNESS * float(template.own_fit[0])
        self._to_leading = template.precision @ template.leading.view(np.float32)
        self._voters = strong_blocks(self._voting, _WORTH_MATCHING)
        self._benders = strong_blocks(self._bending, _WORTH_MATCHING)
        self._jacobian = np.ascontiguousarray(grid.jacobian[:, self._benders]).view(np.float32)
        basis = grid.block_basis.take(self._voters, axis=1)
        self._ballot = (basis[1] + 1j * basis[2]), warped(template.leading, basis), template.leading
        rows, columns = (
            cells + 2 * (shift + SWING) for cells, shift in zip(grid.cells, grid.shifts, strict=True)
        )
        self._wide = lattice(rows, columns, grid.cell)

    def align(self, image: Map) -> tuple[np.ndarray, np.ndarray]:
        """The best warp, and the precision with which the image fixes it."""
        grid, cells = self._grid, self._voting.size // EDGE_CHANNELS
        near = identity()
        if self._bend(near, image, _FIRST_WINDOW)[0] > self._sure:
            return near, self._bend(near, image, _LAST_WINDOW)[1]
        wide = sample(*image, self._wide.ravel(), _UPRIGHT)[0].reshape(*self._wide.shape, EDGE_CHANNELS)
        rivals = vote(respond(self._voting, wide, self._voters), *self._ballot, grid.cell, cells)
        best, best_fit = rivals[0], -np.inf
        for warp in rivals:
            fit = self._bend(warp, image, _FIRST_WINDOW)[0]
            fit -= SHARPNESS * cells * pose_cost(complex(warp[0]) / grid.cell, complex(warp[1]), grid.shifts)
            if fit > best_fit:
                best, best_fit = warp, fit
        return best, self._bend(best, image, _LAST_WINDOW)[1]

    def _bend(self, warp: np.ndarray, image: Map, window: float) -> tuple[float, np.ndarray]:
        start = relative_bend(warp)
        seen = sample(*image, warped(warp, self._grid.basis), warp[1])[0]
        template = self._bending + start.dot(self._to_leading) * self._slope
        responses = respond(template, seen.reshape(*self._grid.places.shape, EDGE_CHANNELS), self._benders)
        return bend(warp, start, responses, self._jacobian, self._precision, window)
