import numpy as np
import pytest
from PIL import Image

from partwise_learner import Learner
from scenes import ROBOT, part_at, scene, scenes

SMALL = ["lamp", "dial", "slot", "button"]


@pytest.fixture
def rng():
    return np.random.default_rng(99)


def test_the_best_parts_are_the_real_ones_in_a_graph(robots):
    snapshot = robots.snapshot()
    assert sorted(part_at(snapshot, name) for name in ROBOT) == [0, 1, 2, 3, 4]
    saliences = [part.salience for part in snapshot.parts if not part.whole]
    assert saliences == sorted(saliences, reverse=True)
    lamp, button, body = (snapshot.parts[part_at(snapshot, name)] for name in ("lamp", "button", "body"))
    assert lamp.frequency > 0.95 and 0 < lamp.variation < 2
    assert lamp.parent == body.id and body.parent is None
    (offset,) = [(each.dx, each.dy) for each in lamp.neighbours if each.id == button.id]
    assert offset == pytest.approx((0.08 * 92, 0.2 * 112), abs=1)


@pytest.mark.parametrize(
    "pose",
    [{"shift": (0.15, 0)}, {"shift": (-0.1, -0.15)}, {"scale": 0.8}, {"scale": 1.2}, {"angle": 20.0},
     {"shift": (0.1, 0.05), "scale": 0.85, "angle": -18.0}],
)  # fmt: skip
def test_parts_and_pose_are_found_in_a_moved_and_dimmed_image(robots, rng, pose):
    image, places = scene(rng, **pose)
    match, snapshot = robots.match_one(40 * (image / 255) ** 1.3 + 7), robots.snapshot()
    for name in SMALL:
        part = match.parts[part_at(snapshot, name)]
        assert part.found and (part.x, part.y) == pytest.approx(places[name], abs=1.5)
    dx, dy = pose.get("shift", (0, 0))
    assert (match.pose.x, match.pose.y) == pytest.approx((45.5 + 92 * dx, 55.5 + 112 * dy), abs=2.5)
    assert match.pose.scale == pytest.approx(pose.get("scale", 1), abs=0.05)
    assert match.pose.angle == pytest.approx(pose.get("angle", 0), abs=4)


def test_places_ellipses_and_masks_are_in_the_callers_pixels(robots, rng):
    image, places = scene(rng, shape=(560, 460))
    image = np.pad(image, ((0, 0), (20, 20)), "edge")
    slot = robots.match_one(image, masks=True).parts[part_at(robots.snapshot(), "slot")]
    assert (slot.x - 20, slot.y) == pytest.approx(places["slot"], abs=5)
    assert (slot.ellipse.major, slot.ellipse.minor) == pytest.approx((0.15 * 460, 0.04 * 560), rel=0.2)
    rows, columns = np.indices(image.shape)
    truth = ((columns - 20 - places["slot"][0]) / 69) ** 2 + ((rows - places["slot"][1]) / 22.4) ** 2 < 1
    assert (slot.mask & truth).sum() / (slot.mask | truth).sum() > 0.75
    assert robots.match_one(image).parts[0].mask is None


def test_new_robots_are_typical_and_have_no_faults(robots):
    matches = robots.match_many(scenes(100, seed=5))
    assert sum(match.typical is not True for match in matches) <= 5
    assert sum(bool(match.missing or match.displaced or match.unexpected) for match in matches) <= 5


def test_a_missing_part_is_named_where_it_was_expected(robots, rng):
    image, _ = scene(rng, {name: part for name, part in ROBOT.items() if name != "dial"}, jitter=0)
    match, index = robots.match_one(image), part_at(robots.snapshot(), "dial")
    dial = match.parts[index]
    assert match.typical is False and not dial.found and dial.id in match.missing
    assert (dial.x, dial.y) == pytest.approx((0.65 * 92, 0.38 * 112), abs=4)


def test_a_displaced_part_is_named_where_it_is(robots, rng):
    image, places = scene(rng, ROBOT | {"button": (0.68, 0.58, *ROBOT["button"][2:])})
    match, snapshot = robots.match_one(image), robots.snapshot()
    (moved,) = match.displaced
    assert match.typical is False and moved.id == snapshot.parts[part_at(snapshot, "button")].id
    assert (moved.x, moved.y) == pytest.approx(places["button"], abs=2)


def test_an_extra_region_is_unexpected(robots, rng):
    image, places = scene(rng, ROBOT | {"stain": (0.3, 0.55, 0.04, 0.06, 0.05)})
    match = robots.match_one(image)
    assert match.typical is False and not match.missing
    assert (match.unexpected[0].x, match.unexpected[0].y) == pytest.approx(places["stain"], abs=2)


@pytest.mark.parametrize("image", [np.zeros((112, 92)), np.eye(3, 900), np.eye(112, 92)])
def test_an_image_that_shows_next_to_nothing_is_odd(robots, image):
    assert robots.match_one(image).typical is False


def tinted(images, tint):
    return [(image[..., None] * tint).astype(np.uint8) for image in images]


def test_a_class_with_two_colours_rejects_a_third_and_judges_gray_on_gray():
    red, blue, green, gray = np.array([(1, 0.5, 0.5), (0.5, 0.6, 1), (0.4, 0.9, 0.4), (1, 1, 1)])
    images, fresh = scenes(200), scenes(60, seed=3)
    learner = Learner()
    learner.learn_many(
        each
        for pair in zip(tinted(images[:100], red), tinted(images[100:], blue), strict=True)
        for each in pair
    )
    assert learner.snapshot().colour

    def share_typical(tint):
        return np.mean([match.typical for match in learner.match_many(tinted(fresh, tint))])

    assert min(share_typical(red), share_typical(blue), share_typical(gray)) >= 0.9
    assert share_typical(green) == 0
    assert learner.match_one(tinted(fresh, gray)[0]) == learner.match_one(fresh[0])


def test_a_gray_model_judges_a_colour_image_on_gray(robots):
    image = tinted(scenes(1, seed=3), np.array((1, 0.5, 0.5)))[0]
    assert not robots.snapshot().colour
    assert robots.match_one(image).score == pytest.approx(
        robots.match_one(Image.fromarray(image).convert("L")).score, abs=0.3
    )


def test_faults_have_their_outlines(robots, rng):
    def outlined(parts):
        return robots.match_one(scene(rng, parts, shape=(224, 184), jitter=0)[0])

    def box(outline):
        return [*(np.min(outline, axis=0) + np.ptp(outline, axis=0) / 2), *np.ptp(outline, axis=0)]

    def true_box(x, y, across, down, *_):
        return pytest.approx([184 * x, 224 * y, 368 * across, 448 * down], abs=6)

    match = outlined({name: part for name, part in ROBOT.items() if name != "slot"})
    [slot] = [part for part in match.parts if part.outline]
    assert [slot.id] == match.missing and box(slot.outline) == true_box(*ROBOT["slot"])
    stain, button = (0.3, 0.55, 0.04, 0.06, 0.05), (0.68, 0.58, *ROBOT["button"][2:])
    assert box(outlined(ROBOT | {"stain": stain}).unexpected[0].outline) == true_box(*stain)
    assert box(outlined(ROBOT | {"button": button}).displaced[0].outline) == true_box(*button)
