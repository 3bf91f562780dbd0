"""Each part's place and shape in the caller's image."""

from itertools import repeat

import numpy as np
from msgspec.structs import replace

from ..jit import kernel, subkernel
from ..parts.features import PIXEL_VARIANCE
from ..parts.graph import Graph, axes_of
from ..parts.wholes import Located
from ..pose.extent import Way
from ..pose.sampling import warped
from ..regions.contours import ring_at
from ..regions.hypotheses import COV_XY, VAR_X, VAR_Y, X, Y
from ..results import Ellipse, LocatedPart, Outline, Sighting
from .categories import Reading
from .explain import Faults
from .outlines import as_outlines, usual_rings
from .patches import region_mask, region_patch, whole_patch

_NEIGHBOURLY = 0.5  # the share of its neighbours' mean displacement that an unfound part is given


def located_parts(reading: Reading, faults: Faults, mask_shape: tuple[int, int] | None) -> list[LocatedPart]:
    """A whole is where it was found. Its details move with it if it is loose, and go if it is absent."""
    view, finder = reading.sight.alignment.view, reading.category.finder
    ids, count = finder.graph.ids.tolist(), len(finder.wholes.ids)
    table, winners = _table(reading, reading.findings.wholes)
    xs, ys, *axes = table.tolist()
    found = reading.findings.wholes.found.tolist() + [winner >= 0 for winner in winners.tolist()[count:]]
    are_wholes, names = [True] * count + [False] * (len(ids) - count), map(finder.name_of.get, ids)
    parts = list(map(LocatedPart, ids, found, xs, ys, map(Ellipse, *axes), repeat(None), are_wholes, names))
    if mask_shape:
        for row in np.flatnonzero(found).tolist():
            whole = row < count
            patch = (
                whole_patch(reading, row, mask_shape)
                if whole
                else region_patch(view, winners[row], mask_shape)
            )
            parts[row] = replace(parts[row], patch=patch)
    for row in map(ids.index, faults.missing + [id_ for id_, _ in faults.displaced]):
        outline = _usual_outline(
            reading, row, complex(xs[row], ys[row]), reading.sight.alignment.warp.item(1)
        )
        parts[row] = replace(parts[row], outline=outline)
    return parts


def sighting(reading: Reading, id_: int | None, hypothesis: int) -> Sighting:
    """Of a hypothesis or, for -1, of the displaced whole with this id."""
    view = reading.sight.alignment.view
    if hypothesis >= 0:
        x, y, *axes = _region(view.regions.hypotheses.descriptors, hypothesis, view.to_source)
        [outline] = as_outlines([view.in_source(ring_at(region_mask(view, hypothesis), 0.5))])
    else:
        row = reading.category.finder.wholes.ids.tolist().index(id_)
        located = reading.findings.wholes.wherever
        x, y, *axes = _table(reading, located)[0][:, row].tolist()
        outline = _usual_outline(reading, row, complex(x, y), located.turns[row])
    return Sighting(id_, x, y, Ellipse(*axes), outline)


def _usual_outline(reading: Reading, row: int, place: complex, turn: complex) -> Outline:
    """With its centroid at this place of the caller's."""
    category, view = reading.category, reading.sight.alignment.view
    ring = turn * (next(usual_rings(category, [row])) - category.finder.graph.places[row])
    return as_outlines([view.in_source(ring)], place - view.to_source[0])[0]


def _table(reading: Reading, located: Located) -> tuple[np.ndarray, np.ndarray]:
    (view, warp, _), finder = reading.sight.alignment, reading.category.finder
    wholes = finder.wholes.homes, finder.wholes.loose, located.centres, located.turns, located.found
    details = reading.findings.winners, finder.parts.trust, view.regions.hypotheses.descriptors
    return _locate(finder.graph, warp, wholes, details, view.corner, view.to_source)


@kernel
def _locate(
    graph: Graph,
    warp: np.ndarray,
    wholes: tuple[np.ndarray, ...],
    details: tuple[np.ndarray, ...],
    corner: complex,
    way: Way,
) -> tuple[np.ndarray, np.ndarray]:
    """A column of x, y and the ellipse for each part; and its hypothesis, or -1.

    A region's centroid counts as far as its outline has proved steady.
    """
    (matched, trust, descriptors), present, count = details, wholes[4], len(wholes[4])
    expected, turns = _expected(graph, warp, wholes)
    winners, nudges = np.full(len(expected), -1), np.zeros(len(expected), np.complex128)
    for part, detail in enumerate(graph.details, count):
        if matched[detail] >= 0 and (graph.holders[part] < 0 or present[graph.holders[part]]):
            winners[part] = winner = matched[detail]
            centroid = complex(descriptors[winner, X], descriptors[winner, Y]) + corner
            nudges[part] = trust[detail] * (centroid - expected[part])
    table, (origin, across, down) = np.empty((5, len(expected))), way
    for part, winner in enumerate(winners):
        place, turn = expected[part] + nudges[part] - corner, turns[part]
        if winner >= 0:
            axes = _region(descriptors, winner, way)[2:]
        else:
            moments = graph.moments[part, 0], graph.moments[part, 1], graph.moments[part, 2]
            axes = axes_of(
                moments, turn.real * across + turn.imag * down, turn.real * down - turn.imag * across
            )
            for near in range(graph.neighbours.shape[1] if part >= count else 0):
                place += _NEIGHBOURLY / graph.neighbours.shape[1] * nudges[graph.neighbours[part, near]]
        place = origin + place.real * across + place.imag * down
        table[0, part], table[1, part] = place.real, place.imag
        table[2, part], table[3, part], table[4, part] = axes
    return table, winners


@subkernel
def _expected(
    graph: Graph, warp: np.ndarray, wholes: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Each part's place and turn, by the template or by the whole that carries it."""
    homes, loose, centres, own_turns, _ = wholes
    places, turns = np.empty(len(graph.ids), np.complex128), np.empty(len(graph.ids), np.complex128)
    for part, place in enumerate(warped(warp, graph.basis)):
        places[part], turns[part], whole = place, warp[1], graph.holders[part]
        if whole >= 0 and (whole == part or loose[whole]):
            places[part] = centres[whole] + own_turns[whole] * (graph.places[part] - homes[whole])
            turns[part] = own_turns[whole]
    return places, turns


@kernel
def _region(descriptors: np.ndarray, hypothesis: int, way: Way) -> tuple[float, ...]:
    """Its centroid's x and y, and its ellipse."""
    row, (origin, across, down) = descriptors[hypothesis], way
    place = origin + row[X] * across + row[Y] * down
    moments = row[VAR_X] + PIXEL_VARIANCE, np.float64(row[COV_XY]), row[VAR_Y] + PIXEL_VARIANCE
    major, minor, angle = axes_of(moments, across, down)
    return place.real, place.imag, major, minor, angle
