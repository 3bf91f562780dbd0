"""Blocks vote for the object's shift, size and tilt, and for how far it is along the leading bend."""

import numpy as np

from ..jit import lean, subkernel
from ..lanes import LANES, filled, load, store

SWING = 3  # how many cells a block may be carried by size, tilt and bend

# What is tried. Each is near enough to the next for bending to close the gap; each more costs time.
_SIZES, _TILTS = (0.8, 0.9, 1.0, 1.11, 1.23), (-20, -10, 0, 10, 20)
_BENDS = (-1.5, 0.0, 1.5)  # along the leading bend, in its deviations
_TURNS = np.array([size * np.exp(1j * np.radians(tilt)) for size in _SIZES for tilt in _TILTS], np.complex64)
_POSE_COST = (
    0.01  # of an extreme pose, against a correlation of about 0.3; higher keeps clutter from straying
)
_EXTREME_TURN, _EXTREME_BEND = 0.04, 3  # the squared change of size and tilt, and the bend, that cost so much
_RIVALS = 4  # poses that are bent and compared; each costs about as much as the vote
_RUN = 4 * LANES  # shifts whose votes are summed at once
_CLOSE_VOTE = 0.8  # of the best pose's votes, for a rival to be tried


@subkernel
def pose_cost(shift: complex, turn: complex, shifts: tuple[int, int]) -> float:
    """What a shift, in cells, and a turn must gain to be believed."""
    stray = (turn.real - 1) ** 2 + turn.imag**2
    return _POSE_COST * (
        stray / _EXTREME_TURN + (shift.imag / shifts[0]) ** 2 + (shift.real / shifts[1]) ** 2
    )


@subkernel
def vote(
    responses: np.ndarray, places: np.ndarray, bends: np.ndarray, leading: np.ndarray, cell: float, cells: int
) -> np.ndarray:
    """The warps with the most votes, at shifts apart from each other. Rivals far behind are dropped.

    `places` and `bends` are the blocks' centres and their moves with the leading bend; `cells` is a count.
    """
    tally, poses = _tally(responses, places, bends, cell, cells)
    rows, columns = tally.shape
    rivals, most = np.empty((_RIVALS, len(leading)), np.complex64), -np.inf
    for rival in range(_RIVALS):
        y = x = 0
        for row in range(rows):
            for column in range(columns):
                y, x = (row, column) if tally[row, column] > tally[y, x] else (y, x)
        most = max(most, tally[y, x])
        if rival and not tally[y, x] > _CLOSE_VOTE * most:
            return rivals[:rival]
        turn, along = _TURNS[poses[y, x] // len(_BENDS)], _BENDS[poses[y, x] % len(_BENDS)]
        for term in range(len(leading)):
            rivals[rival, term] = turn * along * leading[term]
        rivals[rival, 0], rivals[rival, 1] = complex(x - columns // 2, y - rows // 2) * cell, turn
        for row in range(max(y - 1, 0), min(y + 2, rows)):
            for column in range(max(x - 1, 0), min(x + 2, columns)):
                tally[row, column] = -np.inf
    return rivals


@subkernel
def _tally(
    responses: np.ndarray, places: np.ndarray, bends: np.ndarray, cell: float, cells: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each shift, the votes of the best turn and bend, and which those are."""
    blocks, height, pitch = responses.shape
    rows, columns = height - 2 * SWING, pitch - 2 * SWING
    shifts = rows // 2, columns // 2
    # All shifts are summed as one flat run, in whole vectors, so the responses get a tail to run into.
    length = ((rows - 1) * pitch + columns + _RUN - 1) // _RUN * _RUN
    flat, source = np.zeros(responses.size + _RUN, np.float32), responses.reshape(responses.size)
    for i in range(len(source)):
        flat[i] = source[i] * np.float32(1 / cells)
    best, votes = np.full(length, -np.inf, np.float32), np.empty(length, np.float32)
    choice, starts = np.zeros(length, np.int32), np.empty(blocks, np.int64)
    for pose in range(len(_TURNS) * len(_BENDS)):
        turn, along = _TURNS[pose // len(_BENDS)], np.float32(_BENDS[pose % len(_BENDS)])
        cost = np.float32(pose_cost(0j, complex(turn), shifts) + _POSE_COST * abs(along) / _EXTREME_BEND)
        voters = 0
        for block in range(blocks):
            move = (turn * (places[block] + along * bends[block]) - places[block]) * np.float32(1 / cell)
            x, y = move.real + SWING + 0.5, move.imag + SWING + 0.5
            if 0 <= x < 2 * SWING + 1 and 0 <= y < 2 * SWING + 1:
                starts[voters] = (block * height + int(y)) * pitch + int(x)
                voters += 1
        _sum_runs(flat, starts, voters, -cost, votes)
        for i in range(length):
            choice[i] = pose if votes[i] > best[i] else choice[i]
            best[i] = votes[i] if votes[i] > best[i] else best[i]
    tally, poses = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.int32)
    for y in range(rows):
        for x in range(columns):
            tally[y, x] = best[y * pitch + x] - pose_cost(
                complex(x - shifts[1], y - shifts[0]), 1 + 0j, shifts
            )
            poses[y, x] = choice[y * pitch + x]
    return tally, poses


@lean
def _sum_runs(flat: np.ndarray, starts: np.ndarray, count: int, base: np.float32, out: np.ndarray) -> None:
    """Fill `out` with `base` plus the runs of its length that begin at the first `count` of `starts`."""
    for at in range(0, len(out), _RUN):
        a = b = c = d = filled(base)
        for index in range(count):
            start = starts[index] + at
            a, b = a + load(flat, start), b + load(flat, start + LANES)
            c, d = c + load(flat, start + 2 * LANES), d + load(flat, start + 3 * LANES)
        for place, sums in enumerate((a, b, c, d)):
            store(out, at + place * LANES, sums)
