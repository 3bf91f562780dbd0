import numpy as np
import pytest

from benchmarks.solids import point_views, render, solids, turntable
from partwise_learner import BadInput, BadSettings, Failure, Points, ViewRecognizer
from partwise_learner.images import LazyImage

OBJECTS = solids(8, seed=5)
TRAINING = turntable(OBJECTS, range(0, 360, 30))
SQUARE = [(0, 0), (1, 0), (1, 1), (0, 1)]


def trained(pairs, **settings):
    recognizer = ViewRecognizer(**settings)
    recognizer.learn_many(pairs)
    return recognizer


def named_rightly(recognizer, pairs):
    return np.mean([recognizer.predict_one(view) == label for view, label in pairs])


def called_unknown(recognizer, pairs):
    return np.mean([recognizer.predict_one(view) is None for view, _ in pairs])


def point_stream(count, seed, points=8, objects=range(5)):
    rng = np.random.default_rng(seed)
    clouds = {str(name): np.random.default_rng(name).uniform(-1, 1, (points, 3)) for name in objects}
    pairs = [(xy, name) for name, cloud in clouds.items() for xy in point_views(rng, cloud, count)]
    return [pairs[index] for index in rng.permutation(len(pairs))]


@pytest.fixture(scope="module")
def recognizer():
    return trained(TRAINING)


@pytest.mark.parametrize("method", ["rbf", "nearest"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_names_new_views_and_refuses_strangers(method, shuffle):
    order = np.random.default_rng(0).permutation(len(TRAINING)) if shuffle else range(len(TRAINING))
    recognizer = trained([TRAINING[index] for index in order], method=method)
    assert named_rightly(recognizer, turntable(OBJECTS, range(10, 360, 45))) >= 0.95
    assert called_unknown(recognizer, turntable(solids(8, seed=6), range(10, 360, 45))) >= 0.9


def test_a_single_label_is_not_the_answer_to_everything():
    recognizer = trained(TRAINING[:12])
    assert named_rightly(recognizer, turntable({"solid 0": OBJECTS["solid 0"]}, range(10, 360, 20))) == 1
    noise = np.random.default_rng(0).random((10, 64, 64))
    assert recognizer.predict_many([*noise, np.eye(64), np.zeros((64, 64))]) == [None] * 12


def test_place_size_aspect_and_exposure_do_not_matter(recognizer):
    moved = turntable(OBJECTS, [40, 200], side=300, shift=(0.15, -0.1), zoom=0.6)
    wide = [(np.pad(0.3 * image, ((0, 0), (0, 100)), "edge") + 20, label) for image, label in moved]
    assert named_rightly(recognizer, wide) == 1


def test_colour_tells_equal_shapes_apart():
    def painted(paint, azimuth):
        return render([(*lump[:3], np.array(paint)) for lump in OBJECTS["solid 0"]], azimuth, colour=True)

    paints = {"red": (1, 0.2, 0.2), "blue": (0.2, 0.2, 1), "green": (0.2, 1, 0.2)}
    pairs = [(painted(paint, turn), name) for name, paint in paints.items() for turn in range(0, 360, 15)]
    assert named_rightly(trained(pairs[::2]), pairs[1::2]) == 1


@pytest.mark.parametrize("colour", [False, True])
def test_colour_on_one_side_only_is_judged_on_gray(colour):
    recognizer = trained(turntable(OBJECTS, range(0, 360, 30), colour=colour))
    assert named_rightly(recognizer, turntable(OBJECTS, [10, 130, 250], colour=not colour)) >= 0.95


def test_a_match_lists_every_label_best_first(recognizer):
    match = recognizer.match_one(LazyImage("photo", TRAINING[30][0]))
    assert (match.source, match.images, match.label) == ("photo", len(TRAINING), TRAINING[30][1])
    assert set(match.scores) == set(OBJECTS)
    assert list(match.scores.values()) == sorted(match.scores.values(), reverse=True)
    assert 0 <= min(match.scores.values()) < match.threshold < match.score == match.scores[match.label] <= 1


def test_learning_returns_the_match_made_before():
    recognizer = ViewRecognizer()
    first, second = (recognizer.learn_one(SQUARE, "square") for _ in range(2))
    assert (first.label, first.scores, first.images) == (None, {}, 0)
    assert (second.label, second.images) == ("square", 1)


def test_a_threshold_of_zero_always_names_something():
    assert called_unknown(trained(TRAINING, threshold=0), turntable(solids(3, seed=6), [0, 90])) == 0


def test_points_in_any_units_and_container():
    recognizer = trained(point_stream(40, seed=0))
    assert named_rightly(recognizer, point_stream(20, seed=1)) >= 0.95
    assert called_unknown(recognizer, point_stream(20, seed=1, objects=range(5, 10))) >= 0.85
    xy, _ = point_stream(1, seed=2)[0]
    for same in (Points(xy), xy.tolist(), list(xy), xy * 1e-200, xy * 300 + 5000, np.asfortranarray(xy)):
        assert recognizer.score_one(same) == pytest.approx(recognizer.score_one(xy), abs=1e-4)


def test_without_correspondence_the_order_of_points_is_free():
    rng = np.random.default_rng(0)
    mixed = [(rng.permutation(xy), label) for xy, label in point_stream(20, seed=1)]
    assert named_rightly(trained(point_stream(80, seed=0), correspondence=False), mixed) >= 0.8
    assert named_rightly(trained(point_stream(80, seed=0)), mixed) <= 0.2


def test_repeated_views_are_not_kept():
    [known] = trained(TRAINING[:3] * 10).snapshot().objects
    assert (known.seen, known.kept, len(known.views)) == (30, 3, 3)


def test_a_long_stream_stays_within_the_caps_and_stays_right():
    recognizer = trained(point_stream(600, seed=0), max_views=10, reservoir=5)
    assert [known.kept for known in recognizer.snapshot().objects] == [10] * 5
    assert len(recognizer.to_arrays()["vectors"]) == 5 * 15
    assert named_rightly(recognizer, point_stream(40, seed=1)) >= 0.95


def test_a_full_label_still_takes_a_new_side():
    cloud = np.random.default_rng(0).uniform(-1, 1, (8, 3))
    recognizer = ViewRecognizer(max_views=4, reservoir=0)
    recognizer.learn_many(point_views(np.random.default_rng(0), cloud, 200, 120), "cloud")
    assert recognizer.snapshot().objects[0].kept == 4
    assert recognizer.learn_one(-cloud[:, :2], "cloud").label is None
    assert recognizer.predict_one(-cloud[:, :2]) == "cloud"


def test_converges_then_drifts_when_objects_change_but_not_when_one_is_added():
    def statuses(pairs):
        return [(recognizer.learn_one(*pair), recognizer.snapshot().status)[1] for pair in pairs]

    recognizer = ViewRecognizer()
    assert recognizer.snapshot().status == "empty"
    first = statuses(point_stream(150, seed=0))
    assert (first[0], first[-1]) == ("learning", "converged")
    assert "drifting" not in first + statuses(point_stream(60, seed=1, objects=[9]))
    changed = statuses([(xy[::-1], label) for xy, label in point_stream(200, seed=2)])
    assert "drifting" in changed[:30]
    assert changed[-1] == "converged"


def test_a_snapshot_of_many_labels_stays_small():
    snapshot = trained(point_stream(8, seed=0, objects=range(200))).snapshot()
    assert {len(known.views) for known in snapshot.objects} == {1}
    assert snapshot.measures()["views"] > 600


def test_every_way_of_passing_many_views_gives_one_model():
    images, labels = zip(*TRAINING[6:18], strict=True)
    expected = trained(TRAINING[6:18]).to_bytes()
    for arguments in (
        (np.array(images), np.array(labels)),
        (iter(images), iter(labels)),
        ([LazyImage(None, *pair) for pair in TRAINING[6:18]],),
    ):
        recognizer = ViewRecognizer()
        assert recognizer.learn_many(*arguments) == 12
        assert recognizer.to_bytes() == expected
    with pytest.raises(BadInput, match="12 images but 11 labels"):
        recognizer.learn_many(images, labels[1:])
    assert recognizer.to_bytes() == expected


def test_match_many_reports_failures_in_place(recognizer, tmp_path):
    missing, good, points = recognizer.match_many([tmp_path / "gone.png", TRAINING[0][0], SQUARE])
    assert good.label == "solid 0"
    assert isinstance(missing, Failure) and missing.source.endswith("gone.png")
    assert "has learned images" in points.error


@pytest.mark.parametrize(
    ("view", "label", "cause"),
    [
        (SQUARE, None, "needs a label"),
        (SQUARE, 3, "label is text"),
        (SQUARE, "", "1 to 200 characters"),
        (SQUARE, "x" * 201, "1 to 200 characters"),
        (SQUARE, "\udcff", "not valid Unicode"),
        (SQUARE, "another", "max_labels is 1"),
        (SQUARE[:3], "square", "4 points, not 3"),
        (SQUARE[:2], "square", "3 to 256 points"),
        ([(1, 1)] * 4, "square", "one place"),
        ([(np.nan, 1), *SQUARE[1:]], "square", "NaN"),
        ([(0, 1), (1, 2, 3), (2, 2)], "square", r"\(k, 2\)"),
        ([("a", "b")] * 4, "square", r"\(k, 2\)"),
        (np.eye(32), "square", "has learned ordered points"),
        (np.ones((32, 32)), "square", "blank"),
        (None, "square", "not None"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(view, label, cause):
    recognizer = trained([(SQUARE, "square")], max_labels=1)
    before = recognizer.to_bytes()
    with pytest.raises(BadInput, match=cause):
        recognizer.learn_one(view, label)
    assert recognizer.to_bytes() == before


@pytest.mark.parametrize(
    "settings",
    [{"widht": 1}, {"max_views": 1}, {"threshold": np.nan}, {"reservoir": 10**6}, {"seed": object()}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(BadSettings):
        ViewRecognizer(**settings)


def test_a_generator_may_refill_one_array():
    pictures = np.random.default_rng(0).random((4, 32, 32))

    def camera():
        buffer = np.empty((32, 32))
        for picture in pictures:
            buffer[:] = picture
            yield buffer

    refilled, expected = ViewRecognizer(), ViewRecognizer()
    refilled.learn_many(camera(), list("abcd"))
    expected.learn_many(pictures, list("abcd"))
    assert refilled.to_bytes() == expected.to_bytes()
