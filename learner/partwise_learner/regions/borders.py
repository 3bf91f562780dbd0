"""Adjacency, and the border-gradient merge test (section 5 of Perrin et al.)."""

from typing import NamedTuple

import numpy as np

from ..jit import inlined, kernel, subkernel
from .tree import REGION_BITS, REGION_MASK, RegionTree, as_kernel_input

_GRADIENT_BITS, _GRADIENT_MASK = 8, 255
_LOWER_LEAF = REGION_BITS + _GRADIENT_BITS  # where a border point's word keeps the first of its two leaves
assert _LOWER_LEAF + REGION_BITS <= 32

_SMOOTHING = 2  # bins on each side; more steadies the knee, and moves it from a sharp peak
_BULK = 0.95  # the share of border points before the tail, which keeps a few strong edges from stretching it


class Borders(NamedTuple):
    """Which regions touch, within each scale. Region r's borders are entries `first[r]` up to `first[r + 1]`.

    Attributes
    ----------
    neighbours, lengths, weak : (2 × pairs,)
        The region across the border, its length in pixel edges, and how many of those have a gradient
        under `threshold`.
    histogram : (256,)
        How many border points of the finest scale have each gradient, the difference of their two pixels.
    threshold : int
        The paper's T_gr: unless it was given, the knee of the histogram.
    """

    first: np.ndarray
    neighbours: np.ndarray
    lengths: np.ndarray
    weak: np.ndarray
    histogram: np.ndarray
    threshold: int


def find_borders(gray: np.ndarray, tree: RegionTree, threshold: int | None = None) -> Borders:
    """Measure every border in the tree of a (h, w) uint8 image. By default, T_gr is the image's own.

    Examples
    --------
    Of three stripes, the first two are nearly the same gray, so the border between them is weak.

    >>> import numpy as np
    >>> from partwise_learner.regions import find_borders, region_tree
    >>> gray = np.repeat(np.array([[50, 52, 200]] * 24, np.uint8), 8, axis=1)
    >>> stripes = np.repeat([[0, 1, 2]] * 24, 8, axis=1)
    >>> tree = region_tree(gray, 1, [stripes])
    >>> borders = find_borders(gray, tree, threshold=10)
    >>> borders.neighbours.tolist(), borders.weak.tolist()
    ([1, 0, 2, 1], [24, 24, 0, 0])
    """
    gray = as_kernel_input(gray)
    return Borders(*borders_of(gray, tree.labels, tree.ancestors, tree.first, threshold or 0))


@kernel
def borders_of(
    gray: np.ndarray, labels: np.ndarray, ancestors: np.ndarray, first: np.ndarray, given: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """The fields of `Borders`. A threshold that is `given` as 0 is measured."""
    points = _border_points(gray, labels)
    histogram = np.zeros(256, np.int64)
    for point in points:
        histogram[point & _GRADIENT_MASK] += 1
    threshold = given if given else knee(histogram)
    pairs = _leaf_pairs(points, ancestors.shape[1], threshold)
    table = _scale_pairs(pairs, ancestors, first)
    starts, neighbours, lengths, weak = _by_region(table, first[-1])
    return starts, neighbours, lengths, weak, histogram, threshold


@subkernel
def _border_points(gray: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """One word for each pixel edge between two leaves: the two leaves, then the gradient."""
    width = gray.shape[1]
    pixels, leaves = gray.ravel(), labels.ravel()
    points = np.empty(2 * gray.size + 1, np.uint32)
    words = np.empty(gray.size, np.uint32)
    count = np.uint64(0)
    for step in (1, width):
        other_pixels, other_leaves = pixels[step:], leaves[step:]
        for i in range(len(other_pixels)):
            a, b, here, there = leaves[i], other_leaves[i], pixels[i], other_pixels[i]
            gradient = max(here, there) - min(here, there)
            word = (min(a, b) << _LOWER_LEAF) | (max(a, b) << _GRADIENT_BITS) | gradient
            words[i] = np.uint32(word) * np.uint32(a != b)  # a product vectorises, and a choice does not
        if step == 1 and width > 1:
            for end_of_row in range(width - 1, gray.size, width):
                words[end_of_row] = 0
        for word in words[: len(other_pixels)]:
            points[count] = word
            count += np.uint64(word != 0)
        if width == 1:
            break
    return points[:count]


@kernel
def knee(histogram: np.ndarray) -> int:
    """Where the fall from the peak flattens: the bin farthest under the chord from the peak to the tail."""
    total = running = peak = tail = 0
    for count in histogram:
        total += count
    smooth = np.zeros(256)
    for gradient in range(256):
        low, high = max(gradient - _SMOOTHING, 0), min(gradient + _SMOOTHING + 1, 256)
        nearby = 0  # summed as whole numbers, so that equal bins tie exactly
        for near in range(low, high):
            nearby += histogram[near]
        smooth[gradient] = nearby / (high - low)
        if running < _BULK * total:
            tail = gradient
            peak = gradient if smooth[gradient] > smooth[peak] else peak
        running += histogram[gradient]
    best, depth = peak, 0.0
    for gradient in range(peak + 1, tail):
        chord = smooth[peak] + (smooth[tail] - smooth[peak]) * (gradient - peak) / (tail - peak)
        if chord - smooth[gradient] > depth:
            best, depth = gradient, chord - smooth[gradient]
    return best


@subkernel
def _leaf_pairs(points: np.ndarray, leaves: int, threshold: int) -> np.ndarray:
    """Rows of (leaf, leaf, length, weak length)."""
    counts = np.zeros(_pair_index(0, leaves), np.uint64)  # length and weak length in one word
    firsts = np.empty(len(points) + 1, np.uint32)
    found = np.uint64(0)
    for point in points:
        index = _pair_index(point >> _LOWER_LEAF, (point >> _GRADIENT_BITS) & REGION_MASK)
        firsts[found] = point
        found += np.uint64(counts[index] == 0)
        counts[index] += np.uint64((1 << 32) + ((point & _GRADIENT_MASK) < threshold))
    pairs = np.empty((found, 4), np.uint32)
    for pair in range(len(pairs)):
        low, high = firsts[pair] >> _LOWER_LEAF, (firsts[pair] >> _GRADIENT_BITS) & REGION_MASK
        both = counts[_pair_index(low, high)]
        pairs[pair, 0], pairs[pair, 1] = low, high
        pairs[pair, 2], pairs[pair, 3] = both >> 32, np.uint32(both)
    return pairs


@inlined
def _pair_index(low: int, high: int) -> np.uint64:
    """In a triangular table."""
    return np.uint64((high * (high - 1) >> 1) + low)


@subkernel
def _scale_pairs(pairs: np.ndarray, ancestors: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The leaves' rows summed into rows for the regions of every scale."""
    table = np.zeros((len(ancestors) * len(pairs), 4), np.uint32)
    count = 0
    for scale in range(len(ancestors)):
        size = first[scale + 1] - first[scale]
        rows = np.full((size, size), -1, np.int32)
        for pair in range(len(pairs)):
            a, b = ancestors[scale, pairs[pair, 0]], ancestors[scale, pairs[pair, 1]]
            if a == b:
                continue
            cell = min(a, b) - first[scale], max(a, b) - first[scale]
            if rows[cell] < 0:
                rows[cell] = count
                table[count, 0], table[count, 1] = a, b
                count += 1
            table[rows[cell], 2] += pairs[pair, 2]
            table[rows[cell], 3] += pairs[pair, 3]
    return table[:count]


@subkernel
def _by_region(table: np.ndarray, regions: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    first = np.zeros(regions + 2, np.int32)
    for pair in range(len(table)):
        first[table[pair, 0] + 2] += 1
        first[table[pair, 1] + 2] += 1
    for region in range(regions):
        first[region + 2] += first[region + 1]
    out = np.empty((3, 2 * len(table)), np.int32)
    for pair in range(len(table)):
        for side in range(2):
            entry = first[table[pair, side] + 1]
            first[table[pair, side] + 1] += 1
            out[0, entry], out[1, entry], out[2, entry] = (
                table[pair, 1 - side],
                table[pair, 2],
                table[pair, 3],
            )
    return first[:-1], out[0], out[1], out[2]
