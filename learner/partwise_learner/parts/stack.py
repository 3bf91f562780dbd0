"""One start's networks: a Fuzzy ART network for each scale, matched coarse to fine."""

from typing import NamedTuple

import numpy as np

from .. import art
from ..images.frame import Shape
from ..settings import Settings
from . import candidates, features, recruiting
from .nodes import CHANCE_WINS, Nodes, tally
from .rules import rules_of


class Resonance(NamedTuple):
    """A network's answer to an image: each node's hypothesis, each hypothesis's node, and the candidates."""

    winners: np.ndarray
    chosen: np.ndarray
    allowed: np.ndarray


class NetworkStack:
    """The networks that grow from one prototype. `nodes[0]` is the coarsest scale's."""

    def __init__(self, settings: Settings, shape: Shape, feature_weights: np.ndarray) -> None:
        self._settings, self._rules, self._shape = settings, rules_of(settings), shape
        aspect = shape[1] / shape[0] if self._rules.isotropic else 1.0
        self._strategy = candidates.STRATEGIES[settings.candidates]
        self.nodes = [Nodes.empty() for _ in range(settings.scales)]
        self.networks = [
            art.Network(
                nodes.weights,
                tuple(features.emphasis(feature_weights, used, aspect)),
                features.vigilance(rho, feature_weights, used, aspect),
                settings.alpha,
                self._rules.reset,
            )
            for nodes, used, rho in zip(self.nodes, settings.features, settings.rho, strict=True)
        ]

    def replace(self, nodes: list[Nodes]) -> None:
        self.nodes = nodes
        self.networks = [
            net._replace(weights=new.weights) for net, new in zip(self.networks, nodes, strict=True)
        ]

    def match(self, graph: candidates.RegionGraph, inputs: list[np.ndarray]) -> list[Resonance]:
        """Match each scale's (features, hypotheses) inputs, guided by the matches of the scale above."""
        answers: list[Resonance] = []
        for scale, network in enumerate(self.networks):
            allowed = self._candidates(graph, scale, inputs[scale], answers)
            answers.append(Resonance(*art.resonate(network, inputs[scale], allowed), allowed))
        return answers

    def learn(self, inputs: list[np.ndarray], answers: list[Resonance], kept: float) -> list[float]:
        """Count the matches and update the winners. Returns each scale's weight movement."""
        averaging, movements = self._rules.averages_when_young, []
        for nodes, network, seen, (winners, _, allowed), beta in zip(
            self.nodes, self.networks, inputs, answers, self._settings.beta, strict=True
        ):
            betas = tally(
                nodes.counts, nodes.weights, seen, winners, allowed, self._shape, kept, beta, averaging
            )
            movements.append(art.learn(network, seen, winners, betas, self._rules.shrink))
        return movements

    def try_chance(self, inputs: list[np.ndarray], shift: complex, weight: float) -> None:
        """Count which nodes the image would match if its regions lay elsewhere."""
        stretch = (self._shape[1] / self._shape[0]) ** 0.5
        for nodes, network, seen in zip(self.nodes, self.networks, inputs, strict=True):
            everything = _everything((len(nodes.ids), seen.shape[1]))
            winners = art.resonate(network, features.scatter(seen, shift, stretch), everything)[0]
            nodes.counts[:, CHANCE_WINS] += weight * (winners >= 0)

    def renew(
        self, inputs: list[np.ndarray], answers: list[Resonance], next_id: int, rng: np.random.Generator
    ) -> int:
        """Drop weak and duplicate nodes, and add some for unmatched regions. Returns the next id."""
        renewed = []
        for nodes, network, seen, answer in zip(self.nodes, self.networks, inputs, answers, strict=True):
            renewed.append(
                recruiting.renew(nodes, network, seen[:, answer.chosen < 0], self._settings, next_id, rng)
            )
            next_id = max(next_id, int(renewed[-1].ids.max(initial=0)) + 1)
        self.replace(recruiting.tie_by_geometry(renewed, self._shape))
        return next_id

    def _candidates(
        self, graph: candidates.RegionGraph, scale: int, inputs: np.ndarray, answers: list[Resonance]
    ) -> np.ndarray:
        nodes = self.nodes[scale]
        size = len(nodes.ids), inputs.shape[1]
        if scale == 0 or not self._strategy:
            return _everything(size)
        strict = self._rules.strict_candidates
        coarser = answers[-1].winners, self.nodes[scale - 1].merged, nodes.guides
        if self._strategy == candidates.BY_CENTROID:
            allowed, orphans = np.zeros(size, np.uint8), np.ones(size[0], np.bool_)
        else:
            allowed, orphans = candidates.by_children(graph, scale, strict, *coarser)
        if self._strategy & candidates.BY_CENTROID:
            candidates.add_by_centroid(allowed, graph, scale, strict, inputs, nodes.weights, orphans)
        return allowed


def _everything(size: tuple[int, ...]) -> np.ndarray:
    return np.full(size, candidates.BY_DEFAULT, np.uint8)
