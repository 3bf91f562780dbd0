"""Learning from the stream as it comes: the object at any angle, anywhere, and among other things."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.measures import shuffled
from benchmarks.streams import angle_errors, overlap
from benchmarks.verdicts import in_order
from partwise_learner import Learner
from scenes import KITE, ROBOT, dropped, on_ground, part_at, scenes, smooth_noise

BROKEN = {name: part for name, part in ROBOT.items() if name != "dial"}


def body(x, y, height):
    """The box of an upright robot."""
    width, height = 0.68 * height * 92 / 112, 0.76 * height
    return x - width / 2, y - height / 2, width, height


@pytest.fixture(scope="module")
def turning():
    return in_order(dropped(100)[0])


def test_things_at_any_angle_are_aligned_and_judged(turning):
    images, angles = dropped(30, seed=1)
    matches = turning.match_many(images)
    assert len(turning.snapshot().categories) == 1 and angle_errors(matches, angles).max() < 5
    assert sum(bool(match.typical) for match in matches) >= 25
    assert {match.typical for match in turning.match_many(dropped(10, seed=2, parts=BROKEN)[0])} == {False}


def test_a_turned_things_parts_and_masks_are_in_the_callers_pixels(turning):
    image = on_ground(np.random.default_rng(0), (150, 150), [(ROBOT, 75, 75, 112, 125)])
    slot = 75 + 75j + 0.2j * 112 * np.exp(1j * np.radians(125))
    parts = [
        part for part in turning.match_one(image, masks=True).parts if abs(complex(part.x, part.y) - slot) < 2
    ]
    assert parts[0].found and (parts[0].ellipse.angle - 125 + 90) % 180 == pytest.approx(90, abs=6)
    rows, columns = np.indices(image.shape)
    own = (columns + 1j * rows - slot) * np.exp(-1j * np.radians(125))
    truth = (own.real / 13.8) ** 2 + (own.imag / 4.5) ** 2 < 1
    assert (parts[0].mask & truth).sum() / (parts[0].mask | truth).sum() > 0.65


def test_after_upright_things_an_upside_down_one_is_located_and_odd_for_that(robots):
    match = robots.match_one(scenes(1, seed=1)[0][::-1, ::-1])
    lamp = match.parts[part_at(robots.snapshot(), "lamp")]
    assert abs(match.pose.angle) > 170 and (lamp.x, lamp.y) == pytest.approx((0.64 * 92, 0.67 * 112), abs=5)
    assert (match.typical, match.category) == (False, 1) and "turned" in match.reason


def test_a_thing_anywhere_in_the_picture_gets_a_frame_of_its_own_and_a_box():
    rng = np.random.default_rng(0)
    places = [(rng.uniform(50, 170), rng.uniform(55, 105), rng.uniform(100, 116)) for _ in range(90)]
    images = [on_ground(rng, (160, 220), [(ROBOT, *place, 0)]) for place in places]
    learner = in_order(images[:70])
    (category,) = learner.snapshot().categories
    assert category.box[2] * category.box[3] > 0.45 * np.prod(category.shape)
    for match, place in zip(learner.match_many(images[70:]), places[70:], strict=True):
        assert overlap(match.box, body(*place)) > 0.6


def test_find_gives_each_thing_from_half_to_three_times_its_size_and_nothing_else(robots):
    rng, before = np.random.default_rng(0), robots.to_bytes()
    places = [(60, 70, 60), (170, 300, 112), (420, 200, 320)]
    matches = robots.find(on_ground(rng, (400, 600), [(ROBOT, *place, 0) for place in places]))
    assert [match.confidence for match in matches] == sorted(
        (match.confidence for match in matches), reverse=True
    )
    for match, place in zip(sorted(matches, key=lambda match: match.box[2]), places, strict=True):
        assert overlap(match.box, body(*place)) > 0.55 and match.parts[0].found
        assert match.pose.scale == pytest.approx(place[2] / 112, rel=0.08) and match.confidence > 0.9
    assert robots.find(on_ground(rng, (400, 600), [])) == robots.find(np.zeros((99, 99))) == []
    assert Learner().find(scenes(1)[0]) == [] and robots.to_bytes() == before


def test_find_judges_several_things_at_any_angle_one_by_one(turning):
    things = [(ROBOT, 80, 80, 112, 40), (BROKEN, 230, 90, 112, 200), (ROBOT, 150, 210, 112, -100)]
    matches = sorted(
        turning.find(on_ground(np.random.default_rng(0), (300, 320), things)), key=lambda m: m.pose.y
    )
    assert angle_errors(matches, np.array([40, 200, -100])).max() < 5
    assert matches[1].typical is False and matches[1].score < min(matches[0].score, matches[2].score) - 2


def test_kinds_and_clutter_are_sorted_and_resuming_changes_nothing():
    kinds = scenes(70), scenes(70, parts=KITE, shape=(80, 130)), smooth_noise(50)
    stream = shuffled([image for images in kinds for image in images])
    learner, resumed = in_order(stream), Learner()
    for start in range(0, len(stream), 19):
        resumed.learn_many(stream[start : start + 19])
        resumed = Learner.from_bytes(resumed.to_bytes())
    assert resumed.to_bytes() == learner.to_bytes()
    categories = {category.id: category for category in learner.snapshot().categories}
    (robot,), (kite,), (clutter,) = (
        {match.category for match in learner.match_many(images)} for images in kinds
    )
    assert clutter is None and set(categories) == {robot, kite}
    assert (categories[robot].shape, categories[kite].shape) == ((112, 92), (80, 130))
    assert part_at(categories[robot], "lamp") < 6 and categories[robot].share == pytest.approx(0.5, abs=0.1)
    broken = learner.match_one(scenes(1, parts=BROKEN)[0])
    assert (broken.category, broken.typical) == (robot, False)


def test_a_line_that_changes_product_and_changes_back_has_lost_nothing(robots):
    images = scenes(20, seed=1)
    before = [(match.score, match.typical, match.parts) for match in robots.match_many(images)]
    robots.learn_many(scenes(15, parts=KITE))
    assert robots.snapshot().drifting
    robots.learn_many(scenes(500, seed=1, parts=KITE))
    assert [category.id for category in robots.snapshot().categories] == [2, 1]
    assert [(match.score, match.typical, match.parts) for match in robots.match_many(images)] == before


def test_a_kind_rarer_than_the_false_alarm_rate_is_odd(robots):
    robots.learn_many(shuffled(scenes(100, seed=1) + scenes(9, parts=KITE)))
    match = robots.match_one(scenes(1, seed=2, parts=KITE)[0])
    assert (match.category, match.typical) == (2, False) and "rare" in match.reason


def test_a_batch_of_like_faults_founds_nothing(robots):
    robots.learn_many(scenes(12, seed=1, parts=BROKEN) + scenes(10, seed=2))
    assert len(robots.snapshot().categories) == 1


def test_one_category_is_all_that_max_categories_1_allows_and_in_time_it_is_the_new_kind():
    learner = Learner(max_categories=1, half_life=100)
    learner.learn_many(scenes(100) + scenes(20, parts=KITE))
    assert [category.id for category in learner.snapshot().categories] == [1]
    assert learner.match_one(scenes(1, seed=1, parts=KITE)[0]).category is None
    learner.learn_many(scenes(200, seed=2, parts=KITE))
    assert len(learner.snapshot().categories) == 1 and part_at(learner.snapshot(), "spar", KITE) < 8


@settings(max_examples=25)
@given(st.integers(1, 700), st.integers(1, 700), st.integers(1, 30), st.booleans())
def test_a_picture_of_any_size_gets_a_finite_answer(turning, height, width, grain, colour):
    coarse = np.random.default_rng(0).random((height // grain + 1, width // grain + 1, 1 + 2 * colour))
    image = coarse.repeat(grain, 0).repeat(grain, 1)[:height, :width]
    match = Learner.from_bytes(turning.to_bytes()).learn_one(image)
    assert (
        match.typical is False
        and np.isfinite([match.score, match.pose.x, match.pose.scale, *match.box]).all()
    )
    assert turning.find(image[:200, :200]) == []
