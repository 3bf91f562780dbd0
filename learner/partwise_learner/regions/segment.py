"""Nested segmentation by Borůvka rounds under a rising contrast threshold.

In each round every region joins its most similar neighbour, if their contrast is under the threshold.
Contrast is the squared difference of the two means, in units of the image's variance, weighted by the
smaller region's size so that specks of noise go first. A scale is the state at which a threshold is used up.
"""

from functools import cache

import numpy as np

from ..jit import kernel, subkernel

MAX_REGIONS = 400  # at the finest scale; busier images get a higher threshold

# Contrast thresholds of the end scales. A lower one keeps fainter regions, and more noise.
_FINEST, _COARSEST = 0.55, 20.0
_SIZE_UNIT = 1e4  # sizes are in ten-thousandths of the image
_SIZE_OF_FULL_WEIGHT = 200.0  # beyond this, size no longer protects a faint border
_FIRST_ROUNDS = (0.1, 0.3)  # shares of the finest threshold, so that the most alike specks join first
_STALLED, _RAISE = 0.8, 1.5  # with too many regions left, a round that keeps this share raises the threshold
_USED_UP = 0.95  # a round that keeps this share ends a scale; higher is tidier and slower
_NO_NEIGHBOUR = 4096  # above any pixel difference times four
_NO_EDGE = np.uint64(2**64 - 1)


def segment(gray: np.ndarray, scales: int) -> tuple[np.ndarray, np.ndarray]:
    """Label a (h, w) uint8 image.

    Returns the finest scale's (h, w) labels and `ancestors`, (scales, regions): the label, at each scale
    from the coarsest, of each finest region.
    """
    return segment_at(gray, thresholds_for(scales))


@cache
def thresholds_for(scales: int) -> np.ndarray:
    return np.geomspace(_FINEST, _COARSEST, scales)


@kernel
def segment_at(gray: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`segment`, at each scale's threshold from the finest."""
    labels, count = _number_trees(_link_pixels(gray))
    totals = _pixel_totals(gray, labels, count)
    edges = _pixel_edges(labels, gray.shape[1])
    merged = np.arange(count).astype(np.uint32)
    for share in _FIRST_ROUNDS:
        merged, totals, edges = _round(merged, totals, edges, share * thresholds[0])
    ancestors = np.empty((0, 0), np.uint32)
    raised = 1.0
    for step, threshold in enumerate(thresholds):
        while True:
            before = len(totals)
            merged, totals, edges = _round(merged, totals, edges, threshold * raised)
            if len(totals) > MAX_REGIONS and len(totals) > _STALLED * before:
                raised *= _RAISE
            elif len(totals) > _USED_UP * before and len(totals) <= MAX_REGIONS:
                break
        if step == 0:
            labels = _look_up(merged, labels)
            merged = np.arange(len(totals)).astype(np.uint32)
            ancestors = np.empty((len(thresholds), len(totals)), np.uint32)
        for region in range(len(merged)):
            ancestors[len(thresholds) - 1 - step, region] = merged[region]
        if step + 1 < len(thresholds):
            merged, totals, edges = _round(merged, totals, edges, np.sqrt(threshold * thresholds[step + 1]))
    return labels.reshape(gray.shape), ancestors


@subkernel
def _link_pixels(gray: np.ndarray) -> np.ndarray:
    """The first round: each pixel points at the most similar of its four neighbours."""
    height, width = gray.shape
    size = gray.size
    pixels = gray.ravel()
    # Ties go up, left, right, down: the order of the edges themselves, so that only pairs form cycles.
    across = np.full(size + 1, _NO_NEIGHBOUR, np.int16)
    down = np.full(size + width, _NO_NEIGHBOUR, np.int16)
    _differences(pixels[1:], pixels, across[1:size])
    _differences(pixels[width:], pixels, down[width:size])
    for row in range(height):
        across[row * width] = _NO_NEIGHBOUR
    right, below = across[1:], down[width:]
    links = np.empty(size, np.uint32)
    for i in range(size):  # Numba widens every sum to 64 bits, of which fewer fit in a vector
        best = min(min(down[i], np.int16(across[i] + 1)), min(np.int16(right[i] + 2), np.int16(below[i] + 3)))
        side = best & 3
        step = np.int32(width) if side == 0 or side == 3 else np.int32(1)
        links[i] = i + (np.int32(0) if best >= _NO_NEIGHBOUR else np.int32(-step) if side < 2 else step)
    return links


@subkernel
def _differences(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = 4 * (max(first[i], second[i]) - min(first[i], second[i]))


@subkernel
def _number_trees(links: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the trees of a forest whose roots point at themselves or at each other. Spoils `links`."""
    numbers = np.empty(len(links), np.uint32)
    count = 0
    for i in range(len(links)):
        target = links[i]
        is_root = (links[target] == i) & (i <= target)
        links[i] = i if is_root else target
        numbers[i] = count
        count += is_root
    # Pointer jumping has no branches to mispredict, unlike following each path to its end.
    moved = True
    while moved:
        for i in range(len(links)):
            j = np.uint32(len(links) - 1 - i)
            links[j] = links[links[links[j]]]
        moved = False
        for i in range(len(links)):
            target = links[links[i]]
            moved |= links[target] != target
            links[i] = target
    return _look_up(numbers, links), count


@subkernel
def _look_up(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    values = np.empty(len(keys), np.uint32)
    for i in range(len(keys)):
        values[i] = table[keys[i]]
    return values


@subkernel
def _pixel_totals(gray: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Each region's size, and its size times its mean in units of the image's deviation."""
    pixels = gray.ravel()
    total = squares = np.int64(0)
    for i in range(len(pixels)):
        total += np.int64(pixels[i])
        squares += np.int64(pixels[i]) ** 2
    deviation = np.sqrt(max(squares / gray.size - (total / gray.size) ** 2, 1.0))
    packed = np.zeros(count, np.int64)  # count and sum in one word
    for i in range(len(pixels)):
        packed[labels[i]] += (1 << 36) + np.int64(pixels[i])
    unit = _SIZE_UNIT / gray.size
    totals = np.empty((count, 2), np.float32)
    for region in range(count):
        totals[region, 0] = (packed[region] >> 36) * unit
        totals[region, 1] = (packed[region] & ((1 << 36) - 1)) * unit / deviation
    return totals


@subkernel
def _pixel_edges(labels: np.ndarray, width: int) -> np.ndarray:
    """The pairs of labels that touch, less those that repeat the pair beside them."""
    edges = np.empty((2 * len(labels) + 1, 2), np.uint32)
    count = np.uint64(0)
    for start in range(0, len(labels), width):
        row = labels[start : start + width]
        above = labels[start - width : start] if start else row
        left, corner = row[0], row[0]
        for x in range(width):
            here, up = row[x], above[x]
            edges[count, 0], edges[count, 1] = left, here
            count += np.uint64((left != here) & ((start == 0) | (corner != left) | (up != here)))
            edges[count, 0], edges[count, 1] = up, here
            count += np.uint64((up != here) & ((corner != up) | (left != here)))
            left, corner = here, up
    return edges[:count]


@subkernel
def _round(
    merged: np.ndarray, totals: np.ndarray, edges: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    numbers, count = _number_trees(_link_regions(totals, edges, threshold))
    sums = np.zeros((count, 2), np.float32)
    for region in range(len(totals)):
        sums[numbers[region], 0] += totals[region, 0]
        sums[numbers[region], 1] += totals[region, 1]
    return _look_up(numbers, merged), sums, _contract(edges, numbers, count)


@subkernel
def _link_regions(totals: np.ndarray, edges: np.ndarray, threshold: float) -> np.ndarray:
    """Point each region at its most similar neighbour, or at itself if none is under the threshold."""
    means = np.empty(len(totals), np.float32)
    lightness = np.empty(len(totals), np.float32)
    for region in range(len(totals)):
        means[region] = totals[region, 1] / totals[region, 0]
        lightness[region] = np.float32(1) / totals[region, 0] + np.float32(0.5 / _SIZE_OF_FULL_WEIGHT)
    # Positive floats order as their bits do, so contrast and neighbour fit one word and `min` finds both.
    best = np.full(len(totals), _NO_EDGE)
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        step = means[a] - means[b]
        key = np.uint64(np.float32(step * step / (lightness[a] + lightness[b])).view(np.uint32)) << 32
        best[a] = min(best[a], key | np.uint64(b))
        best[b] = min(best[b], key | np.uint64(a))
    limit = np.uint64(np.float32(threshold).view(np.uint32)) << 32
    links = np.empty(len(totals), np.uint32)
    for region in range(len(totals)):
        links[region] = np.uint32(best[region]) if best[region] < limit else np.uint32(region)
    return links


@subkernel
def _contract(edges: np.ndarray, numbers: np.ndarray, count: int) -> np.ndarray:
    """Rename the edges in place, dropping loops and, by a small hash table, most repeats."""
    seen = np.zeros(1024 if count > 64 else 256, np.uint64)
    mask = np.uint64(len(seen) - 1)
    kept = np.uint64(0)
    for edge in range(len(edges)):
        a, b = numbers[edges[edge, 0]], numbers[edges[edge, 1]]
        low, high = np.uint64(min(a, b)), np.uint64(max(a, b))
        key = (low << 32) | high
        slot = (low * np.uint64(37) + high) & mask
        edges[kept, 0], edges[kept, 1] = low, high
        kept += np.uint64((low != high) & (seen[slot] != key))
        seen[slot] = key
    return edges[:kept]
