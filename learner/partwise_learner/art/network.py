"""Fuzzy ART (Carpenter, Grossberg and Rosen, 1991), as section 7 of the first paper modifies it.

An input a in [0, 1]^M is complement coded as I = (a, 1 − a), and a node is a box from u to v, stored as
W = (u, 1 − v). The norm |·| sums each feature with an `emphasis`; with emphases of 1 and 0 it is the
textbook's norm over the features in use.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel


class Network(NamedTuple):
    """One scale's network.

    Attributes
    ----------
    weights : (nodes, 2 M) float32
    emphasis : (M,) float32
    rho, alpha : float
        The vigilance and the choice parameter.
    reset : bool
        Whether an input whose choice fails the vigilance test tries the next best, as in the textbook.
        The first paper drops such an input.
    """

    weights: np.ndarray
    emphasis: np.ndarray
    rho: float
    alpha: float
    reset: bool


@kernel
def resonate(network: Network, inputs: np.ndarray, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Let each input choose a node, and each node keep the best input that chose it.

    `inputs` is (M, inputs), and `allowed` (nodes, inputs) says which pairs are candidates. Returns each
    node's input and each input's node, -1 for none.
    """
    weights, emphasis, rho, alpha, reset = network
    count, norm = inputs.shape[1], np.float32(0)
    for share in emphasis:
        norm += share
    enough = np.float32(rho * norm)
    threshold = enough if reset else np.float32(-1)
    overlap, chosen = np.empty(count, np.float32), np.full(count, -1, np.int32)
    best_choice, best_overlap = np.full(count, -1, np.float32), np.zeros(count, np.float32)
    for node in range(len(weights)):
        size = _overlaps(weights, node, emphasis, inputs, overlap)
        scale = np.float32(1 / (alpha + size))
        for i in range(count):
            choice = overlap[i] * scale
            wins = (allowed[node, i] != 0) & (overlap[i] >= threshold) & (choice > best_choice[i])
            best_choice[i] = choice if wins else best_choice[i]
            best_overlap[i] = overlap[i] if wins else best_overlap[i]
            chosen[i] = node if wins else chosen[i]
    winners = np.full(len(weights), -1, np.int32)
    for i in range(count):
        node = chosen[i]
        if best_overlap[i] < enough:
            chosen[i] = -1
        elif node >= 0 and (winners[node] < 0 or best_overlap[i] > best_overlap[winners[node]]):
            winners[node] = i
    return winners, chosen


@kernel
def _overlaps(
    weights: np.ndarray, node: int, emphasis: np.ndarray, inputs: np.ndarray, out: np.ndarray
) -> float:
    """Fill in |I ∧ W| for every input, and give |W|."""
    features, size = len(emphasis), np.float32(0)
    for i in range(len(out)):
        out[i] = 0
    for feature in range(features):
        share, lower, upper = emphasis[feature], weights[node, feature], weights[node, features + feature]
        if share:
            size += share * (lower + upper)
            for i in range(len(out)):
                value = inputs[feature, i]
                complement = np.float32(1) - value
                out[i] += share * (
                    (value if value < lower else lower) + (complement if complement < upper else upper)
                )
    return size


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
    return moved / (2 * count * emphasis.sum()) if count else 0.0


def code(inputs: np.ndarray) -> np.ndarray:
    """The weights of boxes of no size at (M, nodes) inputs."""
    return np.concatenate([inputs, 1 - inputs]).T


def centres(weights: np.ndarray) -> np.ndarray:
    """The middle of each node's box, (nodes, M)."""
    features = weights.shape[1] // 2
    return (weights[:, :features] + 1 - weights[:, features:]) / 2
