"""Bending a warp so that each block moves toward its best match, as far as the class's usual bends allow."""

import numpy as np

from ..jit import subkernel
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
    likelihoods, fit = _likelihoods(responses)
    terms, moves = start.copy(), np.zeros(2 * len(responses), np.float32)
    for narrowing in _NARROWING:
        pulls, stiffness, _ = _pulls(likelihoods, moves, window * narrowing)
        hessian = _hessian(jacobian, stiffness, precision)
        gradient, restraint = _times(jacobian, pulls), _times(precision, terms)
        for term in range(len(terms)):
            gradient[term] -= restraint[term]
        step = solve(hessian, gradient)
        for term in range(len(terms)):
            terms[term] += step[term]
            for i in range(len(moves)):
                moves[i] += step[term] * jacobian[term, i]
    fit += _pulls(likelihoods, moves, _JUDGING_WINDOW)[2]
    for term, restraint_on_term in enumerate(_times(precision, terms)):
        fit -= terms[term] * restraint_on_term / 2
    pairs, turn = terms.view(np.complex64), warp[1]
    if abs(pairs[1]) < _LARGEST_TURN:  # false for NaN too
        for term in range(len(warp)):
            warp[term] = turn * pairs[term] + (warp[term] if term < 2 else 0)
    return fit, hessian


@subkernel
def _likelihoods(responses: np.ndarray) -> tuple[np.ndarray, float]:
    """Each block's likelihood at each shift, scaled to a peak of 1, and the sum of the peaks' logarithms."""
    values, peaks = responses.reshape(responses.size), 0.0
    for start in range(0, len(values), _STEPS**2):
        peak = values[start]
        for i in range(start, start + _STEPS**2):
            peak = values[i] if values[i] > peak else peak
        peaks += SHARPNESS * peak
        for i in range(start, start + _STEPS**2):
            values[i] -= peak
    # exp(x) as 1 / (1 - x / 64)^64 vectorises, and never reaches 0.
    for i in range(len(values)):
        power = np.float32(1) / (np.float32(1) - np.float32(SHARPNESS / 64) * values[i])
        for _ in range(6):
            power *= power
        values[i] = power
    return responses, peaks


@subkernel
def _pulls(likelihoods: np.ndarray, moves: np.ndarray, window: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The gradient, the curvature (xx, xy, yy) and the sum of the blocks' windowed log-likelihoods."""
    pulls, stiffness = np.empty(len(moves), np.float32), np.empty((len(likelihoods), 3), np.float32)
    weights, sharp, fit = np.empty((2, _STEPS), np.float32), 1 / window**2, 0.0
    for block in range(len(likelihoods)):
        flat_x, flat_xx = _window(weights[0], moves[2 * block], sharp)
        flat_y, flat_yy = _window(weights[1], moves[2 * block + 1], sharp)
        total, x, y, xx, xy, yy = 1e-30, 0.0, 0.0, 0.0, 0.0, 0.0
        for row in range(_STEPS):
            mass = first = second = 0.0
            for column in range(_STEPS):
                weight = likelihoods[block, row, column] * weights[0, column] * weights[1, row]
                mass, first, second = (
                    mass + weight,
                    first + weight * column,
                    second + weight * column * column,
                )
            total, x, xx = total + mass, x + first, xx + second
            y, xy, yy = y + mass * row, xy + first * row, yy + mass * row * row
        x, y = x / total, y / total
        pulls[2 * block], pulls[2 * block + 1] = (x - flat_x) * sharp, (y - flat_y) * sharp
        along_x = max(flat_xx - xx / total + x * x, 0.0) * sharp * sharp + _DAMPING * sharp
        along_y = max(flat_yy - yy / total + y * y, 0.0) * sharp * sharp + _DAMPING * sharp
        limit = _MOST_SKEW * np.sqrt(along_x * along_y)
        stiffness[block, 0], stiffness[block, 2] = along_x, along_y
        stiffness[block, 1] = min(max((x * y - xy / total) * sharp * sharp, -limit), limit)
        fit += np.log(total)
    return pulls, stiffness, fit


@subkernel
def _window(weights: np.ndarray, move: float, sharp: float) -> tuple[float, float]:
    """Fill in a Gaussian window, and give its mean and variance, which differ from a whole Gaussian's."""
    centre = min(max(move, -MARGIN - 1.0), MARGIN + 1.0) + MARGIN
    ratio, shrink = np.exp((centre - 0.5) * sharp), np.exp(-sharp)
    weight, total, mean, square = 1.0, 0.0, 0.0, 0.0
    for step in range(_STEPS):
        weights[step] = weight
        total, mean, square = total + weight, mean + weight * step, square + weight * step * step
        weight, ratio = weight * ratio, ratio * shrink
    for step in range(_STEPS):
        weights[step] /= total
    return mean / total, square / total - (mean / total) ** 2 + _LEAST_WINDOW_VARIANCE


@subkernel
def _hessian(jacobian: np.ndarray, stiffness: np.ndarray, precision: np.ndarray) -> np.ndarray:
    hessian, weighted = precision.copy(), np.empty(jacobian.shape[1], np.float32)
    for i in range(len(jacobian)):
        for block in range(len(stiffness)):
            x, y = jacobian[i, 2 * block], jacobian[i, 2 * block + 1]
            weighted[2 * block] = stiffness[block, 0] * x + stiffness[block, 1] * y
            weighted[2 * block + 1] = stiffness[block, 1] * x + stiffness[block, 2] * y
        for j in range(i + 1):
            hessian[i, j] = hessian[j, i] = precision[i, j] + dot(weighted, jacobian[j])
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
