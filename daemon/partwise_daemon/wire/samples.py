"""Frames and point sets as a small description and raw bytes, for the wire and the journal."""

import math
from typing import Annotated

import msgspec
import numpy as np

from partwise_learner.errors import BadImage, BadInput
from partwise_learner.images import ImageLike, to_frame, whole_frame
from partwise_learner.images.frame import MAX_FRAME_SIDE, MIN_FRAME_SIDE, SCENE_PIXELS, Exposure, Frame
from partwise_learner.views.points import Points

from .limits import MAX_SOURCE_SIDE, MAX_TEXT_LENGTH
from .replies import ModelInfo

_HIGHEST_WHITE = 2**32

Sample = Frame | Points
Text = Annotated[str, msgspec.Meta(max_length=MAX_TEXT_LENGTH)]


class FrameLayout(msgspec.Struct, tag="frame", forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """Describes `size[0]` rows of `size[1]` pixels of `channels` bytes. The rest is as in `Frame`."""

    size: tuple[int, int]
    shape: tuple[int, int]
    channels: int = 1
    box: tuple[float, float, float, float] | None = None
    source_shape: tuple[int, int] | None = None
    source: Text | None = None
    exposure: Exposure | None = None


class PointsLayout(msgspec.Struct, tag="points", forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """Describes (x, y) pairs of little-endian doubles."""

    source: Text | None = None


Layout = FrameLayout | PointsLayout


def as_text(name: str) -> str:
    """A name made fit for the wire: valid UTF-8, and cut to the limit, keeping the end of a long path."""
    return name.encode(errors="backslashreplace").decode()[-MAX_TEXT_LENGTH:]


def frame_for(model: ModelInfo, image: ImageLike, *, find: bool = False, bgr: bool = False) -> Frame:
    """The frame that the library would make of an image: to learn or match it, or to `find` in it."""
    if model.kind == "views":
        return to_frame(image, model.shape, bgr=bgr)
    return whole_frame(image, SCENE_PIXELS, bgr=bgr) if find else whole_frame(image, bgr=bgr)


def pack_sample(sample: Sample) -> tuple[Layout, bytes]:
    source = sample.source and as_text(str(sample.source))
    if isinstance(sample, Points):
        return PointsLayout(source), sample.xy.astype("<f8").tobytes()
    pixels = sample.pixels
    if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3):
        raise BadImage(f"a frame's pixels are a uint8 image, not {pixels.dtype} {pixels.shape}")
    left, top, width, height = map(float, sample.box)
    layout = FrameLayout(
        size=(pixels.shape[0], pixels.shape[1]),
        shape=(int(sample.shape[0]), int(sample.shape[1])),
        channels=pixels.shape[2] if pixels.ndim == 3 else 1,
        box=(left, top, width, height),
        source_shape=(int(sample.source_shape[0]), int(sample.source_shape[1])),
        source=source,
        exposure=sample.exposure,
    )
    _check_frame(layout, pixels.size)
    return layout, pixels.tobytes()


def unpack_sample(layout: Layout, data: bytes) -> Sample:
    """Undo `pack_sample` for untrusted input, or raise `BadInput`."""
    if isinstance(layout, PointsLayout):
        if len(data) % 16:
            raise BadInput(f"points take 16 bytes each, but {len(data)} bytes came")
        return Points(np.frombuffer(data, "<f8").reshape(-1, 2), layout.source)
    box, source_shape = _check_frame(layout, len(data))
    pixels = np.frombuffer(bytearray(data), np.uint8)
    pixels = pixels.reshape(layout.size if layout.channels == 1 else (*layout.size, 3))
    return Frame(pixels, layout.shape, box, source_shape, layout.source, layout.exposure)


def _check_frame(
    layout: FrameLayout, length: int
) -> tuple[tuple[float, float, float, float], tuple[int, int]]:
    """The frame's box and source shape, with defaults filled in."""
    (height, width), shape = layout.size, layout.shape
    whole = layout.source_shape or layout.size
    box = layout.box or (0.0, 0.0, float(whole[1]), float(whole[0]))
    if not MIN_FRAME_SIDE <= min(shape) <= max(shape) <= MAX_FRAME_SIDE:
        problem = f"a frame's sides have {MIN_FRAME_SIDE} to {MAX_FRAME_SIDE} pixels, not {shape}"
    elif not (1 <= height <= shape[0] and 1 <= width <= shape[1]):
        problem = f"pixels of size {layout.size} do not fit a frame of shape {shape}"
    elif layout.channels not in (1, 3):
        problem = f"a frame has 1 or 3 channels, not {layout.channels}"
    elif length != (needed := math.prod(layout.size) * layout.channels):
        problem = f"pixels of size {layout.size} × {layout.channels} take {needed} bytes, but {length} came"
    elif not 1 <= min(whole) <= max(whole) <= MAX_SOURCE_SIDE:
        problem = f"a source's sides have 1 to {MAX_SOURCE_SIDE} pixels, not {whole}"
    elif not (all(abs(value) <= MAX_SOURCE_SIDE for value in box) and min(box[2:]) >= 1):
        problem = f"the box {box} is not a rectangle of the source"
    elif layout.exposure and not _is_possible(layout.exposure):
        problem = f"no picture has the exposure {tuple(layout.exposure)}"
    else:
        return box, whole
    raise BadImage(f"{layout.source}: {problem}" if layout.source else problem)


def _is_possible(exposure: Exposure) -> bool:
    """A model averages these, so one wild value would spoil it for good."""
    low, high, white, _ = exposure
    on_scale = 1 <= white <= _HIGHEST_WHITE and max(abs(low), abs(high)) <= 2 * white
    return 0 <= high - low < math.inf and (white == 0 or on_scale)
