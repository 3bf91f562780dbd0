"""What several sets of nodes have in common (sections 3 and 8.2 of Perrin et al.).

The one grouping serves the starts of a model, models learned apart, and the same part seen at several scales.
"""

from typing import NamedTuple

import numpy as np

from ..images.frame import Shape
from ..jit import kernel
from ..settings import MAX_STARTS, Settings
from . import features

# Two regions are one within this share of the frame's side plus this share of their spread, and within this
# natural logarithm of the ratio of their spreads. Wider joins more duplicates, and more true neighbours.
_NEAR, _NEAR_PER_SPREAD, _LIKE_SIZE = 0.025, 0.5, 0.7
_LEAST_VARIANCE = 0.1  # squared pixels, so that an empty region has a spread


class Groups(NamedTuple):
    """For each node: the first node of its group, and whether it is its owner's first in that group."""

    leaders: np.ndarray
    speaks: np.ndarray

    @property
    def heads(self) -> np.ndarray:
        """The leading nodes, in order."""
        return np.flatnonzero(self.leaders == np.arange(len(self.leaders)))

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum (nodes, columns) over each group, taking one node an owner, in the order of `heads`."""
        return _total(np.ascontiguousarray(values, float), self.leaders, self.speaks)[self.heads]

    def mean(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weights = weights[:, None] + 1e-9
        return self.total(values * weights) / self.total(weights)


def group(
    middles: np.ndarray,
    scales: np.ndarray,
    owners: np.ndarray,
    settings: Settings,
    shape: Shape,
    looseness: float = 1.0,
    *,
    distinct: bool = False,
) -> Groups:
    """Group nodes of one scale that describe the same region. Give their (nodes, features) best first.

    With `distinct`, a group takes at most one node of each owner.
    """
    places = features.places_of(middles, shape)
    if features.uses(settings, ["width", "height"]):
        spreads = features.spreads_of(middles, shape)
    else:
        spreads = np.repeat(
            np.sqrt(middles[:, features.AREA, None] * shape[0] * shape[1] / 12 + _LEAST_VARIANCE), 2, axis=1
        )
    signs = (middles[:, features.CONTRAST] > 0.5) * features.uses(settings, ["contrast"])
    reach = _NEAR * (shape[0] * shape[1]) ** 0.5 + _NEAR_PER_SPREAD * spreads
    table = np.column_stack([places.real, places.imag, reach, np.log(spreads), 2 * scales + signs])
    return Groups(*_group(np.ascontiguousarray(table, float), owners.astype(np.int64), looseness, distinct))


@kernel
def _group(
    table: np.ndarray, owners: np.ndarray, looseness: float, distinct: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Rows are x, y, the reach and the logarithm of the spread in each, and a kind that must be equal."""
    leaders, speaks = np.arange(len(table)), np.ones(len(table), np.bool_)
    heads, count = np.empty(len(table), np.int64), 0
    heard = np.zeros((len(table), MAX_STARTS), np.bool_)
    for node in range(len(table)):
        nearest = looseness**2
        for head in heads[:count]:
            if table[head, 6] == table[node, 6] and not (distinct and heard[head, owners[node]]):
                distance = 0.0
                for axis in range(2):
                    reach = min(table[head, 2 + axis], table[node, 2 + axis])
                    distance += ((table[head, axis] - table[node, axis]) / reach) ** 2
                    distance += ((table[head, 4 + axis] - table[node, 4 + axis]) / _LIKE_SIZE) ** 2
                if distance < nearest:
                    leaders[node], nearest = head, distance
        if leaders[node] == node:
            heads[count] = node
            count += 1
        speaks[node] = not heard[leaders[node], owners[node]]
        heard[leaders[node], owners[node]] = True
    return leaders, speaks


@kernel
def _total(values: np.ndarray, leaders: np.ndarray, speaks: np.ndarray) -> np.ndarray:
    totals = np.zeros(values.shape)
    for node in range(len(values)):
        for column in range(values.shape[1] if speaks[node] else 0):
            totals[leaders[node], column] += values[node, column]
    return totals
