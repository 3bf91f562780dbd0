"""From a picture and its alignment to the close-up that a category's detail reads."""

from typing import NamedTuple

import numpy as np

from ..detail.closeup import Closeup
from ..detail.memory import Detail, Look
from ..detail.play import enlarged
from ..pose.extent import bounds
from ..pose.resizing import resized
from .aligner import Alignment
from .prepared import Prepared

_SHARPEST = 1.3  # times the usual resolution, beyond which a picture is first reduced to that


class Inspection(NamedTuple):
    """A close-up, its (rows, columns) heat, and where its cells' `corners` lie in the caller's pixels."""

    look: Look
    heat: np.ndarray
    corners: np.ndarray

    @property
    def places(self) -> np.ndarray:
        """The caller's x + iy at which each cell was read."""
        across, down = self.corners[0, 1] - self.corners[0, 0], self.corners[1, 0] - self.corners[0, 0]
        moves = enlarged(self.look.moves, 2) / 2
        return _middles(self.corners) + moves.real * across + moves.imag * down


def inspect(detail: Detail, picture: Prepared, alignment: Alignment, exposure: float = 1.0) -> Inspection:
    in_source = alignment.in_source(detail.corner_basis).reshape(detail.header.cells[0] + 1, -1)
    corners = picture.from_source(in_source)
    middles, (height, width) = _middles(corners).ravel(), picture.gray.shape
    inside = (abs(middles.real - (width - 1) / 2) < width / 2) & (
        abs(middles.imag - (height - 1) / 2) < height / 2
    )
    planes = [picture.frame.pixels if detail.header.colour else picture.gray, picture.gray]
    if (excess := abs(alignment.placement.zoom) / detail.header.zoom) > _SHARPEST:
        planes, corners = _reduced(planes, corners, excess)
    look = detail.look(Closeup.of(planes[0], planes[1], corners.astype(np.complex64), exposure), inside)
    return Inspection(look, detail.heat(look.distances), in_source)


def _middles(corners: np.ndarray) -> np.ndarray:
    return (corners[:-1, :-1] + corners[1:, 1:]) / 2


def _reduced(planes: list[np.ndarray], corners: np.ndarray, by: float) -> tuple[list[np.ndarray], np.ndarray]:
    """The part of each picture that holds the corners, smaller, and the corners in that."""
    (low, high), sides = bounds(corners, 2 * by), np.array(planes[0].shape[1::-1])
    first = np.clip([low.real, low.imag], 0, sides - 2)
    last = np.clip([high.real, high.imag], first + 2, sides)
    size = np.maximum(np.rint((last - first) / by).astype(int), 2)
    zoom, (width, height) = size / (last - first), size.tolist()
    planes = [resized(each, complex(*first), complex(*last), (height, width)) for each in planes]
    x, y = (
        zoom[axis] * (each + 0.5 - first[axis]) - 0.5
        for axis, each in enumerate((corners.real, corners.imag))
    )
    return planes, x + 1j * y
