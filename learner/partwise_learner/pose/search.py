"""The search for the warp that lays the template on an image: blocks vote for a pose, then bend it."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, subkernel
from ..sums import dot
from .bending import SHARPNESS, bend, in_lanes
from .blocks import respond, strong_blocks
from .edges import EDGE_CHANNELS, Map
from .grid import MARGIN, TERMS, Grid, lattice
from .sampling import relative_bend, sample, warped
from .template import Template
from .voting import SWING, pose_cost, vote

_WORTH_MATCHING = 0.08  # of the mean block's energy; higher skips more blocks, and faint edges with them
_FIRST_WINDOW, _LAST_WINDOW = 1.0, 0.75  # cells through which a block looks: far at first, then exactly
_SURE = 0.8  # of the mean image's own fit; an image that fits this well where it lies needs no vote
_UPRIGHT = np.complex64(1)


class Search(NamedTuple):
    """A template as it was at one time, made ready for finding its warps.

    Attributes
    ----------
    filters, precision, leading
        Copies of the template's, so that another thread can search while it learns.
    to_leading : (2 TERMS,)
        Gives how far a bend is along the leading one.
    sure : float
        The fit from which an image needs no vote.
    voters, benders : (blocks,)
        Those with edges enough to vote, and to bend.
    jacobian : (2 TERMS, lanes)
        The benders'.
    ballot : (2, voters) complex
        Their centres, and their moves with the leading bend.
    wide : (rows, columns) complex
        The cells with the margin that the vote needs.
    basis, cell, shifts
        The grid's.
    """

    filters: np.ndarray
    precision: np.ndarray
    leading: np.ndarray
    to_leading: np.ndarray
    sure: float
    voters: np.ndarray
    benders: np.ndarray
    jacobian: np.ndarray
    ballot: np.ndarray
    wide: np.ndarray
    basis: np.ndarray
    cell: float
    shifts: tuple[int, int]

    @classmethod
    def of(cls, template: Template, grid: Grid) -> "Search":
        voters, benders = (strong_blocks(each, _WORTH_MATCHING) for each in template.filters[:2])
        basis = grid.block_basis.take(voters, axis=1)
        rows, columns = (
            cells + 2 * (shift + SWING) for cells, shift in zip(grid.cells, grid.shifts, strict=True)
        )
        return cls(
            filters=template.filters.copy(),
            precision=template.precision.copy(),
            leading=template.leading.copy(),
            to_leading=template.precision @ template.leading.view(np.float32),
            sure=_SURE * SHARPNESS * float(template.own_fit[0]),
            voters=voters,
            benders=benders,
            jacobian=in_lanes(grid.jacobian[:, benders]),
            ballot=np.array([basis[1] + 1j * basis[2], warped(template.leading, basis)]),
            wide=lattice(rows, columns, grid.cell),
            basis=grid.basis,
            cell=grid.cell,
            shifts=grid.shifts,
        )


@kernel
def align(search: Search, image: Map) -> tuple[np.ndarray, np.ndarray]:
    """The best warp, and the precision with which the image fixes it."""
    best = np.zeros(TERMS, np.complex64)
    best[1] = 1
    if not _bend(search, best, image, _FIRST_WINDOW)[0] > search.sure:
        cells, (rows, columns) = search.filters[0].size // EDGE_CHANNELS, search.wide.shape
        wide = sample(image, search.wide.ravel(), _UPRIGHT)[0].reshape(rows, columns, EDGE_CHANNELS)
        responses = respond(search.filters[0], wide, search.voters)
        rivals = vote(responses, search.ballot[0], search.ballot[1], search.leading, search.cell, cells)
        best, best_fit = rivals[0], -np.inf
        for rival in range(len(rivals)):
            warp = rivals[rival]
            fit = _bend(search, warp, image, _FIRST_WINDOW)[0]
            fit -= (
                SHARPNESS * cells * pose_cost(complex(warp[0]) / search.cell, complex(warp[1]), search.shifts)
            )
            if fit > best_fit:
                best, best_fit = warp, fit
    return best, _bend(search, best, image, _LAST_WINDOW)[1]


@subkernel
def _bend(search: Search, warp: np.ndarray, image: Map, window: float) -> tuple[float, np.ndarray]:
    start, (rows, columns) = relative_bend(warp), search.filters.shape[1:3]
    seen = sample(image, warped(warp, search.basis), warp[1])[0]
    template, along = np.empty((rows, columns, EDGE_CHANNELS), np.float32), dot(start, search.to_leading)
    values, mean, slope = template.ravel(), search.filters[1].ravel(), search.filters[2].ravel()
    for i in range(len(values)):
        values[i] = mean[i] + along * slope[i]
    cells = seen.reshape(rows + 2 * MARGIN, columns + 2 * MARGIN, EDGE_CHANNELS)
    responses = respond(template, cells, search.benders)
    return bend(warp, start, responses, search.jacobian, search.precision, window)
