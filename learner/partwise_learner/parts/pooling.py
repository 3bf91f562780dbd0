"""Pooling the nodes of two categories that were learned apart."""

import math

import numpy as np

from .. import art
from ..images.frame import Shape
from ..pose.sampling import unwarped
from . import consensus, features, recruiting
from .finder import PartFinder
from .graph import turned
from .names import Name
from .nodes import WINS, Nodes
from .rules import rules_of


def pool(finder: PartFinder, other: PartFinder, warp: np.ndarray) -> None:
    """Take in another finder's nodes. `warp` leads from this frame to the other's. Rank before any match."""
    for stack, more in zip(finder.stacks, other.stacks[: other.started], strict=False):
        joined = []
        for ours, theirs in zip(stack.nodes, more.nodes, strict=True):
            ids = finder.ids.next + np.arange(len(theirs.ids))
            finder.ids.next += len(ids)
            carried = Nodes.untied(
                _carried(theirs.weights, warp, finder.shape, other.shape), theirs.counts, ids
            )
            joined.append(_joined(ours, carried, finder))
        recruits = rules_of(finder.settings).recruits
        stack.replace(recruiting.tie_by_geometry(joined, finder.shape) if recruits else joined)
    take_names(finder, other, warp)


def take_names(finder: PartFinder, other: PartFinder, warp: np.ndarray) -> None:
    """The other's names go to their parts' twins here, unless those have names of their own."""
    for name in other.names:
        if name.text not in finder.name_of.values():
            place = complex(unwarped(warp, np.array([complex(name.x, name.y)]), finder.shape)[0])
            finder.names.append(
                Name(name.text, 0, place.real, place.imag, name.radius / abs(complex(warp[1])))
            )


def _carried(weights: np.ndarray, warp: np.ndarray, shape: Shape, other_shape: Shape) -> np.ndarray:
    """The other frame's boxes, moved, turned and resized into this one."""
    middles = art.network.centres(weights).astype(float)
    places, turn = unwarped(warp, features.places_of(middles, other_shape), shape), complex(warp[1])
    moments = turned(features.moments_of(middles, other_shape), 1 / turn)
    carried = features.with_geometry(middles, places, moments, shape)
    carried[:, features.AREA] *= math.prod(other_shape) / math.prod(shape) / abs(turn) ** 2
    return np.clip(weights + np.hstack([carried - middles, middles - carried]), 0, 1)


def _joined(ours: Nodes, theirs: Nodes, finder: PartFinder) -> Nodes:
    """Pool the nodes that the consensus pairs, and keep the best of all."""
    settings, rules = finder.settings, rules_of(finder.settings)
    both = Nodes.joined([ours, theirs])
    owners = np.repeat([0, 1], [len(ours.ids), len(theirs.ids)])
    order = np.lexsort((-both.counts[:, WINS], owners))
    middles = art.network.centres(both.weights[order])
    groups = consensus.group(
        middles, 0 * owners, owners, settings, finder.shape, rules.pooling_reach, distinct=True
    )
    rows, counts = order[groups.heads], groups.total(both.counts[order])
    weights = groups.mean(both.weights[order], both.counts[order, WINS])
    if not rules.recruits:
        back = np.argsort(rows)[: len(ours.ids)]
        return ours._replace(weights=weights[back].astype(np.float32), counts=counts[back])
    pooled = Nodes.untied(weights, counts, both.ids[rows])
    best = np.argsort(-pooled.salience, kind="stable")[: settings.max_nodes]
    return Nodes.untied(weights[best], counts[best], pooled.ids[best])
