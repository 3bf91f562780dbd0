"""From a reading to a Match: the verdict, and each part's place and the pose in the caller's pixels."""

import cmath
import math

import numpy as np
from PIL import Image

from ..jit import kernel, subkernel
from ..parts.features import PIXEL_VARIANCE
from ..parts.graph import ellipses
from ..pose.extent import bounds
from ..pose.sampling import warped
from ..regions.hypotheses import COV_XY, VAR_X, VAR_Y, X, Y
from ..results import Box, LocatedPart, Match, Patch, Picture, Pose, Sighting
from .categories import Categories, Reading
from .prepared import Prepared, View
from .verdict import judge, why_no_verdicts

_NEIGHBOURLY = 0.5  # the share of its neighbours' mean displacement that an unfound part is expected to have
_STEEPNESS = 8  # of the confidence, which is a half at the vigilance; steeper ties more of the sure ones at 1


def report(
    model: Categories, picture: Prepared, reading: Reading | None, masks: bool, strength: float | None = None
) -> Match:
    """Describe a reading, before it is learned. `strength` is the evidence from `find`; 1 just does."""
    frame = picture.frame
    if reading is None:
        (left, top, width, height), typical = frame.box, False if picture.useless else None
        pose, reason = (
            Pose(left + (width - 1) / 2, top + (height - 1) / 2, 1.0, 0.0),
            why_no_verdicts(model, None),
        )
        return Match(
            *(frame.source, frame.source_shape, model.tally.images, 0.0, typical, pose, [], [], [], []),
            reason=picture.useless or reason,
            box=frame.box,
        )
    category, alignment = reading.category, reading.sight.alignment
    aligner, view, verdict = category.aligner, alignment.view, judge(model, reading)
    centre, zoom = alignment.placement
    usual = aligner.poses.placement(picture.side) if aligner.cropped else picture.fitted(category.shape)
    if strength is not None:  # a scene's size says nothing of the object's
        usual = usual._replace(zoom=aligner.poses.source_zoom / frame.to_source[0])
    place = complex(picture.in_source(np.array(centre)))
    outline = picture.in_source(centre + zoom * aligner.extent)
    if strength is None:
        strength = reading.sight.correlation / max(category.vigilance, 0.1) if not reading.useless else 0.0
    odds = max(strength, 0.0) ** _STEEPNESS
    return Match(
        source=frame.source,
        source_shape=frame.source_shape,
        images=model.tally.images,
        score=verdict.score,
        typical=verdict.typical,
        pose=Pose(place.real, place.imag, abs(zoom / usual.zoom), math.degrees(cmath.phase(zoom))),
        parts=_located_parts(reading, frame.source_shape if masks else None),
        missing=verdict.faults.missing,
        displaced=[_sighting(view, id_, hypothesis) for id_, hypothesis in verdict.faults.displaced],
        unexpected=[_sighting(view, None, hypothesis) for hypothesis in verdict.faults.unexpected],
        threshold=verdict.threshold,
        reason=verdict.reason,
        category=category.id if reading.member else None,
        box=box_round(outline, abs(zoom) * frame.to_source[0] * category.grid.cell / 2),
        confidence=odds / (1 + odds),
    )


def box_round(places: np.ndarray, margin: float) -> Box:
    """The box round some pixel centres, x + iy."""
    low, high = bounds(places, margin)
    return low.real + 0.5, low.imag + 0.5, (high - low).real, (high - low).imag


def _located_parts(reading: Reading, mask_shape: tuple[int, int] | None) -> list[LocatedPart]:
    (view, warp, _), finder = reading.sight.alignment, reading.category.finder
    parts, graph = finder.parts, finder.graph
    winners = reading.findings.winners[: len(parts.ids)]
    expected = warped(warp, graph.basis) - np.complex64(view.corner)
    descriptors = view.regions.hypotheses.descriptors
    table = _locate(
        expected, graph.moments, complex(warp[1]), graph.neighbours, parts.trust, winners, descriptors
    )
    places, shapes = _to_source(table, view.to_source)
    return [
        LocatedPart(
            id_,
            winner >= 0,
            x,
            y,
            ellipse,
            _patch(view, winner, mask_shape) if mask_shape and winner >= 0 else None,
        )
        for id_, winner, (x, y), ellipse in zip(
            parts.ids.tolist(), winners.tolist(), places.tolist(), ellipses(shapes), strict=True
        )
    ]


def _sighting(view: View, id_: int | None, hypothesis: int) -> Sighting:
    table = view.regions.hypotheses.descriptors[[hypothesis], X : VAR_Y + 1].astype(float)
    table[:, [2, 4]] += PIXEL_VARIANCE
    places, shapes = _to_source(table, view.to_source)
    return Sighting(id_, float(places[0, 0]), float(places[0, 1]), ellipses(shapes)[0])


def _patch(view: View, hypothesis: int, source_shape: tuple[int, int]) -> Patch:
    """A region's pixels, turned upright if the view is not."""
    (tree, _, hypotheses), (origin, across, down) = view.regions, view.to_source
    leaves = (tree.ancestors[..., None] == hypotheses.members[hypothesis]).any(axis=(0, 2))
    inside = np.take(leaves, tree.labels)
    rows, columns = np.nonzero(inside)
    places, zoom_x, zoom_y = view.in_source(columns + 1j * rows), abs(across), abs(down)
    low, high = bounds(places)
    size = round((high - low).real / zoom_x) + 1, round((high - low).imag / zoom_y) + 1
    corner = low - complex(zoom_x, zoom_y) / 2
    steps = np.linalg.solve(
        [[across.real, down.real], [across.imag, down.imag]],
        [[zoom_x, 0, (corner - origin).real], [0, zoom_y, (corner - origin).imag]],
    )
    steps[:, 2] += 0.5  # Pillow counts from a pixel's corner
    pixels = Image.fromarray(inside * np.uint8(255)).transform(
        size, Image.Transform.AFFINE, steps.ravel().tolist()
    )
    box = corner.real + 0.5, corner.imag + 0.5, size[0] * zoom_x, size[1] * zoom_y
    return Patch(Picture(size[::-1], pixels.tobytes()), box, source_shape)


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
    table: np.ndarray, to_source: tuple[complex, complex, complex]
) -> tuple[np.ndarray, np.ndarray]:
    origin, across, down = to_source
    a, b, c, d = across.real, down.real, across.imag, down.imag
    places, moments = np.empty((len(table), 2)), np.empty((len(table), 3))
    for row in range(len(table)):
        x, y, xx, xy, yy = table[row, 0], table[row, 1], table[row, 2], table[row, 3], table[row, 4]
        places[row, 0], places[row, 1] = origin.real + a * x + b * y, origin.imag + c * x + d * y
        moments[row, 0] = a * a * xx + 2 * a * b * xy + b * b * yy
        moments[row, 1] = a * c * xx + (a * d + b * c) * xy + b * d * yy
        moments[row, 2] = c * c * xx + 2 * c * d * xy + d * d * yy
    return places, moments
