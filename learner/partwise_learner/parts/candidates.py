"""Coarse-to-fine candidates (section 6 of the first paper): which hypotheses each node may match."""

import numpy as np

from ..jit import kernel, subkernel
from .features import X, Y

BY_CHILDREN, BY_CENTROID, BY_DEFAULT = 1, 2, 4  # bits that say why a pair is a candidate
STRATEGIES = {"children": BY_CHILDREN, "centroid": BY_CENTROID, "both": BY_CHILDREN | BY_CENTROID, "all": 0}

Layout = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""An image's scale starts, parents, border starts, neighbours, hypothesis starts and members."""


@kernel
def by_children(
    layout: Layout, scale: int, strict: bool, winners: np.ndarray, merged: np.ndarray, guides: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Offer each node the children of the regions that its guides matched, and those children's neighbours.

    `winners` and `merged` are the coarser network's; a node of merged regions vouches for each of them.
    A merged hypothesis is offered if all its regions are or, unless `strict`, any.
    Returns (nodes, hypotheses), BY_CHILDREN where offered; and which nodes' parents found no match.
    """
    first, parents, starts, neighbours, anchored, members = layout
    low, high, coarse = first[scale], first[scale + 1], first[scale - 1]
    near = np.zeros((low - coarse, high - low), np.uint8)
    for region in range(low, high):
        near[parents[region] - coarse, region - low] = 1
        for entry in range(starts[region], starts[region + 1]):
            near[parents[region] - coarse, neighbours[entry] - low] = 1
    rows = members[anchored[low] : anchored[high]]
    # Only matched nodes get a row, which keeps the table in the cache.
    slots, used = np.full(len(winners), -1, np.int32), 0
    vouched = np.empty((len(winners), len(rows)), np.uint8)
    inside, offered = np.empty(high - low, np.uint8), np.empty(len(rows), np.uint8)
    for node in range(len(winners)):
        if winners[node] >= 0:
            matched = anchored[coarse] + winners[node]
            a, b, c = members[matched, 0] - coarse, members[matched, 1] - coarse, members[matched, 2] - coarse
            for region in range(len(inside)):
                inside[region] = near[a, region] | near[b, region] | near[c, region]
            for i in range(len(rows)):
                offered[i] = _offered(inside, rows, i, low, strict)
            for place in range(3):
                member = merged[node, place]
                if slots[member] < 0:
                    slots[member] = used
                    used += 1
                    for i in range(len(rows)):
                        vouched[slots[member], i] = 0
                slot = slots[member]
                for i in range(len(rows)):
                    vouched[slot, i] |= offered[i]
    allowed, orphans = np.zeros((len(guides), len(rows)), np.uint8), np.ones(len(guides), np.bool_)
    for node in range(len(guides)):
        for place in range(guides.shape[1]):
            slot = slots[guides[node, place]] if guides[node, place] >= 0 else -1
            if slot >= 0:
                orphans[node] &= place > 0
                for i in range(len(rows)):
                    allowed[node, i] |= vouched[slot, i]
    return allowed, orphans


@kernel
def add_by_centroid(
    allowed: np.ndarray,
    layout: Layout,
    scale: int,
    strict: bool,
    inputs: np.ndarray,
    weights: np.ndarray,
    orphans: np.ndarray,
) -> None:
    """Offer each orphan the region with the nearest centroid, and its neighbours."""
    first, _, starts, neighbours, anchored, members = layout
    low, high, features = first[scale], first[scale + 1], len(inputs)
    rows = members[anchored[low] : anchored[high]]
    xs, ys = np.empty(high - low, np.float32), np.empty(high - low, np.float32)
    for region in range(high - low):
        alone = anchored[low + region] - anchored[low]
        xs[region], ys[region] = inputs[X, alone], inputs[Y, alone]
    inside = np.zeros(high - low, np.uint8)
    for node in range(len(weights)):
        if orphans[node]:
            x = (weights[node, X] + 1 - weights[node, features + X]) / 2
            y = (weights[node, Y] + 1 - weights[node, features + Y]) / 2
            nearest = low + _nearest(xs, ys, np.float32(x), np.float32(y))
            around = starts[nearest + 1]
            for step in range(3):  # mark the set, offer it, unmark it
                for entry in range(starts[nearest], around + 1):
                    region = neighbours[entry] if entry < around else nearest
                    inside[region - low] = step < 2
                    for i in range(anchored[region], anchored[region + 1] if step == 1 else 0):
                        if _offered(inside, rows, i - anchored[low], low, strict):
                            allowed[node, i - anchored[low]] |= BY_CENTROID


@subkernel
def _offered(inside: np.ndarray, rows: np.ndarray, i: int, low: int, strict: bool) -> int:
    a, b, c = np.uint32(rows[i, 0] - low), np.uint32(rows[i, 1] - low), np.uint32(rows[i, 2] - low)
    return inside[a] & inside[b] & inside[c] if strict else inside[a] | inside[b] | inside[c]


@subkernel
def _nearest(xs: np.ndarray, ys: np.ndarray, x: np.float32, y: np.float32) -> int:
    """Distance and index share a word, so that the search is one vectorised minimum."""
    best = np.uint32(2**32 - 1)
    for i in range(len(xs)):
        distance = np.float32((xs[i] - x) ** 2 + (ys[i] - y) ** 2).view(np.uint32)
        best = min(best, np.uint32(distance & np.uint32(0xFFFFF800) | np.uint32(i)))
    return int(best & 0x7FF)
