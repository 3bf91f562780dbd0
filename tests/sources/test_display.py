"""Video files: each frame looks as it does in a player."""

import math
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from partwise_clients.sources import Source
from partwise_learner import BadImage
from partwise_learner.images import to_picture
from streams import write_video

pytestmark = pytest.mark.timeout(120)
SCENE = np.kron(np.arange(12).reshape(3, 4, 1) * 20, np.ones((32, 32, 3))).astype(np.uint8)
COLOURS = np.array([[0, 0, 0], [128, 128, 128], [255, 255, 255], [200, 60, 40], [40, 160, 80], [60, 60, 220]])
BAR = 32


def shown(path):
    return to_picture(next(iter(Source(path))))


def assert_alike(picture, expected):
    assert picture.shape == expected.shape
    assert np.abs(picture - expected.astype(float)).mean() < 3


def bar_colours(path, values, **tags):
    """The colours shown for bars of these stored values."""
    planes = np.kron(values.T[:, None], np.ones((1, BAR, BAR))).round().clip(0, 255).astype(np.uint8)
    frame = av.VideoFrame.from_ndarray(planes, "yuv444p")
    for name, value in tags.items():
        setattr(frame, name, value)
    write_video(path, [frame], pix_fmt="yuv444p", options={"qp": "0"}, **tags)
    return shown(path)[BAR // 2, BAR // 2 :: BAR].astype(int)


def ycbcr(rgb, red, blue, full):
    luma = rgb @ [red, 1 - red - blue, blue]
    values = np.stack([luma, (rgb[:, 2] - luma) / (2 - 2 * blue), (rgb[:, 0] - luma) / (2 - 2 * red)], 1)
    return values * 255 + [0, 128, 128] if full else values * [219, 224, 224] + [16, 128, 128]


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ((1, 0, 0, 1), SCENE),
        ((-1, 0, 0, 1), SCENE[:, ::-1]),
        ((1, 0, 0, -1), SCENE[::-1]),
        ((-1, 0, 0, -1), SCENE[::-1, ::-1]),
        ((0, 1, 1, 0), SCENE.swapaxes(0, 1)),
        ((0, 1, -1, 0), SCENE.swapaxes(0, 1)[:, ::-1]),
        ((0, -1, 1, 0), SCENE.swapaxes(0, 1)[::-1]),
        ((0, -1, -1, 0), SCENE.swapaxes(0, 1)[::-1, ::-1]),
        ((math.sqrt(0.75), 0.5, -0.5, math.sqrt(0.75)), np.asarray(Image.fromarray(SCENE).rotate(-30))),
    ],
)
def test_a_clip_is_turned_and_mirrored(tmp_path, matrix, expected):
    assert_alike(shown(write_video(tmp_path / "phone.mp4", [SCENE], matrix=matrix)), expected)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.ts"])
@pytest.mark.parametrize(("aspect", "stored"), [(2, SCENE[:, ::2]), (Fraction(1, 2), SCENE[::2])])
def test_pixels_are_made_square(tmp_path, name, aspect, stored):
    path = write_video(tmp_path / name, [stored] * 5, sample_aspect_ratio=Fraction(aspect))
    assert_alike(shown(path), SCENE)


def test_pixels_are_made_square_before_they_are_turned(tmp_path):
    path = write_video(
        tmp_path / "clip.mp4", [SCENE[:, ::2]], matrix=(0, -1, 1, 0), sample_aspect_ratio=Fraction(2)
    )
    assert_alike(shown(path), np.rot90(SCENE))


def test_the_containers_pixel_aspect_overrides_the_codecs(tmp_path):
    path = write_video(tmp_path / "clip.mp4", [SCENE], sample_aspect_ratio=Fraction(2))
    path.write_bytes(path.read_bytes().replace(b"pasp\0\0\0\2", b"pasp\0\0\0\3"))
    assert shown(path).shape == (96, 384, 3)


def test_a_pixel_aspect_that_changes_is_followed(tmp_path):
    parts = [
        write_video(tmp_path / "part.ts", [SCENE] * 80, sample_aspect_ratio=Fraction(aspect)).read_bytes()
        for aspect in (1, 2)
    ]
    (path := tmp_path / "broadcast.ts").write_bytes(b"".join(parts))
    first, *_, last = Source(path)
    assert (to_picture(first).shape[1], to_picture(last).shape[1]) == (128, 256)


def test_an_absurd_pixel_aspect_is_refused(tmp_path):
    with pytest.raises(BadImage, match="limit"):
        shown(
            write_video(
                tmp_path / "clip.h264", [np.tile(SCENE, (8, 8, 1))], sample_aspect_ratio=Fraction(700)
            )
        )


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    ("code", "red", "blue"),
    [(1, 0.2126, 0.0722), (2, 0.299, 0.114), (3, 0.299, 0.114), (6, 0.299, 0.114), (9, 0.2627, 0.0593)],
)
def test_colours_follow_the_matrix_and_the_range(tmp_path, code, red, blue, full):
    values = ycbcr(COLOURS / 255, red, blue, full)
    colours = bar_colours(tmp_path / "bars.mp4", values, colorspace=code, color_range=1 + full)
    assert colours == pytest.approx(COLOURS, abs=3)


@pytest.mark.parametrize("full", [False, True])
def test_ycgco_has_its_own_colours(tmp_path, full):
    red, green, blue = (COLOURS if full else COLOURS * 219 / 255 + 16).T
    values = np.stack([2 * green + red + blue, 2 * green - red - blue + 512, 2 * (red - blue) + 512], 1) / 4
    colours = bar_colours(tmp_path / "bars.mp4", values, colorspace=8, color_range=1 + full)
    assert colours == pytest.approx(COLOURS, abs=3)


def test_a_matrix_that_cannot_be_converted_is_named(tmp_path):
    with pytest.raises(BadImage, match="colour matrix"):
        bar_colours(tmp_path / "bars.mp4", COLOURS, colorspace=14)


def test_hdr_is_brought_down_to_an_ordinary_screen(tmp_path):
    grays = np.repeat([[0], [64], [128], [192], [255]], 3, axis=1)
    light = ((grays / 255) ** 2.4 * 203 / 10_000) ** (2610 / 16384)  # white is 203 of PQ's 10,000 nits
    signal = ((3424 + 77216 * light) / (4096 + 76544 * light)) ** (2523 / 32)
    values = ycbcr(signal, 0.2627, 0.0593, full=False)
    colours = bar_colours(tmp_path / "hdr.mp4", values, colorspace=9, color_primaries=9, color_trc=16)
    assert colours == pytest.approx(grays, abs=5)


def test_deep_gray_keeps_its_low_bits(tmp_path):
    frame = av.VideoFrame.from_ndarray(SCENE[..., 0].astype(np.uint16) + 29_000, "gray16le")
    picture = shown(write_video(tmp_path / "thermal.mkv", [frame], codec="ffv1", pix_fmt="gray16le"))
    assert len(np.unique(picture)) == 12


def test_an_interlaced_frame_shows_one_moment(tmp_path):
    woven = SCENE.copy()
    woven[1::2] = SCENE[1::2, ::-1]
    path = write_video(tmp_path / "tape.mkv", [woven], options={"x264-params": "tff=1", "qp": "1"})
    assert_alike(shown(path), SCENE)


def test_the_awkward_samples(data):
    mirrored, wide, ycgco = (
        shown(data / "awkward" / f"{name}.mp4") for name in ("bright-top-right", "plays-256x96", "ycgco")
    )
    assert mirrored[5, -5, 0] > 200 > mirrored[5, 5, 0]
    assert wide.shape == (96, 256, 3)
    assert ycgco[5, 5] == pytest.approx([250, 250, 250], abs=3)
