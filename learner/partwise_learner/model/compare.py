"""What changed between two snapshots of one model. Nothing here needs Numba."""

import math

from ..errors import BadInput
from ..results import CategorySnapshot, Part, Result, Snapshot, Status

_SIZE_RATIO = 1.5  # between the half-axes of two ellipses that can be the same part


class Move(Result, frozen=True):
    """A part as it is now, and how far it has come in pixels of its category's frame."""

    part: Part
    dx: float
    dy: float


class CategoryChange(Result, frozen=True):
    """A category's share and status, None where it did not exist, and its parts' ids at either time."""

    id: int
    share_before: float | None
    share_after: float | None
    status_before: Status | None
    status_after: Status | None
    parts: list[int]


class Comparison(Result, frozen=True):
    """From image `before` to image `after`. Only `lost` holds parts as they were before."""

    before: int
    after: int
    gained: list[Part]
    lost: list[Part]
    moved: list[Move]
    steady: list[Part]
    categories: list[CategoryChange]


def compare(before: Snapshot, after: Snapshot, tolerance: float = 0.02) -> Comparison:
    """Sort the parts of two snapshots of one model into gained, lost, moved and steady.

    Parts are paired by id. A part that gave way to one of like size in the same place is steady too, since
    near-duplicate nodes take turns at standing for a part. A category that has come, gone or changed its
    frame has gained or lost all of its parts.

    Parameters
    ----------
    before, after : Snapshot
    tolerance : float
        How far a steady part may shift, as a share of the frame's longer side.

    Examples
    --------
    >>> from skimage.data import lfw_subset
    >>> from partwise_learner import Learner
    >>> from partwise_learner.model.compare import compare
    >>> faces = lfw_subset()[:100]
    >>> learner = Learner()
    >>> learner.learn_many(faces[:60])
    60
    >>> before = learner.snapshot()
    >>> learner.learn_many(faces[60:])
    40
    >>> change = compare(before, learner.snapshot())
    >>> change.before, change.after, len(change.steady) > len(change.moved)
    (60, 100, True)
    """
    if not (isinstance(before, Snapshot) and isinstance(after, Snapshot)):
        raise BadInput("only part models can be compared; a view recogniser has no parts")
    result = Comparison(before.images, after.images, [], [], [], [], [])
    earlier, later = _by_id(before), _by_id(after)
    for id_ in later | earlier:
        old, new = earlier.get(id_), later.get(id_)
        old_parts, new_parts = old.parts if old else [], new.parts if new else []
        ids = sorted({part.id for part in old_parts + new_parts})
        shares = old.share if old else None, new.share if new else None
        statuses = old.status if old else None, new.status if new else None
        result.categories.append(CategoryChange(id_, *shares, *statuses, ids))
        if old and new and old.shape == new.shape:
            _pair(old_parts, new_parts, tolerance * max(new.shape), result)
        else:
            result.lost.extend(old_parts)
            result.gained.extend(new_parts)
    return result


def _by_id(snapshot: Snapshot) -> dict[int, CategorySnapshot]:
    return {category.id: category for category in snapshot.categories}


def _pair(before: list[Part], after: list[Part], reach: float, result: Comparison) -> None:
    unpaired = {part.id: part for part in before}
    earlier = {part.id: unpaired.pop(part.id) for part in after if part.id in unpaired}
    for part in after:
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


def _distance(one: Part, other: Part) -> float:
    return math.hypot(one.x - other.x, one.y - other.y)


def _alike(one: Part, other: Part) -> bool:
    axes = (one.ellipse.major, other.ellipse.major), (one.ellipse.minor, other.ellipse.minor)
    return all(max(pair) <= _SIZE_RATIO * min(pair) for pair in axes)
