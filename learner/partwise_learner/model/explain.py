"""Why an image is odd: parts that are missing or displaced, and regions that nothing expects.

Segmentation alone misses a part now and then, so a fault counts only where the appearance is surprising too.
"""

from typing import NamedTuple

import numpy as np

from ..parts import consensus, features
from ..parts.finder import Findings
from .category import Category, Sight

_DEPENDABLE = 0.7  # the frequency from which a part's absence is a fault, and not the segmentation's doing
_SURPRISING = 2.5  # times the usual squared departure; lower names more faults, and more that are not there
_NOTABLE = 0.15  # of the worst surprise in the image, so that the rim of a glaring fault is not another
_BOLD = 0.2  # a contrast feature this far from 0.5; fainter strays are shadows as often as not
_LARGEST_STRAY = 0.2  # of the frame; a larger region is the background
_SIZE_POWER = 0.25  # how much its area adds to a stray's rank
_ONE_STRAY = 2.0  # the consensus's reach within which strays are outlines of one thing
_ALIKE = 0.4  # of the distance that the vigilance allows, for a stray to be a displaced part
_MOST_UNEXPECTED = 4  # keeps an explanation short
_PROBES = np.append(1.5 * np.exp(2j * np.pi * np.arange(8) / 8), 0)  # in deviations from a region's centre


class Faults(NamedTuple):
    """The ids of missing parts, the (id, hypothesis) of displaced ones, and unexpected hypotheses."""

    missing: list[int]
    displaced: list[tuple[int, int]]
    unexpected: list[int]


def explain(category: Category, sight: Sight, findings: Findings) -> Faults:
    parts, faults = category.finder.parts, Faults([], [], [])
    bar = max(_SURPRISING, _NOTABLE * sight.comparison.surprise.max())
    absent = np.flatnonzero((findings.winners[: len(parts.ids)] < 0) & (parts.frequency >= _DEPENDABLE))
    absent = absent[_surprise(parts.middles[absent], category, sight) > bar]
    strays, described = _strays(category, sight, findings, bar)
    one = np.zeros(len(strays), np.int64)
    groups = consensus.group(described, one, one, category.settings, category.shape, _ONE_STRAY)
    claimed = set()
    for part in absent.tolist():
        stray = _look_alike(parts.middles[part], described, category, category.finder.scales[part])
        if stray is None or groups.leaders[stray] in claimed:
            faults.missing.append(int(parts.ids[part]))
        else:
            claimed.add(groups.leaders[stray])
            faults.displaced.append((int(parts.ids[part]), int(strays[stray])))
    faults.unexpected.extend(
        [int(strays[head]) for head in groups.heads if head not in claimed][:_MOST_UNEXPECTED]
    )
    return faults


def _strays(
    category: Category, sight: Sight, findings: Findings, bar: float
) -> tuple[np.ndarray, np.ndarray]:
    """Bold hypotheses in surprising places that no node took, most glaring first, and their features."""
    every = np.concatenate(findings.inputs, axis=1).T
    contrast, area = abs(every[:, features.CONTRAST] - 0.5), every[:, features.AREA]
    unmatched = np.concatenate([answer.chosen for answer in findings.answers[0]]) < 0
    strays = np.flatnonzero(unmatched & (contrast > _BOLD) & (area < _LARGEST_STRAY))
    surprise = _surprise(every[strays], category, sight)
    order = np.argsort(-surprise * (contrast * area**_SIZE_POWER)[strays], kind="stable")
    strays = strays[order[surprise[order] > bar]]
    return strays, every[strays]


def _surprise(middles: np.ndarray, category: Category, sight: Sight) -> np.ndarray:
    """The mean surprise at the centre and round the rim of each (n, features) region."""
    surprise, spreads = sight.comparison.surprise, features.spreads_of(middles, category.shape)
    centres = features.places_of(middles, category.shape)[:, None]
    ys, xs = centres.imag + spreads[:, 1:] * _PROBES.imag, centres.real + spreads[:, :1] * _PROBES.real
    rows, columns = (
        np.clip(offsets / category.grid.cell + cells / 2, 0, cells - 1).astype(int)
        for offsets, cells in zip((ys, xs), surprise.shape, strict=True)
    )
    return surprise[rows, columns].mean(axis=1)


def _look_alike(middle: np.ndarray, strays: np.ndarray, category: Category, scale: int) -> int | None:
    """The stray that would match a part closely if it were in the part's place."""
    network = category.finder.stacks[0].networks[scale]
    gaps = abs(strays - middle) * network.emphasis
    tolerance = (1 - network.rho) * sum(network.emphasis)
    moved = gaps[:, [features.X, features.Y]].sum(axis=1)
    unlike = np.where(moved > tolerance / 2, gaps.sum(axis=1) - moved, np.inf)
    return int(unlike.argmin()) if unlike.min(initial=np.inf) < _ALIKE * tolerance else None
