import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from benchmarks import edelman, views
from benchmarks.solids import point_views
from partwise_learner.views import classic


def test_learn_clf_keeps_spaced_views_that_cover_the_rest():
    stream = np.random.default_rng(0).random((200, 3))
    kept = stream[classic.learn_clf(stream, 0.1)]
    assert pdist(kept, "sqeuclidean").min() > 0.1 >= cdist(stream, kept, "sqeuclidean").min(axis=1).max()


def test_the_rbf_minimises_equation_4():
    stream = np.random.default_rng(0).random((50, 3))
    activity = np.exp(-(cdist(stream, stream[:6]) ** 2) / 0.3)
    best = activity @ np.linalg.solve(activity.T @ activity, activity.sum(axis=0))
    assert classic.fit_rbf(stream[:6], stream, 0.3)(stream) == pytest.approx(best)


def test_the_sample_bound_is_linear_in_k_and_just_meets_equation_2():
    bounds = [classic.sample_bound(k, 0.25, 0.5, 0.05) for k in (4, 5, 6)]
    assert abs(np.diff(bounds, 2)[0]) <= 1 < bounds[1] - bounds[0]
    capacity = classic.log_capacity(4, 0.25 * 0.5 / 8)
    met, missed = (classic.deviation_bound(m, capacity, 0.25, 0.5) for m in (bounds[0], bounds[0] - 1))
    assert met <= 0.05 < missed
    assert classic.sample_bound(4, 0.25, 0.5, 0.05, receptors=256) > 30 * bounds[0]


def test_views_are_orthographic():
    axes = point_views(np.random.default_rng(0), np.eye(3), 5, 360, 180)
    assert axes.transpose(0, 2, 1) @ axes == pytest.approx(np.tile(np.eye(2), (5, 1, 1)))


def test_the_error_must_stay_low_for_five_trials():
    assert edelman.examples_needed(np.array([0.5, *[0.2] * 4, 0.25, *[0.2] * 5])) == 7
    assert edelman.examples_needed(np.array([0.5, *[0.2] * 4])) == np.inf


def test_no_correspondence_does_worse():
    runs = [edelman.compare_recognisers(edelman.problem(seed, 6, (360, 180)), 1.7) for seed in range(3)]
    error = {name: np.mean([run[name][-1, 1] for run in runs]) for name in "NCR"}
    assert max(error["C"], error["R"]) < error["N"] < 0.25


def test_the_three_figures_are_drawn(tmp_path):
    edelman.reproduce(tmp_path, 1, {"turntable": (360, 60)})
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"edelman-{n}.png" for n in (1, 2, 3)]


def test_coil20(data):
    train, test = map(views.prepared, views.coil20(data))
    assert views.accuracy(views.learned(views.shuffled(train)), test) >= 99
    named, refused = np.mean([views.open_world(train, test, 15, seed) for seed in range(6)], axis=0)
    assert named >= 90 and refused >= 85
