"""Why an image is odd: parts that are missing or displaced, and regions that nothing expects.

Segmentation alone misses a part now and then, so a fault counts only where the appearance is surprising too.
"""

import numpy as np

from . import consensus, features
from .state import Reading, State

_DEPENDABLE = 0.5  # frequency
_SURPRISING = 2.5  # times the usual squared departure
_BOLD = 0.2  # of the contrast feature's half range
_MOST_UNEXPECTED = 5
_RING = 1.5 * np.exp(2j * np.pi * np.arange(8) / 8)


def explain(state: State, reading: Reading) -> tuple[list[int], list[tuple[int, int]], list[int]]:
    """The ids of missing parts, (id, hypothesis) of displaced ones, and unexpected hypotheses."""
    if reading.comparison.surprise.max() < _SURPRISING:
        return [], [], []
    parts = state.parts
    absent = np.flatnonzero((reading.winners[: len(parts.ids)] < 0) & (parts.frequency >= _DEPENDABLE))
    absent = absent[_surprise(parts.middles[absent], state, reading) > _SURPRISING]
    every = np.concatenate(reading.inputs, axis=1).T
    unmatched = np.concatenate([answer.chosen for answer in reading.answers[0]]) < 0
    strays = np.flatnonzero(unmatched & (abs(every[:, features.CONTRAST] - 0.5) > _BOLD))
    surprise = _surprise(every[strays], state, reading)
    boldness = surprise * abs(every[strays, features.CONTRAST] - 0.5) * every[strays, features.AREA] ** 0.25
    strays = strays[np.argsort(-boldness, kind="stable")][
        surprise[np.argsort(-boldness, kind="stable")] > _SURPRISING
    ]
    one = np.zeros(len(strays), np.int64)
    groups = consensus.group(every[strays], one, one, state.settings, state.shape, looseness=2.0)
    missing, displaced, claimed = [], [], set()
    for part in absent.tolist():
        stray = _look_alike(parts.middles[part], every[strays], state, state.scales[part])
        if stray is None or groups.leaders[stray] in claimed:
            missing.append(int(parts.ids[part]))
        else:
            claimed.add(groups.leaders[stray])
            displaced.append((int(parts.ids[part]), int(strays[stray])))
    return (
        missing,
        displaced,
        [int(strays[head]) for head in groups.heads if head not in claimed][:_MOST_UNEXPECTED],
    )


def _surprise(middles: np.ndarray, state: State, reading: Reading) -> np.ndarray:
    """The mean surprise at the centre and round the rim of each (n, features) region."""
    surprise, ring = reading.comparison.surprise, np.append(_RING, 0)
    spreads = features.spreads_of(middles, state.shape)
    points = (
        features.places_of(middles, state.shape)[:, None]
        + spreads[:, :1] * ring.real
        + 1j * spreads[:, 1:] * ring.imag
    )
    rows, columns = (
        np.clip(offsets / state.grid.cell + cells / 2, 0, cells - 1).astype(int)
        for offsets, cells in zip((points.imag, points.real), surprise.shape, strict=True)
    )
    return surprise[rows, columns].mean(axis=1)


def _look_alike(middle: np.ndarray, strays: np.ndarray, state: State, scale: int) -> int | None:
    """The stray that would resonate with a part if it were in the part's place."""
    network = state.starts[0].networks[scale]
    gaps = abs(strays - middle) * network.emphasis
    tolerance = (1 - network.rho) * sum(network.emphasis)
    moved = gaps[:, [features.X, features.Y]].sum(axis=1)
    unlike = np.where(moved > tolerance / 2, gaps.sum(axis=1) - moved, np.inf)
    return int(unlike.argmin()) if unlike.min(initial=np.inf) < 0.7 * tolerance else None
