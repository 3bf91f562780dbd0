import numpy as np
import pytest

from partwise_learner import BadImage, BadInput, BadSettings, Failure, Learner
from partwise_learner.model.counts import Counts
from scenes import KITE, ROBOT, part_at, scene, scenes, smooth_noise


def statuses(learner, images):
    return [(learner.learn_one(image), learner.snapshot().status)[1] for image in images]


def test_learn_many_equals_learn_one_even_from_a_refilled_array():
    images, one, many = scenes(45), Learner(), Learner()
    matches = [one.learn_one(image) for image in images]
    buffer = np.empty_like(images[0])
    assert many.learn_many(np.copyto(buffer, image) or buffer for image in images) == 45
    assert many.to_bytes() == one.to_bytes()
    assert [match.images for match in matches] == list(range(45))
    assert matches[0].typical is None and matches[-1].typical is not None


def test_a_bad_image_stops_learn_many_after_all_before_it_but_not_match_many(tmp_path):
    images, learner = scenes(12), Learner()
    for count, bad in ((12, np.full((9, 9), np.nan)), (24, tmp_path / "absent.png")):
        with pytest.raises(BadImage):
            learner.learn_many([*images, bad, *images])
        assert learner.images == count
    good, failure = learner.match_many([images[0], None])
    assert good == learner.match_one(images[0]) and isinstance(failure, Failure)


@pytest.mark.parametrize("first", [np.zeros((112, 92)), smooth_noise(1)[0], scenes(1, parts=KITE)[0]])
def test_an_unlucky_first_frame_does_no_lasting_harm(first):
    learner = Learner()
    learner.learn_many([first, *scenes(100)])
    assert sorted(part_at(learner.snapshot(), name) for name in ROBOT) == [0, 1, 2, 3, 4]


def test_blank_frames_are_counted_and_erase_nothing(robots):
    before = robots.snapshot()
    robots.learn_many([np.zeros((112, 92))] * 200)
    assert robots.images == 500 and robots.snapshot().parts[:5] == before.parts[:5]


@pytest.mark.parametrize("blur", [2, 8])
def test_noise_has_no_structure(blur):
    learner = Learner()
    assert set(statuses(learner, smooth_noise(200, blur=blur))) == {"learning", "no structure"}
    assert learner.snapshot().status == "no structure" and len(learner.snapshot().parts) <= 3


def test_a_steady_stream_converges_and_keeps_its_ids(robots):
    before = robots.snapshot()
    assert set(statuses(robots, scenes(200, seed=1))) == {"converged"}
    after = robots.snapshot()
    for name in ROBOT:
        assert after.parts[part_at(after, name)].id == before.parts[part_at(before, name)].id
    assert after.progress.match_rate > 0.6 and 0 < after.progress.movement < 0.01
    assert after.progress.nodes == sum(scale.nodes for scale in after.scales) <= 4 * robots.settings.max_nodes


def test_a_new_class_is_drift_and_in_time_the_model(robots):
    assert "drifting" in statuses(robots, scenes(30, parts=KITE))
    robots.learn_many(scenes(900, seed=1, parts=KITE))
    snapshot = robots.snapshot()
    assert snapshot.converged and max(part_at(snapshot, name, KITE) for name in KITE) < 8


def test_a_burst_of_strangers_leaves_the_verdicts_sound(robots):
    robots.learn_many(smooth_noise(80) + scenes(40, seed=2))
    assert not any(match.typical for match in robots.match_many(smooth_noise(20, seed=1)))


def test_a_model_saved_between_refreshes_matches_as_it_would_have():
    learner, probes = Learner(half_life=10), scenes(3, seed=4) + scenes(3, seed=4, parts=KITE)
    learner.learn_many(scenes(100))
    for image in scenes(25, parts=KITE):
        learner.learn_one(image)
        assert Learner.from_bytes(learner.to_bytes()).match_many(probes) == learner.match_many(probes)


def test_a_short_half_life_follows_a_change_soon():
    learner = Learner(half_life=30)
    learner.learn_many(scenes(200) + scenes(200, parts=KITE))
    assert max(part_at(learner.snapshot(), name, KITE) for name in KITE) < 8


def test_a_run_of_near_repeats_invents_no_parts(robots):
    rng = np.random.default_rng(0)
    still = smooth_noise(1)[0]
    robots.learn_many(still + rng.normal(0, 0.001, still.shape) for _ in range(30))
    robots.learn_many(scenes(10))
    assert sorted(part_at(robots.snapshot(), name) for name in ROBOT) == [0, 1, 2, 3, 4]
    assert len(robots.snapshot().parts) < 12


@pytest.mark.parametrize(
    "settings",
    [{"scales": 1}, {"scales": 6}, {"merge_order": 1}, {"candidates": "children"}, {"candidates": "centroid"},
     {"candidates": "all"}, {"candidates": "both"},
     {"pose": False}, {"starts": 3}, {"shape": (336, 276)}, {"shape": (40, 33)},
     {"half_life": None}, {"rho": np.full(4, 0.94), "beta": 0.1, "alpha": 0.1}],
    ids=str,
)  # fmt: skip
def test_other_settings_still_find_the_parts(settings):
    learner = Learner(**settings)
    learner.learn_many(scenes(60))
    match = learner.match_one(scene(np.random.default_rng(0), jitter=0)[0])
    assert any(
        part.found and np.hypot(part.x - 0.36 * 92, part.y - 0.33 * 112) < 3 for part in match.parts[:8]
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"preset": "fast"}, "preset"),
        ({"vigilance": 1}, "vigilance"),
        ({"rho": 1.5}, "rho"),
        ({"rho": float("nan")}, "rho"),
        ({"beta": [0.1, 0.2]}, "beta"),
        ({"features": ["hue"]}, "hue"),
        ({"features": []}, "features"),
        ({"scales": 0}, "scales"),
        ({"starts": 65}, "starts"),
        ({"shape": (4, 4)}, "shape"),
        ({"seed": "x"}, "seed"),
    ],
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises(BadSettings, match=cause):
        Learner(**settings)


def test_the_paper_preset_keeps_its_prototypes_nodes_and_its_limits():
    images = scenes(60)
    learner = Learner("paper", starts=3)
    learner.learn_many([np.zeros((112, 92)), images[0], images[0], images[1], images[2]])
    before = [learner.nodes(3, start) for start in range(3)]
    assert len({nodes.weights.tobytes() for nodes in before}) == 3
    learner.learn_many(images[3:])
    after, parts = learner.nodes(3, 2), learner.snapshot().parts
    assert list(after.ids) == list(before[2].ids) and after.wins.max() == 57
    assert (after.weights[:, [0, 1, 7]] <= before[2].weights[:, [0, 1, 7]]).all()
    assert min(part.frequency for part in parts) >= 0.5
    assert (np.bincount([part.scale for part in parts]) <= [8, 10, 10, 15]).all()


def test_named_prototypes_seed_the_starts_and_are_not_counted():
    first, second = scenes(2)
    learner = Learner("paper", prototypes=[first, second])
    assert (learner.images, learner.settings.starts) == (0, 2) and len(learner.nodes(0, start=1).ids)
    with pytest.raises(BadInput, match="repeats"):
        Learner("paper", prototypes=[first, first])


def test_a_users_label_maps_replace_the_segmentation():
    learner, (rows, columns) = Learner("paper", scales=2, merge_order=1), np.indices((224, 184))
    for image in scenes(5, shape=(224, 184)):
        learner.learn_one(image, label_maps=[rows // 112, rows // 112 * 2 + columns // 92])
    places = sorted((part.scale, round(part.x), round(part.y)) for part in learner.snapshot().parts)
    assert np.array(places) == pytest.approx(
        np.array([(0, 46, 28), (0, 46, 84), (1, 22, 28), (1, 22, 84), (1, 68, 28), (1, 68, 84)]), abs=1
    )
    with pytest.raises(BadInput, match="label map"):
        learner.learn_one(image, label_maps=[rows[:9], rows[:9]])


@pytest.mark.parametrize(("at_rest", "gap"), [(False, 40), (True, 120)])
def test_an_old_category_does_each_chore_once_a_gap_and_no_two_at_once(at_rest, gap):
    due = np.array([Counts(images).due(at_rest) for images in range(601, 601 + 30 * gap)])
    assert due.sum(axis=0)[:3].tolist() == [30] * 3 and due[:, 3].any()
    assert due.sum(axis=1).max() == 1
