"""Where nodes come from and when they go: prototypes, recruiting, pruning, and ties between scales."""

import numpy as np

from .. import art
from ..images.frame import Shape
from ..jit import kernel
from ..settings import Settings
from . import features
from .candidates import RegionGraph
from .nodes import CHANCE_WINS, GUIDES, TRIALS, WINS, Nodes

_HOPELESS = (
    0.15  # a node goes once its salience is surely under this; higher frees room, and loses rare parts
)
_BENEFIT_OF_DOUBT = 0.5  # standard errors granted to a node's salience; more keeps young nodes for longer
_ROOM_FOR_RECRUITS = 0.2  # of a network; more finds new parts sooner, and holds fewer proven ones
_LEAST_LUCK = 0.3  # a recruit's boldness is scaled at random down to this, so that faint regions get a turn


def from_prototype(graph: RegionGraph, inputs: list[np.ndarray], limit: int, next_id: int) -> list[Nodes]:
    """A node for each hypothesis of an image, tied as its tree is. Past the limit, merged ones go first."""
    first, parents, starts, neighbours, anchored, members = graph
    networks = []
    for scale, seen in enumerate(inputs):
        rows = members[anchored[first[scale]] : anchored[first[scale + 1]]]
        # Single regions come first and in order, so a region's number is also its node's.
        kept = np.argsort((rows != rows[:, :1]).sum(axis=1), kind="stable")[:limit]
        nodes = Nodes.fresh(art.network.code(seen[:, kept]), next_id)
        nodes.merged[:] = rows[kept] - first[scale]
        for node, region in enumerate(rows[kept, 0] if scale else ()):
            near = [region, *rows[kept[node], 1:], *neighbours[starts[region] : starts[region + 1]]]
            guides = [guide for guide in dict.fromkeys(parents[near] - first[scale - 1]) if guide < limit]
            nodes.guides[node, : len(guides)] = guides[:GUIDES]
        networks.append(nodes)
        next_id += len(kept)
    return networks


def renew(
    nodes: Nodes,
    network: art.Network,
    unmatched: np.ndarray,
    settings: Settings,
    next_id: int,
    rng: np.random.Generator,
) -> Nodes:
    """The nodes worth keeping, then new ones for some (features, n) unmatched hypotheses, bold ones first."""
    unmatched = unmatched[:, abs(unmatched[features.CONTRAST] - 0.5) > features.FAINT]
    boldness = abs(unmatched[features.CONTRAST] - 0.5) * rng.uniform(_LEAST_LUCK, 1, unmatched.shape[1])
    recruits = art.network.code(unmatched[:, np.argsort(-boldness, kind="stable")[: settings.max_nodes]])
    bounds = salience_bound(nodes)
    hopeful = np.argsort(-bounds, kind="stable")[: int(settings.max_nodes * (1 - _ROOM_FOR_RECRUITS))]
    hopeful = hopeful[bounds[hopeful] > _HOPELESS]
    kept = hopeful[np.argsort(-nodes.counts[hopeful, WINS], kind="stable")]
    weights = np.concatenate([nodes.weights[kept], recruits])
    distinct = np.flatnonzero(originals(weights, network) == np.arange(len(weights)))[: settings.max_nodes]
    kept = kept[distinct[distinct < len(kept)]]
    added = len(distinct) - len(kept)
    counts = np.concatenate([nodes.counts[kept], np.zeros((added, nodes.counts.shape[1]))])
    return Nodes.untied(
        weights[distinct], counts, np.concatenate([nodes.ids[kept], next_id + np.arange(added)])
    )


def salience_bound(nodes: Nodes) -> np.ndarray:
    """An upper confidence bound on each node's salience."""
    trials = nodes.counts[:, TRIALS] + 1
    return (
        nodes.counts[:, WINS] - nodes.counts[:, CHANCE_WINS] + _BENEFIT_OF_DOUBT * np.sqrt(trials)
    ) / trials


def originals(weights: np.ndarray, network: art.Network) -> np.ndarray:
    """For each node, the first within the distance that the vigilance allows: itself, if it is new."""
    reach = (1 - network.rho) * float(sum(network.emphasis))
    return _originals(np.ascontiguousarray((art.network.centres(weights) * network.emphasis).T), reach)


@kernel
def _originals(points: np.ndarray, reach: float) -> np.ndarray:
    count = points.shape[1]
    firsts, distances = np.arange(count), np.empty(count, np.float32)
    for node in range(count):
        if firsts[node] == node:
            later = distances[node + 1 :]
            for other in range(len(later)):
                later[other] = 0
            for row in points:
                own, others = row[node], row[node + 1 :]
                for other in range(len(later)):
                    later[other] += abs(others[other] - own)
            for other in range(node + 1, count):
                firsts[other] = node if distances[other] < reach and firsts[other] == other else firsts[other]
    return firsts


def tie_by_geometry(networks: list[Nodes], shape: Shape) -> list[Nodes]:
    """Give each node as guides the dependable coarser nodes that cover it, likeliest first."""
    middles = [art.network.centres(nodes.weights) for nodes in networks]
    places = [features.places_of(middle, shape) for middle in middles]
    for scale in range(1, len(networks)):
        cover = features.moments_of(middles[scale - 1], shape)
        _tie(networks[scale].guides, places[scale], places[scale - 1], cover, networks[scale - 1].frequency)
    return networks


@kernel
def _tie(
    guides: np.ndarray, places: np.ndarray, coarse: np.ndarray, moments: np.ndarray, rates: np.ndarray
) -> None:
    merits = np.empty(len(coarse))
    for node in range(len(places)):
        for other in range(len(coarse)):
            xx, xy, yy = moments[other, 0], moments[other, 1], moments[other, 2]
            x, y = (places[node] - coarse[other]).real, (places[node] - coarse[other]).imag
            squared = (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy + 1e-6)
            merits[other] = rates[other] * (1 - squared / 4)  # a filled ellipse ends at two deviations
        for guide in range(GUIDES):
            best, merit = -1, 0.0
            for other in range(len(coarse)):
                if merits[other] > merit:
                    best, merit = other, merits[other]
            guides[node, guide] = best
            if best >= 0:
                merits[best] = 0
