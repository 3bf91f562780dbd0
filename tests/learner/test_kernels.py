"""The kernels of pose, candidates and consensus, each against a slow and obvious version."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from skimage.data import lfw_subset
from skimage.draw import polygon2mask

from partwise_learner import Learner, art
from partwise_learner.appearance import modes
from partwise_learner.images import to_frame
from partwise_learner.judging import usable
from partwise_learner.model import patches
from partwise_learner.model.outlines import as_outlines
from partwise_learner.parts import candidates, consensus, features
from partwise_learner.parts.nodes import Nodes
from partwise_learner.parts.stack import NetworkStack
from partwise_learner.piecewise import interpolated
from partwise_learner.pose import (
    bending,
    blocks,
    detector,
    edges,
    grid,
    resizing,
    sampling,
    voting,
    whitening,
)
from partwise_learner.regions import contours
from partwise_learner.settings import resolve
from scenes import scenes

seeds = st.integers(0, 1000)
_hessian, _sum_runs = map(numba.njit, (bending._hessian, voting._sum_runs))


@given(seeds, st.integers(1, 12), st.integers(1, 12), st.integers(1, 3))
def test_smoothing(seed, rows, columns, reach):
    values = expected = np.random.default_rng(seed).random((rows, columns, 2), np.float32)
    for axis in (1, 0):
        length = values.shape[axis]
        at, step = np.arange(length), min(reach, length // 2)
        before, after = np.where(at >= step, at - step, at), np.where(at + step < length, at + step, at)
        expected = (expected.take(before, axis) + 2 * expected + expected.take(after, axis)) / 4
    assert edges.smooth(values, (reach, 0, 0)) == pytest.approx(expected, abs=1e-5)


@given(seeds, st.integers(4, 15), st.integers(4, 15))
def test_edge_harmonics(seed, height, width):
    gray = np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)
    padded = np.pad(gray.astype(float), 1, "edge")
    gradient = padded[1:-1, 2:] - padded[1:-1, :-2] + 1j * (padded[2:, 1:-1] - padded[:-2, 1:-1])
    harmonics = [abs(gradient) * np.exp(1j * k * np.angle(gradient)) for k in (1, 2, 3)]
    planes = np.array([abs(gradient), gray, *(part for each in harmonics for part in (each.real, each.imag))])
    expected = (
        planes[:, : height // 2 * 2, : width // 2 * 2].reshape(8, height // 2, 2, -1, 2).sum(axis=(2, 4))
    )
    assert edges._halved_harmonics(gray)[..., 0] == pytest.approx(expected, abs=0.01)


@given(seeds, st.sampled_from([3, 8]))
def test_sampling_is_bilinear_and_turns_the_harmonics_back(seed, channels):
    rng = np.random.default_rng(seed)
    values, (x, y) = rng.random((7, 9, channels), np.float32), rng.uniform(0, 6, (2, 20))
    places = np.append(2 * (x + 1j * y) - 5, 100).astype(np.complex64)
    seen, inside = sampling.sample(edges.Map(values, -5 + 0j, 2.0), places, np.complex64(1.2 * np.exp(0.3j)))
    expected = np.stack(
        [ndimage.map_coordinates(values[..., c], [y, x], order=1) for c in range(channels)], axis=1
    )
    if channels == 8:
        expected.view(np.complex64)[:] *= np.exp(-0.3j * np.arange(4))
    assert seen[:-1] == pytest.approx(expected, abs=1e-4)
    assert list(inside) == [1] * 20 + [0] and not seen[-1].any()


@given(seeds)
def test_a_warp_is_linear_in_its_terms_as_the_jacobian_says(seed):
    layout = grid.grid_for((60, 150))
    terms = np.random.default_rng(seed).normal(size=2 * grid.TERMS).astype(np.float32)
    moved = sampling.warped(terms.view(np.complex64), layout.block_basis)
    assert moved == pytest.approx(terms @ layout.jacobian * layout.cell, abs=1e-3)


@given(seeds)
def test_block_responses(seed):
    rng = np.random.default_rng(seed)
    template, cells = (
        rng.normal(size=(8, 12, 8)).astype(np.float32),
        rng.normal(size=(10, 16, 8)).astype(np.float32),
    )
    expected = [(template[4:, 4:8] * cells[4 + y : 8 + y, 4 + x : 8 + x]).sum() for y, x in np.ndindex(3, 5)]
    assert blocks.respond(template, cells, np.array([4])).ravel() == pytest.approx(expected, abs=1e-3)
    template[:4] *= 0.01
    assert list(blocks.strong_blocks(template, 0.1)) == [3, 4, 5]


@given(seeds, st.integers(1, 40))
def test_solving(seed, size):
    rng = np.random.default_rng(seed)
    root, vector = rng.normal(size=(size, size)), rng.normal(size=size).astype(np.float32)
    matrix = (root @ root.T + np.eye(size)).astype(np.float32)
    assert bending.solve(matrix, vector) == pytest.approx(np.linalg.solve(matrix, vector), abs=1e-3)


@given(seeds, st.integers(1, 20))
def test_the_hessian_sums_each_blocks_stiffness(seed, count):
    rng = np.random.default_rng(seed)
    moves, precision = rng.normal(size=(6, count, 2)), rng.normal(size=(6, 6)).astype(np.float32)
    jacobian = bending.in_lanes(moves @ [1, 1j])
    pulls = rng.normal(size=(6, jacobian.shape[1] // 2)).astype(np.float32)
    xx, xy, yy = pulls[3:, :count]
    expected = np.einsum("iba,acb,jbc->ij", moves, np.array([[xx, xy], [xy, yy]]), moves)
    expected += precision + precision.T
    assert _hessian(jacobian, pulls.ravel(), precision + precision.T) == pytest.approx(expected, abs=1e-3)


@given(seeds, st.integers(0, 5))
def test_votes_sum_their_runs(seed, count):
    rng = np.random.default_rng(seed)
    flat, starts, votes = rng.random(200, np.float32), rng.integers(0, 137, 5), np.empty(64, np.float32)
    _sum_runs(flat, starts, count, np.float32(-1), votes)
    assert votes == pytest.approx(sum((flat[at : at + 64] for at in starts[:count]), -np.ones(64)), abs=1e-5)


@given(seeds, st.integers(0, 3), st.floats(0.5, 3))
def test_a_mask_is_turned_upright_and_cut_to_its_box(seed, quarter_turns, zoom):
    mask, turn = np.random.default_rng(seed).random((7, 10)) < 0.5, zoom * 1j**quarter_turns
    mask[0, 0] = mask[-1, -1] = True
    pixels, box = patches._upright(np.pad(mask, 2), (50 + 40j, complex(turn), complex(1j * turn)))
    assert np.array_equal(pixels, 255 * np.rot90(mask, -quarter_turns))
    middle = 50.5 + 40.5j + turn * (6.5 + 5j)
    size = zoom * complex(*pixels.shape[::-1])
    assert box == pytest.approx(((middle - size / 2).real, (middle - size / 2).imag, size.real, size.imag))


@given(seeds, st.integers(0, 60), st.integers(3, 20))
def test_thinning_takes_the_farthest_corner_each_time(seed, count, most):
    ring, kept = np.random.default_rng(seed).normal(size=(count, 2)) @ [1, 1j], [0][:count]

    def gap(i):
        start, end = ring[max(k for k in kept if k <= i)], ring[min((k for k in kept if k > i), default=0)]
        along = np.clip(((ring[i] - start) / (end - start or np.inf)).real, 0, 1)
        return abs(ring[i] - start - along * (end - start))

    while len(kept) < min(most, count):
        kept.append(max(range(count), key=gap))
    assert list(contours.thinned(ring, most, 0.0)) == list(ring[sorted(kept)])


def test_a_combs_outline_keeps_its_teeth():
    comb = np.zeros((60, 140), bool)
    comb[5:55, 5:135] = True
    comb[30:, np.arange(140) % 24 < 10] = False
    [outline] = as_outlines([contours.ring_at(comb, 0.5)])
    drawn = polygon2mask(comb.shape, np.array(outline)[:, ::-1])
    assert (drawn & comb).sum() / (drawn | comb).sum() > 0.97


def test_candidates_follow_section_6():
    learner, (*seen, image) = Learner("paper", features=["x", "y", "contrast"], rho=0.99), scenes(4)
    learner.learn_many(seen)
    (category,) = learner.categories
    alignment = category.see(learner.prepare(to_frame(image)), None).alignment
    findings, (tree, borders, made) = category.find_parts(alignment), alignment.view.regions
    coarse, fine = learner.nodes(2), learner.nodes(3)
    bounds, answer = made.first[tree.first], findings.answers[0]
    winners = answer.winners[-len(fine.ids) - len(coarse.ids) : -len(fine.ids)]
    hypotheses = [set(row) for row in made.members[bounds[3] :].tolist()]
    singles = made.first[tree.first[3] : tree.first[4]] - bounds[3]

    def with_neighbours(regions):
        return {
            *regions,
            *(n for r in regions for n in borders.neighbours[borders.first[r] : borders.first[r + 1]]),
        }

    matched = {
        node: with_neighbours(np.flatnonzero(np.isin(tree.parents, made.members[winner])))
        for node, winner in enumerate(winners)
        if winner >= 0
    }
    reasons = np.zeros((len(fine.ids), len(hypotheses)), int)
    inputs = findings.by_scale(findings.measured)[3].copy()
    for node, guides in enumerate(fine.guides):
        offers = [regions for above, regions in matched.items() if set(coarse.merged[above]) & set(guides)]
        near = set()
        if not any(guides[0] in coarse.merged[above] for above in matched):
            centre = (fine.weights[node, :2] + 1 - fine.weights[node, 9:11]) / 2
            nearest = np.linalg.norm(inputs[:2, singles].T - centre, axis=1).argmin()
            near = with_neighbours([tree.first[3] + nearest])
        for i, members in enumerate(hypotheses):
            by_children = any(members <= regions for regions in offers)
            reasons[node, i] = (
                candidates.BY_CHILDREN if by_children else candidates.BY_CENTROID * (members <= near)
            )
    expected = art.resonate(category.finder.stacks[0].network(3), inputs, reasons.astype(np.uint8))[0]
    won = np.flatnonzero(expected >= 0)
    assert list(answer.winners[-len(fine.ids) :]) == list(np.where(expected < 0, -1, expected + bounds[3]))
    assert list(answer.reasons[-len(fine.ids) :][won]) == list(reasons[won, expected[won]])
    assert set(reasons[won, expected[won]]) == {candidates.BY_CHILDREN, candidates.BY_CENTROID}


@given(seeds, st.integers(1, 60), st.integers(1, 60), st.sampled_from([(), (3,)]))
def test_resizing_and_gray_agree_with_pillow(seed, rows, columns, channels):
    pixels = np.random.default_rng(seed).integers(64, 192, (37, 45, *channels), np.uint8)
    image = Image.fromarray(pixels)
    expected = image.resize((columns, rows), Image.Resampling.BICUBIC, (1.5, 0, 45, 30.25))
    assert resizing.resized(pixels, 1.5, 45 + 30.25j, (rows, columns)) == pytest.approx(
        np.array(expected, int), abs=1
    )
    assert (resizing.gray_of(pixels) == image.convert("L")).all()


def test_what_is_resized_from_beyond_the_picture_is_the_ground():
    pixels, ground = (
        np.random.default_rng(0).integers(64, 192, (20, 30, 3), np.uint8),
        np.float32([90, 130, 160]),
    )
    padded = np.tile(ground.astype(np.uint8), (100, 110, 1))
    padded[40:60, 40:70] = pixels
    expected = resizing.resized(padded, 20 + 25j, 80 + 70j, (30, 40)).astype(int)
    assert resizing.resized(pixels, -20 - 15j, 40 + 30j, (30, 40), ground) == pytest.approx(expected, abs=1)


@given(st.floats(-4, 4), st.sampled_from([(), (3,)]))
def test_turning_a_ramp(angle, channels):
    def ramp(places):
        return np.add.outer(120 + 3 * places.real - 2 * places.imag, 5 * np.arange(3) if channels else 0)

    pixels, turn = ramp(grid.lattice(31, 33, 1)).round().astype(np.uint8), complex(np.exp(1j * angle))
    assert resizing.turned(pixels, turn, (12, 17)) == pytest.approx(ramp(grid.lattice(12, 17, turn)), abs=0.6)


@given(seeds)
def test_the_basis_is_a_constant_the_place_and_cosines(seed):
    x, y = np.random.default_rng(seed).uniform(-70, 70, (2, 10))
    across, down = np.pi * np.clip([x / 120 + 0.5, y / 30 + 0.5], 0, 1)
    waves = [
        1.8 * np.exp(-0.15 * (i * i + j * j)) * np.cos(i * across) * np.cos(j * down) for i, j in grid._WAVES
    ]
    assert grid.basis_at(x + 1j * y, (30, 120)) == pytest.approx(np.array([x**0, x, y, *waves]), abs=1e-4)


@given(st.floats(-1, 5))
def test_interpolation(x):
    assert interpolated(x, (0, 1, 4), (2, -1, 3)) == pytest.approx(np.interp(x, (0, 1, 4), (2, -1, 3)))


def test_priming_finds_more_parts_and_teaches_nothing():
    faces, learner = lfw_subset(), Learner()
    learner.learn_many(faces[:80])
    (category,) = learner.categories
    plain = NetworkStack(resolve(candidates="all"), category.shape, category.finder.feature_weights)
    plain.replace((stack := category.finder.stacks[0]).nodes)
    findings = category.find_parts(category.see(learner.prepare(to_frame(faces[90])), None).alignment)
    answer, before = findings.answers[0], Nodes.joined(stack.nodes)
    primed = answer.reasons == candidates.BY_PRIMING
    unprimed = plain.match(findings.regions, findings.measured).winners >= 0
    assert (primed & ~unprimed).any() and (answer.winners >= 0).sum() > unprimed.sum()
    stack.learn(findings.measured, answer, 1.0)
    assert list(Nodes.joined(stack.nodes).wins - before.wins) == list((answer.winners >= 0) & ~primed)


def test_consensus_counts_one_node_an_owner():
    middles = np.full((4, 9), 0.6)
    middles[:, features.X] = 0.30, 0.31, 0.29, 0.7
    groups = consensus.group(middles, np.zeros(4, int), np.array([0, 1, 1, 0]), resolve(), (100, 100))
    assert list(groups.leaders) == [0, 0, 0, 3]
    assert groups.total(np.array([[1], [10], [100], [1000]])).tolist() == [[11], [1000]]


def test_modes_keep_their_distances_and_lose_no_count():
    rng, layout = np.random.default_rng(0), grid.grid_for((32, 32))
    clusters = modes.Modes.empty(layout)
    for _ in range(40):
        clusters.add(rng.normal(size=clusters.overall.shape).astype(np.float32), 1.0)
    flat = clusters.means.reshape(modes.MODES, -1)
    assert clusters.counts.sum() == 40
    assert clusters.gaps == pytest.approx(((flat[:, None] - flat) ** 2).sum(axis=2), rel=1e-3)


@given(seeds, st.integers(0, 3))
def test_a_scan_is_the_filter_times_each_patch(seed, quarter_turns):
    rng, step = np.random.default_rng(seed), 3 * np.exp(1j * (0.2 + quarter_turns * np.pi / 2))
    image = edges.Map(rng.normal(size=(40, 40, 8)).astype(np.float32), -39 - 39j, 2.0)
    filter_ = rng.normal(size=(3, 4, 8)).astype(np.float32)
    expected = np.empty((3, 5))
    for y, x in np.ndindex(expected.shape):
        places = (5 + step * (grid.lattice(3, 4, 1) + complex(x - 2, y - 1))).astype(np.complex64)
        cells = sampling.sample(image, places.ravel(), np.complex64(step))[0]
        cells[:, 0] -= whitening.background_strength()
        expected[y, x] = (cells * filter_.reshape(-1, 8)).sum()
    response, place, chosen = detector.best(image, filter_, 5, np.array([step]), (1, 2))
    y, x = np.unravel_index(expected.argmax(), expected.shape)
    assert (response, place, chosen) == pytest.approx(
        (expected.max(), 5 + step * complex(x - 2, y - 1), step), abs=1e-3
    )
    peaks = detector.peaks(image._replace(origin=image.origin - 5), filter_, step, (1, 2), -1.0)
    tops = np.argwhere((expected == ndimage.maximum_filter(expected, 3)) & (expected > -1))
    assert np.ravel(peaks) == pytest.approx(
        np.ravel([(expected[y, x], step * complex(x - 2, y - 1)) for y, x in tops]), abs=1e-3
    )


def test_the_discriminant_solves_the_backgrounds_covariance():
    mean = np.random.default_rng(0).normal(size=(5, 6, 8))
    (rows, columns), lags = np.indices((5, 6)).reshape(2, -1), whitening._background()[1]
    blocks = lags[rows - rows[:, None] + len(lags) // 2, columns - columns[:, None] + len(lags) // 2]
    covariance = blocks.transpose(0, 2, 1, 3).reshape(240, 240)
    covariance += whitening._RIDGE * covariance.diagonal().mean() * np.eye(240)
    exact = np.linalg.solve(covariance, mean.ravel())
    filter_ = whitening.discriminant(mean).ravel()
    assert np.corrcoef(filter_, exact)[0, 1] > 0.99
    assert filter_ @ covariance @ filter_ == pytest.approx(1, abs=0.01)


@given(seeds, st.integers(8, 150), st.integers(8, 150))
def test_thumbnails(seed, height, width):
    gray, block = (
        np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8),
        -(-max(height, width) // 48),
    )
    rows, columns = height // block, width // block
    sums = gray[: rows * block, : columns * block].reshape(rows, block, columns, block).sum(axis=(1, 3))
    expected = np.pad(sums - sums.mean(), ((0, 48 - rows), (0, 48 - columns)))
    assert usable.thumbnail_of(gray) == pytest.approx(expected / np.linalg.norm(expected), abs=1e-4)
