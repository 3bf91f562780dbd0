"""Fuzzy ART (Carpenter, Grossberg and Rosen, 1991), as section 7 of Perrin et al. modify it.

An input a in [0, 1]^M is complement coded as I = (a, 1 − a), and a node is a box from u to v, stored as
W = (u, 1 − v). The norm |·| sums each feature with an `emphasis`; with emphases of 1 and 0 it is the
textbook's norm over the features in use.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..jit import inlined, kernel, lean, subkernel
from ..lanes import LANES, Lanes, filled, lesser, load, reaching, store

_BINS = 32  # of the sort that lets a node skip distant inputs; more skip more, and cost more to set up
_ROUNDING = 1e-5  # added to the slack, so that skipping never drops an input that would just pass

_lowest_bit: Any = trailing_zeros


class Network(NamedTuple):
    """One scale's Fuzzy ART network. A node is a box in the unit cube of M features.

    Attributes
    ----------
    weights : (nodes, 2 M) float32
        Each box's lower corner, and then the complement of its upper corner.
    emphasis : M float32
        Each feature's weight in the norm. A tuple, so that the compiler knows M.
    rho, alpha : float
        The vigilance and the choice parameter.
    reset : bool
        Whether an input whose choice fails the vigilance test tries the next best, as in the textbook.
        Perrin et al. drop such an input.

    Examples
    --------
    One node, the box from (0.2, 0.2) to (0.3, 0.3), is offered two inputs. Only the second is near enough.

    >>> import numpy as np
    >>> from partwise_learner.art import Network, learn, resonate
    >>> box = np.array([[0.2, 0.2, 0.7, 0.7]], np.float32)
    >>> network = Network(box, emphasis=(np.float32(1),) * 2, rho=0.8, alpha=0.001, reset=True)
    >>> inputs = np.array([[0.9, 0.1], [0.9, 0.25]], np.float32)  # a column an input
    >>> winners, chosen = resonate(network, inputs, np.ones((1, 2), np.uint8))
    >>> chosen.tolist()
    [-1, 0]

    At a learning rate of 1, the box grows to hold it.

    >>> movement = learn(network, inputs, winners, np.ones(1), 0.0)
    >>> network.weights
    array([[0.1, 0.2, 0.7, 0.7]], dtype=float32)

    References
    ----------
    G. A. Carpenter, S. Grossberg and D. B. Rosen, "Fuzzy ART", Neural Networks, 1991.
    """

    weights: np.ndarray
    emphasis: tuple[np.float32, ...]
    rho: float
    alpha: float
    reset: bool


@kernel
def resonate(network: Network, inputs: np.ndarray, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Let each input choose a node, and each node keep the best input that chose it.

    `inputs` is (M, inputs), and `allowed` (nodes, inputs) says which pairs are candidates. Returns each
    node's input and each input's node, -1 for none.
    """
    return resonate_with(network, inputs, _is_allowed, allowed, 1.0)[:2]


@lean
def _is_allowed(allowed: np.ndarray, node: int, i: int) -> float:
    return 1.0 if allowed[node, i] else 0.0


@subkernel
def resonate_with(
    network: Network, inputs: np.ndarray, tolerance: Callable[..., float], context: Any, widest: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `resonate`, where `tolerance(context, node, input)` scales the 1 − ρ of a pair, up to `widest`.

    At 0 the pair is no candidate. It is asked only of the few pairs that might win.
    Also returns which nodes' inputs would have passed at a tolerance of 1.
    """
    weights, emphasis, rho, alpha, reset = network
    norm, key = 0.0, 0
    for feature, share in enumerate(emphasis):
        norm += float(share)
        key = feature if share > emphasis[key] else key
    # A box further than the slack from an input neither passes nor outbids one that does, so it is skipped.
    (order, table, starts), count = _binned(inputs, key), inputs.shape[1]
    slack = widest * (1 - rho) * norm + _ROUNDING
    reach = slack / emphasis[key]
    overlaps, chosen = np.empty(LANES, np.float32), np.full(count, -1, np.int32)
    best_choice, best_overlap = np.full(count, -1, np.float32), np.zeros(count, np.float32)
    for node in range(len(weights)):
        low = starts[_bin(weights[node, key] - reach)]
        high = starts[_bin(1 - weights[node, len(emphasis) + key] + reach) + 1]
        size = _size(weights, node, emphasis)
        scale, least = np.float32(1 / (alpha + size)), filled((norm if reset else size) - slack)
        for start in range(low, high, LANES):
            lanes = _overlaps(weights, node, emphasis, table, start)
            near = reaching(lanes, least) & ((1 << min(high - start, LANES)) - 1)
            store(overlaps, 0, lanes)
            while near:
                lane, near = _lowest_bit(near), near & (near - 1)
                i, overlap = order[start + lane], overlaps[lane]
                allowance = tolerance(context, node, np.int64(i)) if overlap * scale > best_choice[i] else 0.0
                passes = overlap >= np.float32(norm - allowance * (1 - rho) * norm)
                if allowance and (passes or not reset):
                    best_choice[i], best_overlap[i] = overlap * scale, overlap
                    chosen[i] = node if passes else -1
    winners, sure = np.full(len(weights), -1, np.int32), np.zeros(len(weights), np.bool_)
    for i, taker in enumerate(chosen):
        if taker >= 0 and (winners[taker] < 0 or best_overlap[i] > best_overlap[winners[taker]]):
            winners[taker], sure[taker] = i, best_overlap[i] >= np.float32(norm - (1 - rho) * norm)
    return winners, chosen, sure


@subkernel
def _bin(value: float) -> int:
    return int(min(value, 0.999) * _BINS) if value > 0 else 0


@subkernel
def _binned(inputs: np.ndarray, key: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort by one feature: the order, a flat table with spare lanes, and the bins' starts."""
    features, count = inputs.shape
    starts, order = np.zeros(_BINS + 2, np.uint32), np.empty(count, np.uint32)
    for i in range(count):
        starts[_bin(inputs[key, i]) + 2] += 1
    for step in range(2, len(starts)):
        starts[step] += starts[step - 1]
    for i in range(count):
        step = _bin(inputs[key, i]) + 1
        order[starts[step]] = i
        starts[step] += 1
    table = np.zeros((features, count + LANES), np.float32)
    for feature in range(features):
        for place in range(count):
            table[feature, place] = inputs[feature, order[place]]
    return order, table.ravel(), starts


@inlined
def _size(weights: np.ndarray, node: int, emphasis: tuple[np.float32, ...]) -> np.float32:
    """|W|."""
    size = np.float32(0)
    for feature in range(len(emphasis)):
        size += emphasis[feature] * (weights[node, feature] + weights[node, len(emphasis) + feature])
    return size


@inlined
def _overlaps(
    weights: np.ndarray, node: int, emphasis: tuple[np.float32, ...], table: np.ndarray, start: int
) -> Lanes:
    """|I ∧ W| for the inputs of a flat table, from `start`."""
    total, pitch = filled(0), len(table) // len(emphasis)
    for feature in range(len(emphasis)):
        values = load(table, feature * pitch + start)
        lower, upper = filled(weights[node, feature]), filled(weights[node, len(emphasis) + feature])
        total += filled(emphasis[feature]) * (lesser(values, lower) + lesser(filled(1) - values, upper))
    return total


@kernel
def learn(
    network: Network, inputs: np.ndarray, winners: np.ndarray, betas: np.ndarray, shrink: float
) -> float:
    """Set W ← β(I ∧ W) + (1 − β)W for each winning node, and give their mean movement.

    That rule only grows a box. `shrink` also pulls W toward I, at that multiple of β. A feature with no
    emphasis follows its running mean, so that it still describes the node.
    """
    weights, emphasis = network.weights, network.emphasis
    features = len(emphasis)
    moved = count = 0.0
    for node in range(len(winners)):
        if winners[node] < 0:
            continue
        count += 1
        for column in range(2 * features):
            feature = column if column < features else column - features
            value, old = inputs[feature, winners[node]], weights[node, column]
            value = value if column < features else 1 - value
            new = value
            if emphasis[feature]:
                new = min(value, old)
                new += shrink * (value - new)
            weights[node, column] = old + betas[node] * (new - old)
            moved += emphasis[feature] * abs(weights[node, column] - old)
    return moved / (2 * count * float(sum(emphasis))) if count else 0.0


def code(inputs: np.ndarray) -> np.ndarray:
    """The weights of boxes of no size at (M, nodes) inputs."""
    return np.concatenate([inputs, 1 - inputs]).T


def centres(weights: np.ndarray) -> np.ndarray:
    """The middle of each node's box, (nodes, M)."""
    features = weights.shape[1] // 2
    return (weights[:, :features] + 1 - weights[:, features:]) / 2


@inlined
def centre(weights: np.ndarray, node: int, feature: int) -> float:
    """One value of `centres`, for kernels."""
    return (weights[node, feature] + 1 - weights[node, weights.shape[1] // 2 + feature]) / 2
