"""The pixels behind the model: the mean aligned image, and where each listed region has been matched."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..images.frame import Shape
from ..jit import kernel
from ..parts.catalogue import rows_of
from ..parts.wholes import Located, Wholes
from ..pose.grid import basis_at, lattice, shrink_for
from ..pose.sampling import warped
from ..regions import RegionTree


class PixelMaps(NamedTuple):
    """Counts in the model's frame.

    Attributes
    ----------
    mean : (rows, columns)
        The mean aligned image, at the frame's size or, for a large frame, less.
    hits, samples : (listed, rows / 2, columns / 2) and (listed,)
        For each row of the catalogue, how often each place was in the matched region, and out of how many.
    """

    mean: np.ndarray
    hits: np.ndarray
    samples: np.ndarray

    @classmethod
    def empty(cls, shape: Shape) -> "PixelMaps":
        rows, columns = _lattice(shape)[0]
        hits = np.zeros((0, (rows + 1) // 2, (columns + 1) // 2), np.uint16)
        return cls(np.zeros((rows, columns), np.float32), hits, np.zeros(0, np.int64))

    def learn(
        self,
        image: tuple[np.ndarray, RegionTree],
        places: np.ndarray,
        members: np.ndarray,
        rate: float,
    ) -> None:
        """Add an image, seen at `places`. `members` are the regions that each listed one matched, or -1."""
        gray, tree = image
        leaves = _learn_mean(self.mean, gray, tree.labels, places, rate)
        _learn_hits(self.hits, self.samples, leaves, tree.ancestors, tree.first, members)

    def lattice_of_hits(self, shape: Shape) -> tuple[complex, int]:
        """Where in the frame the first count of a map lies, and how many pixels apart they are."""
        stride = shrink_for(shape)
        return -stride * complex(self.mean.shape[1] - 1, len(self.mean) - 1) / 2, 2 * stride

    def absorb(self, other: "PixelMaps", shapes: tuple[Shape, Shape], warp: np.ndarray, share: float) -> None:
        """Move the mean by `share` toward another's. `warp` leads from the first frame to the second."""
        rows, columns = other.mean.shape
        places = (
            places_in_image(warp, shapes[0], 0j) / shrink_for(shapes[1]) + complex(columns - 1, rows - 1) / 2
        )
        seen = ndimage.map_coordinates(other.mean, [places.imag, places.real], order=1, mode="nearest")
        self.mean[:] += share * (seen - self.mean)

    def relisted(self, old_ids: np.ndarray, new_ids: np.ndarray, memory: int) -> "PixelMaps":
        """The counts in the order of a new catalogue, halved where they exceed `memory`."""
        rows = rows_of(new_ids, old_ids)
        hits = np.zeros((len(rows), *self.hits.shape[1:]), np.uint16) if not len(old_ids) else self.hits[rows]
        samples = np.append(self.samples, 0)[rows]
        hits[rows < 0] = 0
        hits[samples > memory] //= 2
        samples[samples > memory] //= 2
        return PixelMaps(self.mean, hits, samples)


def carry_with_wholes(
    places: np.ndarray, wholes: Wholes, located: Located, shape: Shape, corner: complex
) -> None:
    """Change `places_in_image`, so that the pixels of each loose whole that is found go with it."""
    if wholes.loose.any():
        own = lattice(len(places), places.shape[1], shrink_for(shape)).ravel()
        rows = wholes.carrying(own)
        moved = np.append(located.found, False)[rows]
        places.ravel()[moved] = wholes.to_view(own[moved], rows[moved], located) - corner


def places_in_image(warp: np.ndarray, shape: Shape, corner: complex) -> np.ndarray:
    """Where a warp puts each pixel of the mean, in an image whose first pixel is `corner` from the centre."""
    size, basis = _lattice(shape)
    return (warped(warp, basis) - np.complex64(corner)).reshape(size)


@lru_cache(maxsize=8)
def _lattice(shape: Shape) -> tuple[Shape, np.ndarray]:
    stride = shrink_for(shape)
    size = shape[0] // stride, shape[1] // stride
    return size, basis_at(lattice(*size, stride), shape)


@kernel
def _learn_mean(
    mean: np.ndarray, gray: np.ndarray, labels: np.ndarray, places: np.ndarray, rate: float
) -> np.ndarray:
    """Returns the leaf under every second place, -1 outside the image."""
    height, width = gray.shape
    leaves = np.full(((len(mean) + 1) // 2, (mean.shape[1] + 1) // 2), -1, np.int32)
    for row in range(len(mean)):
        for column in range(mean.shape[1]):
            x, y = places[row, column].real + np.float32(0.5), places[row, column].imag + np.float32(0.5)
            if 0 <= x < width and 0 <= y < height:
                mean[row, column] += np.float32(rate) * (gray[np.uint32(y), np.uint32(x)] - mean[row, column])
                if not (row | column) & 1:
                    leaves[row >> 1, column >> 1] = labels[np.uint32(y), np.uint32(x)]
    return leaves


@kernel
def _learn_hits(
    hits: np.ndarray,
    samples: np.ndarray,
    leaves: np.ndarray,
    ancestors: np.ndarray,
    first: np.ndarray,
    members: np.ndarray,
) -> None:
    under = leaves.ravel()
    regions = np.empty((len(ancestors), len(under)), np.int16)
    for scale in range(len(ancestors)):
        for i in range(len(under)):
            regions[scale, i] = ancestors[scale, under[i]] if under[i] >= 0 else -1
    for row in range(len(members)):
        if members[row, 0] >= 0:
            a, b, c = np.int16(members[row, 0]), np.int16(members[row, 1]), np.int16(members[row, 2])
            scale = 0
            while a >= first[scale + 1]:
                scale += 1
            counts, seen = hits[row].ravel(), regions[scale]
            for i in range(len(seen)):
                counts[i] += np.uint16((seen[i] == a) | (seen[i] == b) | (seen[i] == c))
            samples[row] += 1
