import numpy as np
import pytest

from partwise_learner import BadModel, Learner, ViewRecognizer, merge
from scenes import KITE, ROBOT, dropped, part_at, scene, scenes, verdicts


def learned(images, **settings):
    learner = Learner(**settings)
    learner.learn_many(images)
    return learner


def test_counts_add_up_poses_are_reconciled_and_learning_goes_on():
    rng = np.random.default_rng(0)
    here, there = (
        learned(scenes(120)),
        learned(scene(rng, shift=(0.08, -0.05), angle=8.0)[0] for _ in range(100)),
    )
    untouched = here.to_bytes(), there.to_bytes()
    merged = merge([there, here])
    snapshot = merged.snapshot()
    assert merged.images == 220 and (here.to_bytes(), there.to_bytes()) == untouched
    assert sorted(part_at(snapshot, name) for name in ROBOT) == [0, 1, 2, 3, 4]
    button = snapshot.parts[part_at(snapshot, "button")]
    nodes = merged.nodes(button.scale)
    assert nodes.wins[nodes.ids == button.id] > 205
    assert merged.match_one(scenes(1, seed=7)[0]).typical
    resumed = Learner.from_bytes(merged.to_bytes())
    for model in (merged, resumed):
        model.learn_many(scenes(30, seed=8))
    assert resumed.to_bytes() == merged.to_bytes()


@pytest.mark.parametrize(
    "settings", [{"preset": "paper"}, {"preset": "paper", "starts": 3}, {"starts": 2}], ids=str
)
def test_other_presets_and_starts_merge(settings):
    merged = merge([learned(scenes(60, seed), **settings) for seed in (1, 2)])
    parts = Learner.from_bytes(merged.to_bytes()).snapshot().parts
    assert any(
        np.hypot(part.x - 0.36 * 92, part.y - 0.33 * 112) < 3 and part.frequency > 0.8 for part in parts
    )


def test_blank_images_do_not_make_a_model_the_leader():
    blanks = learned([np.zeros((112, 92))] * 99, preset="paper")
    merged = merge([blanks, learned(scenes(20), preset="paper")])
    assert merged.images == 119 and merged.snapshot().parts


def test_an_empty_model_adds_nothing(robots):
    assert merge([Learner(), robots]).to_bytes() == robots.to_bytes()


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (lambda: learned(scenes(5), preset="paper"), "preset"),
        (lambda: learned(image[..., None] * [1, 0.5, 0.2] for image in scenes(30)), "colour"),
        (ViewRecognizer, "only part models"),
    ],
)
def test_models_that_do_not_fit_are_refused_with_the_reason(robots, other, reason):
    with pytest.raises(BadModel, match=reason):
        merge([robots, other()])


def test_another_kind_becomes_another_category_with_ids_of_its_own_if_there_is_room(robots):
    merged = merge([robots, learned(scenes(60, parts=KITE, shape=(80, 130)))])
    first, second = Learner.from_bytes(merged.to_bytes()).snapshot().categories
    assert (first.images, second.images) == (300, 60) and first.parts == robots.snapshot().parts
    assert second.parts and not {part.id for part in first.parts} & {part.id for part in second.parts}
    assert merged.match_one(scenes(1, seed=1, parts=KITE, shape=(80, 130))[0]).category == second.id
    with pytest.raises(BadModel, match="max_categories=1"):
        merge([learned(scenes(40, parts=parts), max_categories=1) for parts in (ROBOT, KITE)])


@pytest.mark.parametrize("shards", [2, 4, 16, 64])
def test_merged_shards_give_the_verdicts_of_one_stream(shards):
    images = scenes(256)
    merged = merge([learned(images[shard::shards]) for shard in range(shards)], one_source=True)
    assert merged.images == 256 and len(merged.snapshot().categories) == 1
    alarms, hits = verdicts(merged)
    assert alarms <= 0.12 and hits >= 0.9


def test_models_whose_frames_lie_at_different_angles_are_turned_together():
    merged = merge([learned(dropped(60, seed)[0]) for seed in (1, 2)])
    (category,) = merged.snapshot().categories
    good = merged.match_many(dropped(30, seed=3)[0])
    assert category.images >= 115 and category.parts[0].frequency > 0.9
    assert sum(bool(match.typical) for match in good) >= 25


def test_two_long_streams_share_the_calibration():
    rng = np.random.default_rng(0)
    loose, tight = ([scene(rng, jitter=jitter)[0] for _ in range(560)] for jitter in (0.014, 0.003))
    merged = merge([learned(loose[:500]), learned(tight[:490])])
    assert np.mean([match.typical is False for match in merged.match_many(loose[500:])]) <= 0.2
