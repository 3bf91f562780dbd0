"""The detail's kernels against slow, obvious versions."""

import numpy as np
import pytest
from scipy import ndimage

from partwise_learner.detail import closeup, gaussians, play
from partwise_learner.detail.gaussians import CONTEXT, FEATURES, Gaussians
from partwise_learner.pose.grid import lattice

ALL = np.ones(3, bool)


def fitted(samples):
    model = Gaussians.empty(3)
    for count, features in enumerate(samples, 1):
        model.learn(features, np.full(3, 1 / count, np.float32), np.ones(3, np.float32))
    model.refresh(ALL)
    return model


@pytest.fixture
def samples():
    rng = np.random.default_rng(0)
    mixed = rng.normal(size=(60, 3, FEATURES)) @ rng.normal(0, 4, (FEATURES, FEATURES))
    mixed[..., :CONTEXT] = 20 * np.sign(mixed[..., :CONTEXT])  # never so far out as to be cut
    return np.ascontiguousarray((128 + mixed).astype(np.uint8).transpose(0, 2, 1))


def test_the_distance_is_mahalanobiss_given_the_context(samples):
    model = fitted(samples[1:])
    for cell, distance in enumerate(model.distances(samples[0])):
        covariance = np.cov(samples[1:, :, cell].T, bias=True) + np.diag(model._ridge(ALL))
        miss = samples[0, :, cell] - samples[1:, :, cell].mean(axis=0)
        whole, context = (
            miss[:n] @ np.linalg.solve(covariance[:n, :n], miss[:n]) for n in (FEATURES, CONTEXT)
        )
        assert distance == pytest.approx(np.sqrt((whole - context) / (FEATURES - CONTEXT)), rel=1e-3)


def test_a_learned_sample_is_as_far_from_the_others_as_if_it_were_new(samples):
    left_out = fitted(samples).distances(samples[0], np.full(3, len(samples), np.float32))
    assert left_out == pytest.approx(fitted(samples[1:]).distances(samples[0]), rel=0.02)
    assert (fitted(samples).distances(samples[0]) < 0.97 * left_out).all()


def test_a_refresh_in_shares_equals_a_whole_one(samples):
    model = fitted(samples)
    whole, model.factors[:] = model.factors.copy(), 0
    for share in range(8):
        model.refresh(ALL, share, 8)
    assert np.array_equal(model.factors, whole) and len(whole) == gaussians._PAIRS


def test_a_closeup_is_the_picture_between_its_corners():
    gray = np.random.default_rng(0).integers(0, 256, (40, 50), np.uint8)
    turn, centre = 1.3 * np.exp(0.4j), 24 + 19j
    places = centre + turn * lattice(24, 32, 1)
    expected = ndimage.map_coordinates(gray, [places.imag, places.real], float, order=1, mode="nearest")
    seen = closeup._resampled(gray, (centre + turn * lattice(7, 9, 4)).astype(np.complex64))
    assert seen[..., 0] == pytest.approx(expected, abs=0.6)


def test_two_halves_that_move_apart_are_each_followed():
    usual = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(48, 96)), 1).astype(np.float32)
    seen = np.hstack([np.roll(usual, (2, -5), (0, 1))[:, :48], np.roll(usual, (-4, 1), (0, 1))[:, 48:]])
    model = play.Play(play.pattern_of(usual), np.zeros((12, 24), np.complex64))
    moves, misfit = model.find(play.pattern_of(seen), np.ones((12, 24), bool))
    assert abs(moves[2:-2, 2:9] - (-5 + 2j)).max() < 0.3 and abs(moves[2:-2, 15:-2] - (1 - 4j)).max() < 0.3
    assert (
        misfit[3:-3, 3:8].mean() < model.find(play.pattern_of(-seen), np.ones((12, 24), bool))[1].mean() / 5
    )
