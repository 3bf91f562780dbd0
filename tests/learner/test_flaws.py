"""Fine flaws: seeing them, saying where they are, and correcting the verdicts."""

import json
from functools import partial

import numpy as np
import pytest
from PIL import Image
from skimage.data import lfw_subset

from cartons import DATE, SHAPE, SPOT, carton, carton_model, cartons, date, holds, odd_share, spot
from partwise_learner import BadInput, BadModel, Learner, merge
from partwise_learner.judging.accepted import MOST_ACCEPTED
from scenes import ROBOT, scenes, smooth_noise

SPOT_X, SPOT_Y = SPOT[1] + 3, SPOT[0] + 3
ELSEWHERE = partial(spot, box=(132, 110, 6, 6))
DATE_CORNERS = [
    (DATE[1] + x, DATE[0] + y) for x, y in ((0, 0), (DATE[3], 0), (DATE[3], DATE[2]), (0, DATE[2]))
]


def scratch(canvas, rng):
    canvas[104, 95:135] = 255


def burr(canvas, rng):
    canvas[96:101, 185:192] = 170


def crumb(canvas, rng):
    canvas[170:176, 15:21] = 220


def learned(images):
    learner = Learner()
    learner.learn_many(images)
    return learner


def hottest(match):
    heat = np.asarray(match.anomaly_map)
    return np.unravel_index(heat.argmax(), heat.shape)[::-1]


@pytest.fixture
def model():
    return carton_model()


@pytest.mark.parametrize("flaw", [spot, scratch, burr])
def test_a_fine_flaw_is_caught(model, flaw):
    assert odd_share(model, cartons(12, flaw, seed=1)) >= 0.85


def test_a_label_with_play_is_still_read(model):
    assert odd_share(model, cartons(12, seed=1, inverted=True)) == 1


def test_harmless_changes_pass(model):
    good = cartons(30, seed=1)
    brighter = [(1.2 * image).clip(0, 255).astype(np.uint8) for image in good]
    for images in (good, brighter, cartons(30, crumb, seed=1), cartons(30, seed=1, shift=(0, 22), angle=3)):
        assert odd_share(model, images) <= 0.2


def test_forty_images_are_enough():
    model = learned(cartons(40))
    assert odd_share(model, cartons(12, spot, seed=1)) == 1
    assert odd_share(model, cartons(40, seed=1)) <= 0.15


@pytest.mark.parametrize("zoom", [1, 3])
def test_the_map_and_the_flaw_are_in_the_callers_pixels(model, zoom):
    [image] = cartons(1, spot, shift=(-8, 12))
    image = np.asarray(Image.fromarray(image).resize((zoom * SHAPE[1], zoom * SHAPE[0])))
    match, (x, y) = model.match_one(image, anomaly_map=True), zoom * np.array([SPOT_X + 12, SPOT_Y - 8])
    heat, [flaw] = np.asarray(match.anomaly_map), match.flaws
    assert heat.shape == image.shape[:2] and heat.dtype == np.float32
    assert np.hypot(*(hottest(match) - np.array([x, y]))) < 5 * zoom
    assert holds(flaw.box, x, y) and max(flaw.box[2:]) < 40 * zoom
    assert flaw.strength == pytest.approx(heat.max(), rel=0.1) and flaw.strength > 1
    assert model.match_one(image).flaws == [flaw] and model.match_one(image).anomaly_map is None
    json.dumps(match.to_dict())


def test_a_flaw_names_its_part(model):
    match = model.match_one(cartons(1, partial(spot, box=(130, 146, 6, 6)), shift=(0, 0))[0])
    part = next(part for part in match.parts if part.id == match.flaws[0].part)
    assert np.hypot(part.x - 148.5, part.y - 132.5) < 6


def test_good_items_are_calm_on_the_same_scale(model):
    matches = model.match_many(cartons(20, seed=1), anomaly_map=True)
    assert 0.4 < np.median([np.asarray(match.anomaly_map).max() for match in matches]) < 1
    assert not any(match.flaws for match in matches if match.typical)


def test_every_match_has_a_map_of_its_own_shape(robots):
    for learner in (Learner(), robots, carton_model()):
        for image in (np.zeros((30, 50)), np.eye(1, 300), smooth_noise(1)[0]):
            heat = np.asarray(learner.match_one(image, anomaly_map=True).anomaly_map)
            assert heat.shape == image.shape and np.isfinite(heat).all() and heat.min() >= 0


def test_a_class_that_varies_learns_no_detail():
    faces = [np.kron(face, np.ones((8, 8))) for face in lfw_subset()[:100]]
    assert {each.inspector.detail for each in learned(faces).categories} == {None}


def test_a_picture_without_the_colour_or_the_pixels_is_judged_without_detail(model):
    good = [Image.fromarray(image) for image in cartons(20, seed=1)]
    assert odd_share(model, [image.convert("L") for image in good]) <= 0.2
    assert odd_share(model, [image.reduce(2) for image in good]) <= 0.2


def test_the_detail_follows_a_change_of_camera(model):
    def small(images):
        return [Image.fromarray(image).resize((168, 140)) for image in images]

    model.unfreeze()
    model.learn_many(small(cartons(120, seed=2)))
    assert (
        model.categories[0].inspector.detail.header.cells
        < carton_model().categories[0].inspector.detail.header.cells
    )
    assert odd_share(model, small(cartons(12, scratch, seed=1))) == 1


def test_rare_flaws_among_the_good_items_stay_flaws():
    rng = np.random.default_rng(0)
    model = learned([carton(rng, *[spot] * (number % 20 == 10)) for number in range(160)])
    assert odd_share(model, cartons(12, spot, seed=1)) == 1


def test_a_lasting_change_becomes_normal(model):
    model.unfreeze()
    model.learn_many(cartons(80, spot, seed=2))
    assert odd_share(model, cartons(20, spot, seed=1)) <= 0.2
    assert odd_share(model, cartons(12, ELSEWHERE, seed=1)) == 1


def test_flaws_are_found_at_any_angle():
    rng = np.random.default_rng(0)
    model = learned([carton(rng, angle=rng.uniform(0, 360)) for _ in range(70)])
    match = model.match_one(carton(rng, spot, shift=(0, 0), angle=90), anomaly_map=True)
    assert match.typical is False and holds(match.flaws[0].box, 120 + SPOT_Y - 100, 100 - (SPOT_X - 120))


def test_flaws_are_found_on_the_right_object_of_a_scene(model):
    scene = np.hstack([cartons(1, seed=3, shift=(0, 0))[0], cartons(1, spot, shift=(0, 0))[0]])
    good, flawed = sorted(model.find(scene, anomaly_map=True), key=lambda match: match.box[0])
    assert flawed.typical is False and holds(flawed.flaws[0].box, SHAPE[1] + SPOT_X, SPOT_Y)
    assert np.asarray(good.anomaly_map).max() < flawed.flaws[0].strength / 2


def test_an_ignored_zone_moves_with_the_object_and_hides_nothing_else(model):
    dated = cartons(20, date, seed=1, shift=(9, -14))
    assert odd_share(model, dated) == 1
    model.ignore(cartons(1, shift=(0, 0))[0], DATE_CORNERS)
    model = Learner.from_bytes(model.to_bytes())
    assert odd_share(model, dated) <= 0.2
    assert odd_share(model, cartons(12, date, spot, seed=1)) == 1
    model.ignore(dated[0], [])
    assert odd_share(model, dated) == 1


@pytest.mark.parametrize(
    "polygon",
    [
        [(0, 0), (9, 9)],
        [(0, 0), (9, 9), (np.nan, 0)],
        [(900, 900), (990, 900), (900, 990)],
        [(-9, -9), (999, -9), (999, 999), (-9, 999)],
        [1, 2, 3],
        "date",
        None,
    ],
)
def test_a_bad_polygon_changes_nothing(model, polygon):
    with pytest.raises(BadInput, match="polygon"):
        model.ignore(cartons(1)[0], polygon)
    assert model.to_bytes() == carton_model().to_bytes()


def test_an_accepted_mark_passes_and_other_faults_do_not(model):
    def stamp(canvas, rng):
        canvas[96:108, 144:160] = 0.7 * canvas[96:108, 144:160] + 75

    [example], alike = cartons(1, stamp), cartons(20, stamp, seed=1)
    assert odd_share(model, [example, *alike]) == 1
    model.accept(example)
    model = Learner.from_bytes(model.to_bytes())
    assert model.frozen and model.match_one(example).typical and odd_share(model, alike) <= 0.2
    for flaws in ([spot], [stamp, spot]):  # at the very place of the mark
        assert odd_share(model, cartons(8, *flaws, seed=2)) >= 0.85
    for flaws in ([stamp, ELSEWHERE], [scratch]):
        assert odd_share(model, cartons(8, *flaws, seed=2)) == 1
    before = model.to_bytes()
    model.accept(example)
    assert model.to_bytes() == before


def test_a_class_without_detail_accepts_too(robots):
    assert not robots.categories[0].inspector.detail
    badged = scenes(12, seed=5, parts=ROBOT | {"badge": (0.66, 0.58, 0.08, 0.06, 0.0)})
    assert odd_share(robots, badged) == 1
    robots.accept(badged[0])
    assert odd_share(robots, badged) <= 0.25
    assert odd_share(robots, scenes(8, seed=5, parts=ROBOT | {"badge": (0.3, 0.6, 0.08, 0.06, 0.0)})) == 1


def test_what_cannot_be_accepted_is_refused(model):
    for learner, image, reason in (
        (Learner(), cartons(1)[0], "no verdicts"),
        (model, np.zeros(SHAPE), "blank|dark"),
        (model, smooth_noise(1)[0], "no kind of object"),
    ):
        with pytest.raises(BadInput, match=reason):
            learner.accept(image)
    model.accept(cartons(1, spot)[0])
    model.categories[0].inspector.accepted *= MOST_ACCEPTED
    with pytest.raises(BadInput, match="accepted already"):
        model.accept(cartons(1, scratch)[0])


def test_a_merge_keeps_the_detail_and_the_smaller_models_corrections(model):
    smaller = learned(cartons(50, seed=2))
    smaller.ignore(cartons(1, shift=(0, 0))[0], DATE_CORNERS)
    smaller.accept(cartons(1, spot)[0])
    merged = merge([smaller, model])
    assert odd_share(merged, cartons(20, date, seed=1)) <= 0.25
    assert merged.match_one(cartons(1, spot)[0]).typical
    assert odd_share(merged, cartons(12, scratch, seed=1)) == 1


def test_going_on_from_a_saved_model_equals_never_having_stopped():
    images, resumed = cartons(80), Learner()
    for start, stop in ((0, 23), (23, 30), (30, 63), (63, 70), (70, 80)):
        resumed.learn_many(images[start:stop])
        resumed = Learner.from_bytes(resumed.to_bytes())
    assert resumed.categories[0].inspector.detail and resumed.to_bytes() == learned(images).to_bytes()


def test_a_model_from_before_the_detail_gains_it_as_it_learns_on(model):
    later = ("inspector", "detail", "ignored")
    old = Learner.from_arrays({n: a for n, a in model.to_arrays().items() if not any(w in n for w in later)})
    assert odd_share(old, cartons(20, seed=1)) <= 0.2 and not old.categories[0].inspector.detail
    old.unfreeze()
    old.learn_many(cartons(60, seed=2))
    assert old.categories[0].inspector.calibration.ready and odd_share(old, cartons(12, scratch, seed=1)) == 1


@pytest.mark.parametrize("name", ["detail.means", "detail.pattern", "detail.kept", "ignored"])
def test_a_damaged_detail_is_refused(model, name):
    arrays = model.to_arrays()
    with pytest.raises(BadModel):
        Learner.from_arrays(arrays | {f"category.0.{name}": arrays[f"category.0.{name}"][..., 1:]})


def test_a_snapshot_gives_the_threshold_that_judges():
    learner = learned(cartons(60))
    assert learner.snapshot().categories[0].threshold == learner.match_one(cartons(1, spot)[0]).threshold
