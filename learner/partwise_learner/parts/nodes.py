"""The nodes of one network: their weights, their counts and their ties to the coarser network."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..art.network import centre
from ..jit import subkernel
from ..settings import FEATURES
from .candidates import BY_CENTROID, BY_CHILDREN
from .features import HEIGHT, OCTAVES, WIDTH, X, Y

GUIDES = 4  # more find a node when its parent is missed, and narrow the search less
_IMAGINED_MISSES = 10  # keep a lucky young node modest, and slow a true one's rise
_LN_2 = 0.69

# Columns of `counts`. The first five fade with the half-life.
TRIALS, WINS, CHANCE_WINS, SCATTER, MISFIT, TOTAL_WINS, CHILD_WINS, CENTROID_WINS = range(8)
FADING = 5


class Nodes(NamedTuple):
    """Rows for each node.

    Attributes
    ----------
    weights : (nodes, 2 features) float32
        The ART weights.
    counts : (nodes, 8)
        Images seen, matched, and matched by chance; the summed squared error of place and of spread over
        the matches; and all matches ever, with how many came by each candidate strategy.
    ids : (nodes,)
        Never reused within a model.
    merged : (nodes, 3)
        The nodes of the prototype's regions that this one joins; itself, if it is a single region.
    guides : (nodes, GUIDES)
        In the coarser network, the node's parent and then its neighbours' parents; -1 for none.
    """

    weights: np.ndarray
    counts: np.ndarray
    ids: np.ndarray
    merged: np.ndarray
    guides: np.ndarray

    @classmethod
    def fresh(cls, weights: np.ndarray, first_id: int, first_row: int = 0) -> "Nodes":
        """Nodes that have seen nothing and have no ties."""
        rows = np.arange(len(weights))
        return cls(
            np.ascontiguousarray(weights, np.float32),
            np.zeros((len(rows), 8)),
            first_id + rows,
            np.repeat((first_row + rows[:, None]).astype(np.int32), 3, axis=1),
            np.full((len(rows), GUIDES), -1, np.int32),
        )

    @classmethod
    def empty(cls) -> "Nodes":
        return cls.fresh(np.empty((0, 2 * len(FEATURES))), 0)

    @classmethod
    def joined(cls, networks: Iterable["Nodes"]) -> "Nodes":
        return cls(*map(np.concatenate, zip(*networks, strict=True)))

    @classmethod
    def untied(cls, weights: np.ndarray, counts: np.ndarray, ids: np.ndarray) -> "Nodes":
        return cls.fresh(weights, 0)._replace(counts=counts, ids=ids)

    @property
    def wins(self) -> np.ndarray:
        return self.counts[:, TOTAL_WINS].astype(np.int64)

    @property
    def frequency(self) -> np.ndarray:
        return self.counts[:, WINS] / np.maximum(self.counts[:, TRIALS], 1e-9)

    @property
    def salience(self) -> np.ndarray:
        """The match rate above chance."""
        return (self.counts[:, WINS] - self.counts[:, CHANCE_WINS]) / (
            self.counts[:, TRIALS] + _IMAGINED_MISSES
        )


@subkernel
def tally(
    counts: np.ndarray,
    weights: np.ndarray,
    inputs: np.ndarray,
    matches: tuple[np.ndarray, np.ndarray],
    shape: tuple[int, int],
    kept: float,
    beta: float,
    averages_when_young: bool,
) -> np.ndarray:
    """Count one image, of which `matches` are each node's input and the reason. Returns each node's β."""
    (winners, reasons), side = matches, np.sqrt(shape[0] * shape[1])
    betas = np.zeros(len(counts))
    for node in range(len(counts)):
        for column in range(FADING):
            counts[node, column] *= kept
        counts[node, TRIALS] += 1
        winner = winners[node]
        if winner < 0:
            continue
        counts[node, WINS] += 1
        betas[node] = max(beta, 1 / (counts[node, WINS] + 1)) if averages_when_young else beta
        counts[node, TOTAL_WINS] += 1
        counts[node, CHILD_WINS] += reasons[node] == BY_CHILDREN
        counts[node, CENTROID_WINS] += reasons[node] == BY_CENTROID
        for place, spread, length in ((X, WIDTH, shape[1]), (Y, HEIGHT, shape[0])):
            usual_place, usual_spread = centre(weights, node, place), centre(weights, node, spread)
            pixels = side / 2 * np.exp2(np.float32(OCTAVES * (usual_spread - 1)))
            counts[node, SCATTER] += ((inputs[place, winner] - usual_place) * length) ** 2
            counts[node, MISFIT] += ((inputs[spread, winner] - usual_spread) * OCTAVES * _LN_2 * pixels) ** 2
    return betas
