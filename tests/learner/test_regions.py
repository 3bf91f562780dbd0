from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import measure
from skimage.measure import find_contours

from partwise_learner import BadInput
from partwise_learner.regions import find_borders, hypotheses, make_hypotheses, region_tree
from partwise_learner.regions.borders import knee
from partwise_learner.regions.contours import ring_at
from partwise_learner.regions.segment import MAX_REGIONS
from scenes import scene


@st.composite
def images(draw):
    shape = draw(st.integers(1, 30)), draw(st.integers(1, 30))
    values = np.random.default_rng(draw(st.integers(0, 1000))).random(shape)
    levels = draw(st.sampled_from([1, 2, 5, 256]))
    values = ndimage.gaussian_filter(values, draw(st.sampled_from([0, 1, 3])))
    return (np.floor(values * levels) * (255 // levels or 1)).astype(np.uint8)


def naive_borders(gray, labels):
    """The gradients along each border."""
    gradients = {}
    for y, x in np.ndindex(gray.shape):
        for other in ((y + 1, x), (y, x + 1)):
            if other[0] < gray.shape[0] and other[1] < gray.shape[1] and labels[other] != labels[y, x]:
                pair = frozenset((int(labels[other]), int(labels[y, x])))
                gradients.setdefault(pair, []).append(abs(int(gray[other]) - int(gray[y, x])))
    return gradients


@given(images(), st.integers(1, 5))
def test_regions_are_connected_and_nested(gray, scales):
    tree = region_tree(gray, scales)
    for scale in range(scales):
        labels = tree.label_map(scale)
        assert list(np.unique(labels)) == list(range(tree.first[scale], tree.first[scale + 1]))
        assert measure.label(labels + 1, connectivity=1).max() == len(np.unique(labels))
        above = tree.label_map(scale - 1) if scale else -1
        assert (tree.parents[labels] == above).all()


@given(images())
def test_borders_agree_with_a_walk_over_the_pixels(gray):
    tree = region_tree(gray)
    borders = find_borders(gray, tree)
    expected = {
        pair: steps for s in range(4) for pair, steps in naive_borders(gray, tree.label_map(s)).items()
    }
    found = {
        (region, int(borders.neighbours[entry])): (borders.lengths[entry], borders.weak[entry])
        for region in range(len(tree.parents))
        for entry in range(borders.first[region], borders.first[region + 1])
    }
    assert len(found) == 2 * len(expected)
    for pair, counts in found.items():
        steps = np.array(expected[frozenset(pair)])
        assert counts == (len(steps), (steps < borders.threshold).sum())
    finest = [step for steps in naive_borders(gray, tree.labels).values() for step in steps]
    assert list(borders.histogram) == list(np.bincount(finest, minlength=256))


def test_hypotheses_are_the_sets_joined_by_weak_borders():
    gray = scene(np.random.default_rng(0))[0]
    tree = region_tree(gray)
    borders = find_borders(gray, tree)
    gradients = naive_borders(gray, tree.label_map(2))
    pairs = {pair for pair, steps in gradients.items() if np.mean(np.array(steps) < borders.threshold) > 0.85}
    triples = {a | b for a, b in combinations(pairs, 2) if a & b}
    singles = {frozenset([region]) for region in range(tree.first[2], tree.first[3])}
    assert triples
    for order, expected in enumerate([singles, singles | pairs, singles | pairs | triples], 1):
        made = make_hypotheses(tree, borders, order)
        rows = made.members[made.first[tree.first[2]] : made.first[tree.first[3]]]
        assert sorted(map(sorted, map(set, rows.tolist()))) == sorted(map(sorted, expected))


def test_moments_agree_with_regionprops_for_single_and_merged_regions():
    gray = scene(np.random.default_rng(1))[0]
    tree = region_tree(gray)
    made = make_hypotheses(tree, find_borders(gray, tree))
    assert {len(set(row)) for row in made.members.tolist()} == {1, 2, 3}
    for members, descriptors in zip(made.members, made.descriptors, strict=True):
        mask = np.isin(tree.label_map(np.searchsorted(tree.first, members[0], "right") - 1), members)
        (region,) = measure.regionprops(mask.astype(int), gray)
        central = region.moments_central / region.area
        expected = region.area, *region.centroid[::-1], central[0, 2], central[1, 1], central[2, 0]
        assert descriptors[: hypotheses.CONTRAST] == pytest.approx(expected, rel=1e-4, abs=1e-3)
        totals = tree.moments[list(set(members))].sum(axis=0)
        assert totals[-1] / totals[0] == pytest.approx(region.intensity_mean)


def test_contrast_is_signed_and_a_blurred_edge_has_none():
    gray = np.repeat([[0] * 10 + [100] + [200] * 10], 12, axis=0).astype(np.uint8)
    tree = region_tree(gray, 1, [gray])
    dark, sliver, light = make_hypotheses(tree, find_borders(gray, tree), 1).descriptors[
        :, hypotheses.CONTRAST
    ]
    assert dark < -0.5 and sliver == 0 and light > 0.5


def test_the_knee_is_where_the_fall_flattens():
    assert 17 <= knee(np.maximum(1000 - 49 * np.arange(256), 20)) <= 23


@pytest.mark.parametrize("cell", [1, 2, 4])
def test_a_checkerboard_stays_within_the_region_limit(cell):
    gray = (255 * (np.indices((120, 120)) // cell).sum(axis=0) % 510).astype(np.uint8)
    assert region_tree(gray).ancestors.shape[1] <= MAX_REGIONS


def test_label_maps_that_are_not_nested_are_refused():
    gray, (rows, columns) = np.zeros((8, 8), np.uint8), np.indices((8, 8))
    with pytest.raises(BadInput, match="not nested"):
        region_tree(gray, 2, [rows // 4, columns // 2])


@given(st.integers(0, 1000))
def test_a_ring_is_the_longest_of_scikit_images_contours(seed):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).random((14, 11)), 0.7)
    lines = [line[:-1] @ (1j, 1) - 1 - 1j for line in find_contours(np.pad(values, 1), 0.5)]
    ring = ring_at(values, 0.5)
    assert len(ring) == max(map(len, lines))
    assert any(
        len(line) == len(ring) and abs(line[:, None] - ring).min(axis=0).max() < 1e-3 for line in lines
    )
