"""From the heat of a category's cells to a map in the caller's pixels, and to a list of flaws."""

import math

import numpy as np
from scipy import ndimage

from ..images import Shape
from ..jit import kernel
from ..judging.calibration import LOCAL_FIT
from ..pose.edges import smooth
from ..pose.extent import bounds, carried_bounds
from ..results import AnomalyMap, Flaw, LocatedPart
from .categories import Reading
from .evidence import places_of
from .verdict import Verdict

MOST_FLAWS = 8  # keeps an answer short
_BLUR = (1, 1, 2)  # closes the gaps that moved blocks leave; more would merge flaws that lie close
_SPARSE = 0.1  # the density of cells under which a place lies beyond the frame, and the map fades
_FADE = 4  # cells round the frame, in which it does so
_HOTTEST = 6e4  # fits a half float
_CORE = 0.4  # of a flaw's peak, down to which its box reaches; the rest is the blur's
_NEARLY = 0.9  # of the peak, for a place that has made the picture odd only with the other cues' help
_SUSPECT = 0.75  # the heat of the other side of a mismatch: warm, but no flaw
_PART_REACH = 1.2  # of a part's ellipse, within which a flaw is the part's


def locate_flaws(
    reading: Reading,
    verdict: Verdict,
    rate: float,
    parts: list[LocatedPart],
    source_shape: Shape,
    wanted: bool,
) -> tuple[AnomalyMap | None, list[Flaw]]:
    """The map, if it is `wanted`, and the flaws of an odd picture of a known kind."""
    flawed = (
        verdict.typical is False and verdict.threshold is not None and reading.member and not reading.fault
    )
    if not (flawed or wanted):
        return None, []
    evidence, detail, inspection = (
        verdict.evidence,
        reading.category.inspector.detail,
        reading.sight.inspection,
    )
    heat = evidence.heat / math.sqrt(evidence.calibration.odd_surprise(rate))
    if evidence.fine and detail and inspection and heat.max() > _SUSPECT:
        heat = np.maximum(heat, _SUSPECT * detail.suspicion(inspection.look, heat))
    spread = _spread(heat, places_of(reading, evidence), source_shape)
    if not flawed:
        return spread, []
    local = (
        evidence.score < (verdict.threshold or 0)
        and evidence.calibration.shortfalls(evidence.cues).argmax() == LOCAL_FIT
    )
    return spread if wanted else None, _flaws(spread, min(_NEARLY * heat.max(), 1) if local else 1, parts)


def calm_map(source_shape: Shape) -> AnomalyMap:
    return AnomalyMap((1, 1), bytes(2), (0.0, 0.0, 1.0, 1.0), source_shape)


def _spread(heat: np.ndarray, places: np.ndarray, source_shape: tuple[int, int]) -> AnomalyMap:
    """Spread (rows, columns) heat, read at these x + iy of the caller's, on an upright lattice."""
    side = max(float(abs(places[-1, -1] - places[0, 0])) / math.hypot(len(heat) - 1, heat.shape[1] - 1), 1e-3)
    values, low = _binned(np.array(heat, np.float32).ravel(), np.array(places, np.complex64).ravel(), side)
    box = low.real + 0.5, low.imag + 0.5, values.shape[1] * side, len(values) * side
    return AnomalyMap(values.shape, values.astype("<f2").tobytes(), box, source_shape)


@kernel
def _binned(heat: np.ndarray, places: np.ndarray, side: float) -> tuple[np.ndarray, complex]:
    """The blurred mean heat in squares of this side, and the lattice's top left corner."""
    (low, high), peak = carried_bounds(places, (0j, 1 + 0j, 1j)), 0.0
    low -= _FADE * side * (1 + 1j)
    rows, columns = int((high - low).imag / side) + _FADE + 1, int((high - low).real / side) + _FADE + 1
    sums = np.zeros((rows, columns, 2), np.float32)
    for cell, place in enumerate(places):
        y, x = int((place.imag - low.imag) / side), int((place.real - low.real) / side)
        sums[y, x, 0] += heat[cell]
        sums[y, x, 1] += 1
        peak = max(peak, heat[cell])
    sums, values, highest = smooth(sums, _BLUR), np.empty((rows, columns), np.float32), 1e-9
    for y in range(rows):
        for x in range(columns):
            values[y, x] = sums[y, x, 0] / max(sums[y, x, 1], _SPARSE)
            highest = max(highest, values[y, x])
    for y in range(rows):
        for x in range(columns):  # the blur must not hide the peak on which a verdict rests
            values[y, x] = min(max(values[y, x] * (peak / highest), 0.0), _HOTTEST)
    return values, low


def _flaws(heat: AnomalyMap, least: float, parts: list[LocatedPart]) -> list[Flaw]:
    """The patches that reach `least`, strongest first."""
    values, (left, top, width, _), flaws = heat.cells, heat.box, []
    patches, side = ndimage.label(values >= least, np.ones((3, 3)))[0], width / values.shape[1]
    for number, window in enumerate(ndimage.find_objects(patches), 1):
        own = values[window] * (patches[window] == number)
        rows, columns = np.nonzero(own >= _CORE * own.max())
        places = complex(left, top) + side * (columns + window[1].start + 1j * (rows + window[0].start))
        low, high = bounds(places)
        x, y = max(low.real, 0.0), max(low.imag, 0.0)
        right, bottom = (
            min(high.real + side, heat.source_shape[1]),
            min(high.imag + side, heat.source_shape[0]),
        )
        peak = complex(places[own[rows, columns].argmax()]) + (side - 1) / 2 * (1 + 1j)
        box = x, y, max(right - x, 0.0), max(bottom - y, 0.0)
        flaws.append(Flaw(box, float(own.max()), _part_at(peak, parts)))
    return sorted(flaws, key=lambda flaw: -flaw.strength)[:MOST_FLAWS]


def _part_at(place: complex, parts: list[LocatedPart]) -> int | None:
    """The smallest part that holds a place."""

    def holds(part: LocatedPart) -> bool:
        offset = (place - complex(part.x, part.y)) * np.exp(-1j * math.radians(part.ellipse.angle))
        return math.hypot(offset.real / part.ellipse.major, offset.imag / part.ellipse.minor) <= _PART_REACH

    holders = [(part.ellipse.major * part.ellipse.minor, part.id) for part in parts if holds(part)]
    return min(holders)[1] if holders else None
