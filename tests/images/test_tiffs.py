"""TIFFs of every depth, colour and layout, and files that hold several pictures."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms

from partwise_clients.sources import Source
from partwise_learner import BadImage
from partwise_learner.images import to_frame, to_picture
from scenes import scenes

PAGES = np.array(scenes(6))
GRAY, COLOUR = PAGES[0], np.dstack(PAGES[:3])
ALPHA = np.where(np.indices(GRAY.shape)[1] < 40, 51, 255).astype(np.uint8)


def tiff(array, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, array, **options)
    return buffer.getvalue()


def by_pillow(picture, **options):
    buffer = io.BytesIO()
    picture.save(buffer, "TIFF", **options)
    return buffer.getvalue()


def difference(image, expected):
    return np.abs(to_frame(image).pixels - to_frame(expected).pixels.astype(int))


def deepened(picture, dtype):
    kind = np.dtype(dtype)
    if kind.kind == "f":
        return (picture / 256).astype(kind)
    return ((picture.astype(int) - 128 * (kind.kind == "i")) << 4 * (kind.itemsize - 1)).astype(kind)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("compression", [None, "packbits", "lzw", "zstd"])
def test_every_sample_type(dtype, byteorder, compression):
    options = {"byteorder": byteorder, "compression": compression, "predictor": compression == "lzw"}
    colour = deepened(COLOUR, dtype)
    assert not difference(tiff(deepened(GRAY, dtype), bigtiff=True, **options), GRAY).any()
    assert not difference(tiff(deepened(255 - GRAY, dtype), photometric="miniswhite", **options), GRAY).any()
    assert not difference(tiff(colour, photometric="rgb", tile=(32, 32), **options), COLOUR).any()
    planar = tiff(np.moveaxis(colour, 2, 0), photometric="rgb", planarconfig="separate", **options)
    assert not difference(planar, COLOUR).any()


@pytest.mark.parametrize("compression", ["raw", "group3", "group4"])
def test_black_and_white(compression):
    assert not difference(by_pillow(Image.fromarray(GRAY > 128), compression=compression), GRAY > 128).any()


def test_four_bits_fill_the_range():
    assert np.array_equal(to_picture(tiff(GRAY // 16, bitspersample=4)), GRAY // 16 * 17)


@pytest.mark.parametrize("mode", ["P", "CMYK", "LAB", "YCbCr"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_colour_spaces(mode, compression):
    picture = Image.fromarray(COLOUR).convert(mode)
    assert difference(by_pillow(picture, compression=compression), picture.convert("RGB")).mean() < 1


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK", "YCbCr"])
def test_jpeg_inside(mode):
    picture = Image.fromarray(COLOUR).convert(mode)
    assert difference(by_pillow(picture, compression="jpeg", quality=98), picture).mean() < 4


@pytest.mark.parametrize("orientation", range(1, 9))
def test_ycbcr_is_turned_once(orientation):
    tags = {"tiffinfo": {ExifTags.Base.Orientation: orientation}}
    picture = Image.fromarray(COLOUR)
    assert difference(by_pillow(picture.convert("YCbCr"), **tags), by_pillow(picture, **tags)).mean() < 2


def test_extra_channels():
    rgba = np.dstack([COLOUR, ALPHA])
    premultiplied = np.dstack([COLOUR * (ALPHA[..., None] / 255), ALPHA]) / 255
    assert not difference(tiff(rgba, photometric="rgb", extrasamples=["unassalpha"]), rgba).any()
    assert difference(tiff(premultiplied, photometric="rgb", extrasamples=["assocalpha"]), rgba).max() <= 1
    assert not difference(tiff(rgba, photometric="rgb", extrasamples=["unspecified"]), COLOUR).any()
    assert not difference(tiff(COLOUR, photometric="minisblack", planarconfig="contig"), COLOUR).any()
    with pytest.raises(BadImage, match="6 channels is neither gray nor colour"):
        to_frame(tiff(np.dstack(PAGES), photometric="minisblack", planarconfig="contig"))


def test_half_of_a_jpeg_inside_is_refused():
    file = tiff(COLOUR, compression="jpeg")
    with pytest.raises(BadImage, match="cut short"):
        to_frame(file[: len(file) // 2])


def animation(path, **options):
    first, *rest = map(Image.fromarray, PAGES)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    first.save(path, save_all=True, append_images=rest, icc_profile=profile, **options)


DEEP = PAGES.astype(np.uint16) * 16
STACKS = {
    "imagej.tif": lambda path: tifffile.imwrite(path, DEEP, imagej=True),
    "one-directory.tif": lambda path: tifffile.imwrite(path, DEEP, imagej=True, truncate=True, byteorder=">"),
    "shaped.tif": lambda path: tifffile.imwrite(path, PAGES, truncate=True),
    "volume.tif": lambda path: tifffile.imwrite(path, PAGES, volumetric=True, compression="zlib"),
    "profile.png": animation,
    "profile.webp": lambda path: animation(path, lossless=True),
    "profile.avif": lambda path: animation(path, quality=100, speed=10),
    "deep.png": lambda path: path.write_bytes(imagecodecs.apng_encode(np.stack([DEEP] * 3, axis=3))),
}


@pytest.mark.parametrize("name", STACKS)
def test_every_page_of_a_stack(tmp_path, name):
    STACKS[name](tmp_path / name)
    images = sorted(Source(tmp_path), key=lambda image: image.source, reverse=True)
    for image, page in zip(images, PAGES[::-1], strict=True):
        assert difference(image, page).max() <= 2 * name.endswith("avif")


def test_a_stack_of_one_directory_cut_short(tmp_path):
    (tmp_path / "a.tif").write_bytes(tiff(PAGES, imagej=True, truncate=True)[: PAGES.nbytes * 3 // 5])
    *whole, cut = Source(tmp_path, shuffle=False)
    assert [difference(image, page).max() for image, page in zip(whole, PAGES[:3], strict=True)] == [0] * 3
    with pytest.raises(BadImage, match="#3: the file is cut short"):
        to_frame(cut)


def test_one_page_saved_with_its_stacks_description(tmp_path):
    Image.fromarray(GRAY).save(tmp_path / "a.tif", description="ImageJ=1.53\nimages=6\nslices=6\n")
    (image,) = Source(tmp_path)
    assert not difference(image, GRAY).any()


def test_real_tiffs_of_one_picture_agree(data):
    folder = data / "formats" / "tiff"
    names = ["hyper", "lzw_12bps", "lzw_14bps", "lzw_planar_10bps", "lzw_predictor3", "zstd"]
    for name in names:
        assert difference(folder / f"shapes_{name}.tif", folder / "shapes_uncompressed.tif").max() <= 2
