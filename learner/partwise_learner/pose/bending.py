"""Bending a warp so that each block moves toward its best match, as far as the class's usual bends allow.

Each block has a lane, and spare lanes fill the last vector. A flat array holds a run of all lanes for each
thing that is known of the blocks: their moves across and then down, say.
"""

import numpy as np

from ..jit import lean, subkernel
from ..lanes import LANES, Lanes, filled, greater, lesser, load, root, store, summed
from ..sums import dot
from .grid import MARGIN

SHARPNESS = 0.5  # turns a block's correlation into a log-likelihood; higher trusts the image over the prior

_NARROWING = (1.0, 0.8)  # the window at each Newton step: wide to catch a peak, then narrow to settle on it
_JUDGING_WINDOW = 0.6  # cells; the same for every warp, so that their fits compare
_LARGEST_TURN = 0.5  # a step that changes size or tilt by more than this has diverged
_DAMPING = 0.05  # the least stiffness of a block; more takes shorter, safer steps where there are no edges
_MOST_SKEW = 0.9  # of a block's stiffness, which keeps the Hessian positive definite
_LEAST_WINDOW_VARIANCE = 0.01  # squared cells
_STEPS = 2 * MARGIN + 1
_PULL, _XX, _XY, _YY = 1, 3, 4, 5  # where these runs start among those of `_pulls`


def in_lanes(jacobian: np.ndarray) -> np.ndarray:
    """A (terms, blocks) complex Jacobian as `bend` takes it."""
    runs = np.zeros((len(jacobian), 2, -(-jacobian.shape[1] // LANES) * LANES), np.float32)
    runs[:, 0, : jacobian.shape[1]], runs[:, 1, : jacobian.shape[1]] = jacobian.real, jacobian.imag
    return runs.reshape(len(runs), -1)


@subkernel
def bend(
    warp: np.ndarray,
    start: np.ndarray,
    responses: np.ndarray,
    jacobian: np.ndarray,
    precision: np.ndarray,
    window: float,
) -> tuple[float, np.ndarray]:
    """Improve `warp` in place by Newton steps, each block looking through a narrowing Gaussian window.

    `start` is the warp's bend. Returns the log-probability reached, and its curvature.
    """
    run = jacobian.shape[1] // 2
    likelihoods, fit = _likelihoods(responses, run)
    terms, moves = start.copy(), np.zeros(2 * run, np.float32)
    for narrowing in _NARROWING:
        pulls = _pulls(likelihoods, moves, window * narrowing)
        hessian = _hessian(jacobian, pulls, precision)
        gradient, restraint = _times(jacobian, pulls[_PULL * run : _XX * run]), _times(precision, terms)
        for term in range(len(terms)):
            gradient[term] -= restraint[term]
        step = solve(hessian, gradient)
        for term in range(len(terms)):
            terms[term] += step[term]
            for i in range(len(moves)):
                moves[i] += step[term] * jacobian[term, i]
    for total in _pulls(likelihoods, moves, _JUDGING_WINDOW)[: len(responses)]:
        fit += np.log(total)
    for term, restraint_on_term in enumerate(_times(precision, terms)):
        fit -= terms[term] * restraint_on_term / 2
    pairs, turn = terms.view(np.complex64), warp[1]
    if abs(pairs[1]) < _LARGEST_TURN:  # false for NaN too
        for term in range(len(warp)):
            warp[term] = turn * pairs[term] + (warp[term] if term < 2 else 0)
    return fit, hessian


@lean
def _decay(values: Lanes, squarings: int) -> Lanes:
    """exp(−x) as (1 + x / n)^−n, which never reaches 0. Each squaring doubles n, and shortens the tail."""
    power = filled(1) / (filled(1) + values * filled(1 / (1 << squarings)))
    for _ in range(squarings):
        power = power * power
    return power


@subkernel
def _likelihoods(responses: np.ndarray, run: int) -> tuple[np.ndarray, float]:
    """A run for each shift, in which each block has a peak of 1; and the sum of the peaks' logarithms."""
    values, by_block, peaks = np.zeros(_STEPS**2 * run, np.float32), responses.ravel(), 0.0
    for block in range(len(responses)):
        for shift in range(_STEPS**2):
            values[np.uint64(shift * run + block)] = (
                SHARPNESS * by_block[np.uint64(block * _STEPS**2 + shift)]
            )
    for block in range(0, run, LANES):
        peak = load(values, block)
        for at in range(block, len(values), run):
            peak = greater(peak, load(values, at))
        for at in range(block, len(values), run):
            store(values, at, _decay(peak - load(values, at), 6))
        peaks += summed(peak)
    return values, peaks


@subkernel
def _pulls(likelihoods: np.ndarray, moves: np.ndarray, window: float) -> np.ndarray:
    """Runs of the blocks' windowed likelihoods, and of the gradient and the curvature of their logarithms."""
    run, sharp = len(moves) // 2, filled(1 / window**2)
    out, weights = np.empty((_YY + 1) * run, np.float32), np.empty(2 * _STEPS * LANES, np.float32)
    for block in range(0, run, LANES):
        flat_x, flat_xx = _window(weights, 0, load(moves, block), sharp)
        flat_y, flat_yy = _window(weights, _STEPS, load(moves, run + block), sharp)
        total, x, y, xx, xy, yy = _moments(likelihoods, block, weights)
        along_x = (greater(flat_xx - xx, filled(0)) * sharp + filled(_DAMPING)) * sharp
        along_y = (greater(flat_yy - yy, filled(0)) * sharp + filled(_DAMPING)) * sharp
        limit = filled(_MOST_SKEW) * root(along_x * along_y)
        skew = filled(0) - lesser(greater(xy * sharp * sharp, filled(0) - limit), limit)
        pull_x, pull_y = (x - flat_x) * sharp, (y - flat_y) * sharp
        for row, lanes in enumerate((total, pull_x, pull_y, along_x, skew, along_y)):
            store(out, row * run + block, lanes)
    return out


@lean
def _window(weights: np.ndarray, first: int, moves: Lanes, sharp: Lanes) -> tuple[Lanes, Lanes]:
    """Fill in a Gaussian window, and give its mean and variance, which differ from a whole Gaussian's."""
    centre = lesser(greater(moves, filled(-MARGIN - 1)), filled(MARGIN + 1))
    total = mean = square = filled(0)
    for step in range(_STEPS):
        shift = filled(step - MARGIN)
        weight = _decay((shift - centre) * (shift - centre) * sharp * filled(0.5), 10)
        store(weights, (first + step) * LANES, weight)
        total, mean, square = total + weight, mean + weight * shift, square + weight * shift * shift
    for step in range(first, first + _STEPS):
        store(weights, step * LANES, load(weights, step * LANES) / total)
    mean = mean / total
    return mean, square / total - mean * mean + filled(_LEAST_WINDOW_VARIANCE)


@lean
def _moments(likelihoods: np.ndarray, block: int, weights: np.ndarray) -> tuple[Lanes, ...]:
    """The mass under the window; its mean shift across and down; and its central moments xx, xy and yy."""
    run, total = len(likelihoods) // _STEPS**2, filled(1e-30)
    x = y = xx = xy = yy = filled(0)
    for row in range(_STEPS):
        for column in range(_STEPS):
            window = load(weights, column * LANES) * load(weights, (_STEPS + row) * LANES)
            mass = window * load(likelihoods, (row * _STEPS + column) * run + block)
            across, down = filled(column - MARGIN), filled(row - MARGIN)
            total, x, y = total + mass, x + mass * across, y + mass * down
            xx, xy, yy = xx + mass * across * across, xy + mass * across * down, yy + mass * down * down
    x, y = x / total, y / total
    return total, x, y, xx / total - x * x, xy / total - x * y, yy / total - y * y


@subkernel
def _hessian(jacobian: np.ndarray, pulls: np.ndarray, precision: np.ndarray) -> np.ndarray:
    (terms, width), rows, run = jacobian.shape, jacobian.ravel(), jacobian.shape[1] // 2
    hessian, weighted = precision.copy(), np.empty(width, np.float32)
    for i in range(terms):
        for block in range(0, run, LANES):
            x, y = load(rows, i * width + block), load(rows, i * width + run + block)
            xy = load(pulls, _XY * run + block)
            store(weighted, block, load(pulls, _XX * run + block) * x + xy * y)
            store(weighted, run + block, xy * x + load(pulls, _YY * run + block) * y)
        for j in range(i + 1):
            across = down = filled(0)
            for block in range(0, run, LANES):
                across += load(weighted, block) * load(rows, j * width + block)
                down += load(weighted, run + block) * load(rows, j * width + run + block)
            hessian[i, j] = hessian[j, i] = precision[i, j] + summed(across + down)
    return hessian


@subkernel
def solve(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix."""
    size = len(vector)
    width = (size + 32) // 32 * 32  # whole vectors, with room for the right-hand side
    rows, pivot = np.zeros((size, width), np.float32), np.empty(width, np.float32)
    for i in range(size):
        for j in range(size):
            rows[i, j] = matrix[i, j]
        rows[i, size] = vector[i]
    for i in range(size):
        inverse = np.float32(1) / rows[i, i]
        for k in range(width):
            pivot[k] = rows[i, k] * inverse
        for j in range(size):
            factor = rows[j, i]
            for k in range(width):
                rows[j, k] -= factor * pivot[k]
        for k in range(width):
            rows[i, k] = pivot[k]
    solution = np.empty(size, np.float32)
    for i in range(size):
        solution[i] = rows[i, size]
    return solution


@subkernel
def _times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    product = np.empty(len(matrix), np.float32)
    for i in range(len(matrix)):
        product[i] = dot(vector, matrix[i])
    return product
