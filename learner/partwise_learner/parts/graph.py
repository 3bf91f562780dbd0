"""The parts as a graph: each one's parent and neighbours."""

from typing import NamedTuple

import numpy as np

from ..images.frame import Shape
from ..jit import kernel
from ..pose.grid import basis_at
from ..results import Ellipse, Neighbour, Part
from ..settings import Settings
from . import features
from .catalogue import Catalogue

_NEIGHBOURS = 4  # more steady the place of a part that is not found, and follow local bends less


class Graph(NamedTuple):
    """The geometry of the parts, in pixels from the centre of the model's frame.

    Attributes
    ----------
    places, moments : (parts,) complex and (parts, 3)
    basis : (terms, parts)
        The warps' basis at the places.
    parents, neighbours : (parts,) and (parts, up to 4)
        Rows of other parts; a parent of -1 is none.
    """

    places: np.ndarray
    moments: np.ndarray
    basis: np.ndarray
    parents: np.ndarray
    neighbours: np.ndarray

    @classmethod
    def of(cls, parts: Catalogue, settings: Settings, shape: Shape) -> "Graph":
        places, moments = features.places_of(parts.middles, shape), features.moments_of(parts.middles, shape)
        areas = 4 * np.pi * np.sqrt(np.maximum(moments[:, 0] * moments[:, 2] - moments[:, 1] ** 2, 1e-6))
        if not features.uses(settings, ["width", "height"]):
            # Nothing kept the regions' shapes alike, so the ellipse takes the area that was matched on.
            matched_areas = parts.middles[:, features.AREA] * shape[0] * shape[1] + 1
            moments, areas = moments * (matched_areas / areas)[:, None], matched_areas
        offsets = places - places[:, None]
        xx, xy, yy = moments.T
        squared = yy * offsets.real**2 - 2 * xy * offsets.real * offsets.imag + xx * offsets.imag**2
        scales = parts.networks % settings.scales
        holds = (squared < 4 * (xx * yy - xy * xy)) & (scales < scales[:, None]) & (areas > areas[:, None])
        parents = np.where(holds, areas, np.inf).argmin(axis=1) if len(places) else np.zeros(0, np.int64)
        distances = abs(offsets) - np.eye(len(places))
        neighbours = np.argsort(distances, axis=1, kind="stable")[:, 1 : _NEIGHBOURS + 1].copy()
        return cls(
            places, moments, basis_at(places, shape), np.where(holds.any(axis=1), parents, -1), neighbours
        )

    def describe(self, parts: Catalogue, settings: Settings, shape: Shape) -> list[Part]:
        """The parts as a snapshot shows them."""
        ids, places = parts.ids.tolist(), (self.places + complex(shape[1] - 1, shape[0] - 1) / 2).tolist()
        scales, shapes = (parts.networks % settings.scales).tolist(), ellipses(self.moments)
        frequency, salience, variation = (
            parts.frequency.tolist(),
            parts.salience.tolist(),
            parts.variation.tolist(),
        )
        parents, neighbours = self.parents.tolist(), self.neighbours.tolist()
        return [
            Part(
                id=ids[row],
                scale=scales[row],
                x=place.real,
                y=place.imag,
                ellipse=shapes[row],
                frequency=frequency[row],
                salience=salience[row],
                variation=variation[row],
                parent=ids[parents[row]] if parents[row] >= 0 else None,
                neighbours=[
                    Neighbour(ids[n], (places[n] - place).real, (places[n] - place).imag)
                    for n in neighbours[row]
                ],
            )
            for row, place in enumerate(places)
        ]


def ellipses(moments: np.ndarray) -> list[Ellipse]:
    """The ellipses that have these (n, 3) central second moments."""
    return [Ellipse(*row) for row in _axes(np.ascontiguousarray(moments, float)).tolist()]


@kernel
def _axes(moments: np.ndarray) -> np.ndarray:
    axes = np.empty((len(moments), 3))
    for row in range(len(moments)):
        xx, xy, yy = moments[row, 0], moments[row, 1], moments[row, 2]
        half_gap = np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
        axes[row, 0] = 2 * np.sqrt((xx + yy) / 2 + half_gap)
        axes[row, 1] = 2 * np.sqrt(max((xx + yy) / 2 - half_gap, 0.0))
        axes[row, 2] = np.arctan2(2 * xy, xx - yy) * 90 / np.pi
    return axes
