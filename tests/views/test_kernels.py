"""The compiled steps against slow, obvious versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from partwise_learner import Points, ViewRecognizer
from partwise_learner.views import classic, distances, maps, scoring

seeds = st.integers(0, 2**32 - 1)


def tent(places, centres, radius=1.0):
    return np.maximum(1 - np.abs(np.subtract.outer(places, centres)) / radius, 0)


@given(seeds, st.integers(1, 60), st.integers(1, 30), st.integers(-1, 2))
def test_distances(seed, size, count, skip):
    rng = np.random.default_rng(seed)
    vectors, query = rng.random((size, 37), np.float32), rng.random(20, np.float32)
    owners = rng.integers(0, 3, size)
    expected = cdist([query], vectors[:, :20], "sqeuclidean")[0]
    rows, found = distances.nearest_rows(vectors, owners, query, skip, count)
    assert found == pytest.approx(np.sort(expected[owners != skip])[:count], abs=1e-5)
    assert found == pytest.approx(expected[rows], abs=1e-5)
    assert distances.distances_to(vectors, rows, query) == pytest.approx(found, abs=1e-5)
    among = cdist(vectors[rows, :20], vectors[rows, :20], "sqeuclidean")
    assert distances.distances_among(vectors, rows, 20) == pytest.approx(among, abs=1e-5)


@given(seeds, st.integers(1, 40), st.integers(1, 40), st.integers(1, 20))
def test_resampling(seed, height, width, side):
    rng = np.random.default_rng(seed)
    plane, window = rng.random((height, width), np.float32), tuple(rng.uniform(1, 50, 4).tolist())

    def weights(centre, half, length):
        places = np.clip(centre + (np.arange(side) - (side - 1) / 2) * 2 * half / side, 0, length - 1)
        shares = tent(places, np.arange(length), max(2 * half / side, 1))
        return shares / shares.sum(axis=1, keepdims=True)

    expected = weights(*window[1::2], height) @ plane @ weights(*window[::2], width).T
    assert maps.resample(plane, window, side) == pytest.approx(expected, abs=1e-5)


@given(seeds)
def test_edge_maps(seed):
    rng = np.random.default_rng(seed)
    window, focus = 255 * rng.random((24, 24), np.float32), rng.random((24, 24), np.float32)
    dy, dx = (2 * slope[1:-1, 1:-1] for slope in np.gradient(window))
    turn = np.arctan2(dy, dx) / (2 * np.pi) % 1 * maps.DIRECTIONS
    directions = tent(turn, np.arange(maps.DIRECTIONS)) + tent(turn, np.arange(maps.DIRECTIONS) + 8)
    cells = tent((np.arange(1, 23) + 0.5) * maps.GRID / 24 - 0.5, np.arange(maps.GRID))
    levels = tent((window[1:-1, 1:-1] - window.min()) / np.ptp(window) * 7, np.arange(maps.LEVELS))
    strength, weight = np.hypot(dx, dy), focus[1:-1, 1:-1, None] * directions
    shape, surface = maps.edge_maps(window, focus)
    expected = np.einsum("yx,yxd,yr,xc->rcd", strength, weight, cells, cells, optimize=True)
    assert shape == pytest.approx(expected, abs=0.05)
    assert surface == pytest.approx(np.einsum("yx,yxd,yxl->ld", strength**0.5, weight, levels), abs=0.05)


def test_the_window_follows_the_object():
    def window(left, top, side):
        gray = np.zeros((100, 120), np.float32)
        gray[top : top + side, left : left + side] = 255
        return np.array(maps.find_window(gray))

    small, large = window(10, 50, 20), window(60, 20, 40)
    assert small[:2] == pytest.approx((19.5, 59.5), abs=0.01)
    assert large[:2] == pytest.approx((79.5, 39.5), abs=0.01)
    assert large[2:] == pytest.approx(2 * small[2:], rel=0.02)


@given(seeds, st.integers(1, 5), st.integers(1, 5), st.booleans())
def test_tiny_pictures_give_finite_vectors(seed, height, width, colour):
    shape = (height, width, 3) if colour else (height, width)
    assert np.abs(maps.describe(np.random.default_rng(seed).integers(0, 256, shape, np.uint8))).max() < 2


def test_the_online_model_is_the_papers_algorithm_while_all_views_are_near():
    rng = np.random.default_rng(0)
    recognizer = ViewRecognizer(reservoir=0)
    *stream, query = rng.normal(size=(4, 2)) + rng.normal(0, 0.2, (80, 4, 2))
    recognizer.learn_many(stream, "cloud")
    vectors = np.array([recognizer.prepare(Points(xy)).vector for xy in [*stream, query]], float)
    prior = scoring.Calibration()
    kept = vectors[classic.learn_clf(vectors[:-1], prior.spacing)]
    assert 3 < len(kept) < scoring.NEIGHBOURS
    assert recognizer.to_arrays()["vectors"] == pytest.approx(kept)
    exact = classic.fit_rbf(kept, kept, prior.width)(vectors[-1:])[0]
    assert recognizer.score_one(query)["cloud"] == pytest.approx(min(exact, 1), abs=0.01)
