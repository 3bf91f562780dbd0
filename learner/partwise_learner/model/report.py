"""From a reading to a Match: each part's place in the caller's pixels, the pose and the verdict."""

import cmath
import math

import numpy as np

from ..jit import kernel, subkernel
from ..parts.features import PIXEL_VARIANCE
from ..parts.graph import ellipses
from ..pose.sampling import warped
from ..regions.hypotheses import COV_XY, VAR_X, VAR_Y, X, Y
from ..results import LocatedPart, Match, Patch, Picture, Pose, Sighting
from .category import Category, Reading
from .explain import explain
from .prepared import Prepared

_NEIGHBOURLY = 0.5  # the share of its neighbours' mean displacement that an unfound part is expected to have


def report(category: Category, image: Prepared, reading: Reading, masks: bool) -> Match:
    """Describe a reading, before it is learned."""
    frame, parts, graph = image.frame, category.finder.parts, category.finder.graph
    winners, turn = reading.findings.winners[: len(parts.ids)], complex(reading.warp[1])
    expected = warped(reading.warp, graph.basis) - np.complex64(image.corner)
    descriptors = image.hypotheses.descriptors
    table = _locate(expected, graph.moments, turn, graph.neighbours, parts.trust, winners, descriptors)
    places, shapes = _to_source(table, frame.to_source)
    located = [
        LocatedPart(id_, winner >= 0, x, y, ellipse, _patch(image, winner) if masks and winner >= 0 else None)
        for id_, winner, (x, y), ellipse in zip(
            parts.ids.tolist(), winners.tolist(), places.tolist(), ellipses(shapes), strict=True
        )
    ]
    calibration = category.in_colour if reading.colour else category.in_gray
    score, typical = calibration.judge(reading.cues)
    missing, displaced, unexpected = (
        explain(category, reading)
        if typical is False or calibration.is_flawed(reading.cues)
        else ([], [], [])
    )
    zoom_x, zoom_y, x0, y0 = frame.to_source
    centre = complex(reading.warp[0]) - image.corner
    return Match(
        source=frame.source,
        source_shape=frame.source_shape,
        images=category.counts.images,
        score=score,
        typical=typical,
        pose=Pose(
            x0 + zoom_x * centre.real, y0 + zoom_y * centre.imag, abs(turn), math.degrees(cmath.phase(turn))
        ),
        parts=located,
        missing=missing,
        displaced=[_sighting(image, id_, hypothesis) for id_, hypothesis in displaced],
        unexpected=[_sighting(image, None, hypothesis) for hypothesis in unexpected],
    )


def _sighting(image: Prepared, id_: int | None, hypothesis: int) -> Sighting:
    table = image.hypotheses.descriptors[[hypothesis], X : VAR_Y + 1].astype(float)
    table[:, [2, 4]] += PIXEL_VARIANCE
    places, shapes = _to_source(table, image.frame.to_source)
    return Sighting(id_, float(places[0, 0]), float(places[0, 1]), ellipses(shapes)[0])


def _patch(image: Prepared, hypothesis: int) -> Patch:
    leaves = (image.tree.ancestors[..., None] == image.hypotheses.members[hypothesis]).any(axis=(0, 2))
    inside = np.take(leaves, image.tree.labels)
    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    top, left = int(rows[0]), int(columns[0])
    pixels = inside[top : rows[-1] + 1, left : columns[-1] + 1] * np.uint8(255)
    (x, y, _, _), (zoom_x, zoom_y, _, _) = image.frame.box, image.frame.to_source
    box = x + left * zoom_x, y + top * zoom_y, pixels.shape[1] * zoom_x, pixels.shape[0] * zoom_y
    return Patch(Picture(pixels.shape, pixels.tobytes()), box, image.frame.source_shape)


@kernel
def _locate(
    expected: np.ndarray,
    moments: np.ndarray,
    turn: complex,
    neighbours: np.ndarray,
    trust: np.ndarray,
    winners: np.ndarray,
    descriptors: np.ndarray,
) -> np.ndarray:
    """Rows of x, y and moments. A region's centroid counts as far as its outline has proved steady."""
    nudges = np.zeros(len(winners), np.complex128)
    for part, winner in enumerate(winners):
        if winner >= 0:
            nudges[part] = trust[part] * (
                complex(descriptors[winner, X], descriptors[winner, Y]) - expected[part]
            )
    table = np.empty((len(winners), 5))
    for part, winner in enumerate(winners):
        place = expected[part] + nudges[part]
        if winner >= 0:
            shape = (
                descriptors[winner, VAR_X] + PIXEL_VARIANCE,
                float(descriptors[winner, COV_XY]),
                descriptors[winner, VAR_Y] + PIXEL_VARIANCE,
            )
        else:
            shape = _turned(moments[part, 0], moments[part, 1], moments[part, 2], turn)
            for neighbour in neighbours[part]:
                place += _NEIGHBOURLY * nudges[neighbour] / neighbours.shape[1]
        table[part, 0], table[part, 1] = place.real, place.imag
        table[part, 2], table[part, 3], table[part, 4] = shape
    return table


@subkernel
def _turned(xx: float, xy: float, yy: float, turn: complex) -> tuple[float, float, float]:
    size, stretch = (xx + yy) / 2 * abs(turn) ** 2, complex((xx - yy) / 2, xy) * turn * turn
    return size + stretch.real, stretch.imag, size - stretch.real


@kernel
def _to_source(
    table: np.ndarray, to_source: tuple[float, float, float, float]
) -> tuple[np.ndarray, np.ndarray]:
    zoom_x, zoom_y, x0, y0 = to_source
    places, moments = np.empty((len(table), 2)), np.empty((len(table), 3))
    for row in range(len(table)):
        places[row, 0], places[row, 1] = x0 + zoom_x * table[row, 0], y0 + zoom_y * table[row, 1]
        moments[row, 0], moments[row, 2] = table[row, 2] * zoom_x**2, table[row, 4] * zoom_y**2
        moments[row, 1] = table[row, 3] * zoom_x * zoom_y
    return places, moments
