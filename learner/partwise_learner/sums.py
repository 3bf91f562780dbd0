"""Vectorised sums over flat float32 arrays, for kernels. The first array gives the length."""

import numpy as np

from .jit import lean, summing
from .lanes import LANES, filled, load, summed


@summing
def total(values: np.ndarray) -> np.float32:
    result = np.float32(0)
    for i in range(len(values)):
        result += values[i]
    return result


@lean
def dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    """In a fixed order, so that a kernel that uses it gives the same bits within any other."""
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
