"""Parts gained, lost and moved."""

from msgspec.structs import replace

from partwise_learner import Learner
from partwise_learner.model.compare import compare
from partwise_learner.results import CategorySnapshot, Ellipse, Part, Picture


def category(*parts, id=1, share=1.0, shape=(100, 100)):
    made = [Part(id, 1, x, y, Ellipse(size, size, 0), 0.9, 0.5, 1.0, None, []) for id, x, y, size in parts]
    return CategorySnapshot(id, share, 50, shape, (0, 0, 9, 9), made, "learning", None, Picture((1, 1), b"0"))


def snapshot(*categories):
    return replace(Learner().snapshot(), categories=list(categories))


def ids(parts):
    return [part.id for part in parts]


def test_each_part_lands_in_one_group():
    before = category((1, 10, 10, 5), (2, 50, 50, 5), (3, 80, 20, 5), (4, 30, 70, 5), (5, 70, 70, 5))
    after = category((1, 11, 10, 5), (2, 50, 56, 5), (6, 30, 71, 6), (7, 70, 70, 20), (8, 30, 70, 5))
    changes = compare(snapshot(before), snapshot(after))
    assert (ids(changes.steady), ids(changes.gained), ids(changes.lost)) == ([1, 6], [7, 8], [3, 5])
    assert [(move.part.id, move.dx, move.dy) for move in changes.moved] == [(2, 0, 6)]


def test_parts_are_paired_within_their_category_whichever_leads():
    before = snapshot(category((1, 10, 10, 5), share=0.7), category((2, 50, 50, 5), id=2, share=0.3))
    after = snapshot(category((3, 50, 50, 5), id=3, share=0.6), category((1, 10, 10, 5), share=0.4))
    changes = compare(before, after)
    assert (ids(changes.steady), ids(changes.gained), ids(changes.lost)) == ([1], [3], [2])
    assert [(it.id, it.share_before, it.share_after, it.parts) for it in changes.categories] == [
        (3, None, 0.6, [3]),
        (1, 0.7, 0.4, [1]),
        (2, 0.3, None, [2]),
    ]


def test_places_in_different_frames_are_not_compared():
    changes = compare(snapshot(category((1, 9, 9, 5))), snapshot(category((2, 9, 9, 5), shape=(50, 100))))
    assert (ids(changes.gained), ids(changes.lost)) == ([2], [1])
