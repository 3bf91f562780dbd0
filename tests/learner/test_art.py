import numpy as np
import pytest
from artlib import FuzzyART
from hypothesis import given
from hypothesis import strategies as st

from partwise_learner.art import Network, learn, resonate

FEATURES = 9


def boxes(rng, count):
    lower = rng.uniform(0, 0.9, (count, FEATURES))
    return np.hstack([lower, 1 - lower - rng.uniform(0, 0.1, lower.shape)]).astype(np.float32)


def naive_resonate(network, inputs, allowed):
    emphasis = np.tile(network.emphasis, 2).astype(float)
    chosen, matches = [], []
    for i, values in enumerate(inputs.T):
        overlaps = np.minimum(np.r_[values, 1 - values], network.weights) @ emphasis
        passes = overlaps / sum(network.emphasis) >= network.rho
        eligible = allowed[:, i] & (passes | (not network.reset))
        node = np.argmax(eligible * overlaps / (network.alpha + network.weights @ emphasis))
        chosen.append(node if eligible[node] and passes[node] else -1)
        matches.append(overlaps[node])
    lists = [[i for i, node in enumerate(chosen) if node == each] for each in range(len(network.weights))]
    return [max(members, key=matches.__getitem__, default=-1) for members in lists], chosen


@given(st.integers(0, 1000), st.integers(1, 30), st.integers(1, 70), st.floats(0.6, 0.97), st.booleans())
def test_resonance_agrees_with_a_naive_version(seed, nodes, count, rho, reset):
    rng = np.random.default_rng(seed)
    emphasis = (rng.random(FEATURES) * (rng.random(FEATURES) < 0.5) + np.eye(FEATURES)[seed % FEATURES]) ** 2
    network = Network(boxes(rng, nodes), tuple(emphasis.astype(np.float32)), rho, 0.01, reset)
    inputs, allowed = rng.random((FEATURES, count), np.float32), rng.random((nodes, count)) < 0.8
    winners, chosen = resonate(network, inputs, allowed.astype(np.uint8))
    assert (list(winners), list(chosen)) == naive_resonate(network, inputs, allowed)


def test_choice_vigilance_and_update_agree_with_artlib():
    rng = np.random.default_rng(0)
    samples = np.clip(
        rng.random((6, FEATURES))[rng.integers(0, 6, 200)] + rng.normal(0, 0.05, (200, FEATURES)), 0, 1
    )
    peer = FuzzyART(rho=0.85, alpha=0.001, beta=0.3).fit(np.hstack([samples, 1 - samples]))
    weights, labels = np.empty((0, 2 * FEATURES), np.float32), []
    for sample in samples.astype(np.float32):
        network, inputs = (
            Network(weights, (np.float32(1),) * FEATURES, 0.85, 0.001, True),
            sample[:, None].copy(),
        )
        winners, (node,) = resonate(network, inputs, np.ones((len(weights), 1), np.uint8))
        learn(network, inputs, winners, np.full(len(weights), 0.3), 0.0)
        labels.append(node if node >= 0 else len(weights))
        if node < 0:
            weights = np.vstack([weights, np.r_[sample, 1 - sample]])
    assert labels == list(peer.labels_)
    assert weights == pytest.approx(np.array(peer.W), abs=1e-5)


def test_boxes_swell_under_the_textbook_rule_but_not_with_shrinking():
    def size_after_a_long_stream(shrink):
        rng = np.random.default_rng(0)
        network = Network(
            np.full((1, 2 * FEATURES), 0.5, np.float32), (np.float32(1),) * FEATURES, 0.5, 0.001, True
        )
        for sample in rng.normal(0.5, 0.05, (2000, FEATURES, 1)).astype(np.float32):
            learn(network, sample, np.zeros(1, np.int32), np.full(1, 0.1), shrink)
        return 1 - network.weights.sum() / FEATURES

    assert size_after_a_long_stream(0.0) > 0.2
    assert size_after_a_long_stream(1.0) < 0.01
