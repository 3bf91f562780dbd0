"""Vectorised sums over flat float32 arrays, for kernels. The first array gives the length.

The first two add in a fixed order, so that a kernel that uses them gives the same bits within any other.
"""

import numpy as np

from .jit import lean, summing
from .lanes import LANES, filled, load, summed


@lean
def total(values: np.ndarray) -> np.float32:
    sums, whole = filled(0), len(values) // LANES * LANES
    for i in range(0, whole, LANES):
        sums += load(values, i)
    result = summed(sums)
    for i in range(whole, len(values)):
        result += values[i]
    return result


@lean
def dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    sums, whole = filled(0), len(first) // LANES * LANES
    for i in range(0, whole, LANES):
        sums += load(first, i) * load(second, i)
    result = summed(sums)
    for i in range(whole, len(first)):
        result += first[i] * second[i]
    return result


@summing
def squared_distance(first: np.ndarray, second: np.ndarray) -> np.float32:
    result = np.float32(0)
    for i in range(len(first)):
        result += (first[i] - second[i]) * (first[i] - second[i])
    return result
