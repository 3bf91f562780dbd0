"""Vectorised sums over flat float32 arrays, for kernels. The first array gives the length."""

import numpy as np

from .jit import summing


@summing
def total(values: np.ndarray) -> np.float32:
    result = np.float32(0)
    for i in range(len(values)):
        result += values[i]
    return result


@summing
def dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    result = np.float32(0)
    for i in range(len(first)):
        result += first[i] * second[i]
    return result


@summing
def squared_distance(first: np.ndarray, second: np.ndarray) -> np.float32:
    result = np.float32(0)
    for i in range(len(first)):
        result += (first[i] - second[i]) * (first[i] - second[i])
    return result
