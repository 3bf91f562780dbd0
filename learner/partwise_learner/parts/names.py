"""The names that a user has given to parts. A name stays with its place if its part gives way to a twin."""

import math
from typing import Annotated

import msgspec
import numpy as np

from ..results import LONGEST_NAME
from .graph import Graph

MOST_NAMES = 256  # of a category, with those whose parts have gone

_NEAR, _NEAR_PER_RADIUS = 2.0, 0.7  # a twin lies within so many pixels, plus this share of the part's radius
_LIKE_SIZE = 2.0  # and its radius is within this factor

_Pixels = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]


class Name(msgspec.Struct, forbid_unknown_fields=True):
    """With the id, the place in the frame and the radius that its part had last."""

    text: Annotated[str, msgspec.Meta(max_length=LONGEST_NAME)]
    id: int
    x: _Pixels
    y: _Pixels
    radius: Annotated[float, msgspec.Meta(gt=0, le=1e6)]


def name_at(text: str, row: int, graph: Graph) -> Name:
    place = complex(graph.places[row])
    return Name(text, int(graph.ids[row]), place.real, place.imag, float(graph.radii[row]))


def rebound(names: list[Name], graph: Graph) -> list[Name]:
    """Each name on its own part, or else on a nameless twin. One that has neither waits."""
    rows = {id_: row for row, id_ in enumerate(graph.ids.tolist())}
    free = ~np.isin(graph.ids, [name.id for name in names]) if names else None
    result = []
    for name in names[-MOST_NAMES:]:
        row = rows.get(name.id)
        if row is None and free is not None:
            gaps = abs(graph.places - complex(name.x, name.y)) / (_NEAR + _NEAR_PER_RADIUS * name.radius)
            gaps = np.where(free, np.hypot(gaps, np.log(graph.radii / name.radius) / math.log(_LIKE_SIZE)), 1)
            if gaps.min(initial=1) < 1:
                row = int(gaps.argmin())
                free[row] = False
        result.append(name if row is None else name_at(name.text, row, graph))
    return result
