"""Fitting a picture into a frame, and the way back."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from partwise_learner import BadImage, BadSettings
from partwise_learner.images import LazyImage, frame_shape, to_frame, to_picture
from partwise_learner.images.frame import FRAME_PIXELS, MAX_FRAME_SIDE, MIN_FRAME_SIDE
from scenes import scenes

GRAY = scenes(1)[0]
sides = st.integers(1, 700)
pictures = arrays(np.uint8, st.tuples(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 3])))


def spot_in_source(frame):
    """The centre of the frame's bright pixels, in the caller's coordinates."""
    weights = np.atleast_3d(frame.pixels)[..., 0].clip(30) - 30.0
    row, column = (np.average(index, weights=weights) for index in np.indices(weights.shape))
    zoom_x, zoom_y, x0, y0 = frame.to_source
    return x0 + zoom_x * column, y0 + zoom_y * row


def test_a_picture_of_the_frames_size_is_only_stretched():
    frame = to_frame(GRAY)
    expected = (GRAY - GRAY.min()) / np.ptp(GRAY) * 255
    assert frame.shape == (112, 92)
    assert np.abs(frame.pixels - expected).max() < 0.502


@given(sides, sides)
def test_the_default_shape_is_filled_and_can_be_asked_for(height, width):
    image = np.random.default_rng(0).integers(0, 256, (height, width), np.uint8)
    frame = to_frame(image)
    assert MIN_FRAME_SIDE <= min(frame.shape) <= max(frame.shape) <= MAX_FRAME_SIDE
    if max(height, width) < 30 * min(height, width):
        assert frame.pixels.shape == frame.shape
        assert np.prod(frame.shape) == pytest.approx(FRAME_PIXELS, rel=0.06)
    assert np.array_equal(to_frame(image, frame_shape((height, width))).pixels, frame.pixels)


@given(pictures)
def test_every_type_and_layout_gives_the_same_pixels(picture):
    expected = to_frame(picture).pixels
    assert expected.flags.c_contiguous and expected.flags.writeable
    read_only = picture.copy()
    read_only.flags.writeable = False
    for form in (
        picture.astype(np.uint16) * 257,
        (picture.astype(np.uint16) * 16).astype(">u2"),
        picture.astype(np.int64) - 1000,
        picture / 255,
        (picture / 255).astype(np.float32),
        picture.astype(np.float16),
        np.asfortranarray(picture),
        np.repeat(picture, 2, axis=1)[:, ::2],
        read_only,
        np.dstack([picture, np.full(picture.shape[:2], 255, np.uint8)]),
    ):
        assert np.array_equal(to_frame(form).pixels, expected)
    assert np.array_equal(to_frame(picture[..., ::-1], bgr=True).pixels, expected)


def test_large_pictures_give_the_same_pixels_too():
    picture = np.random.default_rng(0).integers(20, 190, (700, 500, 3), np.uint8)
    expected = to_frame(picture / 255).pixels
    assert np.array_equal(to_frame(picture).pixels, expected)
    assert np.array_equal(to_frame(np.asfortranarray(picture[..., ::-1]), bgr=True).pixels, expected)
    assert np.array_equal(to_picture(picture[..., ::-1], bgr=True), picture)


def test_a_frame_does_not_share_the_callers_memory():
    image = to_frame(GRAY).pixels
    assert not np.shares_memory(to_frame(image).pixels, image)


@pytest.mark.parametrize("zoom", [1, 3])
def test_gray_stored_as_colour_is_gray(zoom):
    gray = np.kron(GRAY, np.ones((zoom, zoom), np.uint8))
    assert np.array_equal(to_frame(np.dstack([gray] * 3)).pixels, to_frame(gray).pixels)


def test_a_small_coloured_spot_keeps_the_colour():
    image = np.dstack([GRAY] * 3)
    image[51:53, 41:43] = 200, 0, 0
    red, green, _ = to_frame(image).pixels[51, 41]
    assert red > 150 > 50 > green


def test_other_aspects_are_fitted():
    frame = to_frame(np.eye(100, 400), (112, 92))
    assert (frame.pixels.shape, frame.corner, frame.box) == ((23, 92), (0, 44), (0, 0, 400, 100))


def test_shrinking_is_antialiased_and_enlarging_is_smooth():
    stripes = np.tile([0, 255], (1000, 500))
    stripes[:100], stripes[-100:] = 0, 255
    assert np.ptp(to_frame(stripes).pixels[20:80, 5:-5]) < 10
    assert np.abs(np.diff(to_frame(np.eye(5)).pixels.astype(int))).max() < 25


@pytest.mark.parametrize("box", [None, (900, 300, 500, 400), (1000, 300, 5000, 5000)])
@pytest.mark.parametrize("ending", ["png", "jpg"])
def test_positions_lead_back_to_the_callers_pixels(tmp_path, box, ending):
    image = np.zeros((1001, 1601), np.uint8)
    image[500:581, 1200:1281] = 255
    Image.fromarray(image).save(path := tmp_path / f"spot.{ending}")
    frame = to_frame(LazyImage("spot", path, box=box), (100, 120))
    assert frame.source_shape == (1001, 1601)
    assert spot_in_source(frame) == pytest.approx((1240, 540), abs=2)
    assert spot_in_source(to_frame(frame, (64, 48))) == pytest.approx((1240, 540), abs=5)
    assert to_frame(frame, (100, 120)) is frame
    assert to_picture(frame)[540, 1240, 0] > 200


@pytest.mark.parametrize("scale", [1, 257, 1 / 255])
def test_transparency_is_laid_on_white(scale):
    alpha = np.where(np.indices(GRAY.shape)[1] < 40, 0, 255)
    expected = to_frame(np.where(alpha, GRAY, 255)).pixels
    assert np.array_equal(to_frame(np.dstack([GRAY, GRAY, GRAY, alpha]) * scale).pixels, expected)


def test_a_white_shape_on_nothing_stays_visible():
    alpha = (GRAY > 150) * 255
    assert np.array_equal(to_frame(np.dstack([np.full_like(alpha, 255), alpha])).pixels, alpha)


def test_a_flat_picture_is_valid():
    assert np.ptp(to_frame(np.zeros((3, 5, 3))).pixels) == 0


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "not None"),
        (7, "not int"),
        (np.zeros((0, 5)), "empty"),
        (np.zeros(5), r"shape \(5,\)"),
        (np.zeros((3, 20, 20)), r"shape \(3, 20, 20\)"),
        (np.array([[1, np.nan]]), "NaN"),
        (np.array([[1, np.inf]]), "infinite"),
        (np.array([["a"]]), "real numbers"),
        (np.broadcast_to(0, (10**5, 10**5)), "limit of 80 megapixels"),
        ("no such file.png", "No such file"),
        (b"", "empty"),
        (LazyImage(None, GRAY, box=(500, 0, 10, 10)), "outside the 92×112 image"),
    ],
)
def test_errors_name_the_source_and_the_cause(image, cause):
    with pytest.raises(BadImage, match=f"^camera 3: .*{cause}"):
        to_frame(image, source="camera 3")


def test_a_shape_out_of_range_is_refused():
    with pytest.raises(BadSettings, match="16 to 1024"):
        to_frame(GRAY, (8, 100))
