"""The same picture, saved in the ways that people save it."""

import io
import os
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from partwise_learner import BadImage
from partwise_learner.images import to_frame, to_picture
from scenes import scenes

GRAY = scenes(1, shape=(150, 110))[0]
COLOUR = np.dstack(scenes(3, shape=(150, 110)))


def saved(picture, format, **options):
    buffer = io.BytesIO()
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(
        buffer, format, **options
    )
    return buffer.getvalue()


def tiff(array, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, array, **options)
    return buffer.getvalue()


def empty_png(width, height):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, 2, 0, 0, 0), b"IDAT", b"IEND")
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def assert_same(image, expected):
    assert np.array_equal(to_frame(image).pixels, to_frame(expected).pixels)


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        *(("PNG", mode) for mode in ("L", "LA", "RGB", "RGBA", "P")),
        *(("TIFF", mode) for mode in ("L", "RGB", "CMYK", "I", "F", "P")),
        *((format, "L") for format in ("BMP", "GIF", "PPM", "TGA", "JPEG2000")),
    ],
)
def test_gray_in_any_mode(format, mode):
    picture = Image.fromarray(GRAY).convert(mode)
    assert_same(saved(picture, format), GRAY)
    assert_same(picture, GRAY)


@pytest.mark.parametrize("factor", [16, 257])
def test_sixteen_bits_keep_their_depth(factor):
    gray, colour = GRAY.astype(np.uint16) * factor, COLOUR.astype(np.uint16) * factor
    opaque = np.full_like(gray, 65535)
    assert_same(imagecodecs.png_encode(np.dstack([gray, opaque])), GRAY)
    for file in (saved(gray, "PNG"), saved(gray, "PPM"), saved(gray, "TIFF", compression="tiff_lzw")):
        assert_same(file, GRAY)
    for file in (
        imagecodecs.png_encode(colour),
        imagecodecs.png_encode(np.dstack([colour, opaque])),
        imagecodecs.jpeg2k_encode(colour, reversible=True, bitspersample=16),
        b"P6 110 150 65535\n" + colour.astype(">u2").tobytes(),
        tiff(colour, byteorder=">"),
        tiff(np.moveaxis(colour, 2, 0), photometric="rgb", planarconfig="separate", compression="zlib"),
    ):
        assert_same(file, COLOUR)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    png = saved(COLOUR, "PNG", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(png))))
    deep = tiff(COLOUR.astype(np.uint16), extratags=[(ExifTags.Base.Orientation, "H", 1, orientation)])
    for file in (png, Image.open(io.BytesIO(png)), saved(COLOUR, "TIFF", exif=exif), deep):
        assert_same(file, upright)
    photo = to_frame(saved(Image.fromarray(COLOUR).resize((1100, 1500)), "JPEG", exif=exif))
    assert photo.source_shape == (10 * upright.shape[0], 10 * upright.shape[1])
    assert np.abs(photo.pixels - to_frame(upright).pixels.astype(int)).mean() < 6


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_a_transparent_colour(depth):
    white = np.iinfo(depth).max
    gray = GRAY.clip(1).astype(depth) * (white // 255)
    gray[:30] = 0
    assert_same(saved(gray, "PNG", transparency=0), np.where(gray, gray, white))


@pytest.mark.parametrize(
    "name", ["photo.JPG", "wrong.txt", "none", "ünï 顔.png", os.fsdecode(b"caf\xe9.png")]
)
def test_the_name_does_not_matter(tmp_path, name):
    (path := tmp_path / name).write_bytes(saved(COLOUR, "PNG"))
    assert_same(path, COLOUR)
    assert to_frame(path).source.encode().startswith(bytes(tmp_path))
    assert np.array_equal(to_picture(path), COLOUR)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "BMP", "GIF", "TIFF", "PPM", "WEBP"])
def test_half_a_file_is_refused(tmp_path, format):
    whole = saved(COLOUR, format)
    (path := tmp_path / "half").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(BadImage, match=r"half: ."):
        to_frame(path)


def test_formats_that_we_lack_are_named():
    with pytest.raises(BadImage, match="not in a format that Partwise reads"):
        to_frame(saved(GRAY, "EPS"))


@pytest.mark.parametrize("name", ["plain", "turned", "tiled", "ten-bit"])
def test_heic(name):
    """Each file shows the same ramps; `turned` is stored on its side, as a phone held upright stores it."""
    rows, columns = np.indices((128, 192))
    file = Path(__file__).with_name("heic") / f"{name}.heic"
    frame = to_frame(file)
    assert frame.source_shape == (128, 192)
    expected = to_frame(np.dstack([rows * 2, columns, 255 - columns])).pixels
    assert np.abs(frame.pixels - expected.astype(int)).mean() < 3
    with pytest.raises(BadImage):
        to_frame(file.read_bytes()[:-200])


def test_avif_is_not_taken_for_heic():
    file = saved(GRAY, "AVIF", quality=100)
    assert_same(file.replace(b"ftypavif", b"ftypmif1"), file)


@pytest.mark.filterwarnings("ignore:Image size")
@pytest.mark.parametrize("side", [9000, 12000, 60000])
def test_too_many_pixels_are_refused_from_the_header(side):
    with pytest.raises(BadImage, match="limit of 80 megapixels"):
        to_frame(empty_png(side, side))


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["PNG", "JPEG", "TIFF", "GIF", "BMP"]), st.integers(0, 150), st.binary(max_size=4))
def test_a_damaged_file_gives_a_frame_or_our_error(format, place, junk):
    file = saved(GRAY[:20, :20], format)
    try:
        assert to_frame(file[:place] + junk + file[place + len(junk) :]).pixels.dtype == np.uint8
    except BadImage as error:
        assert str(error)


def test_real_photographs_come_out_upright(data):
    for kind in ("Landscape", "Portrait"):
        first, *others = (to_frame(path) for path in sorted(data.glob(f"formats/exif/{kind}_*.jpg")))
        assert len(others) == 8
        for frame in others:
            assert frame.source_shape == first.source_shape
            assert np.abs(frame.pixels - first.pixels.astype(int)).mean() < 8
