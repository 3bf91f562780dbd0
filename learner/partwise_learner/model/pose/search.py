"""The search for the warp that lays the template on an image: blocks vote for a pose, then bend it."""

import numpy as np

from ...jit import kernel
from .edges import EDGE_CHANNELS
from .grid import BLOCK, MARGIN

_SIZES = (0.8, 0.9, 1.0, 1.11, 1.23)
_TURNS = np.array(
    [size * np.exp(1j * np.radians(tilt)) for size in _SIZES for tilt in (-20, -10, 0, 10, 20)], np.complex64
)
_SWING = 3  # how many cells a block may be carried by size, tilt and bend
_POSE_COST = 0.01  # of an extreme shift or turn, against a likeness of about 0.3
_RIVALS = 4
_CLOSE_VOTE = 0.8
_SHARPNESS = 0.5  # turns a block's correlation into a log-likelihood
_STEPS = 2 * MARGIN + 1


@kernel
def find_warp(
    image: tuple[np.ndarray, complex, float],
    filters: np.ndarray,
    bending: tuple[np.ndarray, np.ndarray],
    grid: tuple[float, float, np.ndarray, np.ndarray, np.ndarray, tuple[int, int]],
) -> tuple[np.ndarray, np.ndarray]:
    """The best warp, and the precision with which the image fixes its bend.

    `filters` are the template for voting, for bending, and its change along the leading bend. `bending`
    is the precision of bends, and that leading bend.
    """
    _, cell, _, _, block_basis, shifts = grid
    active = _active_blocks(filters[1])
    reach = shifts[0] + _SWING, shifts[1] + _SWING
    wide = _centred_places(filters.shape[1] + 2 * reach[0], filters.shape[2] + 2 * reach[1], cell)
    responses = _respond(filters[0], sample(image, wide, np.complex64(1))[0], active)
    responses /= np.float32(filters.shape[1] * filters.shape[2])
    rivals = _vote(responses, active, block_basis, bending[1], cell, shifts)
    best, best_fit = rivals[0], -np.inf
    for warp in rivals:
        fit, _ = _bend(warp, image, filters, active, bending, grid, 1.0)
        fit -= _SHARPNESS * filters[0, :, :, 0].size * _pose_cost(warp[0] / cell, warp[1], shifts)
        if fit > best_fit:
            best, best_fit = warp, fit
    return best, _bend(best, image, filters, active, bending, grid, 0.75)[1]


@kernel
def _centred_places(rows: int, columns: int, stride: float) -> np.ndarray:
    places = np.empty((rows, columns), np.complex64)
    for y in range(rows):
        for x in range(columns):
            places[y, x] = complex(x - (columns - 1) / 2, y - (rows - 1) / 2) * stride
    return places


@kernel
def warped(warp: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Where the warp puts each place of the basis."""
    places = np.zeros(basis.shape[1], np.complex64)
    for term in range(len(warp)):
        weight, values = warp[term], basis[term]
        for i in range(len(places)):
            places[i] += weight * values[i]
    return places


@kernel
def sample(
    image: tuple[np.ndarray, complex, float], places: np.ndarray, turn: np.complex64
) -> tuple[np.ndarray, np.ndarray]:
    """A map's values at (rows, columns) places, 0 outside it, and which are inside. Edges turn back by `turn`."""
    values, origin, stride = image
    height, width, channels = values.shape
    source, points = values.ravel(), places.ravel()
    out, inside = np.zeros(places.size * channels, np.float32), np.zeros(places.size, np.float32)
    left, top, zoom = np.float32(origin.real), np.float32(origin.imag), np.float32(1 / stride)
    across, down, one = np.uint64(channels), np.uint64(channels * width), np.float32(1)
    for i in range(len(points)):
        x, y = (points[i].real - left) * zoom, (points[i].imag - top) * zoom
        if -0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5:
            column, row = min(np.int32(x), width - 2), min(np.int32(y), height - 2)
            x, y = x - np.float32(column), y - np.float32(row)
            a, b, c, d = (one - x) * (one - y), x * (one - y), (one - x) * y, x * y
            at, to = np.uint64((row * width + column) * channels), np.uint64(i * channels)
            for k in range(across):
                upper = a * source[at + k] + b * source[at + k + across]
                out[to + k] = upper + c * source[at + k + down] + d * source[at + k + down + across]
            inside[i] = 1
    if channels == EDGE_CHANNELS and turn.imag != 0:
        _turn_harmonics(out.reshape(-1, EDGE_CHANNELS), np.complex64(turn.conjugate() / abs(turn)))
    return out.reshape((*places.shape, channels)), inside.reshape(places.shape)


@kernel
def _turn_harmonics(cells: np.ndarray, turn: np.complex64) -> None:
    pairs = cells.view(np.complex64)
    twice, thrice = turn * turn, turn * turn * turn
    for i in range(len(pairs)):
        pairs[i, 1] *= turn
        pairs[i, 2] *= twice
        pairs[i, 3] *= thrice


@kernel
def _active_blocks(template: np.ndarray) -> np.ndarray:
    """The blocks that hold enough of the template to be worth matching."""
    rows, columns = template.shape[0] // BLOCK, template.shape[1] // BLOCK
    energy = np.zeros(rows * columns, np.float32)
    for y in range(template.shape[0]):
        line = template[y].reshape(columns, -1)
        for column in range(columns):
            total = np.float32(0)
            for i in range(line.shape[1]):
                total += line[column, i] * line[column, i]
            energy[y // BLOCK * columns + column] += total
    return np.nonzero(energy >= np.float32(0.08) * energy.mean())[0]


@kernel
def _respond(template: np.ndarray, cells: np.ndarray, active: np.ndarray) -> np.ndarray:
    """Each active block's correlation with `cells` at every shift that their margin allows."""
    rows, columns, channels = template.shape
    responses = np.empty((len(active), cells.shape[0] - rows + 1, cells.shape[1] - columns + 1), np.float32)
    wanted, seen = template.ravel(), cells.ravel()
    run, pitch, seen_pitch = (
        np.uint64(BLOCK * channels),
        np.uint64(columns * channels),
        np.uint64(cells[0].size),
    )
    for index, block in enumerate(active):
        top, left = block // (columns // BLOCK) * BLOCK, block % (columns // BLOCK) * BLOCK
        start = np.uint64((top * columns + left) * channels)
        for dy in range(responses.shape[1]):
            for dx in range(responses.shape[2]):
                at = np.uint64(((top + dy) * cells.shape[1] + left + dx) * channels)
                total = np.float32(0)
                for i in range(run):
                    for line in range(np.uint64(BLOCK)):
                        total += wanted[start + line * pitch + i] * seen[at + line * seen_pitch + i]
                responses[index, dy, dx] = total
    return responses


@kernel
def _pose_cost(shift: complex, turn: complex, shifts: tuple[int, int]) -> float:
    stray = (turn.real - 1) ** 2 + turn.imag**2
    return _POSE_COST * (stray / 0.04 + (shift.imag / shifts[0]) ** 2 + (shift.real / shifts[1]) ** 2)


@kernel
def _vote(
    responses: np.ndarray,
    active: np.ndarray,
    block_basis: np.ndarray,
    leading: np.ndarray,
    cell: float,
    shifts: tuple[int, int],
) -> np.ndarray:
    """The warps with the most votes, at shifts apart from each other. Rivals far behind are dropped."""
    rows, columns, pitch = 2 * shifts[0] + 1, 2 * shifts[1] + 1, responses.shape[2]
    length = (rows - 1) * pitch + columns
    best, votes = np.full(length, -np.inf, np.float32), np.empty(length, np.float32)
    choice, flat = np.zeros(length, np.int32), responses.ravel()
    bends, places = warped(leading, block_basis), block_basis[1]
    for pose in range(3 * len(_TURNS)):
        turn, bend = _TURNS[pose // 3], np.float32(1.5 * (pose % 3 - 1))
        votes[:] = -_pose_cost(0j, turn, shifts) - _POSE_COST * abs(bend) / 3
        for index, block in enumerate(active):
            move = (turn * (places[block] + bend * bends[block]) - places[block]) * np.float32(1 / cell)
            x, y = move.real + _SWING + 0.5, move.imag + _SWING + 0.5
            if 0 <= x < 2 * _SWING + 1 and 0 <= y < 2 * _SWING + 1:
                at = np.uint64((index * responses.shape[1] + int(y)) * pitch + int(x))
                for i in range(np.uint64(length)):
                    votes[i] += flat[at + i]
        for i in range(length):
            choice[i] = pose if votes[i] > best[i] else choice[i]
            best[i] = max(votes[i], best[i])
    tally = np.empty((rows, columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            tally[y, x] = best[y * pitch + x] - _pose_cost(
                complex(x - shifts[1], y - shifts[0]), 1 + 0j, shifts
            )
    rivals, most = np.empty((_RIVALS, len(leading)), np.complex64), tally.max()
    for rival in range(_RIVALS):
        y, x = divmod(tally.argmax(), columns)
        if rival and not tally[y, x] > _CLOSE_VOTE * most:
            return rivals[:rival]
        pose = choice[y * pitch + x]
        for term in range(len(leading)):
            rivals[rival, term] = _TURNS[pose // 3] * 1.5 * (pose % 3 - 1) * leading[term]
        rivals[rival, 0], rivals[rival, 1] = complex(x - shifts[1], y - shifts[0]) * cell, _TURNS[pose // 3]
        tally[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = -np.inf
    return rivals


@kernel
def _bend(
    warp: np.ndarray,
    image: tuple[np.ndarray, complex, float],
    filters: np.ndarray,
    active: np.ndarray,
    bending: tuple[np.ndarray, np.ndarray],
    grid: tuple[float, float, np.ndarray, np.ndarray, np.ndarray, tuple[int, int]],
    window: float,
) -> tuple[float, np.ndarray]:
    """Improve `warp` in place by Newton steps, each block looking through a narrowing Gaussian window."""
    _, cell, places, basis, block_basis, _ = grid
    precision, leading = bending
    start = relative_bend(warp)
    template = filters[1].copy()
    _add_scaled(
        template.ravel(), filters[2].ravel(), _dot(_times(precision, start), leading.view(np.float32))
    )
    cells = sample(image, warped(warp, basis).reshape(places.shape), warp[1])[0]
    likelihoods, fit = _likelihoods(_respond(template, cells, active))
    jacobian = _jacobian(block_basis, active, cell)
    bend, moves = start.copy(), np.zeros(2 * len(active), np.float32)
    for narrowing in (1.0, 0.8):
        pulls, stiffness, _ = _pulls(likelihoods, moves, window * narrowing)
        hessian = _hessian(jacobian, stiffness, precision)
        gradient = _times(jacobian, pulls)
        _add_scaled(gradient, _times(precision, bend), np.float32(-1))
        step = _solve(hessian, gradient)
        for term in range(len(step)):
            bend[term] += step[term]
            _add_scaled(moves, jacobian[term], step[term])
    fit += _pulls(likelihoods, moves, 0.6)[2] - _dot(bend, _times(precision, bend)) / 2
    terms = bend.view(np.complex64)
    if abs(terms[1]) < 0.5 and abs(terms[0]) < 8 * cell:  # false for NaN too
        turn = warp[1]
        warp[0] += turn * terms[0]
        warp[1] += turn * terms[1]
        for term in range(2, len(warp)):
            warp[term] = turn * terms[term]
    return fit, hessian


@kernel
def relative_bend(warp: np.ndarray) -> np.ndarray:
    """The warp with its pose taken out, as (real, imaginary) pairs."""
    bend = np.zeros_like(warp)
    for term in range(2, len(warp)):
        bend[term] = warp[term] * warp[1].conjugate() / (abs(warp[1]) ** 2 + 1e-9)
    return bend.view(np.float32)


@kernel
def _likelihoods(responses: np.ndarray) -> tuple[np.ndarray, float]:
    """Each block's likelihood at each shift, scaled to a peak of 1, and the sum of the peaks' logarithms."""
    blocks, peaks = responses.reshape(len(responses), _STEPS * _STEPS), 0.0
    for block in blocks:
        peak = block.max()
        peaks += _SHARPNESS * peak
        for i in range(len(block)):
            block[i] = np.exp(np.float32(_SHARPNESS) * (block[i] - peak))
    return responses, peaks


@kernel
def _jacobian(block_basis: np.ndarray, active: np.ndarray, cell: float) -> np.ndarray:
    """How far, in cells, each block moves in x and in y with the real and the imaginary part of each term."""
    rows = np.empty((2 * len(block_basis), len(active)), np.complex64)
    for term in range(len(block_basis)):
        for index, block in enumerate(active):
            value = block_basis[term, block] * np.float32(1 / cell)
            rows[2 * term, index], rows[2 * term + 1, index] = value, complex(-value.imag, value.real)
    return rows.view(np.float32)


@kernel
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
        along_x = max(flat_xx - xx / total + x * x, 0.0) * sharp * sharp + 0.05 * sharp
        along_y = max(flat_yy - yy / total + y * y, 0.0) * sharp * sharp + 0.05 * sharp
        limit = 0.9 * np.sqrt(along_x * along_y)
        stiffness[block, 0], stiffness[block, 2] = along_x, along_y
        stiffness[block, 1] = min(max((x * y - xy / total) * sharp * sharp, -limit), limit)
        fit += np.log(total)
    return pulls, stiffness, fit


@kernel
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
    return mean / total, square / total - (mean / total) ** 2 + 0.01


@kernel
def _hessian(jacobian: np.ndarray, stiffness: np.ndarray, precision: np.ndarray) -> np.ndarray:
    hessian, weighted = precision.copy(), np.empty(jacobian.shape[1], np.float32)
    for i in range(len(jacobian)):
        for block in range(len(stiffness)):
            x, y = jacobian[i, 2 * block], jacobian[i, 2 * block + 1]
            weighted[2 * block] = stiffness[block, 0] * x + stiffness[block, 1] * y
            weighted[2 * block + 1] = stiffness[block, 1] * x + stiffness[block, 2] * y
        for j in range(i + 1):
            total = precision[i, j]
            for k in range(len(weighted)):
                total += weighted[k] * jacobian[j, k]
            hessian[i, j] = hessian[j, i] = total
    return hessian


@kernel
def _solve(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Gaussian elimination, which needs no pivoting on a positive definite matrix."""
    upper, solution = matrix.copy(), vector.copy()
    size = len(vector)
    for i in range(size):
        pivot = upper[i].copy()
        for j in range(i + 1, size):
            factor = pivot[j] / pivot[i]
            for k in range(size):
                upper[j, k] -= factor * pivot[k]
            solution[j] -= factor * solution[i]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            solution[i] -= upper[i, j] * solution[j]
        solution[i] /= upper[i, i]
    return solution


@kernel
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def _times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    product = np.empty(len(matrix), np.float32)
    for i in range(len(matrix)):
        product[i] = _dot(matrix[i], vector)
    return product


@kernel
def _add_scaled(target: np.ndarray, values: np.ndarray, factor: np.float32) -> None:
    for i in range(len(target)):
        target[i] += factor * values[i]
