"""Why an image is odd: parts that are missing or displaced, and regions that nothing expects.

A whole that is not found is a fault in itself, and stands for all of its details. Segmentation alone misses a
detail now and then, so any other fault counts only where the appearance is surprising too.
"""

import math
from typing import NamedTuple

import numpy as np

from ..parts import consensus, features
from ..parts.catalogue import rows_of
from ..parts.finder import Findings
from ..parts.wholes import FIT, Located, Wholes
from .category import Category

_DEPENDABLE = 0.7  # the frequency from which a part's absence is a fault, and not the segmentation's doing
_SURPRISING = 2.5  # times the usual squared departure; lower names more faults, and more that are not there
_NOTABLE = 0.15  # of the worst surprise in the image, so that the rim of a glaring fault is not another
_BOLD = 0.2  # a contrast feature this far from 0.5; fainter strays are shadows as often as not
_LARGEST_STRAY = 0.2  # of the frame; a larger region is the background
_SIZE_POWER = 0.25  # how much its area adds to a stray's rank
_ONE_STRAY = 2.0  # the consensus's reach within which strays are outlines of one thing
_ALIKE = 0.4  # of the distance that the vigilance allows, for a stray to be a displaced part
_MOST_NAMED = 3  # absent details, and unexpected regions; keeps an explanation short
_GONE = 0.5  # the fit under which a piece is surely not there
_TOUCHING = 3.0  # pixels within which a whole may be part of how another looks
_PROBES = np.append(1.5 * np.exp(2j * np.pi * np.arange(8) / 8), 0)  # in deviations from a region's centre


class Faults(NamedTuple):
    """The ids of missing parts, the (id, hypothesis) of displaced ones, and unexpected hypotheses.

    A displaced whole has -1 for its hypothesis.
    """

    missing: list[int]
    displaced: list[tuple[int, int]]
    unexpected: list[int]


def lacks_a_whole(wholes: Wholes, located: Located, false_alarm_rate: float) -> bool:
    """Whether one is out of place, of those that together have been so less often than the rate."""
    if all(located.found.tolist()):
        return False
    order = np.argsort(-wholes.frequency, kind="stable")
    # A piece that is only unlike itself is left to the score, which sees it in its fixed place.
    lacking = ~located.found & (wholes.loose | (located.fits < _GONE))
    return bool(lacking[order[np.cumsum(1 - wholes.frequency[order]) <= false_alarm_rate]].any())


def explain(category: Category, findings: Findings, surprise: np.ndarray) -> Faults:
    """`surprise` covers the frame, in squared departures against the usual one."""
    parts, graph = category.finder.parts, category.finder.graph
    faults = _of_wholes(category.finder.wholes, findings.wholes)
    if faults.missing or faults.displaced:  # a whole's fault disturbs all round it, and is enough to tell
        return faults
    bar = max(_SURPRISING, _NOTABLE * surprise.max())
    absent = graph.details[
        (findings.winners[graph.details] < 0) & (parts.frequency[graph.details] >= _DEPENDABLE)
    ]
    absent = absent[_within(parts.middles[absent], category, surprise) > bar]
    strays, described = _strays(category, findings, surprise, bar)
    one = np.zeros(len(strays), np.int64)
    groups = consensus.group(described, one, one, category.settings, category.shape, _ONE_STRAY)
    claimed = set()
    for part in _largest(absent, category)[:_MOST_NAMED]:
        stray = _look_alike(parts.middles[part], described, category, category.finder.scales[part])
        if stray is None or groups.leaders[stray] in claimed:
            faults.missing.append(int(parts.ids[part]))
        else:
            claimed.add(groups.leaders[stray])
            faults.displaced.append((int(parts.ids[part]), int(strays[stray])))
    faults.unexpected.extend(
        [int(strays[head]) for head in groups.heads if head not in claimed][:_MOST_NAMED]
    )
    return faults


def _of_wholes(wholes: Wholes, located: Located) -> Faults:
    """Of two that touch, the loss of one spoils the look of the other; so only the worse is missing."""
    if all(located.found.tolist()):
        return Faults([], [], [])
    dependable = wholes.frequency >= _DEPENDABLE
    faults = Faults([], [(id_, -1) for id_ in wholes.ids[located.displaced & dependable].tolist()], [])
    rows = np.flatnonzero(~located.found & dependable)
    absent, moved = wholes.take(rows), located.displaced[rows]
    fits = np.where(moved, -np.inf, located.fits[rows] / absent.record[:, FIT])
    touching = (absent.overlaps(absent, _TOUCHING) > 0) & ~absent.loose
    faults.missing.extend(absent.ids[~moved & ~(touching & (fits < fits[:, None])).any(axis=1)].tolist())
    return faults


def _largest(absent: np.ndarray, category: Category) -> list[int]:
    """Those rows of the catalogue that have no ancestor among the others, largest first."""
    if not len(absent):
        return []
    absent = absent[np.argsort(-category.finder.parts.middles[absent, features.AREA], kind="stable")]
    graph, ids = category.finder.graph, category.finder.parts.ids[absent]
    ancestors, covered = graph.parents[rows_of(ids, graph.ids)], np.zeros(len(ids), bool)
    while (ancestors >= 0).any():
        covered |= (ancestors >= 0) & np.isin(graph.ids[ancestors], ids)
        ancestors = np.where(ancestors >= 0, graph.parents[ancestors], -1)
    return absent[~covered].tolist()


def _strays(
    category: Category, findings: Findings, surprise: np.ndarray, bar: float
) -> tuple[np.ndarray, np.ndarray]:
    """Bold hypotheses in surprising places that no node took, most glaring first, and their features."""
    every = findings.measured.T
    contrast, area = abs(every[:, features.CONTRAST] - 0.5), every[:, features.AREA]
    strays = np.flatnonzero((findings.answers[0].chosen < 0) & (contrast > _BOLD) & (area < _LARGEST_STRAY))
    own = _within(every[strays], category, surprise)
    order = np.argsort(-own * (contrast * area**_SIZE_POWER)[strays], kind="stable")
    strays = strays[order[own[order] > bar]]
    return strays, every[strays]


def _within(middles: np.ndarray, category: Category, surprise: np.ndarray) -> np.ndarray:
    """The median surprise at the centre and round the rim of each (n, features) region."""
    shape, (rows, columns) = category.shape, surprise.shape
    cell = math.sqrt(shape[0] * shape[1] / surprise.size)
    places = features.places_of(middles, shape)[:, None] / cell
    spreads = features.spreads_of(middles, shape) / cell
    ys = (places.imag + spreads[:, 1:] * _PROBES.imag + rows / 2).astype(int).clip(0, rows - 1)
    xs = (places.real + spreads[:, :1] * _PROBES.real + columns / 2).astype(int).clip(0, columns - 1)
    return np.sort(surprise[ys, xs])[:, len(_PROBES) // 2]


def _look_alike(middle: np.ndarray, strays: np.ndarray, category: Category, scale: int) -> int | None:
    """The stray that would match a part closely if it were in the part's place."""
    network = category.finder.stacks[0].network(scale)
    gaps = abs(strays - middle) * network.emphasis
    tolerance = (1 - network.rho) * sum(network.emphasis)
    moved = gaps[:, [features.X, features.Y]].sum(axis=1)
    unlike = np.where(moved > tolerance / 2, gaps.sum(axis=1) - moved, np.inf)
    return int(unlike.argmin()) if unlike.min(initial=np.inf) < _ALIKE * tolerance else None
