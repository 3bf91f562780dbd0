"""A category's eye for fine flaws: when it opens, which pictures it can judge, and its own calibration."""

import numpy as np
from scipy import ndimage

from ..detail.closeup import Closeup
from ..detail.memory import FLAWED, MOST_KEPT, Detail
from ..detail.play import enlarged
from ..detail.zone import object_weights
from ..images import Shape
from ..judging import runs
from ..judging.accepted import MOST_ACCEPTED, Example
from ..judging.calibration import CUES, LEAST_IMAGES, LOCAL_FIT, MODE_CORRELATION, Calibration, local_fit
from ..pose.grid import basis_at, grid_for, lattice
from ..pose.sampling import warped
from .aligner import Alignment
from .closing_up import Inspection, inspect
from .prepared import Prepared

# The usual correlation with the nearest mode from which detail is learned, at two resolutions of the pictures
# against the frame's. It tells little of a class that varies more or has fewer pixels, and costs over 1 ms.
_ZOOMS, _STEADY = (1.25, 2.0), (0.85, 0.74)
_LOCAL_WEIGHTS = (0.74, 0.84, 0.94), (0.03, 0.6, 0.95)  # its weight in the score, at three such correlations
_LEAST_LEVEL = 1.7  # heat that is never a flaw at the usual rate, though good items may repeat more closely
_LONGEST_TAIL = 2.4  # of the scores, against their good side: a peak is more skewed than the coarse cues are
_BLURRIEST = 0.75  # of the usual resolution; a picture with less has lost its detail, and is judged without
_STEADYING = 8  # close-ups that only teach the blocks' places and the light, where no pictures are at hand
_REFITS = (LEAST_IMAGES, 32, 40, 50, MOST_KEPT)  # close-ups; each time costs about 1 ms for each
_BURNT_EVERY, _BURN = 4, 1.2  # one close-up in so many is learned overexposed, since no gain undoes that
_MOST_UNSUITED = 50  # pictures in a row, after which the camera has changed and the detail starts anew
_HOTTEST_COUNTED = 3.0  # times the usual peak; flaws among the good items raise the threshold no further
_IGNORED_MARGIN = 2  # cells of the detail, which is how far its features reach


class Inspector:
    """All that a category keeps for seeing fine flaws, and the user's corrections.

    Attributes
    ----------
    detail : Detail or None
    calibration : Calibration
        Of the usual cues, with the detail's heat as the local one.
    ignored : (height, width) bool
        The pixels of the frame that never count.
    accepted : list of Example
    runs : (2,)
        The pictures in a row that did not suit the detail, and the fading count of flawed ones.
    """

    def __init__(self, shape: Shape) -> None:
        self.shape, self.calibration, self.runs = shape, Calibration.empty(), np.zeros(2)
        self.detail: Detail | None = None
        self.accepted: list[Example] = []
        self.ignore(np.zeros(shape, bool))

    def ignore(self, ignored: np.ndarray) -> None:
        """Call `weigh` afterwards."""
        self.ignored = ignored
        self.ignored_cells = np.flatnonzero(self._ignored_within(*self._lattice(fine=False), 1))
        if self.detail:
            cells = self._ignored_within(*self._lattice(fine=True), _IGNORED_MARGIN)
            self.detail.ignored = enlarged(cells, 2) if cells.any() else None

    def ignores(self, places: np.ndarray) -> np.ndarray:
        return _read(self.ignored, 1, places) > 0.5

    def weigh(self, covered: np.ndarray) -> None:
        """Settle how far each cell is judged, given the cells of the frame's grid that the object covers."""
        if detail := self.detail:
            coarse = _read(covered, grid_for(self.shape).cell, lattice(*detail.header.cells, detail.cell))
            weights = object_weights(detail.play.pattern, coarse > 0.5)
            detail.weigh(weights * ~self._ignored_within(detail.header.cells, detail.cell, _IGNORED_MARGIN))

    def inspect(self, picture: Prepared, alignment: Alignment, colour: bool) -> Inspection | None:
        """None if there is no detail, or the picture lacks the colour or the pixels for it."""
        if self.detail and _suits(self.detail, picture, alignment, colour):
            return inspect(self.detail, picture, alignment)
        return None

    def is_wanted(self, coarse: Calibration, zoom: float) -> bool:
        """Whether to start a detail, for pictures with `zoom` pixels to one of the frame's."""
        return not self.detail and bool(
            coarse.usual(MODE_CORRELATION) >= np.interp(zoom, _ZOOMS, _STEADY, left=np.inf)
        )

    def start(self, seen: list[tuple[Prepared, Alignment]], colour: bool, covered: np.ndarray) -> None:
        """Make a detail that suits these pictures, and steady it on them."""
        zoom = float(np.median([abs(alignment.placement.zoom) for _, alignment in seen]))
        self.detail, self.calibration = Detail.empty(self.shape, zoom, colour), Calibration.empty()
        self.ignore(self.ignored)
        self.weigh(covered)
        for picture, alignment in seen:
            if inspection := self.inspect(picture, alignment, colour):
                self.detail.steady(inspection.look, 0)
        self.weigh(covered)

    def calibrate(self, inspection: Inspection, cues: np.ndarray) -> None:
        """Count a member, of which these are the coarse cues, before it is learned."""
        if self.detail and (usual := self.detail.header.peak):
            peak = inspection.heat.max()
            self.runs[1], in_a_run = runs.counted(self.runs[1], peak > FLAWED * usual)
            if not in_a_run:
                self.calibration.add(self._counted(cues[None], np.array([peak]))[0])

    def learn(
        self,
        picture: Prepared,
        alignment: Alignment,
        inspection: Inspection | None,
        rate: float,
        coarse: Calibration,
    ) -> None:
        """`rate` is the least at which anything is learned, and `coarse` holds the latest images' cues."""
        self.runs[0] = self.runs[0] + 1 if self.detail and not inspection else 0
        if self.runs[0] >= _MOST_UNSUITED:
            self.detail = None
        if not (self.detail and inspection):
            return
        detail, look = self.detail, inspection.look
        detail.steady(look, rate)
        if detail.header.steadied > _STEADYING:
            if detail.header.images % _BURNT_EVERY == _BURNT_EVERY - 1:
                look = inspect(detail, picture, alignment, _BURN).look
            detail.learn(look, rate)
            if detail.header.images in _REFITS:
                peaks = detail.refit()
                cues = np.resize(coarse.recent()[-len(peaks) :], (len(peaks), CUES))
                self.calibration.replace(self._counted(cues, peaks))
                self.refresh()

    def absorb(self, other: "Inspector", warp: np.ndarray) -> None:
        """Take in another's corrections, where `warp` leads from this frame to its. Call `weigh` afterwards.

        Its detail is let go: carried between lattices it would blur, and this one's threshold be wrong.
        """

        def theirs(cells: tuple[int, int], side: float) -> np.ndarray:
            return warped(warp, basis_at(lattice(*cells, side), self.shape)).reshape(cells)

        self.ignore(self.ignored | other.ignores(theirs(self.shape, 1)))
        for example in other.accepted[: MOST_ACCEPTED - len(self.accepted)]:
            fine = bool(other.detail and example.heat.shape == other.detail.header.cells)
            places, side = theirs(*self._lattice(fine)), other._lattice(fine)[1]
            misses = np.array([_read(plane, side, places) for plane in example.misses])
            heat = _read(example.heat, side, places)
            self.accepted.append(Example.of(misses, heat, example.credit, example.lacking[:0]))

    def refresh(self) -> None:
        """Heat falls as the detail is learned, so only the later half of its images say what is usual now."""
        if self.detail:
            self.calibration.refresh(
                max(self.detail.header.images // 2, MOST_KEPT), _LOCAL_WEIGHTS, _LONGEST_TAIL
            )
            self.calibration.tolerate(_LEAST_LEVEL**2)

    def _lattice(self, fine: bool) -> tuple[tuple[int, int], float]:
        """The rows and columns of the detail's cells or the frame's, and a cell's side."""
        grid = grid_for(self.shape)
        return (
            (self.detail.header.cells, self.detail.cell) if fine and self.detail else (grid.cells, grid.cell)
        )

    def _counted(self, cues: np.ndarray, peaks: np.ndarray) -> np.ndarray:
        assert self.detail
        cues = cues.copy()
        hottest = _HOTTEST_COUNTED * self.detail.header.peak
        cues[:, LOCAL_FIT] = [local_fit(min(peak, hottest) ** 2) for peak in peaks.tolist()]
        return cues

    def _ignored_within(self, cells: tuple[int, int], side: float, reach: int) -> np.ndarray:
        """Which cells of a lattice have their middles within so many cells of an ignored pixel."""
        if not self.ignored.any():
            return np.zeros(cells, bool)
        distances = ndimage.distance_transform_edt(~self.ignored)
        return _read(distances, 1, lattice(*cells, side)) <= reach * side


def warm_up_detail() -> None:
    """Run every kernel that only a steady class of some age would reach."""
    detail, gray = Detail.empty((16, 16), 1, colour=False), np.eye(16, dtype=np.uint8)
    closeup = Closeup.of(gray, gray, lattice(5, 5, 4) + np.complex64(7.5 + 7.5j))
    for _ in range(2):
        look = detail.look(closeup, np.ones(16, bool))
        detail.steady(look, 0)
        detail.learn(look, 0)
    detail.refit()
    misses = detail.misses(look)
    Example.of(misses, detail.weights, np.zeros(CUES), np.zeros(0, np.int64)).resonates(misses)


def _suits(detail: Detail, picture: Prepared, alignment: Alignment, colour: bool) -> bool:
    sharp = abs(alignment.placement.zoom) >= _BLURRIEST * detail.header.zoom
    return sharp and colour == detail.header.colour and not picture.useless


def _read(values: np.ndarray, side: float, places: np.ndarray) -> np.ndarray:
    """A lattice's values, whose cells have this side, at places from the frame's centre."""
    places = places / side + complex(values.shape[1] - 1, len(values) - 1) / 2
    return ndimage.map_coordinates(values, [places.imag, places.real], np.float32, order=1, mode="nearest")
