"""Why an image is odd: parts that are missing or displaced, and regions that nothing expects.

Segmentation alone misses a part now and then, so a fault counts only where the appearance is surprising too.
"""

from typing import NamedTuple

import numpy as np

from ..parts import consensus, features
from .category import Reading, State

_DEPENDABLE = 0.7  # frequency
_SURPRISING = 2.5  # times the usual squared departure
_NOTABLE = 0.15  # of the worst surprise in the image
_BOLD = 0.2  # a contrast feature this far from 0.5
_LARGEST_STRAY = 0.2  # of the frame
_ALIKE = 0.4  # of the distance that the vigilance allows
_MOST_UNEXPECTED = 4
_PROBES = np.append(1.5 * np.exp(2j * np.pi * np.arange(8) / 8), 0)  # in deviations from a region's centre


class Faults(NamedTuple):
    """The ids of missing parts, the (id, hypothesis) of displaced ones, and unexpected hypotheses."""

    missing: list[int]
    displaced: list[tuple[int, int]]
    unexpected: list[int]


def explain(state: State, reading: Reading) -> Faults:
    parts, faults = state.parts, Faults([], [], [])
    bar = max(_SURPRISING, _NOTABLE * reading.comparison.surprise.max())
    absent = np.flatnonzero((reading.winners[: len(parts.ids)] < 0) & (parts.frequency >= _DEPENDABLE))
    absent = absent[_surprise(parts.middles[absent], state, reading) > bar]
    strays, looks = _strays(state, reading, bar)
    one = np.zeros(len(strays), np.int64)
    groups = consensus.group(looks, one, one, state.settings, state.shape, looseness=2.0)
    claimed = set()
    for part in absent.tolist():
        stray = _look_alike(parts.middles[part], looks, state, state.scales[part])
        if stray is None or groups.leaders[stray] in claimed:
            faults.missing.append(int(parts.ids[part]))
        else:
            claimed.add(groups.leaders[stray])
            faults.displaced.append((int(parts.ids[part]), int(strays[stray])))
    faults.unexpected.extend(
        [int(strays[head]) for head in groups.heads if head not in claimed][:_MOST_UNEXPECTED]
    )
    return faults


def _strays(state: State, reading: Reading, bar: float) -> tuple[np.ndarray, np.ndarray]:
    """Bold hypotheses in surprising places that no node took, most glaring first, and their features."""
    every = np.concatenate(reading.inputs, axis=1).T
    contrast, area = abs(every[:, features.CONTRAST] - 0.5), every[:, features.AREA]
    unmatched = np.concatenate([answer.chosen for answer in reading.answers[0]]) < 0
    strays = np.flatnonzero(unmatched & (contrast > _BOLD) & (area < _LARGEST_STRAY))
    surprise = _surprise(every[strays], state, reading)
    order = np.argsort(-surprise * (contrast * area**0.25)[strays], kind="stable")
    strays = strays[order[surprise[order] > bar]]
    return strays, every[strays]


def _surprise(middles: np.ndarray, state: State, reading: Reading) -> np.ndarray:
    """The mean surprise at the centre and round the rim of each (n, features) region."""
    surprise, spreads = reading.comparison.surprise, features.spreads_of(middles, state.shape)
    centres = features.places_of(middles, state.shape)[:, None]
    ys, xs = centres.imag + spreads[:, 1:] * _PROBES.imag, centres.real + spreads[:, :1] * _PROBES.real
    rows, columns = (
        np.clip(offsets / state.grid.cell + cells / 2, 0, cells - 1).astype(int)
        for offsets, cells in zip((ys, xs), surprise.shape, strict=True)
    )
    return surprise[rows, columns].mean(axis=1)


def _look_alike(middle: np.ndarray, strays: np.ndarray, state: State, scale: int) -> int | None:
    """The stray that would match a part closely if it were in the part's place."""
    network = state.starts[0].networks[scale]
    gaps = abs(strays - middle) * network.emphasis
    tolerance = (1 - network.rho) * sum(network.emphasis)
    moved = gaps[:, [features.X, features.Y]].sum(axis=1)
    unlike = np.where(moved > tolerance / 2, gaps.sum(axis=1) - moved, np.inf)
    return int(unlike.argmin()) if unlike.min(initial=np.inf) < _ALIKE * tolerance else None
