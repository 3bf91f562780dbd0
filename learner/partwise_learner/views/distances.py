"""Squared distances between stored views. `rows` index `vectors`; only the first `length` numbers count."""

import numpy as np
from numpy.typing import NDArray

from ..jit import kernel
from ..sums import squared_distance
from .maps import Vector

Rows = NDArray[np.int64]
Distances = NDArray[np.float64]


@kernel
def nearest_rows(
    vectors: Vector, owners: Rows, query: Vector, skip: int, count: int
) -> tuple[Rows, Distances]:
    """The `count` rows nearest to `query`, nearest first, leaving out those owned by `skip`."""
    rows, distances = np.zeros(count + 1, np.int64), np.zeros(count + 1)
    found = 0
    for row in range(len(vectors)):
        if owners[row] == skip:
            continue
        distance = squared_distance(query, vectors[row])
        place = found
        while place > 0 and distances[place - 1] > distance:
            rows[place], distances[place] = rows[place - 1], distances[place - 1]
            place -= 1
        rows[place], distances[place] = row, distance
        found = min(found + 1, count)
    return rows[:found], distances[:found]


@kernel
def distances_to(vectors: Vector, rows: Rows, query: Vector) -> Distances:
    """From `query` to each of the rows."""
    distances = np.empty(len(rows))
    for index in range(len(rows)):
        distances[index] = squared_distance(query, vectors[rows[index]])
    return distances


@kernel
def distances_among(vectors: Vector, rows: Rows, length: int) -> Distances:
    """Between every two of the rows."""
    distances = np.zeros((len(rows), len(rows)))
    for i in range(len(rows)):
        for j in range(i):
            distances[i, j] = distances[j, i] = squared_distance(vectors[rows[i], :length], vectors[rows[j]])
    return distances
