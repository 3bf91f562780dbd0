"""Models that a release has written must open in every later one. Add files; never replace them.

`facts-1.json` holds what release 0.1.0 said of each.
"""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest

from partwise_learner import BadModel, Learner, ViewRecognizer, merge, storage
from partwise_learner.migration import migrate
from partwise_learner.parts import rules
from scenes import KITE, scenes

STORED = Path(__file__).parents[1] / "stored"
FACTS = json.loads((STORED / "facts-1.json").read_text())


def stored(name):
    return lzma.decompress((STORED / f"{name}.model.xz").read_bytes())


def tinted(images):
    return [np.dstack([image, image * 0.8, 255 - image * 0.5]).astype(np.uint8) for image in images]


@pytest.mark.parametrize(("name", "dress"), [("parts-1", list), ("frozen-1", tinted), ("paper-1", list)])
def test_a_part_model_of_format_1_keeps_its_parts_and_its_verdicts_and_learns_on(name, dress):
    """They learned `scenes(40)`, `tinted(scenes(200))` and `scenes(80)`."""
    learner, facts = Learner.from_bytes(stored(name)), FACTS[name]
    snapshot = learner.snapshot()
    assert (snapshot.images, snapshot.status) == (facts["images"], facts["status"])
    assert learner.frozen == (name == "frozen-1")
    assert np.array([(p.id, p.x, p.y, p.frequency) for p in snapshot.parts]) == pytest.approx(
        np.array(facts["parts"]), abs=0.006
    )
    lamp = next(part.id for part in snapshot.parts if np.hypot(part.x - 32.5, part.y - 36.5) < 2)
    for seed in range(2, 6):
        learner = Learner.from_bytes(learner.to_bytes())
        good = learner.match_many(dress(scenes(40, seed=1)))
        assert sum(bool(match.typical) for match in good) >= 34
        assert any(part.id == lamp and part.found for part in good[0].parts)
        assert {match.typical for match in learner.match_many(dress(scenes(5, parts=KITE)))} == {False}
        learner.unfreeze()
        assert learner.learn_many(dress(scenes(25, seed=seed))) == 25
    assert learner.images == facts["images"] + 100


def test_a_frozen_model_of_format_1_gives_the_scores_that_it_gave():
    """This fails if a constant that gives the stored arrays their meaning is changed without a migration."""
    migrated = Learner.from_bytes(stored("frozen-1"))
    for learner in (migrated, Learner.from_bytes(migrated.to_bytes())):
        scores = [match.score for match in learner.match_many(tinted(scenes(5, seed=1)))]
        assert scores == pytest.approx(FACTS["frozen-1"]["scores"], abs=0.01)


def test_a_view_model_of_format_1():
    """It learned five scenes each of a robot and a kite."""
    recognizer = ViewRecognizer.from_bytes(stored("views-1"))
    assert recognizer.images == 10
    assert recognizer.predict_many(scenes(1) + scenes(1, parts=KITE)) == ["robot", "kite"]
    recognizer.learn_one(scenes(1, seed=1)[0], "robot")


def test_retuned_feature_weights_change_new_models_only(robot_bytes, monkeypatch):
    def learned_on(data):
        learner = Learner.from_bytes(data)
        learner.learn_many(scenes(20, seed=1))
        return learner.snapshot()

    models = robot_bytes, stored("parts-1"), Learner().to_bytes()
    before = [learned_on(data) for data in models]
    monkeypatch.setitem(rules._RULES, "default", rules._RULES["default"]._replace(feature_weights=(1.0,) * 9))
    assert [learned_on(data) == old for data, old in zip(models, before, strict=True)] == [True, True, False]


def test_a_setting_that_came_later_takes_its_default_and_an_unknown_one_is_refused(robots):
    def with_settings(change):
        arrays = robots.to_arrays()
        header = json.loads(arrays["header"].tobytes())
        change(header["settings"])
        return storage.pack("parts", arrays | {"header": storage.record_to_array(header)})

    assert Learner.from_bytes(with_settings(lambda old: old.pop("alpha"))).to_bytes() == robots.to_bytes()
    with pytest.raises(BadModel, match="vigour"):
        Learner.from_bytes(with_settings(lambda old: old.update(vigour=1)))


def test_only_the_steps_after_the_stored_version_run_and_in_order():
    done = []
    migrate(done, 2, {version: lambda log, v=version: log.append(v) for version in (5, 2, 3)})
    assert done == [3, 5]


def test_a_model_of_format_1_merges_with_a_new_one():
    new = Learner()
    new.learn_many(scenes(60, seed=1))
    merged = merge([Learner.from_bytes(stored("parts-1")), new])
    assert (merged.images, len(merged.snapshot().categories)) == (100, 1)
