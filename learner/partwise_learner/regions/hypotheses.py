"""Unary, binary and ternary hypotheses (sections 3 and 5 of Perrin et al.), and their descriptors."""

from typing import NamedTuple

import numpy as np

from ..errors import BadInput
from ..jit import inlined, kernel, subkernel
from .borders import Borders
from .tree import AREA, SUM_GRAY, SUM_X, SUM_XX, SUM_XY, SUM_Y, SUM_YY, RegionTree

MERGES_PER_REGION = 48  # bounds the work on images whose borders are all weak
_BLUR_WIDTH = 1.5  # pixels; wider drops more slivers along soft edges, and thin true parts with them
_ONE_SIDED = 0.8  # a thin region is real if this share of the steps round it go the same way

SIZE, X, Y, VAR_X, COV_XY, VAR_Y, CONTRAST, BRIGHTNESS = range(8)


class Hypotheses(NamedTuple):
    """Candidate regions. Region r anchors those from `first[r]` up to `first[r + 1]`, itself alone first.

    Attributes
    ----------
    members : (hypotheses, 3)
        The regions merged, anchor first. The anchor is repeated to fill the row.
    descriptors : (hypotheses, 8)
        Area, centroid x and y, the central second moments (xx, xy, yy) per pixel, then the mean gray value
        less that of the neighbours and less that of the image, both in units of the image's deviation.
        A sliver between a lighter and a darker region is only their blurred edge, and has a contrast of 0.
    """

    first: np.ndarray
    members: np.ndarray
    descriptors: np.ndarray


def make_hypotheses(
    tree: RegionTree, borders: Borders, order: int = 3, weak_share: float = 0.85
) -> Hypotheses:
    """Every region, and up to `order` of them joined by borders more than `weak_share` weak (T_per).

    Examples
    --------
    Of three stripes, the first two are nearly the same gray, and may be one region.

    >>> import numpy as np
    >>> from partwise_learner.regions import find_borders, make_hypotheses, region_tree
    >>> gray = np.repeat(np.array([[50, 52, 200]] * 24, np.uint8), 8, axis=1)
    >>> stripes = np.repeat([[0, 1, 2]] * 24, 8, axis=1)
    >>> tree = region_tree(gray, 1, [stripes])
    >>> hypotheses = make_hypotheses(tree, find_borders(gray, tree, threshold=10))
    >>> sorted({tuple(sorted(set(row))) for row in hypotheses.members.tolist()})
    [(0,), (0, 1), (1,), (2,)]

    References
    ----------
    B. Perrin, N. Ahuja and N. Srinivasa, "Learning Multiscale Image Models of 2D Object Classes".
    """
    if order not in (1, 2, 3):
        raise BadInput(f"the merge order is 1, 2 or 3, not {order}")
    return Hypotheses(*hypotheses_of(tree.moments, tree.first, borders[:4], order, float(weak_share)))


@kernel
def hypotheses_of(
    moments: np.ndarray, first_region: np.ndarray, borders: tuple[np.ndarray, ...], order: int, share: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fields of `Hypotheses`, from the first four of `Borders`."""
    starts, neighbours, lengths, weak = borders
    first, members = _enumerate(starts, neighbours, lengths, weak, order, share)
    return first, members, _describe(members, moments, first_region[-2], starts, neighbours, lengths)


@subkernel
def _enumerate(
    starts: np.ndarray,
    neighbours: np.ndarray,
    lengths: np.ndarray,
    weak: np.ndarray,
    order: int,
    share: float,
) -> tuple[np.ndarray, np.ndarray]:
    regions = len(starts) - 1
    joinable = np.empty(len(neighbours), np.bool_)
    for entry in range(len(neighbours)):
        joinable[entry] = order > 1 and weak[entry] > share * lengths[entry]
    first = np.zeros(regions + 1, np.int32)
    members = np.empty((regions * (MERGES_PER_REGION + 1), 3), np.int32)
    count = 0
    for a in range(regions):
        limit = count + MERGES_PER_REGION + 1
        count = _append(members, count, limit, a, a, a)
        for entry in range(starts[a], starts[a + 1]):
            if joinable[entry] and neighbours[entry] > a:
                count = _append(members, count, limit, a, neighbours[entry], a)
        for entry in range(starts[a], starts[a + 1] if order > 2 else 0):
            for other in range(entry + 1, starts[a + 1] if joinable[entry] else 0):
                b, c = neighbours[entry], neighbours[other]
                if joinable[other]:
                    # A triangle could be anchored at any corner: take the lowest.
                    closing = _entry(starts, neighbours, b, c)
                    if closing < 0 or not joinable[closing] or a < min(b, c):
                        count = _append(members, count, limit, a, b, c)
        first[a + 1] = count
    return first, members[:count].copy()


@inlined
def _append(members: np.ndarray, count: int, limit: int, a: int, b: int, c: int) -> int:
    if count == limit:
        return count
    members[count, 0], members[count, 1], members[count, 2] = a, b, c
    return count + 1


@inlined
def _entry(starts: np.ndarray, neighbours: np.ndarray, a: int, b: int) -> int:
    for entry in range(starts[a], starts[a + 1]):
        if neighbours[entry] == b:
            return entry
    return -1


@subkernel
def _describe(
    members: np.ndarray,
    moments: np.ndarray,
    first_leaf: int,
    starts: np.ndarray,
    neighbours: np.ndarray,
    lengths: np.ndarray,
) -> np.ndarray:
    level = _levels(moments, first_leaf)
    descriptors = np.empty((len(members), 8), np.float32)
    for row in range(len(members)):
        a, b, c = members[row, 0], members[row, 1], members[row, 2]
        area = x = y = xx = xy = yy = inside = rim = step = steps = 0.0
        for place in range(1 + (b != a) + (c != a)):
            region = members[row, place]
            area += moments[region, AREA]
            x += moments[region, SUM_X]
            y += moments[region, SUM_Y]
            xx += moments[region, SUM_XX]
            xy += moments[region, SUM_XY]
            yy += moments[region, SUM_YY]
            inside += level[region] * moments[region, AREA]
        x, y, inside = x / area, y / area, inside / area
        for place in range(1 + (b != a) + (c != a)):
            region = members[row, place]
            for entry in range(np.uint32(starts[region]), np.uint32(starts[region + 1])):
                other = np.uint32(neighbours[entry])
                length = lengths[entry] * ((other != a) & (other != b) & (other != c))
                step += length * (inside - level[other])
                steps += length * abs(inside - level[other])
                rim += length
        is_blur = area < _BLUR_WIDTH * rim / 2 and abs(step) < _ONE_SIDED * steps
        descriptors[row, SIZE], descriptors[row, X], descriptors[row, Y] = area, x, y
        descriptors[row, VAR_X], descriptors[row, VAR_Y] = xx / area - x * x, yy / area - y * y
        descriptors[row, COV_XY] = xy / area - x * y
        descriptors[row, CONTRAST] = step / rim if rim and not is_blur else 0.0
        descriptors[row, BRIGHTNESS] = inside
    return descriptors


@subkernel
def _levels(moments: np.ndarray, first_leaf: int) -> np.ndarray:
    """Each region's mean gray value, standardised by the image as the finest scale paints it."""
    area = total = squares = 0.0
    for leaf in range(first_leaf, len(moments)):
        area += moments[leaf, AREA]
        total += moments[leaf, SUM_GRAY]
        squares += moments[leaf, SUM_GRAY] ** 2 / moments[leaf, AREA]
    deviation = np.sqrt(max(squares / area - (total / area) ** 2, 1.0))
    level = np.empty(len(moments))
    for region in range(len(moments)):
        level[region] = (moments[region, SUM_GRAY] / moments[region, AREA] - total / area) / deviation
    return level
