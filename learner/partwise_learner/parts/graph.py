"""The parts as a user sees them: the wholes and then the details, with each one's parent and neighbours."""

from typing import NamedTuple

import numpy as np

from ..images.frame import Shape
from ..jit import brief, subkernel
from ..pose.grid import basis_at
from ..results import Ellipse
from ..settings import Settings
from . import features
from .catalogue import Catalogue, rows_of
from .wholes import Wholes

_NEIGHBOURS = 4  # more steady the place of a part that is not found, and follow local bends less
_TWIN = 0.55  # a detail whose place and spreads differ from a whole's by less than this share is that whole


class Graph(NamedTuple):
    """A row for each part. Places are in pixels from the centre of the model's frame.

    Attributes
    ----------
    details : (parts less wholes,)
        Their rows in the catalogue. Those that lie on a whole come first; a whole's twin is left out.
    places, moments : (parts,) complex and (parts, 3)
    basis : (terms, parts)
        The warps' basis at the places.
    holders : (parts,)
        The whole that each is, or lies on; -1 for none.
    parents, neighbours : (parts,) and (parts, up to 4)
        Rows of other parts; a parent of -1 is none.
    """

    ids: np.ndarray
    details: np.ndarray
    places: np.ndarray
    moments: np.ndarray
    basis: np.ndarray
    holders: np.ndarray
    parents: np.ndarray
    neighbours: np.ndarray

    @classmethod
    def of(cls, wholes: Wholes, parts: Catalogue, settings: Settings, shape: Shape) -> "Graph":
        places, moments = features.places_of(parts.middles, shape), features.moments_of(parts.middles, shape)
        if not features.uses(settings, ["width", "height"]):
            # Nothing kept the regions' shapes alike, so the ellipse takes the area that was matched on.
            moments *= ((parts.middles[:, features.AREA] * shape[0] * shape[1] + 1) / _areas(moments))[
                :, None
            ]
        ids, scales, count = parts.ids, parts.networks % settings.scales, len(wholes.ids)
        details, holders = np.arange(len(ids)), np.full(len(ids), -1)
        if count:
            own, holders = wholes.shapes(), wholes.holding(places)
            details = details[~twins(own, (places, moments)).any(axis=0) & (rows_of(ids, wholes.ids) < 0)]
            details = details[np.argsort(holders[details] < 0, kind="stable")]
            ids, places, moments, holders, scales = (
                np.concatenate([first, rest[details]])
                for first, rest in zip(
                    (wholes.ids, *own, np.arange(count), np.where(wholes.movable, settings.scales, -1)),
                    (ids, places, moments, holders, scales),
                    strict=True,
                )
            )
        offsets, areas = places - places[:, None], _areas(moments)
        xx, xy, yy = moments.T
        squared = yy * offsets.real**2 - 2 * xy * offsets.real * offsets.imag + xx * offsets.imag**2
        holds = (squared < 4 * (xx * yy - xy * xy)) & (scales < scales[:, None]) & (areas > areas[:, None])
        on_body = holds[:count, :count].copy()  # a label, say, on a piece of the silhouette
        holds &= holders == holders[:, None]
        holds[:count] = False
        holds[:count, :count] = on_body
        parents = np.where(holds, areas, np.inf).argmin(axis=1) if len(places) else np.zeros(0, np.int64)
        parents = np.where(holds.any(axis=1), parents, np.append(np.full(count, -1), holders[count:]))
        distances = abs(offsets) - np.eye(len(places))
        neighbours = np.argsort(distances, axis=1, kind="stable")[:, 1 : _NEIGHBOURS + 1].copy()
        return cls(ids, details, places, moments, basis_at(places, shape), holders, parents, neighbours)

    @property
    def radii(self) -> np.ndarray:
        return np.sqrt(_areas(self.moments) / np.pi)

    def column(self, of_wholes: np.ndarray | float, of_catalogue: np.ndarray) -> np.ndarray:
        """A value for each part."""
        values = np.empty(len(self.ids), of_catalogue.dtype)
        count = len(self.ids) - len(self.details)
        values[:count], values[count:] = of_wholes, of_catalogue[self.details]
        return values


def twins(ours: tuple[np.ndarray, np.ndarray], theirs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """(ours, theirs): which shapes, given as places and moments, are much the same."""
    spreads, offsets = np.sqrt(ours[1][:, None, ::2]), theirs[0] - ours[0][:, None]
    gaps = np.dstack([offsets.real, offsets.imag]) / spreads / 2, np.sqrt(theirs[1][:, ::2]) / spreads - 1
    return np.linalg.norm(np.dstack(gaps), axis=2) < _TWIN


def _areas(moments: np.ndarray) -> np.ndarray:
    return 4 * np.pi * np.sqrt(np.maximum(moments[:, 0] * moments[:, 2] - moments[:, 1] ** 2, 1e-6))


def turned(moments: np.ndarray, turns: np.ndarray | complex) -> np.ndarray:
    """The (n, 3) central second moments of shapes that are resized and turned."""
    xx, xy, yy = moments.T
    size, stretch = (xx + yy) / 2 * np.abs(turns) ** 2, ((xx - yy) / 2 + 1j * xy) * turns**2
    return np.column_stack([size + stretch.real, stretch.imag, size - stretch.real])


def ellipses(moments: np.ndarray) -> list[Ellipse]:
    """The ellipses that have these (n, 3) central second moments."""
    return [Ellipse(*row) for row in _axes(np.ascontiguousarray(moments, float)).tolist()]


@brief
def _axes(moments: np.ndarray) -> np.ndarray:
    axes = np.empty((len(moments), 3))
    for row in range(len(moments)):
        shape = moments[row, 0], moments[row, 1], moments[row, 2]
        axes[row, 0], axes[row, 1], axes[row, 2] = axes_of(shape, 1 + 0j, 1j)
    return axes


@subkernel
def axes_of(
    moments: tuple[float, float, float], across: complex, down: complex
) -> tuple[float, float, float]:
    """The fields of the `Ellipse` of a shape, once its x + iy have become x across + y down."""
    (xx, xy, yy), a, b = moments, across, down
    size = (xx * abs(a * a) + 2 * xy * (a * b.conjugate()).real + yy * abs(b * b)) / 2
    stretch = (xx * a * a + 2 * xy * a * b + yy * b * b) / 2
    major, minor = 2 * np.sqrt(size + abs(stretch)), 2 * np.sqrt(max(size - abs(stretch), 0.0))
    return major, minor, np.arctan2(stretch.imag, stretch.real) * 90 / np.pi
