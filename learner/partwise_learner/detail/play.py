"""How far each small block of a close-up lies from its usual place, as a label does that has some play.

One smooth warp cannot follow a label and the bottle beside it. Blocks can, each with its neighbours' advice.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, subkernel
from ..pose.edges import smooth
from .closeup import CELL, read

BLOCK = CELL  # pixels of the pattern, which has half the close-up's: a block is two cells wide
REACH = 6  # such pixels each way; more follows looser parts, at a cost in time that grows with its square

_BORDER = 3  # blocks of padding, which hold the reach and the blur
_STEPS = 2 * REACH + 1
_ZERO, _LEVELS = 128, 32  # the pattern as bytes: its zero, and a unit of local contrast
_QUIET = 0.7  # of the mean contrast, under which a place is not amplified; less follows noise
_STIFFNESS = 0.002 * _LEVELS * BLOCK**2  # the cost of a move of one pixel; it settles blank blocks
# A move beyond about so many pixels must fit better by this share. Less lets a block flee a flaw, or a
# variant's other pattern; more leaves a loose label behind.
_NEAR, _DOUBT = 2, 0.4
# How far pattern is excused where none is usual. At 0 a block gains by fleeing a flaw; 1 fits loosely.
_EXCUSED = 0.65


class Play(NamedTuple):
    """Running means.

    Attributes
    ----------
    pattern : (2 rows, 2 columns)
        The fine pattern of the close-ups, with each block put back in its place.
    moves : (rows / 2, columns / 2) complex
        Learning subtracts these, or the pattern would creep.
    """

    pattern: np.ndarray
    moves: np.ndarray

    @classmethod
    def empty(cls, rows: int, columns: int) -> "Play":
        return cls(
            np.zeros((2 * rows, 2 * columns), np.float32), np.zeros((rows // 2, columns // 2), np.complex64)
        )

    def find(self, pattern: np.ndarray, judged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each block's move, x + iy, and the misfit that is left. Only `judged` blocks have a say."""
        if not self.pattern.any():
            return np.zeros_like(self.moves), np.zeros(judged.shape, np.float32)
        moves, misfit = _best_moves(_phases(pattern), _phases(self.pattern), judged)
        return moves, misfit[:, :-_BORDER] / np.float32(BLOCK**2)

    def learn(self, pattern: np.ndarray, moves: np.ndarray, rate: float) -> None:
        self.moves[:] += np.float32(rate) * (moves - self.moves)
        placed = read(pattern[None], enlarged(moves - self.moves, BLOCK), 1).reshape(pattern.shape)
        self.pattern[:] += np.float32(rate) * (placed - self.pattern)


def enlarged(blocks: np.ndarray, times: int) -> np.ndarray:
    return blocks.repeat(times, axis=1).repeat(times, axis=0)


def pattern_of(brightness: np.ndarray, ignored: np.ndarray | None = None) -> np.ndarray:
    """Brightness against its surroundings, in units of the contrast there; 0 where it is `ignored`."""
    fine = brightness[..., None] - smooth(brightness[..., None], (1, 1, 2))
    if ignored is not None:
        fine[ignored] = 0
    contrast = smooth(abs(fine), (1, 2, 4))
    return (fine / (contrast + (_QUIET * contrast.mean() + 1e-3)))[..., 0]


def _phases(pattern: np.ndarray) -> np.ndarray:
    """Bytes in one padded plane for each pixel of a block, so that the search runs over contiguous memory."""
    rows, columns = (side // BLOCK for side in pattern.shape)
    phases = np.full((BLOCK, BLOCK, rows + 4 * _BORDER, columns + _BORDER), _ZERO, np.uint8)
    levels = (pattern * np.float32(_LEVELS) + np.float32(_ZERO + 0.5)).clip(0, 255).astype(np.uint8)
    inner = phases[:, :, 2 * _BORDER : -2 * _BORDER, :columns]
    inner[:] = levels.reshape(rows, BLOCK, columns, BLOCK).transpose(1, 3, 0, 2)
    return phases.ravel()


@kernel
def _best_moves(seen: np.ndarray, usual: np.ndarray, judged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = judged.shape
    pitch, plane = columns + _BORDER, len(seen) // BLOCK**2
    first, size = 2 * _BORDER * pitch, rows * pitch
    say, sums, sizes = np.zeros(size, np.float32), np.empty(size, np.uint16), np.empty(size, np.uint16)
    blank = np.full(len(usual), _ZERO, np.uint8)
    own_sizes = np.zeros(size, np.uint16)
    for y in range(BLOCK):
        _add_gaps(usual, blank, (first + y * BLOCK * plane, first, 0, plane), own_sizes)
    for row in range(rows):
        for column in range(columns):
            say[row * pitch + column] = judged[row, column]
    near, wide, spare = np.zeros(plane, np.float32), np.zeros(plane, np.float32), np.zeros(plane, np.float32)
    costs, best = np.empty((_STEPS**2, size), np.float32), np.zeros(size, np.int32)
    least, misfit, start = np.full(size, np.inf, np.float32), np.zeros(size, np.float32), np.uint64(first)
    for move in range(_STEPS**2):
        down, across = move // _STEPS - REACH, move % _STEPS - REACH
        for i in range(size):
            sums[i] = sizes[i] = 0
        for y in range(BLOCK):
            there = first + (y + down) % BLOCK * BLOCK * plane + (y + down) // BLOCK * pitch
            _add_gaps(seen, usual, (there, first + y * BLOCK * plane, across, plane), sums)
            _add_gaps(seen, blank, (there, first, across, plane), sizes)
        for i in range(np.uint64(size)):
            surplus = np.float32(sizes[i]) - np.float32(own_sizes[i])
            near[start + i] = say[i] * (np.float32(sums[i]) - np.float32(_EXCUSED) * surplus)
        # A block alone would match anywhere along an edge, and a wide window would cross a label's rim.
        _blur(near, spare, first, size, 1)
        _blur(spare, near, first, size, pitch)
        _blur(near, spare, first, size, 3)
        _blur(spare, wide, first, size, 3 * pitch)
        far = down * down + across * across
        stiffness, factor = (
            np.float32(_STIFFNESS * far),
            np.float32(0.5 + 0.5 * _DOUBT * far / (far + _NEAR**2)),
        )
        for i in range(np.uint64(size)):
            costs[move, i] = factor * (near[start + i] + wide[start + i]) + stiffness
        for i in range(np.uint64(size)):
            cost, own, lowest, chosen, old = costs[move, i], np.float32(sums[i]), least[i], best[i], misfit[i]
            best[i] = np.int32(move) if cost < lowest else chosen
            misfit[i] = own if cost < lowest else old
            least[i] = cost if cost < lowest else lowest
    moves = np.empty((rows, columns), np.complex64)
    for row in range(rows):
        for column in range(columns):
            cost, move = costs[:, row * pitch + column], best[row * pitch + column]
            moves[row, column] = complex(
                _between(cost, move, move % _STEPS, 1), _between(cost, move, move // _STEPS, _STEPS)
            )
    return moves, misfit.reshape(rows, pitch)


@subkernel
def _add_gaps(
    seen: np.ndarray, usual: np.ndarray, where: tuple[int, int, int, int], sums: np.ndarray
) -> None:
    """For one row of each block. `where` holds its start in both, the move across, and a plane's size."""
    there, here, across, plane = where
    a, b = np.uint64(there + _offset(across, plane)), np.uint64(there + _offset(across + 1, plane))
    c, d = np.uint64(there + _offset(across + 2, plane)), np.uint64(there + _offset(across + 3, plane))
    own, step = np.uint64(here), np.uint64(plane)
    for i in range(np.uint64(len(sums))):
        at = own + i
        left = _gap(seen[a + i], usual[at]) + _gap(seen[b + i], usual[at + step])
        right = _gap(seen[c + i], usual[at + step + step]) + _gap(seen[d + i], usual[at + step + step + step])
        sums[i] += left + right


@subkernel
def _offset(x: int, plane: int) -> int:
    return x % BLOCK * plane + x // BLOCK


@subkernel
def _gap(one: np.uint8, other: np.uint8) -> np.uint8:
    return np.uint8(max(one, other) - min(one, other))


@subkernel
def _blur(source: np.ndarray, out: np.ndarray, first: int, size: int, step: int) -> None:
    before, middle, after = np.uint64(first - step), np.uint64(first), np.uint64(first + step)
    for i in range(np.uint64(size)):
        centre = source[middle + i]
        out[middle + i] = np.float32(0.25) * (source[before + i] + centre + centre + source[after + i])


@subkernel
def _between(costs: np.ndarray, move: int, step: int, stride: int) -> float:
    """The best move along one axis, to a fraction of a pixel: the tip of a V through three costs."""
    if step in (0, _STEPS - 1):
        return float(step - REACH)
    before, after = costs[move - stride], costs[move + stride]
    return step - REACH + (before - after) / (2 * (max(before, after) - costs[move]) + 1e-6)
