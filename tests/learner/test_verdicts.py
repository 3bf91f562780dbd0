"""Verdicts that can be acted on, whatever the stream has been through."""

import numpy as np
import pytest

from benchmarks.verdicts import in_order, mishaps, noisy
from partwise_clients.cli import demo_stream
from partwise_learner import BadSettings, Learner
from partwise_learner.judging.calibration import lower_quantiles
from scenes import KITE, ROBOT, scene, scenes, smooth_noise, verdicts

CLEAN = scenes(120)
MISHAPS = mishaps(CLEAN, np.random.default_rng(0))


def statuses(learner, images):
    return [(learner.match_one(image), learner.snapshot().status)[1] for image in images]


@pytest.fixture(scope="module")
def clean():
    return in_order(CLEAN)


def test_forty_images_are_enough_and_fewer_give_the_reason():
    learner = in_order(CLEAN[:20])
    early = learner.match_one(CLEAN[50])
    assert (early.typical, early.threshold) == (None, None) and "has had 20" in early.reason
    alarms, hits = np.mean([verdicts(in_order(CLEAN[start : start + 40])) for start in (0, 40, 80)], axis=0)
    assert alarms <= 0.15 and hits >= 0.9


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_mishap_changes_no_verdict_to_speak_of(clean, mishap):
    learner = in_order(MISHAPS[mishap])
    snapshot = learner.snapshot()
    assert snapshot.images == len(MISHAPS[mishap]) and snapshot.shape == (112, 92)
    assert len(snapshot.categories) == 1 and snapshot.categories[0].images <= 125
    assert verdicts(learner) == pytest.approx(verdicts(clean), abs=0.1)


@pytest.mark.parametrize(
    "mishap", ["20 dark frames among them", "200 dark frames first", "a blank and a strip first"]
)
def test_useless_frames_change_nothing_but_the_count(clean, mishap):
    assert in_order(MISHAPS[mishap]).snapshot().categories == clean.snapshot().categories


def test_every_verdict_agrees_with_its_threshold_and_an_odd_one_has_a_reason(robots):
    rng = np.random.default_rng(0)
    broken = scene(rng, {name: part for name, part in ROBOT.items() if name != "dial"})[0]
    images = [
        *scenes(40, seed=3),
        *smooth_noise(2),
        broken,
        np.zeros((9, 9)),
        CLEAN[0][::-1, ::-1],
        CLEAN[0] // 9,
    ]
    matches = robots.match_many(images)
    for match in matches:
        assert match.typical == (match.score >= match.threshold) == (match.reason is None)
    assert [match.typical for match in matches[40:]] == [False] * 6
    for match, word in zip(
        matches[41:], ("unlike any", "missing", "blank", "turned by 1", "dark"), strict=True
    ):
        assert word in match.reason


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda image: (image * 0.03).astype(np.uint8), "dark"),
        (lambda image: image * 0.03, "dark"),
        (lambda image: image / 255 * 0.03, "dark"),
        (lambda image: (image * 16.0 * 0.03).astype(np.uint16) // 2, "dark"),
        (lambda image: (image * 0.2 + 200).astype(np.uint8), "washed out"),
        (lambda image: (image * 1.6).clip(0, 255).astype(np.uint8), "washed out"),
    ],
)
def test_a_badly_exposed_robot_is_odd_for_that_and_teaches_nothing(robots, spoil, reason):
    before, images = robots.snapshot().categories, [spoil(image) for image in scenes(25, seed=4)]
    assert all(match.typical is False and reason in match.reason for match in map(robots.learn_one, images))
    assert robots.snapshot().categories == before and reason in robots.snapshot().advice


@pytest.mark.parametrize(
    ("kind", "gain", "offset"),
    [("u2", 16, 0), ("u2", 257, 0), ("u2", 1, 0), ("i8", 1, 0), ("f8", 1 / 255, 0), ("f8", 1 / 30, -3)],
)
def test_the_same_picture_at_another_depth_gets_the_same_verdict(robots, kind, gain, offset):
    images = scenes(5, seed=4)
    assert robots.match_many(image.astype(kind) * gain + offset for image in images) == robots.match_many(
        images
    )


def test_sixteen_bits_at_three_per_cent_are_dark_but_twelve_are_not():
    learner, image = (
        in_order(each.astype(np.uint16) * 257 for each in CLEAN[:50]),
        CLEAN[60].astype(np.uint16),
    )
    assert learner.match_one(image * 16) == learner.match_one(image * 257)
    assert "dark" in learner.match_one(image * 8).reason


def test_a_camera_on_a_still_scene_learns_it_and_outlasts_a_visitor():
    rng = np.random.default_rng(0)
    room, visited = CLEAN[0], CLEAN[0].copy()
    visited[80:100, 10:30] = 255
    learner = in_order(noisy(room, rng, 2) for _ in range(80))
    for _ in range(2):
        assert sum(bool(learner.match_one(noisy(room, rng, 2)).typical) for _ in range(40)) >= 34
        assert learner.match_one(noisy(visited, rng, 2)).typical is False
        learner.learn_many(noisy(image, rng, 2) for image in [*smooth_noise(8), *[room] * 60] if image.any())


def test_a_model_with_no_structure_gives_no_verdict_and_says_what_to_try():
    learner = in_order(smooth_noise(110))
    snapshot = learner.snapshot()
    assert snapshot.status == "no structure" and "--crop" in snapshot.advice
    for match in learner.match_many([CLEAN[0], *smooth_noise(1, seed=1)]):
        assert (match.typical, match.category) == (None, None) and "no kind of object" in match.reason


def test_a_stopped_line_is_said_to_be_so_until_it_moves(robots):
    robots.learn_many([CLEAN[0]] * 30)
    assert "not changing" in robots.snapshot().advice
    robots.learn_one(CLEAN[1])
    assert robots.snapshot().advice is None


def test_the_rate_moves_the_threshold_of_a_frozen_model_and_nothing_else(robots):
    robots.freeze()
    images, runs = scenes(200, seed=6), []
    for rate in (0.002, 0.05, 0.3):
        robots.set_false_alarm_rate(rate)
        runs.append(Learner.from_bytes(robots.to_bytes()).match_many(images))
        assert np.mean([match.typical is False for match in runs[-1]]) == pytest.approx(
            rate, abs=0.01 + rate * 0.7
        )
    assert len({tuple(match.score for match in run) for run in runs}) == 1
    before = robots.to_bytes()
    with pytest.raises(BadSettings, match="false_alarm_rate"):
        robots.set_false_alarm_rate(0.9)
    assert robots.to_bytes() == before


def test_the_lowest_rate_gives_verdicts_too():
    learner = Learner(false_alarm_rate=0.002)
    learner.learn_many(CLEAN[:50])
    assert (learner.match_one(CLEAN[60]).typical, learner.match_one(smooth_noise(1)[0]).typical) == (
        True,
        False,
    )


def test_a_frozen_model_sees_drift_come_and_go_without_changing(robots):
    robots.freeze()
    before = robots.to_bytes()
    assert "drifting" not in statuses(robots, scenes(40, seed=1))
    assert set(statuses(robots, scenes(400, parts=KITE))[15:]) == {"drifting"}
    assert robots.to_bytes() == before
    assert statuses(robots, scenes(130, seed=2))[-1] != "drifting"


@pytest.mark.parametrize("draw", ["normal", "laplace", "gumbel"])
@pytest.mark.parametrize("count", [40, 500])
def test_thresholds_give_about_the_stated_rate_whatever_the_scores_shape(draw, count):
    rng = np.random.default_rng(0)
    population = np.sort(-getattr(rng, draw)(size=100_000))
    thresholds = [lower_quantiles(rng.choice(population, count), np.array([0.05]))[0] for _ in range(200)]
    assert np.mean(population.searchsorted(thresholds)) / len(population) == pytest.approx(0.055, abs=0.03)


def test_rough_ground_beside_a_small_object_is_no_flaw():
    camera = demo_stream._Camera(np.random.default_rng(0))
    learner, sound = Learner(), demo_stream._game_pad()
    learner.learn_many(camera.dropped(sound) for _ in range(120))
    faulty = learner.match_many([camera.dropped(demo_stream._game_pad(buttons=1)) for _ in range(40)])
    place = demo_stream.Place(150, 150, 1.3, 25)
    found = [learner.find(camera.on_gravel((300, 300), [(sound, place)]))[0] for _ in range(80)]
    assert not any(match.typical for match in faulty)
    assert sum(not match.typical for match in found) <= 0.075 * len(found)

    def is_beside(flaw, match):
        (x, y, across, down), (left, top, width, height) = flaw.box, match.box
        return not (left - across < x < left + width and top - down < y < top + height)

    assert sum(is_beside(flaw, match) for match in found + faulty for flaw in match.flaws) <= 2
