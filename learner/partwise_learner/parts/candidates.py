"""Coarse-to-fine candidates (section 6 of Perrin et al.): which hypotheses each node may match.

Within one scale, regions and hypotheses are counted from 0 here, as the networks count them.
"""

from typing import NamedTuple

import numpy as np

from ..art.network import centre
from ..jit import inlined, kernel, subkernel
from ..regions.tree import REGION_MASK
from .features import X, Y

BY_CHILDREN, BY_CENTROID, BY_DEFAULT = 1, 2, 4  # bits that say why a pair is a candidate
STRATEGIES = {"children": BY_CHILDREN, "centroid": BY_CENTROID, "both": BY_CHILDREN | BY_CENTROID, "all": 0}


class RegionGraph(NamedTuple):
    """How an image's regions, numbered through all scales, relate to each other and to its hypotheses.

    Each `first_*` gives where an item's run starts; the next item's start ends it.

    Attributes
    ----------
    first_region : (scales + 1,)
    parents : (regions,)
    first_neighbour, neighbours : (regions + 1,) and (2 × borders,)
    first_hypothesis, members : (regions + 1,) and (hypotheses, 3)
        A region's first hypothesis is itself alone.
    """

    first_region: np.ndarray
    parents: np.ndarray
    first_neighbour: np.ndarray
    neighbours: np.ndarray
    first_hypothesis: np.ndarray
    members: np.ndarray


@kernel
def by_children(
    graph: RegionGraph, scale: int, strict: bool, winners: np.ndarray, merged: np.ndarray, guides: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Offer each node the children of the regions that its guides matched, and those children's neighbours.

    `winners` and `merged` are the coarser network's. A merged hypothesis is offered if all its regions are
    or, unless `strict`, any. Returns (nodes, hypotheses), BY_CHILDREN where offered; and which nodes are
    orphans, whose parent found no match.
    """
    offers, offer_of = _offers(graph, scale, strict, winners, merged)
    allowed, orphans = np.zeros((len(guides), offers.shape[1]), np.uint8), np.ones(len(guides), np.bool_)
    for node in range(len(guides)):
        for place in range(guides.shape[1]):
            offer = offer_of[guides[node, place]] if guides[node, place] >= 0 else -1
            if offer >= 0:
                orphans[node] &= place > 0
                for i in range(offers.shape[1]):
                    allowed[node, i] |= offers[offer, i]
    return allowed, orphans


@subkernel
def _offers(
    graph: RegionGraph, scale: int, strict: bool, winners: np.ndarray, merged: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What the coarser nodes offer, (offers, hypotheses), and each one's row in that, or -1.

    A node of merged regions vouches for each of them. Only matched nodes get a row, to spare the cache.
    """
    low, coarse = graph.first_region[scale], graph.first_region[scale - 1]
    members, coarse_members = _members(graph, scale), _members(graph, scale - 1)
    near = _children_and_neighbours(graph, scale)
    offers, offer_of = np.empty((len(winners), len(members)), np.uint8), np.full(len(winners), -1, np.int32)
    regions, offered, rows = np.empty(near.shape[1], np.uint8), np.empty(len(members), np.uint8), 0
    for node, winner in enumerate(winners):
        if winner < 0:
            continue
        a, b, c = coarse_members[winner, 0], coarse_members[winner, 1], coarse_members[winner, 2]
        for region in range(len(regions)):
            regions[region] = near[a - coarse, region] | near[b - coarse, region] | near[c - coarse, region]
        for i in range(len(members)):
            offered[i] = _is_offered(regions, members, i, low, strict)
        for place in range(merged.shape[1]):
            if offer_of[merged[node, place]] < 0:
                offer_of[merged[node, place]] = rows
                for i in range(len(members)):
                    offers[rows, i] = 0
                rows += 1
            row = offer_of[merged[node, place]]
            for i in range(len(members)):
                offers[row, i] |= offered[i]
    return offers, offer_of


@subkernel
def _children_and_neighbours(graph: RegionGraph, scale: int) -> np.ndarray:
    """(coarser regions, regions): 1 for each child, and for each neighbour of a child."""
    coarse, low, high = (
        graph.first_region[scale - 1],
        graph.first_region[scale],
        graph.first_region[scale + 1],
    )
    near = np.zeros((low - coarse, high - low), np.uint8)
    for region in range(low, high):
        parent = graph.parents[region] - coarse
        near[parent, region - low] = 1
        for entry in range(graph.first_neighbour[region], graph.first_neighbour[region + 1]):
            near[parent, graph.neighbours[entry] - low] = 1
    return near


@kernel
def add_by_centroid(
    allowed: np.ndarray,
    graph: RegionGraph,
    scale: int,
    strict: bool,
    inputs: np.ndarray,
    weights: np.ndarray,
    orphans: np.ndarray,
) -> None:
    """Offer each orphan the region with the nearest centroid, and its neighbours."""
    low, high, members = graph.first_region[scale], graph.first_region[scale + 1], _members(graph, scale)
    first = graph.first_hypothesis[low]
    xs, ys = np.empty(high - low, np.float32), np.empty(high - low, np.float32)
    for region in range(high - low):
        alone = graph.first_hypothesis[low + region] - first
        xs[region], ys[region] = inputs[X, alone], inputs[Y, alone]
    is_near, near = np.zeros(high - low, np.uint8), np.empty(high - low, np.int32)
    for node in range(len(weights)):
        if not orphans[node]:
            continue
        x, y = np.float32(centre(weights, node, X)), np.float32(centre(weights, node, Y))
        count = _list_with_neighbours(graph, low + _nearest(xs, ys, x, y), near)
        for k in range(count):
            is_near[near[k] - low] = 1
        for k in range(count):
            for i in range(graph.first_hypothesis[near[k]], graph.first_hypothesis[near[k] + 1]):
                if _is_offered(is_near, members, i - first, low, strict):
                    allowed[node, i - first] |= BY_CENTROID
        for k in range(count):
            is_near[near[k] - low] = 0


@inlined
def _list_with_neighbours(graph: RegionGraph, region: int, out: np.ndarray) -> int:
    """Write a region and its neighbours to `out`, and give how many they are."""
    start, stop = graph.first_neighbour[region], graph.first_neighbour[region + 1]
    out[0] = region
    for entry in range(start, stop):
        out[1 + entry - start] = graph.neighbours[entry]
    return 1 + stop - start


@subkernel
def _members(graph: RegionGraph, scale: int) -> np.ndarray:
    first = graph.first_hypothesis
    return graph.members[first[graph.first_region[scale]] : first[graph.first_region[scale + 1]]]


@subkernel
def _is_offered(regions: np.ndarray, members: np.ndarray, i: int, low: int, strict: bool) -> int:
    a, b, c = np.uint32(members[i, 0] - low), np.uint32(members[i, 1] - low), np.uint32(members[i, 2] - low)
    return regions[a] & regions[b] & regions[c] if strict else regions[a] | regions[b] | regions[c]


@subkernel
def _nearest(xs: np.ndarray, ys: np.ndarray, x: np.float32, y: np.float32) -> int:
    """A region's number replaces the last bits of its distance, so the search is one vectorised minimum."""
    best, number_bits = np.uint32(2**32 - 1), np.uint32(REGION_MASK)
    for region in range(len(xs)):
        distance = np.float32((xs[region] - x) ** 2 + (ys[region] - y) ** 2).view(np.uint32)
        best = min(best, np.uint32(distance & ~number_bits | np.uint32(region)))
    return int(best & number_bits)
