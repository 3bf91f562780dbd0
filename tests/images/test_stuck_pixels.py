"""A sensor's stuck pixels change nothing, and small objects are not taken for them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partwise_learner.images import to_frame, to_picture
from partwise_learner.images.levels import find_levels
from scenes import scenes

GRAY = scenes(1)[0]
COLOUR = np.dstack(scenes(3, shape=(300, 200)))
SENSORS = {
    "narrow 16-bit": (lambda picture: picture.astype(np.uint16) * 2 + 29000, [0, 65535]),
    "12 bits in 16": (lambda picture: picture.astype(np.uint16) * 16, [65535]),
    "dim 8-bit": (lambda picture: picture // 4, [255]),
    "float": (lambda picture: (picture / 255).astype(np.float32), [-9999, 3e38, 7]),
}


@pytest.mark.parametrize("picture", [GRAY, COLOUR], ids=["gray", "colour"])
@pytest.mark.parametrize("sensor", SENSORS)
def test_stuck_pixels_change_nothing(sensor, picture):
    expose, faults = SENSORS[sensor]
    clean = expose(picture)
    faulty = clean.copy()
    places = [(0, 0), (-1, -1), (0, 40), (50, 45), (70, 20), (70, 21), (slice(20, 22), slice(60, 62))]
    for number, place in enumerate(places):
        faulty[place] = faults[number % len(faults)]
    given_as = faulty.copy()
    assert find_levels(faulty)[:2] == (clean.min(), clean.max())
    difference = np.abs(to_frame(faulty).pixels - to_frame(clean).pixels.astype(int))
    assert difference.mean() < 0.02
    assert np.array_equal(faulty, given_as)
    if clean.dtype != np.uint8:
        assert np.array_equal(to_picture(faulty)[faulty == clean], to_picture(clean)[faulty == clean])


def test_a_value_stuck_in_one_channel():
    clean = COLOUR.astype(np.uint16) * 16
    faulty = clean.copy()
    faulty[::40, ::40, 1] = 65535
    assert np.abs(to_frame(faulty).pixels - to_frame(clean).pixels.astype(int)).mean() < 0.05


@pytest.mark.parametrize("size", [(3, 3), (1, 12), (8, 8)])
@pytest.mark.parametrize("shape", [(112, 92), (480, 640)])
@pytest.mark.parametrize("stuck", [False, True])
def test_a_small_bright_object_on_a_dark_ground_stays_visible(shape, size, stuck):
    image = np.random.default_rng(0).integers(90, 110, shape, np.uint16)
    image[40 : 40 + size[0], 30 : 30 + size[1]] = 4000
    if stuck:
        image[41, 31] = image[5, 5] = 65535
    assert find_levels(image)[:2] == (90, 4000)
    frame = to_frame(image)
    assert np.median(frame.pixels) < 40
    assert frame.pixels.argmax() // frame.shape[1] * frame.to_source[1] == pytest.approx(42, abs=7)


def test_one_dot_on_a_flat_ground_is_the_picture():
    image = np.zeros((112, 92), np.uint8)
    image[30, 40] = 255
    assert np.array_equal(to_frame(image).pixels, image)


@given(st.integers(0, 255), st.integers(1, 8), st.integers(0, GRAY.size - 1))
def test_depth_does_not_decide_what_is_stuck(value, dimming, place):
    picture = GRAY // dimming
    picture.flat[place] = value
    expected = to_frame(picture).pixels
    for form in (picture.astype(">u2") * 16, picture / 255, np.dstack([picture] * 3), picture.T.copy().T):
        assert np.array_equal(to_frame(form).pixels, expected)
