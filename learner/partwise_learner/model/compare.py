"""What changed between two snapshots of one model. Nothing here needs Numba."""

import math

from ..errors import BadInput
from ..results import Part, Result, Snapshot

_SIZE_RATIO = 1.5  # between the half-axes of two ellipses that can be the same part


class Move(Result, frozen=True):
    """A part as it is now, and how far it has come in pixels of the model's frame."""

    part: Part
    dx: float
    dy: float


class Comparison(Result, frozen=True):
    """From image `before` to image `after`. Only `lost` holds parts as they were before."""

    before: int
    after: int
    gained: list[Part]
    lost: list[Part]
    moved: list[Move]
    steady: list[Part]


def compare(before: Snapshot, after: Snapshot, tolerance: float = 0.02) -> Comparison:
    """Sort the parts of two snapshots of one model into gained, lost, moved and steady.

    Parts are paired by id. A part that gave way to one of like size in the same place is steady too, since
    near-duplicate nodes take turns at standing for a part.

    Parameters
    ----------
    tolerance : float
        How far a steady part may shift, as a share of the frame's longer side.
    """
    if not (isinstance(before, Snapshot) and isinstance(after, Snapshot)):
        raise BadInput("only part models can be compared; a view recogniser has no parts")
    if before.shape and after.shape and before.shape != after.shape:
        raise BadInput(f"snapshots with frames of {before.shape} and {after.shape} are not of one model")
    reach = tolerance * max(after.shape or (0,))
    unpaired = {part.id: part for part in before.parts}
    earlier = {part.id: unpaired.pop(part.id) for part in after.parts if part.id in unpaired}
    result = Comparison(before.images, after.images, [], [], [], [])
    for part in after.parts:
        if old := earlier.get(part.id):
            if _distance(old, part) > reach:
                result.moved.append(Move(part, part.x - old.x, part.y - old.y))
            else:
                result.steady.append(part)
        elif stand_ins := [
            old for old in unpaired.values() if _distance(old, part) <= reach and _alike(old, part)
        ]:
            del unpaired[min((_distance(old, part), old.id) for old in stand_ins)[1]]
            result.steady.append(part)
        else:
            result.gained.append(part)
    result.lost.extend(unpaired.values())
    return result


def _distance(one: Part, other: Part) -> float:
    return math.hypot(one.x - other.x, one.y - other.y)


def _alike(one: Part, other: Part) -> bool:
    axes = (one.ellipse.major, other.ellipse.major), (one.ellipse.minor, other.ellipse.minor)
    return all(max(pair) <= _SIZE_RATIO * min(pair) for pair in axes)
