"""Each part's place, shape and pixels in the caller's image."""

import numpy as np
from PIL import Image

from ..jit import kernel, subkernel
from ..parts.features import PIXEL_VARIANCE
from ..parts.graph import ellipses, turned
from ..parts.tracking import SIDE
from ..parts.wholes import MASK_SIDE
from ..pose.extent import bounds
from ..pose.sampling import warped
from ..regions.hypotheses import COV_XY, VAR_X, VAR_Y, X, Y
from ..results import LocatedPart, Patch, Picture, Sighting
from .categories import Reading
from .prepared import View

_NEIGHBOURLY = 0.5  # the share of its neighbours' mean displacement that an unfound part is given


def located_parts(reading: Reading, mask_shape: tuple[int, int] | None) -> list[LocatedPart]:
    """A whole is where it was found. Its details move with it if it is loose, and go if it is absent."""
    (view, warp, _), finder = reading.sight.alignment, reading.category.finder
    graph, wholes, located = finder.graph, finder.wholes, reading.findings.wholes
    count, names = len(wholes.ids), finder.name_of
    winners = graph.column(-1, reading.findings.winners)
    expected, turns = warped(warp, graph.basis).astype(complex), np.full(len(winners), complex(warp[1]))
    if count:
        winners[~np.append(located.found, True)[graph.holders]] = -1
        carried = np.append(wholes.loose, False)[graph.holders] | (np.arange(len(winners)) < count)
        rows = graph.holders[carried]
        expected[carried], turns[carried] = (
            wholes.to_view(graph.places[carried], rows, located),
            located.turns[rows],
        )
    table = _locate(
        expected - view.corner,
        graph.moments,
        turns,
        graph.neighbours,
        graph.column(0, finder.parts.trust),
        winners,
        view.regions.hypotheses.descriptors,
        count,
    )
    places, shapes = _to_source(table, view.to_source)
    found = located.found.tolist() + (winners[count:] >= 0).tolist()

    def patch(row: int, shape: tuple[int, int]) -> Patch:
        return _whole_patch(reading, row, shape) if row < count else _region_patch(view, winners[row], shape)

    return [
        LocatedPart(
            id_,
            found[row],
            x,
            y,
            ellipse,
            patch(row, mask_shape) if mask_shape and found[row] else None,
            row < count,
            names.get(id_),
        )
        for row, (id_, (x, y), ellipse) in enumerate(
            zip(graph.ids.tolist(), places.tolist(), ellipses(shapes), strict=True)
        )
    ]


def sighting(reading: Reading, id_: int | None, hypothesis: int) -> Sighting:
    """Of a hypothesis or, for -1, of the displaced whole with this id."""
    view, finder = reading.sight.alignment.view, reading.category.finder
    if hypothesis >= 0:
        table = view.regions.hypotheses.descriptors[[hypothesis], X : VAR_Y + 1].astype(float)
        table[:, [2, 4]] += PIXEL_VARIANCE
    else:
        row, located = np.flatnonzero(finder.wholes.ids == id_), reading.findings.wholes.wherever
        place = finder.wholes.to_view(finder.graph.places[row], row, located) - view.corner
        table = np.column_stack(
            [place.real, place.imag, turned(finder.graph.moments[row], located.turns[row])]
        )
    places, shapes = _to_source(table, view.to_source)
    return Sighting(id_, float(places[0, 0]), float(places[0, 1]), ellipses(shapes)[0])


def _region_patch(view: View, hypothesis: int, source_shape: tuple[int, int]) -> Patch:
    tree, _, hypotheses = view.regions
    leaves = (tree.ancestors[..., None] == hypotheses.members[hypothesis]).any(axis=(0, 2))
    return _patch(np.take(leaves, tree.labels), view.to_source, source_shape)


def _whole_patch(reading: Reading, row: int, source_shape: tuple[int, int]) -> Patch:
    view, wholes, located = (
        reading.sight.alignment.view,
        reading.category.finder.wholes,
        reading.findings.wholes,
    )
    step = complex(wholes.steps[row]) * SIDE / MASK_SIDE
    corners = np.array([0, step.real, 1j * step.imag]) - step * (MASK_SIDE - 1) / 2
    origin, across, down = view.in_source(
        located.centres[row] + located.turns[row] * corners - view.corner
    ).tolist()
    return _patch(wholes.masks[row] > 127, (origin, across - origin, down - origin), source_shape)


def _patch(
    inside: np.ndarray, to_source: tuple[complex, complex, complex], source_shape: tuple[int, int]
) -> Patch:
    """A mask whose [y, x] is the caller's origin + x across + y down, turned upright."""
    (origin, across, down), (rows, columns) = to_source, np.nonzero(inside)
    places, zoom_x, zoom_y = origin + columns * across + rows * down, abs(across), abs(down)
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
    turns: np.ndarray,
    neighbours: np.ndarray,
    trust: np.ndarray,
    winners: np.ndarray,
    descriptors: np.ndarray,
    wholes: int,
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
            shape = _turned(moments[part, 0], moments[part, 1], moments[part, 2], turns[part])
            for neighbour in neighbours[part, : neighbours.shape[1] * (part >= wholes)]:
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
