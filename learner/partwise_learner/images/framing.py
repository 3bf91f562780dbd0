"""The one way from an image as the user has it to a working frame."""

import io
import math
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..errors import BadImage, BadSettings
from .decoding import open_image
from .frame import FRAME_PIXELS, MAX_FRAME_SIDE, MIN_FRAME_SIDE, PICTURE_PIXELS, Frame, Shape
from .lazy import Box, ImageLike, LazyImage
from .levels import exposure_of, find_levels
from .pillow import to_array
from .reader import Spare
from .values import stretch, without_alpha

_OVERSAMPLING = 1.5  # a JPEG is decoded at no less than this many times the size needed; less aliases
_REDUCING_GAP = 2.0  # blocks are averaged down to this many times the size needed; more is slower, and finer
_GRAY_TOLERANCE = 2  # levels by which a codec's rounding may part the channels of a gray picture

Layout = Callable[[float, float], tuple[Shape, Shape]]  # a picture's sides to its frame and its size in that


def to_frame(
    image: ImageLike, shape: Shape | None = None, *, bgr: bool = False, source: str | None = None
) -> Frame:
    """Fit an image into a model's frame, keeping its aspect and stretching its values to 0–255.

    Parameters
    ----------
    image : path, a file's bytes, array, PIL image, `LazyImage` or `Frame`
        An array is (h, w) or (h, w, channels), of any real type; a second or fourth channel is alpha.
    shape : (height, width), optional
        The model's frame. By default, `frame_shape` of the image.
    bgr : bool
        A colour array is in OpenCV's channel order.
    source : str, optional
        The image's name in results and errors. By default, its path.

    Raises
    ------
    BadImage
        Naming the source and the cause.

    Examples
    --------
    >>> import numpy as np
    >>> from partwise_learner.images import to_frame
    >>> frame = to_frame(np.eye(480, 640), (112, 92))
    >>> frame.pixels.shape, frame.corner
    ((69, 92), (0, 21))
    """
    if shape is not None:
        shape = _checked(shape)
    elif isinstance(image, Frame):
        shape = image.shape

    def layout(height: float, width: float) -> tuple[Shape, Shape]:
        frame = shape or frame_shape((round(height), round(width)))
        return frame, fitted_size(height, width, frame)

    if isinstance(image, Frame):
        image = image if shape == image.shape else _refitted(image, *layout(image.box[3], image.box[2]))
        return image if source is None else replace(image, source=source)
    return _framed(as_lazy(image, source), bgr, layout, _OVERSAMPLING)


def whole_frame(
    image: ImageLike, most_pixels: int = PICTURE_PIXELS, *, bgr: bool = False, source: str | None = None
) -> Frame:
    """An image as a part model takes it: stretched like `to_frame`'s, in its own aspect, and never enlarged.

    Examples
    --------
    >>> import numpy as np
    >>> from partwise_learner.images import whole_frame
    >>> whole_frame(np.eye(1080, 1920)).pixels.shape, whole_frame(np.eye(30, 40)).pixels.shape
    ((240, 426), (30, 40))
    """

    def layout(height: float, width: float) -> tuple[Shape, Shape]:
        zoom = min(math.sqrt(most_pixels / (height * width)), MAX_FRAME_SIDE / max(height, width), 1)
        rows, columns = (max(int(side * zoom + 1e-6), 1) for side in (height, width))
        return (max(rows, MIN_FRAME_SIDE), max(columns, MIN_FRAME_SIDE)), (rows, columns)

    if isinstance(image, Frame):
        image = _refitted(image, *layout(*image.pixels.shape[:2]))
        return image if source is None else replace(image, source=source)
    return _framed(as_lazy(image, source), bgr, layout, 1)


def _refitted(frame: Frame, shape: Shape, size: Shape) -> Frame:
    if (shape, size) == (frame.shape, frame.pixels.shape[:2]):
        return frame
    pixels = frame.pixels if size == frame.pixels.shape[:2] else _resample(frame.pixels, size)
    return replace(frame, pixels=pixels, shape=shape)


def _framed(item: LazyImage, bgr: bool, layout: Layout, oversampling: float) -> Frame:
    def spare(whole: Shape) -> float:
        size = layout(*whole)[1]
        return min(whole[0] / size[0], whole[1] / size[1]) / oversampling

    try:
        array, whole, swapped = _read(item, bgr, None if item.box else spare)
        left, top, width, height = clipped(item.box, whole)
        shape, size = layout(height, width)
        if item.box:
            array = array[top : top + height, left : left + width]
        levels = find_levels(array)
        pixels = _resample(stretch(array, levels), size)
        if swapped and pixels.ndim == 3:  # only now, when there are few pixels to move
            pixels = pixels[..., ::-1].copy()
    except Exception as error:
        raise named_error(item.source, error) from error
    box = float(left), float(top), float(width), float(height)
    return Frame(pixels, shape, box, whole, item.source, exposure_of(levels, array.dtype))


def to_picture(image: ImageLike, *, bgr: bool = False) -> NDArray[np.uint8]:
    """The whole upright picture as 8-bit gray or RGB, in the pixels to which results refer.

    A `Frame` has lost its picture, so it gives its own pixels in their place on a gray ground.
    """
    if isinstance(image, Frame):
        left, top, width, height = map(round, image.box)
        ground = Image.new("RGB", image.source_shape[::-1], "gray")
        ground.paste(Image.fromarray(image.pixels).resize((width, height)), (left, top))
        return np.asarray(ground)
    item = as_lazy(image)
    try:
        array, _, swapped = _read(item, bgr, None)
        if swapped and array.ndim == 3:
            array = np.dstack([array[..., 2], array[..., 1], array[..., 0]])
        return array if array.dtype == np.uint8 else stretch(array, find_levels(array))
    except Exception as error:
        raise named_error(item.source, error) from error


def frame_shape(image_shape: Shape) -> Shape:
    """The frame that an image of this (height, width) gets by default: its aspect, at `FRAME_PIXELS`."""
    aspect = max(image_shape) / min(image_shape)
    short = max(round(math.sqrt(FRAME_PIXELS / aspect)), MIN_FRAME_SIDE)
    long = min(round(short * aspect), MAX_FRAME_SIDE)
    return (short, long) if image_shape[0] <= image_shape[1] else (long, short)


def as_lazy(image: ImageLike, source: str | None = None) -> LazyImage:
    """Wrap an image with its name: `source` if given, else its own."""
    if isinstance(image, LazyImage):
        return image if source is None else replace(image, source=source)
    if isinstance(image, Frame):
        return LazyImage(source or image.source, lambda: to_picture(image))
    if source is None and not isinstance(image, np.ndarray):
        path = image if isinstance(image, str | os.PathLike) else getattr(image, "filename", None)
        source = path_text(path) if path else None
    return LazyImage(source, image)


def path_text(path: str | bytes | os.PathLike[str]) -> str:
    """A path as text that can be encoded: bytes that are not UTF-8 are shown as escapes."""
    return os.fsencode(path).decode(errors="backslashreplace")


def named_error(source: str | None, error: Exception) -> BadImage:
    """Any error from reading an image, as a `BadImage`. Decoders raise many types for a damaged file."""
    cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
    if isinstance(error, IsADirectoryError):
        cause = "a folder, not a picture; in Python, partwise_clients.sources.Source(path) gives its images"
    return BadImage(f"{source}: {cause}" if source else cause)


def _read(item: LazyImage, bgr: bool, spare: Spare | None) -> tuple[np.ndarray, Shape, bool]:
    """The upright pixels, the picture's full shape, and whether red and blue are swapped."""
    content = item.content() if callable(item.content) else item.content
    if isinstance(content, str | bytes | os.PathLike):
        with io.BytesIO(content) if isinstance(content, bytes) else Path(content).open("rb") as stream:
            array, whole = open_image(stream).read(0, spare)
        return without_alpha(array), whole, False
    if isinstance(content, Image.Image):
        array, swapped = without_alpha(to_array(content)), False
    elif hasattr(content, "__array__") or isinstance(content, list):
        array, swapped = without_alpha(np.asarray(content)), bgr or item.bgr
    else:
        given = "None" if content is None else type(content).__name__
        raise BadImage(f"expected a path, an array or a PIL image, not {given}")
    return array, (array.shape[0], array.shape[1]), swapped


def _checked(shape: Shape) -> Shape:
    if len(shape) != 2 or not MIN_FRAME_SIDE <= min(shape) <= max(shape) <= MAX_FRAME_SIDE:
        raise BadSettings(
            f"a frame has two sides of {MIN_FRAME_SIDE} to {MAX_FRAME_SIDE} pixels, not {shape}"
        )
    return int(shape[0]), int(shape[1])


def clipped(box: Box | None, whole: Shape) -> Box:
    """The part of a box that lies within an image; all of the image for None."""
    if box is None:
        return 0, 0, whole[1], whole[0]
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[0] + box[2], whole[1]), min(box[1] + box[3], whole[0])
    if right <= left or bottom <= top:
        raise BadImage(f"the crop {','.join(map(str, box))} lies outside the {whole[1]}×{whole[0]} image")
    return left, top, right - left, bottom - top


def fitted_size(height: float, width: float, shape: Shape) -> Shape:
    """The size at which a picture just fits a frame."""
    zoom = min(shape[0] / height, shape[1] / width)
    return max(round(height * zoom), 1), max(round(width * zoom), 1)


def _resample(pixels: NDArray[np.uint8], size: Shape) -> NDArray[np.uint8]:
    """A new array of this size that fills the range, and is 2-D if the picture is gray."""
    if pixels.shape[:2] != size:
        resized = Image.fromarray(pixels).resize(
            size[::-1], Image.Resampling.BICUBIC, reducing_gap=_REDUCING_GAP
        )
        pixels = stretch(np.asarray(resized))
    if pixels.ndim == 3 and _is_gray(pixels[::16, ::16]) and _is_gray(pixels):  # a sample mostly settles it
        pixels = stretch(pixels[..., 1])
    return pixels.copy()


def _is_gray(pixels: NDArray[np.uint8]) -> bool:
    green = pixels[..., 1].astype(np.int16)
    return all(np.abs(pixels[..., channel] - green).max() <= _GRAY_TOLERANCE for channel in (0, 2))
