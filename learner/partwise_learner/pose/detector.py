"""Where an object roughly is: a whitened template, slid over coarse edges at each size and angle."""

from typing import NamedTuple

import numpy as np

from ..images.frame import Shape
from ..jit import kernel
from ..sums import dot
from .blocks import slide
from .coarse import CELLS, coarse_grid
from .edges import EDGE_CHANNELS, Map
from .grid import lattice_of
from .sampling import sample
from .whitening import background_strength, discriminant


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
        The running mean of its coarse edges less the background's; and what is slid, as of the last refresh.
    usual : (2,)
        The mean response to the object, before each image was learned; and how many the mean holds.
    """

    mean: np.ndarray
    filter: np.ndarray
    usual: np.ndarray

    @classmethod
    def empty(cls, shape: Shape, cells: int = CELLS) -> "Detector":
        mean, filter_ = np.zeros((2, *coarse_grid(shape, cells)[0], EDGE_CHANNELS), np.float32)
        return cls(mean, filter_, np.zeros(2))

    @property
    def ready(self) -> bool:
        return bool(self.filter.any())

    def learn(self, cells: np.ndarray, rate: float) -> None:
        """Move toward the `patch` of one object."""
        _learn(self, cells, float(rate))

    def refresh(self) -> None:
        if self.usual[1]:
            self.filter[:] = discriminant(self.mean)


def patch(edges: Map, cells: Shape, centre: complex, step: complex) -> np.ndarray:
    """The (rows, columns) `cells` round a centre, less the background. `step` leads one cell across."""
    return _patch(edges, background_strength(), cells, complex(centre), complex(step))[0]


def best(
    edges: Map, filter_: np.ndarray, centre: complex, steps: np.ndarray, reach: Shape
) -> tuple[float, complex, complex]:
    """The highest response at up to `reach` cells down and across from `centre`, its place and its step."""
    return _best(edges, background_strength(), filter_, complex(centre), steps, reach)


def peaks(
    edges: Map, filter_: np.ndarray, step: complex, reach: Shape, least: float
) -> list[tuple[float, complex]]:
    """The responses, and their places, that are over `least` and under no neighbour's."""
    return _peaks(
        _scan(edges, background_strength(), filter_, 0j, complex(step), reach), complex(step), least
    )


@kernel
def _learn(detector: Detector, cells: np.ndarray, rate: float) -> None:
    mean, seen, usual = detector.mean.ravel(), cells.ravel(), detector.usual
    usual[1] += 1
    rate = max(rate, 1 / usual[1])
    usual[0] += (rate if usual[0] else 1) * (dot(seen, detector.filter.ravel()) - usual[0])
    for i in range(len(mean)):
        mean[i] += np.float32(rate) * (seen[i] - mean[i])


@kernel
def _best(
    edges: Map, background: float, filter_: np.ndarray, centre: complex, steps: np.ndarray, reach: Shape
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
def _peaks(responses: np.ndarray, step: complex, least: float) -> list[tuple[float, complex]]:
    (rows, columns), found = responses.shape, []
    for y in range(rows):
        for x in range(columns):
            if responses[y, x] > least:
                highest = responses[y, x]
                for row in range(max(y - 1, 0), min(y + 2, rows)):
                    for column in range(max(x - 1, 0), min(x + 2, columns)):
                        highest = max(highest, responses[row, column])
                if responses[y, x] == highest:
                    found.append((float(highest), step * complex(x - columns // 2, y - rows // 2)))
    return found


@kernel
def _scan(
    edges: Map, background: float, filter_: np.ndarray, centre: complex, step: complex, reach: Shape
) -> np.ndarray:
    """A window whose middle is outside the picture gives 0."""
    height, width = filter_.shape[:2]
    rows, columns = height + 2 * reach[0], width + 2 * reach[1]
    cells, inside = _patch(edges, background, (rows, columns), centre, step)
    responses = np.empty((1, 2 * reach[0] + 1, 2 * reach[1] + 1), np.float32)
    slide(filter_.ravel(), width, (0, 0, height, width), cells.ravel(), columns, responses, 0)
    for y in range(responses.shape[1]):
        for x in range(responses.shape[2]):
            responses[0, y, x] *= inside[(y + height // 2) * columns + x + width // 2]
    return responses[0]


@kernel
def _patch(
    edges: Map, background: float, cells: Shape, centre: complex, step: complex
) -> tuple[np.ndarray, np.ndarray]:
    places = lattice_of(cells[0], cells[1], step, centre).ravel()
    values, inside = sample(edges, places, np.complex64(step))
    for cell in range(len(values)):
        values[cell, 0] -= inside[cell] * background
    return values.reshape(cells[0], cells[1], EDGE_CHANNELS), inside
