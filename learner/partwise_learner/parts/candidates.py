"""Coarse to fine (section 6 of Perrin et al.): what the coarser scale's matches let each node match.

Regions and hypotheses are numbered through all scales, but a network counts its own inputs from 0.
"""

from typing import NamedTuple

import numpy as np

from ..art.network import centre
from ..jit import lean, subkernel
from ..regions.segmentation import Segmentation
from ..regions.tree import REGION_MASK
from .features import X, Y

BY_CHILDREN, BY_CENTROID, BY_DEFAULT = 1, 2, 4  # why a pair is a candidate, in order of preference
BY_PRIMING = 8  # a match by children that only the relaxed vigilance let pass: it finds, but teaches nothing
PRIMED = BY_CHILDREN | BY_DEFAULT
STRATEGIES = {"children": BY_CHILDREN, "centroid": BY_CENTROID, "both": BY_CHILDREN | BY_CENTROID}
STRATEGIES |= {"all": BY_DEFAULT, "primed": PRIMED}
# How many times less like its node a region may be, where the coarser scale expects that node. Higher finds
# more parts, and more that are not there.
PRIMING = 1.3


class RegionGraph(NamedTuple):
    """How an image's regions relate to each other and to its hypotheses.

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

    @classmethod
    def of(cls, regions: Segmentation) -> "RegionGraph":
        tree, borders, hypotheses = regions
        return cls(
            tree.first, tree.parents, borders.first, borders.neighbours, hypotheses.first, hypotheses.members
        )


class Offers(NamedTuple):
    """What one network's nodes may match in one image.

    Attributes
    ----------
    strict : bool
        A merged hypothesis is offered only if all its regions are; otherwise, if any is.
    members : (inputs, 3)
        The regions of each input, counted from the scale's first.
    guides : (nodes, GUIDES)
    vouchers, earlier : (coarser nodes,) and (3 × coarser nodes,)
        For each coarser node, a chain of the matched ones that merge it: entries of 3 × node + place.
    children : (coarser nodes, regions)
        1 for the children of what each matched, and for their neighbours.
    nearby : (nodes, regions)
        1, for a node whose parent is unmatched, for the region with the nearest centroid and its neighbours.
    """

    strategy: int
    strict: bool
    members: np.ndarray
    guides: np.ndarray
    vouchers: np.ndarray
    earlier: np.ndarray
    children: np.ndarray
    nearby: np.ndarray


@subkernel
def no_offers(
    graph: RegionGraph, scale: int, strategy: int, strict: bool, guides: np.ndarray, coarser: int
) -> Offers:
    """To be filled in, for a network under one of so many `coarser` nodes."""
    low, high = graph.first_region[scale], graph.first_region[scale + 1]
    first = graph.first_hypothesis[low]
    members = np.empty((graph.first_hypothesis[high] - first, 3), np.uint32)
    for i in range(len(members)):
        for place in range(3):
            members[i, place] = graph.members[first + i, place] - low
    vouchers, earlier = np.full(coarser, -1, np.int32), np.full(3 * coarser, -1, np.int32)
    children = np.zeros((coarser, high - low), np.uint8)
    nearby = np.zeros((len(guides), high - low), np.uint8)
    return Offers(strategy, strict, members, guides, vouchers, earlier, children, nearby)


@subkernel
def offer_children(
    offers: Offers, graph: RegionGraph, scale: int, winners: np.ndarray, merged: np.ndarray
) -> None:
    """`winners` and `merged` are the coarser network's. A node of merged regions vouches for each of them."""
    coarse, low = graph.first_region[scale - 1], graph.first_region[scale]
    near = np.zeros((low - coarse, offers.children.shape[1]), np.uint8)
    for region in range(low, graph.first_region[scale + 1]):
        _mark_with_neighbours(near, graph.parents[region] - coarse, graph, region, low)
    for node, winner in enumerate(winners):
        for place in range(3 if winner >= 0 else 0):
            if place == 0 or merged[node, place] != merged[node, 0]:
                offers.earlier[3 * node + place] = offers.vouchers[merged[node, place]]
                offers.vouchers[merged[node, place]] = 3 * node + place
            if place == 0 or graph.members[winner, place] != graph.members[winner, 0]:
                parent = np.uint32(graph.members[winner, place] - coarse)
                for region in range(near.shape[1]):
                    offers.children[node, region] |= near[parent, region]


@subkernel
def offer_centroids(
    offers: Offers, graph: RegionGraph, scale: int, measured: np.ndarray, weights: np.ndarray
) -> None:
    low, count = graph.first_region[scale], offers.nearby.shape[1]
    xs, ys = np.empty(count, np.float32), np.empty(count, np.float32)
    for region in range(count):
        alone = graph.first_hypothesis[low + region]
        xs[region], ys[region] = measured[X, alone], measured[Y, alone]
    for node in range(len(weights)):
        parent = offers.guides[node, 0]
        if parent < 0 or offers.vouchers[parent] < 0:
            x, y = np.float32(centre(weights, node, X)), np.float32(centre(weights, node, Y))
            _mark_with_neighbours(offers.nearby, node, graph, low + _nearest(xs, ys, x, y), low)


@lean
def reason(offers: Offers, node: int, i: int) -> int:
    """Why a node is offered an input; 0 if it is not."""
    for place in range(offers.guides.shape[1]):
        entry = offers.vouchers[offers.guides[node, place]] if offers.guides[node, place] >= 0 else -1
        while entry >= 0:
            if _is_offered(offers.children, entry // 3, offers.members, i, offers.strict):
                return BY_CHILDREN
            entry = offers.earlier[entry]
    if offers.nearby[node, offers.members[i, 0]] and _is_offered(
        offers.nearby, node, offers.members, i, offers.strict
    ):
        return BY_CENTROID
    return offers.strategy & BY_DEFAULT


@lean
def tolerance(offers: Offers, node: int, i: int) -> float:
    """For `art.resonate_with`."""
    why = reason(offers, node, i)
    return PRIMING if why == BY_CHILDREN and offers.strategy == PRIMED else 1.0 if why else 0.0


@lean
def _mark_with_neighbours(marks: np.ndarray, row: int, graph: RegionGraph, region: int, low: int) -> None:
    marks[row, region - low] = 1
    for entry in range(graph.first_neighbour[region], graph.first_neighbour[region + 1]):
        marks[row, graph.neighbours[entry] - low] = 1


@lean
def _is_offered(marks: np.ndarray, row: int, members: np.ndarray, i: int, strict: bool) -> int:
    a, b, c = marks[row, members[i, 0]], marks[row, members[i, 1]], marks[row, members[i, 2]]
    return a & b & c if strict else a | b | c


@lean
def _nearest(xs: np.ndarray, ys: np.ndarray, x: np.float32, y: np.float32) -> int:
    """A region's number replaces the last bits of its distance, so the search is one vectorised minimum."""
    best, number_bits = np.uint32(2**32 - 1), np.uint32(REGION_MASK)
    for region in range(len(xs)):
        distance = np.float32((xs[region] - x) ** 2 + (ys[region] - y) ** 2).view(np.uint32)
        best = min(best, np.uint32(distance & ~number_bits | np.uint32(region)))
    return int(best & number_bits)
