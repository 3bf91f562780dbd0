import numpy as np
import pytest

from partwise_learner import BadModel, Learner, ViewRecognizer, merge
from scenes import KITE, ROBOT, part_at, scene, scenes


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
    lamp = snapshot.parts[part_at(snapshot, "lamp")]
    nodes = merged.nodes(lamp.scale)
    assert nodes.wins[nodes.ids == lamp.id] > 205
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
        (lambda: learned(scenes(60, parts=KITE)), "same kind of object"),
        (lambda: learned(scenes(5, shape=(60, 160))), "frames differ"),
        (lambda: learned(scenes(5), preset="paper"), "preset"),
        (lambda: learned(image[..., None] * [1, 0.5, 0.2] for image in scenes(5)), "colour"),
        (ViewRecognizer, "only part models"),
    ],
)
def test_models_that_do_not_fit_are_refused_with_the_reason(robots, other, reason):
    with pytest.raises(BadModel, match=reason):
        merge([robots, other()])
