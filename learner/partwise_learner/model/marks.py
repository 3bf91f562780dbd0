"""Points that a user has named on one picture, and where they are in every other.

A marked picture is kept. Categories come and go, join and change their frames, so from time to time it is
read again, and its points are anchored anew.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..errors import BadInput
from ..parts import following
from ..parts.catalogue import rows_of
from ..parts.wholes import Located
from ..pose.grid import basis_at
from ..pose.sampling import unwarped, warped
from ..results import checked_name
from .aligner import Alignment
from .category import Category
from .prepared import Prepared

MOST_MARKED = 16  # pictures; bounds a model's size
MOST_MARKS = 256  # on one picture; each adds about 0.05 ms to a match

Point = tuple[float, float]


class Anchors(NamedTuple):
    """For each point: its place in the frame, the id of the loose whole that carries it or 0, its look."""

    places: np.ndarray
    carriers: np.ndarray
    looks: np.ndarray

    @classmethod
    def blank(cls, count: int) -> "Anchors":
        looks = np.zeros((count, following.SIDE, following.SIDE), np.float32)
        return cls(np.zeros(count, np.complex64), np.zeros(count, np.int64), looks)


class Marked(NamedTuple):
    """A picture, its points in the caller's pixels, and their anchors in the category with this id."""

    picture: Prepared
    points: dict[str, Point]
    category: int
    anchors: Anchors

    def without(self, names: Mapping[str, object]) -> "Marked":
        kept = np.array([name not in names for name in self.points], bool)
        points = {name: point for name, point in self.points.items() if name not in names}
        return self._replace(points=points, anchors=Anchors(*(column[kept] for column in self.anchors)))

    def anchored(self, category: Category, alignment: Alignment, located: Located) -> "Marked":
        """The same, given how a category sees the picture."""
        view, warp, _ = alignment
        targets = (
            view.from_source(np.array([complex(*point) for point in self.points.values()])) + view.corner
        )
        wholes, places = category.finder.wholes, unwarped(warp, targets, category.shape)
        rows = wholes.carrying(targets, located)
        carried = np.append(located.found, False)[rows]
        places[carried] = wholes.to_frame(targets[carried], rows[carried], located)
        anchors = Anchors.blank(len(places))
        anchors.places[:], anchors.carriers[carried] = places, wholes.ids[rows[carried]]
        anchors.looks[:] = following.looks_at(
            self.picture.gray, _frames(anchors, self.picture, category, alignment, located)
        )
        return self._replace(category=category.id, anchors=anchors)

    def follow(
        self, picture: Prepared, category: Category, alignment: Alignment, located: Located
    ) -> dict[str, Point]:
        """The points in another picture's pixels."""
        frames = _frames(self.anchors, picture, category, alignment, located)
        places = following.follow(picture.gray, frames, self.anchors.looks)
        zoom_x, zoom_y, x0, y0 = picture.frame.to_source
        return {
            name: (x0 + zoom_x * place.real, y0 + zoom_y * place.imag)
            for name, place in zip(self.points, places.tolist(), strict=True)
        }


def checked_points(points: Mapping[str, Point | None], shape: tuple[int, int]) -> dict[str, Point]:
    """Those that are not None, as floats. Raises `BadInput` for any outside a picture of this shape."""
    if not isinstance(points, Mapping) or not 0 < len(points) <= MOST_MARKS:
        raise BadInput(f"marks are 1 to {MOST_MARKS} names, each with an (x, y), as in {{'tip': (10, 20)}}")
    result = {}
    for name, point in points.items():
        checked_name(name)
        if point is None:
            continue
        try:
            x, y = np.asarray(point, float).tolist()
            inside = -1 <= x <= shape[1] and -1 <= y <= shape[0]
        except (TypeError, ValueError, OverflowError):
            raise BadInput(f"the mark {name!r} needs two numbers, x and y, not {point!r:.80}") from None
        if not inside:
            raise BadInput(
                f"the mark {name!r} at ({x:g}, {y:g}) is outside the {shape[1]}×{shape[0]} picture"
            )
        result[name] = x, y
    return result


def _frames(
    anchors: Anchors, picture: Prepared, category: Category, alignment: Alignment, located: Located
) -> np.ndarray:
    """For each anchor, its place in the picture's own pixels, and the steps for a pixel across and down."""
    view, warp, _ = alignment
    wholes, corners = category.finder.wholes, anchors.places[:, None] + np.array([0, 1, 1j])
    places = warped(warp, basis_at(corners, category.shape)).reshape(corners.shape).astype(complex)
    rows = rows_of(anchors.carriers, wholes.ids)
    places[rows >= 0] = wholes.to_view(corners[rows >= 0], rows[rows >= 0, None], located.wherever)
    places = picture.from_source(view.in_source(places - view.corner))
    places[:, 1:] -= places[:, :1]
    return places
