"""The required quality figures, on the public data sets where they are present."""

import numpy as np
import pytest

from benchmarks import measures, streams, verdicts
from benchmarks.measures import learned, pictures, shuffled
from partwise_learner import Learner, merge


@pytest.fixture(scope="module")
def faces(data):
    return measures.orl(data)


@pytest.fixture(scope="module")
def snapshots(faces):
    return [learned(faces, seed).snapshot() for seed in range(5)]


def test_landmarks_from_one_stream_and_from_merged_shards(data):
    def error(learner):
        return measures.landmark_error(data, lambda images: measures.part_places(learner, images))

    train = pictures(data / "lfpw" / "train")
    single = error(learned(train))
    assert single < 7.1
    assert error(merge([learned(shuffled(train)[shard::4]) for shard in range(4)])) < 1.1 * single


@pytest.mark.parametrize(("name", "least"), [("cars", 0.99), ("motorbikes", 0.98), ("bottles", 0.96)])
def test_odd_images(data, name, least):
    learner = learned(pictures(data / name / "train"))
    assert measures.auroc(data / name, lambda images: measures.scores(learner, images)) >= least


def test_finds_the_face_in_any_order_and_at_any_size(faces, snapshots):
    in_order = Learner()
    in_order.learn_many(faces)
    for snapshot in (*snapshots, in_order.snapshot(), learned(measures.at_mixed_sizes(faces)).snapshot()):
        assert measures.face_gap(snapshot) <= 0.06 and len(snapshot.parts) >= 20
    assert np.mean(measures.agreement(snapshots)) >= 0.9


def test_invents_nothing_from_clutter(data):
    learner = Learner()
    assert "converged" not in measures.statuses(learner, pictures(data / "clutter"))
    assert len(learner.snapshot().parts) <= 3


def test_learns_fast_converges_and_notices_a_change(data, faces):
    learner = Learner()
    learner.learn_many(shuffled(faces)[:50])
    assert learner.snapshot().parts
    run = measures.statuses(learner, shuffled(faces)[50:] + shuffled(faces, 1))
    assert run[-1] == "converged" and "drifting" not in run
    assert "drifting" in measures.statuses(learner, pictures(data / "cars" / "train")[:30])


def test_unseen_people_are_typical(faces):
    seen, unseen = shuffled(faces[:300]), faces[300:]
    video = Learner()
    video.learn_many(image for image in seen for _ in range(20))
    for learner in (learned(seen), merge([learned(seen[:150]), learned(seen[150:])]), video):
        assert measures.alarm_rate(learner, unseen) <= 2 * learner.settings.false_alarm_rate


def test_does_not_decay(faces):
    learner, rates = Learner(), []
    for epochs in (range(2), range(2, 25)):
        learner.learn_many(image for epoch in epochs for image in shuffled(faces, epoch))
        rates.append(measures.found_rate(learner, faces))
    assert min(rates) >= 0.5 and rates[1] >= 0.95 * rates[0]


def test_nuts_whose_first_few_share_only_their_hole_are_still_turned(data):
    (category,) = learned(shuffled(pictures(data / "nuts" / "train"), 2), 2).categories
    assert category.aligner.poses.turning


def test_the_default_threshold_catches_what_the_best_one_would(data):
    figures = [figure for _, figure in verdicts.threshold_rows(data, seed=0)]
    assert min(each["Hits less best hits"] for each in figures) >= -0.15
    assert np.mean([each["False alarms"] for each in figures]) <= 0.1


@pytest.mark.parametrize(
    ("section", "least"),
    [
        (streams.angle_rows, [0.93, 0.95]),
        (streams.scene_rows, [0.93, 0.85, 0.75, 0.95, 0.75]),
        (streams.room_rows, [0.9]),
        (streams.mixture_rows, [0.88]),
    ],
)
def test_raw_streams(data, section, least):
    for (name, figure), required in zip(section(data, seed=0), least, strict=False):
        assert figure >= required, name


def test_many_shards_of_a_varied_class_keep_their_parts(data):
    """Each leaves its worst fits in its pool. The same few shards stand for many."""
    faces = pictures(data / "lfpw" / "train")
    merged = merge([learned(faces[start::10]) for start in range(10)] * 5)
    assert merged.snapshot().status != "no structure"
    assert measures.landmark_error(data, lambda images: measures.part_places(merged, images)) < 7
