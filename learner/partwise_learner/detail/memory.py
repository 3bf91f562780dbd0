"""What a category knows of its fine appearance, how a close-up departs from it, and what one teaches."""

import math
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from ..images.frame import Shape
from ..pose.edges import smooth
from ..pose.grid import basis_at, lattice
from ..weighting import young_rate
from .closeup import BRIGHTNESS, CELL, Closeup
from .exposure import UsualLight
from .gaussians import CONTEXT, FEATURES, Gaussians, features_of
from .play import Play, enlarged, pattern_of

MOST_CELLS = 64 * 64  # more see finer flaws, and cost time and memory in proportion
MOST_KEPT = 64  # close-ups; by then a first score is nearly as good as a later one, and they are dropped

_SHORTEST, _LONGEST = 4, 512  # cells along a side
_HOTTEST = 8  # cells that stand for the hottest place
_MISMATCH = 0.2, 0.5  # the context's share in their distance from which it is suspected, and fully so
_CARRYING = 0.5  # of the greatest variety, from which a cell counts as one that sets the context
_SHARES = 8  # images over which the refresh of all cells is spread
FLAWED, _TRUSTED = 2.2, 3.0  # of the usual peak: the heat that teaches nothing, and the distance that is cut
_COMMON, _COMMON_RATE = 0.15, 0.03  # the share of recent images from which a flaw is how the thing now looks
# The share of the kept close-ups that each cell first leaves out, so that like flaws cannot hide each other.
_TRIMMED = 0.1
_LEAST_PEAK = 1.0  # or all but an exact copy would be a flaw, where good items are exact copies
_PEAK_RATE = 0.02  # the step, in its logarithm, by which the usual peak follows the median

_Side = Annotated[int, msgspec.Meta(ge=_SHORTEST, le=_LONGEST, multiple_of=2)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class Header(msgspec.Struct, forbid_unknown_fields=True):
    """A detail's sizes and counts.

    `zoom` is the pixels of the usual picture in one of the frame's. `steadied` counts the close-ups that have
    taught the blocks' places and the light, and `images` those that have taught the cells. `peak` is the
    median of good items' highest heat, or 0 until that is known.
    """

    cells: tuple[_Side, _Side]
    zoom: Annotated[float, msgspec.Meta(ge=1e-3, le=1e3)]
    colour: bool
    steadied: _Count = 0
    images: _Count = 0
    peak: Annotated[float, msgspec.Meta(ge=0, le=1e9)] = 0.0


class Look(NamedTuple):
    """A close-up as the cells see it.

    Attributes
    ----------
    pattern, moves
        See `Play`.
    values, features : (PLANES, cells) and (FEATURES, cells)
        Before and after the light is corrected.
    inside : (cells,) bool
        Which cells lie in the picture.
    distances : (cells,)
        From each cell's Gaussian; 0 outside the picture.
    """

    pattern: np.ndarray
    moves: np.ndarray
    values: np.ndarray
    features: np.ndarray
    inside: np.ndarray
    distances: np.ndarray


class Detail:
    """A Gaussian in each cell of a fine lattice over a frame.

    Attributes
    ----------
    weights : (rows, columns)
        How far each cell is judged: 1 on the object, 0 on the background and in ignored zones.
    ignored : (2 rows, 2 columns) bool, or None
        Those zones, in the pixels of the pattern.
    flawed : (cells,)
        The share of recent images that had a flaw there.
    kept : (images, FEATURES + 1, cells) uint8
        The features of the first close-ups, and which cells were inside.
    """

    def __init__(self, shape: Shape, header: Header) -> None:
        self.header, (rows, columns) = header, header.cells
        self.cell = math.sqrt(shape[0] * shape[1] / (rows * columns))
        self.corner_basis = basis_at(lattice(rows + 1, columns + 1, self.cell), shape)
        self.play, self.light = Play.empty(rows, columns), UsualLight.empty(rows * columns)
        self.gaussians, self.flawed = Gaussians.empty(rows * columns), np.zeros(rows * columns, np.float32)
        self.kept = np.zeros((0, FEATURES + 1, rows * columns), np.uint8)
        self.ignored: np.ndarray | None = None
        self.weigh(np.ones(header.cells, np.float32))

    @classmethod
    def empty(cls, shape: Shape, zoom: float, colour: bool) -> "Detail":
        """For pictures with `zoom` pixels to one of the frame's. It is never finer than they are."""
        cell = max(CELL / zoom, math.sqrt(shape[0] * shape[1] / MOST_CELLS))
        rows, columns = (min(max(2 * round(side / cell / 2), _SHORTEST), _LONGEST) for side in shape)
        return cls(shape, Header((rows, columns), zoom, colour))

    def weigh(self, weights: np.ndarray) -> None:
        self.weights = weights
        self._judged = weights.ravel() > 0.5 * weights.max() if weights.any() else weights.ravel() == 0

    def look(self, closeup: Closeup, inside: np.ndarray) -> Look:
        judged, pattern = self._judged & inside, pattern_of(closeup.planes[BRIGHTNESS], self.ignored)
        if self.ignored is not None:  # or the blocks round about would be drawn to what lies there
            pattern[self.ignored] = self.play.pattern[self.ignored]
        moves, misfit = self.play.find(pattern, judged.reshape(self.header.cells)[::2, ::2].copy())
        values = closeup.at(enlarged(moves, 2))
        features = features_of(
            values,
            enlarged(misfit, 2).ravel(),
            *self.light.correction(values, judged),
            self.light.variety(judged),
        )
        return Look(pattern, moves, values, features, inside, self.gaussians.distances(features) * inside)

    def heat(self, distances: np.ndarray) -> np.ndarray:
        """(rows, columns) distances, weighed and blurred: a flaw spans some cells, and noise does not."""
        return smooth((distances.reshape(self.header.cells) * self.weights)[..., None], (1, 1, 1))[..., 0]

    def misses(self, look: Look) -> np.ndarray:
        """(features, rows, columns) departures from the expected, each in units of its usual one."""
        deviations = np.sqrt(self.gaussians.variances(self._judged))[CONTEXT:, None]
        return (self.gaussians.misses(look.features) / deviations).reshape(-1, *self.header.cells)

    def suspicion(self, look: Look, heat: np.ndarray) -> np.ndarray:
        """Where else the fault may lie, from 0 to 1, if the hottest place is only wrong for its context.

        A label may be right for another juice. Then either may be the wrong one.
        """
        hottest = np.argpartition(heat.ravel(), -_HOTTEST)[-_HOTTEST:]
        share = self.gaussians.context_share(look.features, hottest, self._judged)
        variety = np.sqrt(self.light.variety(self._judged).sum(axis=0))
        carriers = np.minimum(variety / (_CARRYING * variety.max() + 1e-9), 1).reshape(heat.shape)
        return np.float32(np.interp(share, _MISMATCH, (0, 1))) * carriers

    def steady(self, look: Look, least_rate: float) -> None:
        """Learn what later close-ups are brought to: the blocks' places, and the light."""
        self.header.steadied += 1
        rate = max(young_rate(self.header.steadied), least_rate)
        self.play.learn(look.pattern, look.moves, rate)
        self.light.learn(look.values, rate)

    def learn(self, look: Look, least_rate: float) -> None:
        """Learn a close-up, but for its flaws."""
        header = self.header
        header.images += 1
        if header.images <= MOST_KEPT:
            self.kept = np.concatenate([self.kept, np.vstack([look.features, look.inside])[None]])
        if header.peak:
            distances, rate = look.distances, max(1 / header.images, least_rate)
            heat = self.heat(distances).ravel()
            flawed = heat > FLAWED * header.peak
            self.flawed += np.float32(_COMMON_RATE) * (flawed - self.flawed)
            taught = look.inside & (~flawed | (self.flawed > _COMMON))
            pulls = 1 / np.maximum(distances / np.float32(_TRUSTED * header.peak), 1)
            self.gaussians.learn(look.features, np.float32(rate) * taught, pulls)
            self.gaussians.refresh(self._judged, header.images % _SHARES, _SHARES)
            header.peak = max(
                header.peak * math.exp(_PEAK_RATE * np.sign(heat.max() - header.peak)), _LEAST_PEAK
            )

    def refit(self) -> np.ndarray:
        """Learn the kept close-ups anew, but for their flaws. Returns each one's peak against the others."""
        inside = self.kept[:, FEATURES] > 0
        heats = self._fit(inside)
        heats = self._fit(inside & (heats <= np.quantile(heats, 1 - _TRIMMED, axis=0, method="higher")))
        flawed = heats > FLAWED * np.median(heats.max(axis=1))
        peaks = self._fit(inside & (~flawed | (flawed.mean(axis=0) > _COMMON))).max(axis=1)
        self.header.peak = max(float(np.median(peaks)), _LEAST_PEAK)
        if self.header.images >= MOST_KEPT:
            self.kept = self.kept[:0].copy()
        return peaks

    def _fit(self, taught: np.ndarray) -> np.ndarray:
        """Learn these (images, cells) of the kept alone, and give every one's heat against the others."""
        self.gaussians, counts = Gaussians.empty(taught.shape[1]), np.zeros(taught.shape[1], np.float32)
        for kept, cells in zip(self.kept, taught, strict=True):
            counts += cells
            self.gaussians.learn(kept[:FEATURES], cells / np.maximum(counts, 1), np.ones_like(counts))
        self.gaussians.refresh(self._judged)
        distances = (
            self.gaussians.distances(kept[:FEATURES], counts * cells) * kept[FEATURES]
            for kept, cells in zip(self.kept, taught, strict=True)
        )
        return np.array([self.heat(each).ravel() for each in distances])
