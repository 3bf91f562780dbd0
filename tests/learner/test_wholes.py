"""Large parts that are found by themselves, and the names and marks that ride on parts."""

import msgspec
import numpy as np
import pytest
from PIL import Image

from benchmarks import measures
from benchmarks import parts as benchmark
from partwise_learner import BadInput, BadModel, Learner, merge
from partwise_learner.figures.parts import draw_snapshot
from partwise_learner.regions import find_borders, region_tree
from scenes import scene, scenes, smooth_noise
from trays import HOMES, id_at, middle, tray, trays


def learned(images, **settings):
    learner = Learner(**settings)
    learner.learn_many(images)
    return learner


@pytest.fixture(scope="module")
def tray_bytes():
    return learned(trays(70)).to_bytes()


@pytest.fixture
def model(tray_bytes):
    return Learner.from_bytes(tray_bytes)


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def test_each_loose_item_is_one_whole_found_with_its_own_mask(model, rng):
    parts = model.snapshot().parts
    assert [part.whole for part in parts[:6]] == [True] * 5 + [False]
    assert parts[5].parent in {part.id for part in parts}
    for _ in range(5):
        image, masks = tray(rng)
        match = model.match_one(image, masks=True)
        for mask in masks.values():
            [part] = [each for each in match.parts if each.id == id_at(match, middle(mask))]
            assert (part.mask & mask).sum() / (part.mask | mask).sum() > 0.75
            assert (part.x, part.y) == pytest.approx(middle(mask), abs=1.5)


def test_an_outline_lies_round_its_part(model):
    for part in model.snapshot().parts[:5]:
        corners = np.array(part.outline)
        assert (corners.min(axis=0) < (part.x, part.y)).all() and (
            corners.max(axis=0) > (part.x, part.y)
        ).all()
        assert np.ptp(corners, axis=0).max() == pytest.approx(2 * part.ellipse.major, rel=0.3)


@pytest.mark.parametrize("item", HOMES)
def test_an_absent_item_is_named_alone(model, rng, item):
    image, masks = tray(rng)
    id_ = id_at(model.match_one(image), middle(masks[item]))
    model.name_part(id_, item)
    match = model.match_one(tray(rng, without=[item])[0])
    assert (match.typical, match.missing, match.displaced) == (False, [id_], [])
    assert match.reason == f"part {id_} ({item}) is missing"
    children = {part.id for part in model.snapshot().parts if part.parent == id_}
    assert not any(part.found for part in match.parts if part.id in children)


def test_swapped_items_are_displaced_to_where_they_are(model, rng):
    image, masks = tray(rng)
    ids = {item: id_at(model.match_one(image), middle(masks[item])) for item in ("bar", "cross")}
    image, masks = tray(rng, homes=HOMES | {"bar": HOMES["cross"], "cross": HOMES["bar"]})
    match = model.match_one(image)
    assert (match.typical, match.missing) == (False, [])
    assert {each.id: (each.x, each.y) for each in match.displaced} == {
        ids[item]: pytest.approx(middle(masks[item]), abs=2) for item in ids
    }


def test_of_identical_items_the_absent_one_is_missing_and_not_its_neighbour(rng):
    model = learned(trays(50, shapes="disc"))
    match = model.match_one(tray(rng, without=["bar"], shapes="disc")[0])
    assert (match.missing, match.displaced) == ([id_at(match, (HOMES["bar"].real, HOMES["bar"].imag))], [])


def test_an_item_that_is_often_absent_does_not_make_a_tray_odd(rng):
    model = learned([tray(rng, without=["ring"] * (n % 4 == 0))[0] for n in range(120)])
    assert sum(part.whole for part in model.snapshot().parts) == 5
    assert np.mean([match.typical for match in model.match_many(trays(20, 9, without=["ring"]))]) > 0.6


def test_noise_has_no_wholes():
    assert not learned(smooth_noise(60)).snapshot().parts


@pytest.mark.parametrize("stop", [15, 30, 150])
def test_resuming_is_exact_in_a_survey_and_with_marks(stop):
    images = trays(175)
    learner = learned(images[:stop])
    learner.mark(images[0], {"here": (35, 32)})
    resumed = Learner.from_bytes(learner.to_bytes())
    for each in (learner, resumed):
        each.learn_many(images[stop:])
    assert resumed.to_bytes() == learner.to_bytes()
    assert resumed.match_one(images[3], True) == learner.match_one(images[3], True)


def test_marks_and_names_outlast_learning_saving_and_merging(model, rng):
    image, masks = tray(rng)
    model.freeze()
    model.mark(image, {item: middle(mask) for item, mask in masks.items()})
    model.name_part(id_at(model.match_one(image), middle(masks["wedge"])), "wedge")
    model.unfreeze()
    model.learn_many(trays(110, seed=2))
    image, masks = tray(rng)
    larger = np.asarray(Image.fromarray(image).resize((368, 256)))
    for each in (Learner.from_bytes(model.to_bytes()), merge([learned(trays(200, seed=3)), model])):
        match = each.match_one(larger)
        for item, mask in masks.items():
            assert match.marks[item] == pytest.approx(2 * np.array(middle(mask)) + 0.5, abs=2.5)
        assert [part.id for part in match.parts if part.name] == [id_at(match, match.marks["wedge"])]


def test_marks_given_to_a_young_model_follow_a_turned_object(rng):
    learner = learned(scenes(10))
    image, places = scene(rng)
    learner.mark(image, places)
    learner.learn_many(scenes(80, seed=1))
    image, places = scene(rng, shift=(0.05, -0.04), scale=0.9, angle=12)
    marks = learner.match_one(image).marks
    for name in ("lamp", "dial", "slot", "button"):
        assert marks[name] == pytest.approx(places[name], abs=1.5)


def test_a_mark_moves_when_it_is_marked_again_and_goes_with_none(model):
    [image] = trays(1, seed=4)
    model.mark(image, {"a": (35, 32), "b": (95, 30)})
    model.mark(image, {"a": (130, 90), "b": None})
    assert model.match_one(image).marks == {"a": pytest.approx((130, 90), abs=0.5)}


@pytest.mark.parametrize(
    "points",
    [
        {},
        {"": (1, 1)},
        {"a\n": (1, 1)},
        {"a": (1,)},
        {"a": "xy"},
        {"a": (500, 1)},
        {"a": (np.nan, 1)},
        [(1, 1)],
    ],
)
def test_bad_marks_change_nothing(model, tray_bytes, points):
    with pytest.raises(BadInput):
        model.mark(trays(1)[0], points)
    assert model.to_bytes() == tray_bytes


def test_only_a_known_object_can_be_marked_and_only_a_part_named(model):
    with pytest.raises(BadInput, match="does not show"):
        model.mark(np.zeros((128, 184), np.uint8), {"a": (1, 1)})
    with pytest.raises(BadInput, match="no kind of object"):
        Learner().mark(trays(1)[0], {"a": (1, 1)})
    with pytest.raises(BadInput, match="no part 99999"):
        model.name_part(99999, "x")


@pytest.mark.parametrize(("name", "value"), [("steps", 0), ("record", 1e12), ("masks", 0), ("channels", 9)])
def test_damaged_wholes_are_refused(model, name, value):
    arrays = model.to_arrays()
    arrays[f"category.0.wholes.{name}"][:] = value
    with pytest.raises(BadModel, match="wholes"):
        Learner.from_arrays(arrays)


def test_a_plots_labels_are_the_parts_ids_and_do_not_overprint(robots):
    figure = draw_snapshot(snapshot := robots.snapshot())
    assert figure._repr_png_().startswith(b"\x89PNG")
    for panel in figure.axes:
        assert {text.get_text() for text in panel.texts} <= {str(part.id) for part in snapshot.parts}
        boxes = [text.get_bbox_patch().get_window_extent() for text in panel.texts]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert figure.axes[0].texts


def test_a_scale_with_no_details_has_no_panel(robots):
    snapshot = robots.snapshot()
    fewer = msgspec.structs.replace(
        snapshot, parts=[it for it in snapshot.parts if it.whole or it.scale != 1]
    )
    assert all(panel.texts for panel in draw_snapshot(fewer).axes)


def test_the_papers_parts_are_where_their_regions_are():
    learner = learned(scenes(60), preset="paper")
    for match in learner.match_many(scenes(3, seed=1), masks=True):
        found = [part for part in match.parts if part.found]
        assert found
        for part in found:
            assert (part.x, part.y) == pytest.approx(middle(part.mask), abs=0.01)


def test_learn_many_takes_label_maps_and_t_gr_can_be_set():
    images = scenes(6)
    maps = [[image // step for step in (128, 64, 32, 16)] for image in images]
    one_by_one, together = Learner("paper"), Learner("paper")
    for image, labels in zip(images, maps, strict=True):
        one_by_one.learn_one(image, label_maps=labels)
    assert together.learn_many(images, label_maps=maps) == 6
    assert together.to_bytes() == one_by_one.to_bytes()
    with pytest.raises(BadInput, match="one entry for each"):
        together.learn_many(images, label_maps=maps[:2])
    assert find_borders(images[0], region_tree(images[0]), 77).threshold == 77
    few, many = (len(learned(images[:1], preset="paper", weak_gradient=t).nodes(3).ids) for t in (1, 60))
    assert many > 2 * few


def test_real_trays(data):
    images = measures.shuffled(measures.pictures(data / "trays" / "train", "*.jpg"))
    figures = benchmark.tray_figures(data / "trays", learned(images[:60]))
    assert figures.overlap > 0.8 and figures.distance < 1.5
    assert figures.auroc >= 0.99 and figures.named >= 0.95


def test_real_marks(data):
    assert benchmark.wing_mark_error(data) < 4


def test_a_bottle_is_its_juice_its_neck_and_its_labels(data):
    learner = measures.learned(measures.pictures(data / "bottles" / "train"))
    odd = measures.pictures(data / "bottles" / "test" / "odd")
    neck, upper, juice, lower = (
        part.id for part in sorted(learner.snapshot().parts[:4], key=lambda it: it.y)
    )
    heights = {part.id: part.ellipse.major for part in learner.snapshot().parts}
    upper, juice = sorted((upper, juice), key=heights.get)
    absent, empty, swapped = learner.match_many([odd[6], odd[13], odd[30]])
    assert (absent.missing, absent.displaced, empty.missing) == ([lower], [], [juice])
    assert {each.id for each in swapped.displaced} == {upper, lower}
    assert next(part.found for part in swapped.parts if part.id == neck)
