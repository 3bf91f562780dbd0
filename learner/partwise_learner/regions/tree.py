"""The region tree: nested labels, with each region's parent and moments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import BadInput
from ..jit import kernel, subkernel
from .segment import MAX_REGIONS, segment

MAX_GIVEN_REGIONS = 2000  # at each scale of a user's own label maps
# Kernels pack a region's number within its scale into this many bits of a word.
REGION_BITS = (max(MAX_REGIONS, MAX_GIVEN_REGIONS) - 1).bit_length()
REGION_MASK = 2**REGION_BITS - 1

AREA, SUM_X, SUM_Y, SUM_XX, SUM_XY, SUM_YY, SUM_GRAY = range(7)


class RegionTree(NamedTuple):
    """Nested regions. They are numbered through all scales, coarsest first.

    Attributes
    ----------
    labels : (h, w)
        Each pixel's leaf, that is, its region at the finest scale, counted from 0.
    ancestors : (scales, leaves)
        The region that holds each leaf at each scale.
    first : (scales + 1,)
        Scale s has the regions from `first[s]` up to `first[s + 1]`.
    parents : (regions,)
        -1 at the coarsest scale.
    moments : (regions, 7)
        The sums of 1, x, y, x², xy, y² and the gray value over each region. They add when regions merge.
    """

    labels: np.ndarray
    ancestors: np.ndarray
    first: np.ndarray
    parents: np.ndarray
    moments: np.ndarray

    def label_map(self, scale: int) -> np.ndarray:
        """Each pixel's region at one scale, (h, w)."""
        return self.ancestors[scale][self.labels]


def region_tree(
    gray: np.ndarray, scales: int = 4, label_maps: Sequence[np.ndarray] | None = None
) -> RegionTree:
    """Segment an image into nested regions.

    In each round of Borůvka's algorithm, a region joins its most similar neighbour if their contrast is under
    a threshold. The threshold rises from scale to scale.

    Parameters
    ----------
    gray : (h, w) uint8
    scales : int
        How many levels the tree has.
    label_maps : sequence of (h, w) integer arrays, optional
        Nested regions, coarsest first, to take in place of the segmentation.

    Examples
    --------
    >>> from skimage.data import camera
    >>> from partwise_learner.images import to_frame
    >>> from partwise_learner.regions import region_tree
    >>> gray = to_frame(camera()).pixels
    >>> tree = region_tree(gray)
    >>> coarse, fine = (len(set(tree.label_map(scale).flat)) for scale in (0, 3))
    >>> coarse < fine <= 400
    True
    """
    if gray.ndim != 2 or gray.dtype != np.uint8 or gray.size == 0:
        raise BadInput(f"a region tree needs a 2-D uint8 image, not {gray.dtype} {gray.shape}")
    if scales < 1:
        raise BadInput("a region tree needs at least one scale")
    gray = as_kernel_input(gray)
    return RegionTree(*tree_of(gray, *nested_labels(gray, scales, label_maps)))


def nested_labels(
    gray: np.ndarray, scales: int, label_maps: Sequence[np.ndarray] | None
) -> tuple[np.ndarray, np.ndarray]:
    """What `segment` gives, from the image or else from the maps."""
    return segment(gray, scales) if label_maps is None else _nest(label_maps, scales, gray.shape)


def as_kernel_input(gray: np.ndarray) -> np.ndarray:
    """A strided or read-only array would compile the kernels anew."""
    return gray if gray.flags.carray else gray.copy()


def _nest(maps: Sequence[np.ndarray], scales: int, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    if len(maps) != scales or any(np.shape(labels) != shape for labels in maps):
        raise BadInput(f"expected {scales} label maps of shape {shape}, coarsest first")
    numbered = [np.unique(labels, return_inverse=True)[1].reshape(shape).astype(np.uint32) for labels in maps]
    leaves = numbered[-1]
    if leaves.max() >= MAX_GIVEN_REGIONS:
        raise BadInput(f"a label map has {leaves.max() + 1} regions; the limit is {MAX_GIVEN_REGIONS}")
    for scale in range(1, scales):
        parents = np.zeros(numbered[scale].max() + 1, np.uint32)
        parents[numbered[scale]] = numbered[scale - 1]
        if not np.array_equal(parents[numbered[scale]], numbered[scale - 1]):
            raise BadInput(f"label map {scale} is not nested in map {scale - 1}; give the coarsest first")
    one_pixel_each = np.unique(leaves, return_index=True)[1]
    return leaves, np.stack([labels.ravel()[one_pixel_each] for labels in numbered])


@kernel
def tree_of(gray: np.ndarray, labels: np.ndarray, ancestors: np.ndarray) -> tuple[np.ndarray, ...]:
    """The fields of a `RegionTree`, from `nested_labels`, whose `ancestors` it renumbers."""
    first, parents, moments = _link(ancestors, _leaf_moments(gray, labels, ancestors.shape[1]))
    return labels, ancestors, first, parents, moments


@subkernel
def _leaf_moments(gray: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Sum runs of equal labels in closed form, which spares most of the work on each pixel."""
    height, width = gray.shape
    moments = np.zeros((count, 7))
    ends = np.empty(width + 1, np.int64)
    sums = np.empty(width + 1, np.int64)
    for y in range(height):
        row, values = labels[y], gray[y]
        runs, total, previous = np.uint64(0), 0, row[0]
        for x in range(width):
            ends[runs], sums[runs] = x, total
            runs += np.uint64(row[x] != previous)
            total += values[x]
            previous = row[x]
        ends[runs], sums[runs] = width, total
        start = before = 0
        for run in range(np.int64(runs) + 1):
            size, middle = float(ends[run] - start), (start + ends[run] - 1) / 2
            region = row[start]
            moments[region, AREA] += size
            moments[region, SUM_X] += size * middle
            moments[region, SUM_Y] += size * y
            moments[region, SUM_XX] += size * (middle * middle + (size * size - 1) / 12)
            moments[region, SUM_XY] += size * middle * y
            moments[region, SUM_YY] += size * y * y
            moments[region, SUM_GRAY] += sums[run] - before
            start, before = ends[run], sums[run]
    return moments


@subkernel
def _link(ancestors: np.ndarray, leaf_moments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Number the regions through all scales, and hand the leaves' moments up the tree."""
    scales, leaves = ancestors.shape
    first = np.zeros(scales + 1, np.int64)
    for scale in range(scales):
        for leaf in range(leaves):
            ancestors[scale, leaf] += first[scale]
            first[scale + 1] = max(first[scale + 1], ancestors[scale, leaf] + 1)
    parents = np.full(first[scales], -1, np.int32)
    moments = np.zeros((first[scales], 7))
    for scale in range(scales):
        for leaf in range(leaves):
            region = ancestors[scale, leaf]
            if scale:
                parents[region] = ancestors[scale - 1, leaf]
            for column in range(7):
                moments[region, column] += leaf_moments[leaf, column]
    return first, parents, moments
