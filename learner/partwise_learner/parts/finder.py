"""All of a category's networks, and the parts that they stand for."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..images.frame import Shape
from ..jit import brief
from ..pose.grid import grid_for
from ..settings import Settings
from . import features, recruiting
from .candidates import RegionGraph
from .catalogue import BEST, Catalogue, note_found, rows_of
from .graph import Graph, twins
from .names import Name, name_at, rebound
from .nodes import Nodes
from .ranking import compile_catalogue
from .rules import rules_of
from .stack import NetworkStack, Resonance
from .survey import LEAST_FREQUENCY, SURVEYED
from .wholes import MAX_WHOLES, Located, Wholes

_DISTINCT = 0.03  # the mean difference in brightness between two prototypes; less would let in near-repeats
_LEAST_REGIONS = 3  # of a prototype
_GOLDEN_PAIR = complex(0.7548776662466927, 0.5698402909980532)  # steps that fill the unit square evenly
_LEAST_SHIFT = 0.1  # of the frame; a smaller shift would leave true matches in the test of chance


class Findings(NamedTuple):
    """An image's regions against the networks.

    Attributes
    ----------
    regions : RegionGraph
    measured : (features, hypotheses)
    answers : one for each start
    winners : (rows of the catalogue,)
        The hypothesis, counted through all scales, that each matched, or -1.
    share_found : float
        Of the best details' salience.
    wholes : Located
    """

    regions: RegionGraph
    measured: np.ndarray
    answers: list[Resonance]
    winners: np.ndarray
    share_found: float
    wholes: Located

    def by_scale(self, values: np.ndarray) -> list[np.ndarray]:
        """Each scale's share of (..., hypotheses) values."""
        bounds = self.regions.first_hypothesis[self.regions.first_region].tolist()
        return [values[..., low:high] for low, high in pairwise(bounds)]


@dataclass
class Ids:
    """The next node's id. A model's categories share one, so that an id names one part of the model."""

    next: int = 1


class PartFinder:
    """A stack of networks for each start, of which `started` have a prototype, and their ranked consensus.

    The consensus's best, `parts`, are the details. With the `wholes` they make up the `graph`.
    """

    def __init__(self, settings: Settings, shape: Shape, feature_weights: np.ndarray, ids: Ids) -> None:
        self.settings, self.shape, self.feature_weights = settings, shape, feature_weights
        self.stacks = [NetworkStack(settings, shape, feature_weights) for _ in range(settings.starts)]
        self.prototypes = np.zeros((settings.starts, math.prod(grid_for(shape).cells)), np.float32)
        self.started, self.ids = 0, ids
        self.wholes = Wholes.blank()
        self.names: list[Name] = []
        self.publish(Catalogue.empty())

    @property
    def networks(self) -> list[Nodes]:
        return [nodes for stack in self.stacks for nodes in stack.nodes]

    def match(self, regions: RegionGraph, measured: np.ndarray, wholes: Located) -> Findings:
        """Match an image's (features, hypotheses) from coarse to fine."""
        answers = [stack.match(regions, measured) for stack in self.stacks[: max(self.started, 1)]]
        by_node = np.concatenate([each.winners for each in answers]) if answers[1:] else answers[0].winners
        found = _gather(by_node, self.catalogue.finders, self.parts.salience)
        return Findings(regions, measured, answers, *found, wholes)

    def try_chance(self, findings: Findings, images: int, weight: float) -> None:
        """Count which nodes would match if the regions of this, the `images`th image, lay elsewhere."""
        step = (images + self.settings.seed % 1009 * 1013) * _GOLDEN_PAIR  # primes keep the seeds apart
        across, down = (_LEAST_SHIFT + (1 - 2 * _LEAST_SHIFT) * (x % 1) for x in (step.real, step.imag))
        stretch = (self.shape[1] / self.shape[0]) ** 0.5
        scattered = features.scatter(findings.measured, complex(across, down), stretch)
        for stack in self.stacks[: self.started]:
            stack.try_chance(findings.regions, scattered, weight)

    def learn(self, findings: Findings, kept: float) -> np.ndarray:
        """Count the matches and update the winners. Returns each scale's weight movement."""
        movements = [
            stack.learn(findings.measured, answer, kept)
            for stack, answer in zip(self.stacks, findings.answers, strict=False)
        ]
        note_found(self.catalogue.record, findings.winners, kept)
        return np.mean(movements, axis=0) if movements[1:] else movements[0]

    def recruit(self, findings: Findings, images: int) -> None:
        """Replace weak nodes by unmatched regions. Until the next ranking, a part may lack a node."""
        if rules_of(self.settings).recruits:
            finders, before = self.catalogue.finders, self._node_ids()
            rng = np.random.default_rng([self.settings.seed, images])
            inputs = findings.by_scale(findings.measured)
            for stack, answer in zip(self.stacks[: self.started], findings.answers, strict=False):
                free = findings.by_scale(answer.chosen < 0)
                unmatched = [each[:, columns] for each, columns in zip(inputs, free, strict=True)]
                self.ids.next = stack.renew(unmatched, self.ids.next, rng)
            finders[:] = np.append(rows_of(before, self._node_ids()), -1)[finders]

    def adopt(self, findings: Findings, brightness: np.ndarray) -> bool:
        """Make an image the prototype of the next start, if it has regions and differs from the others."""
        differences = abs(self.prototypes[: self.started] - brightness).mean(axis=1)
        if np.diff(findings.regions.first_region)[-1] < _LEAST_REGIONS or (differences < _DISTINCT).any():
            return False
        self.prototypes[self.started] = brightness
        inputs = findings.by_scale(findings.measured)
        nodes = recruiting.from_prototype(findings.regions, inputs, self.settings.max_nodes, self.ids.next)
        self.stacks[self.started].replace(nodes)
        self.ids.next += sum(len(scale.ids) for scale in nodes)
        self.started += 1
        return True

    def rank(self, images: int, coherence: float) -> None:
        self.wholes = self.wholes.take(self.wholes.frequency >= LEAST_FREQUENCY).recentred()
        named = np.array([name.id for name in self.names], np.int64)
        self.publish(
            compile_catalogue(
                self.networks, self.settings, self.shape, self.catalogue, images, coherence, named
            )
        )

    def add_wholes(self, new: Wholes, images: int) -> None:
        """Each takes the id of the whole that it replaces or, once ids may be relied on, of its twin."""
        old, details = self.wholes, self.parts.middles
        shapes = features.places_of(details, self.shape), features.moments_of(details, self.shape)
        heirs = np.hstack([new.overlaps(old) > 0.5, twins(new.shapes(), shapes) & (images > SURVEYED)])
        ids, taken = np.append(old.ids, self.parts.ids), set[int]()
        for row, inherits in enumerate(heirs):
            allowed = (
                id_
                for n, id_ in enumerate(ids.tolist())
                if inherits[n] and (n < len(old.ids) or id_ not in old.ids)
            )
            new.ids[row] = next((id_ for id_ in allowed if id_ not in taken), self.ids.next)
            self.ids.next += int(new.ids[row] == self.ids.next)
            taken.add(int(new.ids[row]))
        wholes = old.take(~np.isin(old.ids, new.ids)).plus(new)
        self.wholes = wholes.take(np.arange(min(len(wholes.ids), MAX_WHOLES)))
        self.publish(self.catalogue)

    def name(self, id_: int, text: str | None) -> None:
        """Name one of the graph's parts, or with None take its name away."""
        names = [name for name in self.names if name.id != id_]
        self.names = names + ([name_at(text, self.graph.ids.tolist().index(id_), self.graph)] if text else [])

    @property
    def name_of(self) -> dict[int, str]:
        return {name.id: name.text for name in self.names}

    def publish(self, catalogue: Catalogue) -> None:
        """Take a catalogue, and work out what every match needs of it."""
        self.catalogue, self.parts = catalogue, catalogue.parts()
        self.scales = catalogue.networks % self.settings.scales
        self.graph = Graph.of(self.wholes, self.parts, self.settings, self.shape)
        self.names = rebound(self.names, self.graph)

    def _node_ids(self) -> np.ndarray:
        return np.concatenate([nodes.ids for nodes in self.networks])


@brief
def _gather(by_node: np.ndarray, finders: np.ndarray, salience: np.ndarray) -> tuple[np.ndarray, float]:
    """Each listed region's hypothesis, and the share of the best parts' salience that is found."""
    winners = np.empty(len(finders), np.int64)
    found, sought = 0.0, 1e-9
    for row in range(len(finders)):
        winners[row] = -1
        for node in finders[row]:
            winners[row] = by_node[node] if winners[row] < 0 and node >= 0 else winners[row]
        if row < min(len(salience), 2 * BEST):
            found += salience[row] * (winners[row] >= 0)
            sought += salience[row]
    return winners, found / sought
