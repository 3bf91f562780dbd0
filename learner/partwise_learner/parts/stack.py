"""One start's networks: a Fuzzy ART network for each scale, matched coarse to fine."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from .. import art
from ..art.network import resonate_with
from ..images.frame import Shape
from ..jit import kernel, subkernel
from ..settings import FEATURES, Settings
from . import candidates, features, recruiting
from .candidates import BY_CENTROID, BY_CHILDREN, BY_DEFAULT, BY_PRIMING, PRIMED, PRIMING, RegionGraph
from .nodes import CHANCE_WINS, Nodes, tally
from .rules import rules_of

_FEATURE_COUNT = len(FEATURES)
_as_tuple: Any = to_fixed_tuple


class Resonance(NamedTuple):
    """A stack's answer to an image. Nodes and hypotheses are counted through all scales, and -1 is none.

    Attributes
    ----------
    winners, reasons : (nodes,)
        Each node's hypothesis, and why that was a candidate.
    chosen : (hypotheses,)
        Each hypothesis's node.
    """

    winners: np.ndarray
    reasons: np.ndarray
    chosen: np.ndarray


class _Networks(NamedTuple):
    """All scales' nodes, end to end. Scale s has those from `first[s]`, and a row of the next three."""

    nodes: Nodes
    first: np.ndarray
    emphasis: np.ndarray
    rho: np.ndarray
    beta: np.ndarray
    alpha: float
    reset: bool
    strategy: int
    strict: bool


class NetworkStack:
    """The networks that grow from one prototype. `nodes[0]` is the coarsest scale's."""

    def __init__(self, settings: Settings, shape: Shape, feature_weights: np.ndarray) -> None:
        self._settings, self._rules, self._shape = settings, rules_of(settings), shape
        aspect = shape[1] / shape[0] if self._rules.isotropic else 1.0
        vigilances = [
            features.vigilance(rho, feature_weights, used, aspect)
            for rho, used in zip(settings.rho, settings.features, strict=True)
        ]
        self._networks = _Networks(
            Nodes.empty(),
            np.zeros(settings.scales + 1, np.int64),
            np.array([features.emphasis(feature_weights, used, aspect) for used in settings.features]),
            np.array(vigilances),
            np.array(settings.beta, float),
            float(settings.alpha),
            self._rules.reset,
            candidates.STRATEGIES[settings.candidates],
            self._rules.strict_candidates,
        )
        self.replace([Nodes.empty()] * settings.scales)

    def replace(self, nodes: list[Nodes]) -> None:
        joined, first = Nodes.joined(nodes), np.cumsum([0] + [len(each.ids) for each in nodes])
        self._networks = self._networks._replace(nodes=joined, first=first)
        self.nodes = [
            Nodes(*(column[low:high] for column in joined)) for low, high in pairwise(first.tolist())
        ]

    def network(self, scale: int) -> art.Network:
        _, _, emphasis, rho, _, alpha, reset, _, _ = self._networks
        return art.Network(self.nodes[scale].weights, tuple(emphasis[scale]), float(rho[scale]), alpha, reset)

    def match(self, graph: RegionGraph, measured: np.ndarray) -> Resonance:
        """Match the (features, hypotheses), each scale guided by the matches of the one above."""
        return Resonance(*_match(self._networks, graph, measured))

    def learn(self, measured: np.ndarray, answer: Resonance, kept: float) -> np.ndarray:
        """Count the matches and update the winners. Returns each scale's weight movement."""
        pace = kept, self._rules.averages_when_young, self._rules.shrink
        return _learn(self._networks, measured, answer, self._shape, *pace)

    def try_chance(self, graph: RegionGraph, scattered: np.ndarray, weight: float) -> None:
        """Count which nodes match an image whose regions have been put elsewhere."""
        winners = _match(self._networks._replace(strategy=BY_DEFAULT), graph, scattered)[0]
        self._networks.nodes.counts[:, CHANCE_WINS] += weight * (winners >= 0)

    def renew(self, unmatched: list[np.ndarray], next_id: int, rng: np.random.Generator) -> int:
        """Drop weak and duplicate nodes, and add some for each scale's `unmatched`. Returns the next id."""
        renewed = []
        for scale, nodes in enumerate(self.nodes):
            network = self.network(scale)
            renewed.append(recruiting.renew(nodes, network, unmatched[scale], self._settings, next_id, rng))
            next_id = max(next_id, int(renewed[-1].ids.max(initial=0)) + 1)
        self.replace(recruiting.tie_by_geometry(renewed, self._shape))
        return next_id


@subkernel
def _network(networks: _Networks, scale: int) -> art.Network:
    weights = networks.nodes.weights[networks.first[scale] : networks.first[scale + 1]]
    emphasis = _as_tuple(networks.emphasis[scale], _FEATURE_COUNT)
    return art.Network(weights, emphasis, networks.rho[scale], networks.alpha, networks.reset)


@kernel
def _match(
    networks: _Networks, graph: RegionGraph, measured: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    nodes, first = networks.nodes, networks.first
    winners, reasons = np.full(first[-1], -1, np.int32), np.zeros(first[-1], np.int32)
    chosen = np.full(measured.shape[1], -1, np.int32)
    for scale in range(len(first) - 1):
        above, own = first[max(scale - 1, 0)], first[scale]
        strategy = networks.strategy if scale else BY_DEFAULT
        network, guides = _network(networks, scale), nodes.guides[own : first[scale + 1]]
        offers = candidates.no_offers(graph, scale, strategy, networks.strict, guides, own - above)
        if strategy & BY_CHILDREN:
            candidates.offer_children(offers, graph, scale, winners[above:own], nodes.merged[above:own])
        if strategy & BY_CENTROID:
            candidates.offer_centroids(offers, graph, scale, measured, network.weights)
        low = graph.first_hypothesis[graph.first_region[scale]]
        inputs, widest = measured[:, low : low + len(offers.members)], PRIMING if strategy == PRIMED else 1.0
        won, took, sure = resonate_with(network, inputs, candidates.tolerance, offers, widest)
        for node, i in enumerate(won):
            if i >= 0:
                winners[own + node] = low + i
                reasons[own + node] = candidates.reason(offers, node, i) if sure[node] else BY_PRIMING
        for i, node in enumerate(took):
            chosen[low + i] = own + node if node >= 0 else -1
    return winners, reasons, chosen


@kernel
def _learn(
    networks: _Networks,
    measured: np.ndarray,
    answer: Resonance,
    shape: tuple[int, int],
    kept: float,
    averaging: bool,
    shrink: float,
) -> np.ndarray:
    movements = np.empty(len(networks.beta))
    for scale, beta in enumerate(networks.beta):
        rows, network = slice(networks.first[scale], networks.first[scale + 1]), _network(networks, scale)
        counts, reasons = networks.nodes.counts[rows], answer.reasons[rows]
        winners = answer.winners[rows].copy()
        for node, reason in enumerate(reasons):
            winners[node] = -1 if reason == BY_PRIMING else winners[node]
        betas = tally(counts, network.weights, measured, (winners, reasons), shape, kept, beta, averaging)
        movements[scale] = art.learn(network, measured, winners, betas, shrink)
    return movements
