"""A user's corrections of the verdicts: a zone that never counts, and a false alarm that is good."""

from collections.abc import Sequence

import numpy as np
from skimage import measure

from ..errors import BadInput
from ..judging.accepted import MOST_ACCEPTED
from ..pose.grid import basis_at, lattice
from .categories import Categories, Reading
from .evidence import example_of
from .prepared import Prepared
from .verdict import judge, why_no_verdicts, why_outright

MOST_CORNERS = 1000
_MOST_IGNORED = 0.9  # of the frame


def ignore(model: Categories, picture: Prepared, polygon: Sequence[Sequence[float]]) -> None:
    """An empty polygon brings back all of the category's zones."""
    corners, reading = _corners(polygon), _member(model, picture)
    category = reading.category
    ignored = np.zeros(category.shape, bool)
    if len(corners):
        places = reading.sight.alignment.in_source(basis_at(lattice(*category.shape, 1), category.shape))
        zone = measure.points_in_poly(np.c_[places.real, places.imag], corners).reshape(category.shape)
        if not zone.any():
            raise BadInput("the polygon covers nothing of the object")
        ignored = zone | category.inspector.ignored
        if ignored.mean() > _MOST_IGNORED:
            raise BadInput("the polygon would leave next to nothing to judge")
    category.inspector.ignore(ignored)
    category.inspector.weigh(category.aligner.covered)


def accept(model: Categories, picture: Prepared) -> None:
    """A picture that passes already changes nothing."""
    reading = _member(model, picture)
    if reason := why_outright(model, reading, trusted=True):
        raise BadInput(f"the picture cannot be accepted: {reason}")
    accepted = reading.category.inspector.accepted
    if not judge(model, reading).typical:
        if len(accepted) >= MOST_ACCEPTED:
            raise BadInput(
                f"{MOST_ACCEPTED} pictures of this kind are accepted already; learn from more good ones"
            )
        accepted.append(example_of(reading))


def _member(model: Categories, picture: Prepared) -> Reading:
    reading = model.read(picture)
    if reason := why_no_verdicts(model, reading.category if reading else None):
        raise BadInput(f"there are no verdicts to correct yet: {reason}")
    if not (reading and reading.member):
        raise BadInput(picture.useless or "the picture shows no kind of object that the model knows")
    return reading


def _corners(polygon: Sequence[Sequence[float]]) -> np.ndarray:
    try:
        corners = np.array([(float(x), float(y)) for x, y in polygon])
    except (TypeError, ValueError, OverflowError):
        raise BadInput("a polygon is a list of (x, y) corners") from None
    if len(corners) and not (3 <= len(corners) <= MOST_CORNERS and (abs(corners) < 1e9).all()):
        raise BadInput(f"a polygon has 3 to {MOST_CORNERS} corners, each two finite numbers")
    return corners
