"""Wholes: the large parts, such as an item on a tray or a label, each of which is found by itself."""

from typing import NamedTuple

import numpy as np

from ..jit import inlined, kernel, subkernel
from ..pose.edges import TONE_CHANNELS
from .tracking import SIDE

MAX_WHOLES = 16  # bounds a step's time
LOOKS = 4  # of one whole; more hold more variants, and cost time in proportion
MASK_SIDE = 3 * SIDE

_VIGILANCE = 0.93  # a whole that fits less than this commits a new look, while there is room for one
_SETTLED_LOOK = 16  # images after which a look stays as it is, or it would creep away from its mask

SOUGHT, FOUND, FIT, FIT_VARIANCE, X_DRIFT, Y_DRIFT, X_VARIANCE, Y_VARIANCE = range(8)  # columns of `record`


class Located(NamedTuple):
    """The wholes in one view.

    Attributes
    ----------
    centres, turns : (n,) complex
        Each lattice's pose, from the view's centre; the expected one, where it is not `found` in its place.
    fits, looks, patches
        Of the best match in its place; but the fit of one that has strayed is that where it is.
    strays : (n, 2) complex
        The centre and turn of one that is seen elsewhere; zeros for the rest.
    """

    centres: np.ndarray
    turns: np.ndarray
    fits: np.ndarray
    looks: np.ndarray
    patches: np.ndarray
    found: np.ndarray
    strays: np.ndarray

    @property
    def displaced(self) -> np.ndarray:
        return self.strays[:, 1] != 0

    @property
    def wherever(self) -> "Located":
        """With the displaced ones where they are seen."""
        poses = np.where(self.displaced[:, None], self.strays, np.column_stack([self.centres, self.turns]))
        return self._replace(centres=poses[:, 0].copy(), turns=poses[:, 1].copy())


class Wholes(NamedTuple):
    """A row for each.

    Attributes
    ----------
    homes, steps : (n,) complex
        The usual centre of its lattice, from the frame's centre, and the lattice's spacing.
    loose : (n,) bool
        Whether it moves freely of the object, so that its details and marks go with it.
    movable : (n,) bool
        Whether it could lie elsewhere, as a label can. A piece of the object's silhouette cannot.
    channels : (n,)
        How many of the tones its looks have: 1, if it was discovered in gray.
    masks : (n, MASK_SIDE, MASK_SIDE) uint8
        Over the lattice's box: how often, out of 255, each place is the whole's.
    weights : (n, SIDE, SIDE)
        How much each place counts in a fit: the whole, and a margin in which its outline shows.
    looks, wins : (n, LOOKS, TONE_CHANNELS, SIDE, SIDE) and (n, LOOKS)
        Its prototypes, and how many images each has learned.
    record : (n, 8)
        Images in which it was sought and found, with fading; the mean and variance of its fit; and the
        mean and variance of its offset from home, across and down.
    """

    ids: np.ndarray
    homes: np.ndarray
    steps: np.ndarray
    loose: np.ndarray
    movable: np.ndarray
    channels: np.ndarray
    masks: np.ndarray
    weights: np.ndarray
    looks: np.ndarray
    wins: np.ndarray
    record: np.ndarray

    @classmethod
    def blank(cls, count: int = 0) -> "Wholes":
        return cls(
            np.zeros(count, np.int64),
            np.zeros(count, np.complex64),
            np.zeros(count, np.complex64),
            np.zeros(count, bool),
            np.zeros(count, bool),
            np.ones(count, np.int64),
            np.zeros((count, MASK_SIDE, MASK_SIDE), np.uint8),
            np.zeros((count, SIDE, SIDE), np.float32),
            np.zeros((count, LOOKS, TONE_CHANNELS, SIDE, SIDE), np.float32),
            np.zeros((count, LOOKS)),
            np.zeros((count, 8)),
        )

    def take(self, rows: np.ndarray) -> "Wholes":
        return Wholes(*(column[rows] for column in self))

    def plus(self, other: "Wholes") -> "Wholes":
        return Wholes(*(np.concatenate(columns) for columns in zip(self, other, strict=True)))

    def resized(self, factor: float) -> "Wholes":
        """In a frame so many times as large."""
        record = self.record.copy()
        record[:, [X_VARIANCE, Y_VARIANCE]] *= factor**2
        return self._replace(homes=self.homes * factor, steps=self.steps * factor, record=record)

    def recentred(self) -> "Wholes":
        """With each home where its whole has been of late."""
        record = self.record.copy()
        record[:, [X_DRIFT, Y_DRIFT]] = 0
        drift = self.record[:, X_DRIFT] + 1j * self.record[:, Y_DRIFT]
        return self._replace(homes=self.homes + drift.astype(np.complex64), record=record)

    @property
    def frequency(self) -> np.ndarray:
        return self.record[:, FOUND] / np.maximum(self.record[:, SOUGHT], 1e-9)

    @property
    def variation(self) -> np.ndarray:
        return np.sqrt(self.record[:, X_VARIANCE] + self.record[:, Y_VARIANCE])

    def learn(self, located: Located, warp: np.ndarray, channels: int, kept: float) -> None:
        if len(self.ids):
            _learn(self, located, complex(warp[0]), complex(warp[1]), channels, kept)

    def holding(self, places: np.ndarray, located: Located | None = None) -> np.ndarray:
        """For each place in the frame or, given `located`, in that view: the whole that covers it, or -1."""
        return self._rows_at(self.masks > 127, places, located)

    def carrying(self, places: np.ndarray, located: Located | None = None) -> np.ndarray:
        """Likewise, the loose whole that covers it or lies close by."""
        if not self.loose.any():
            return np.full(len(places), -1)
        return self._rows_at((self.weights > 0) & self.loose[:, None, None], places, located)

    def to_view(self, places: np.ndarray, rows: np.ndarray, located: Located) -> np.ndarray:
        """Where places of the frame are if each goes with a whole."""
        return located.centres[rows] + located.turns[rows] * (places - self.homes[rows])

    def to_frame(self, places: np.ndarray, rows: np.ndarray, located: Located) -> np.ndarray:
        return self.homes[rows] + (places - located.centres[rows]) / located.turns[rows]

    def shapes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each mask's centroid, and its (n, 3) central second moments."""
        table = _shapes(self.masks, self.steps)
        return self.homes + table[:, 0] + 1j * table[:, 1], table[:, 2:]

    def overlaps(self, other: "Wholes", margin: float = 0.0) -> np.ndarray:
        """(n, others): the share of each of ours that another covers, or comes within `margin` pixels of."""
        nudges = np.unique(margin * np.array([0, 1, 1j, -1, -1j]))
        shares = np.zeros((len(self.ids), len(other.ids)))
        for row in range(len(self.ids)):
            places = self.places_of(row)[:, None] + nudges
            rows = other.holding(places.ravel()).reshape(places.shape)
            shares[row] = (rows[..., None] == np.arange(len(other.ids))).any(axis=1).mean(axis=0)
        return shares

    def places_of(self, row: int) -> np.ndarray:
        """The places of the frame that a whole covers, as finely as its mask."""
        ys, xs = (np.array(np.nonzero(self.masks[row] > 127)) - (MASK_SIDE - 1) / 2) * SIDE / MASK_SIDE
        return self.homes[row] + xs * self.steps[row].real + 1j * ys * self.steps[row].imag

    def _rows_at(self, covers: np.ndarray, places: np.ndarray, located: Located | None) -> np.ndarray:
        poses = located[:2] if located else (self.homes, np.ones(len(self.ids)))
        centres, turns, places = (np.ascontiguousarray(each, complex) for each in (*poses, places))
        return _rows_at(covers, self.steps, centres, turns, places)


@inlined
def value_at(values: np.ndarray, step: complex, offset: complex) -> int:
    """Of values over a lattice's box, the one at an offset from its centre; 0 outside."""
    side = len(values)
    x, y = (offset.real / step.real / SIDE + 0.5) * side, (offset.imag / step.imag / SIDE + 0.5) * side
    return int(values[int(y), int(x)]) if 0 <= x < side and 0 <= y < side else 0


@kernel
def _learn(
    wholes: Wholes, located: Located, shift: complex, turn: complex, channels: int, kept: float
) -> None:
    for row in range(len(wholes.ids)):
        record, wins = wholes.record[row], wholes.wins[row]
        record[SOUGHT], record[FOUND] = record[SOUGHT] * kept + 1, record[FOUND] * kept + located.found[row]
        if not located.found[row]:
            continue
        rate, look = 1 / record[FOUND], located.looks[row]
        offset, miss = (
            (located.centres[row] - shift) / turn - wholes.homes[row],
            located.fits[row] - record[FIT],
        )
        record[FIT] += rate * miss
        record[X_DRIFT] += rate * (offset.real - record[X_DRIFT])
        record[Y_DRIFT] += rate * (offset.imag - record[Y_DRIFT])
        for column, departure in ((FIT_VARIANCE, miss), (X_VARIANCE, offset.real), (Y_VARIANCE, offset.imag)):
            record[column] += rate * (departure**2 - record[column])
        if located.fits[row] < _VIGILANCE and not wins[-1]:
            look = wins.argmin()
            blend(wholes.looks[row, look], wholes.looks[row, located.looks[row]], 1.0)  # lends its colour
        if wins[look] < _SETTLED_LOOK:
            wins[look] += 1
            seen = located.patches[row, : min(channels, wholes.channels[row])]
            blend(wholes.looks[row, look], seen, 1 / wins[look])


@subkernel
def blend(mean: np.ndarray, values: np.ndarray, rate: float) -> None:
    target, source = mean.ravel(), values.ravel()
    for i in range(len(source)):
        target[i] = source[i] if rate == 1 else target[i] + np.float32(rate) * (source[i] - target[i])


@kernel
def _shapes(masks: np.ndarray, steps: np.ndarray) -> np.ndarray:
    table = np.zeros((len(masks), 5))
    for row in range(len(masks)):
        step, area = steps[row] * (SIDE / MASK_SIDE), 1e-9
        sum_x = sum_y = xx = xy = yy = 0.0
        for down in range(MASK_SIDE):
            for across in range(MASK_SIDE):
                if masks[row, down, across] > 127:
                    x, y = (
                        (across - (MASK_SIDE - 1) / 2) * step.real,
                        (down - (MASK_SIDE - 1) / 2) * step.imag,
                    )
                    area, sum_x, sum_y = area + 1, sum_x + x, sum_y + y
                    xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
        x, y = sum_x / area, sum_y / area
        table[row, 0], table[row, 1], table[row, 3] = x, y, xy / area - x * y
        table[row, 2], table[row, 4] = (
            xx / area - x * x + step.real**2 / 12,
            yy / area - y * y + step.imag**2 / 12,
        )
    return table


@kernel
def _rows_at(
    covers: np.ndarray, steps: np.ndarray, centres: np.ndarray, turns: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """Of two that cover a place, the later one, which is the smaller."""
    rows = np.full(len(places), -1)
    for row in range(len(covers)):
        cover, unturn = covers[row], 1 / turns[row]
        for i, place in enumerate(places):
            if value_at(cover, steps[row], (place - centres[row]) * unturn):
                rows[i] = row
    return rows
