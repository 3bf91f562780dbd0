"""Parts gained, lost and moved."""

import pytest
from msgspec.structs import replace

from partwise_learner import BadInput, Learner
from partwise_learner.model.compare import compare
from partwise_learner.results import Ellipse, Part


def snapshot(*parts, shape=(100, 100)):
    made = [Part(id, 1, x, y, Ellipse(size, size, 0), 0.9, 0.5, 1.0, None, []) for id, x, y, size in parts]
    return replace(Learner().snapshot(), parts=made, shape=shape)


def test_each_part_lands_in_one_group():
    before = snapshot((1, 10, 10, 5), (2, 50, 50, 5), (3, 80, 20, 5), (4, 30, 70, 5), (5, 70, 70, 5))
    after = snapshot((1, 11, 10, 5), (2, 50, 56, 5), (6, 30, 71, 6), (7, 70, 70, 20), (8, 30, 70, 5))
    changes = compare(before, after)
    assert [part.id for part in changes.steady] == [1, 6]
    assert [(move.part.id, move.dx, move.dy) for move in changes.moved] == [(2, 0, 6)]
    assert [part.id for part in changes.gained] == [7, 8]
    assert [part.id for part in changes.lost] == [3, 5]


def test_snapshots_of_different_frames_are_refused():
    with pytest.raises(BadInput, match="one model"):
        compare(snapshot(), snapshot(shape=(50, 100)))
