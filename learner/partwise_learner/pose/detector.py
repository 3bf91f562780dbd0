"""Where an object roughly is: a whitened template, slid over coarse edges at each size and angle."""

from typing import NamedTuple

import numpy as np

from ..images.frame import Shape
from ..jit import kernel, summing
from .coarse import coarse_grid
from .edges import EDGE_CHANNELS, Map
from .grid import lattice
from .sampling import sample
from .whitening import background_mean, discriminant


class Placement(NamedTuple):
    """A frame laid on a picture: its place p lies at `centre` + `zoom` p, from the picture's centre.

    Both are complex, so `zoom` holds the angle too.
    """

    centre: complex
    zoom: complex


class Detector(NamedTuple):
    """A category's coarse template.

    Attributes
    ----------
    mean, filter : (rows, columns, channels)
        The running mean of the object's coarse edges, and what is slid, as of the last refresh.
    usual : (2,)
        The mean response to the object, before each image was learned; and how many the mean holds.
    """

    mean: np.ndarray
    filter: np.ndarray
    usual: np.ndarray

    @classmethod
    def empty(cls, shape: Shape) -> "Detector":
        mean, filter_ = np.zeros((2, *coarse_grid(shape)[0], EDGE_CHANNELS), np.float32)
        return cls(mean, filter_, np.zeros(2))

    @property
    def ready(self) -> bool:
        return bool(self.filter.any())

    def learn(self, cells: np.ndarray, rate: float) -> None:
        """Move toward the `patch` of one object."""
        self.usual[1] += 1
        rate = max(rate, 1 / self.usual[1])
        if self.ready:
            response = float((self.filter * (cells - background_mean())).sum())
            self.usual[0] += (rate if self.usual[0] else 1) * (response - self.usual[0])
        self.mean[:] += np.float32(rate) * (cells - self.mean)

    def refresh(self) -> None:
        if self.usual[1]:
            self.filter[:] = discriminant(self.mean)


def patch(edges: Map, shape: Shape, placement: Placement) -> np.ndarray:
    """The coarse cells that a frame covers. Outside the picture there is plain background."""
    cells, side = coarse_grid(shape)
    places = (placement.centre + placement.zoom * lattice(*cells, side)).astype(np.complex64)
    values, inside = sample(*edges, places.ravel(), np.complex64(placement.zoom))
    return (values + np.outer(1 - inside, background_mean())).reshape(*cells, EDGE_CHANNELS)


def scan(edges: Map, filter_: np.ndarray, centre: complex, step: complex, reach: Shape) -> np.ndarray:
    """The responses at up to `reach` cells down and across from `centre`. `step` leads one cell across."""
    return _scan(edges, background_mean(), filter_, complex(centre), complex(step), reach)


def best(
    edges: Map, filter_: np.ndarray, centre: complex, steps: np.ndarray, reach: Shape
) -> tuple[float, complex, complex]:
    """The highest response of a `scan` with any of the steps, with its place and its step."""
    return _best(edges, background_mean(), filter_, complex(centre), steps, reach)


@kernel
def _best(
    edges: Map, background: np.ndarray, filter_: np.ndarray, centre: complex, steps: np.ndarray, reach: Shape
) -> tuple[float, complex, complex]:
    highest, place, chosen = -np.inf, centre, steps[0]
    for step in steps:
        responses = _scan(edges, background, filter_, centre, step, reach)
        for y in range(responses.shape[0]):
            for x in range(responses.shape[1]):
                if responses[y, x] > highest:
                    highest, chosen = responses[y, x], step
                    place = centre + step * complex(x - reach[1], y - reach[0])
    return highest, place, chosen


@kernel
def _scan(
    edges: Map, background: np.ndarray, filter_: np.ndarray, centre: complex, step: complex, reach: Shape
) -> np.ndarray:
    height, width = filter_.shape[:2]
    rows, columns = height + 2 * reach[0], width + 2 * reach[1]
    places = np.empty(rows * columns, np.complex64)
    for y in range(rows):
        for x in range(columns):
            places[y * columns + x] = centre + step * complex(x - (columns - 1) / 2, y - (rows - 1) / 2)
    cells, inside = sample(edges.values, edges.origin, edges.stride, places, np.complex64(step))
    for cell in range(len(cells)):
        cells[cell, 0] -= inside[cell] * background[0]
    wanted, seen = filter_.reshape(filter_.size), cells.reshape(cells.size)
    line, pitch = np.uint64(width * EDGE_CHANNELS), np.uint64(columns * EDGE_CHANNELS)
    responses = np.empty((2 * reach[0] + 1, 2 * reach[1] + 1), np.float32)
    for y in range(responses.shape[0]):
        for x in range(responses.shape[1]):
            at, total = np.uint64((y * columns + x) * EDGE_CHANNELS), np.float32(0)
            if inside[(y + height // 2) * columns + x + width // 2]:
                total = _window_product(wanted, line, seen, at, pitch)
            responses[y, x] = total
    return responses


@summing
def _window_product(
    wanted: np.ndarray, line: np.uint64, seen: np.ndarray, at: np.uint64, pitch: np.uint64
) -> np.float32:
    total = np.float32(0)
    for row in range(np.uint64(len(wanted)) // line):
        for i in range(line):
            total += wanted[row * line + i] * seen[at + row * pitch + i]
    return total
