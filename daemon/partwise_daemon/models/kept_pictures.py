"""What the record keeps of an odd image."""

from dataclasses import replace

import imagecodecs
import numpy as np

from partwise_learner.images import Frame, whole_frame
from partwise_learner.results import Box

from ..wire.replies import KeptPicture

_QUALITY = 90  # higher shows fainter flaws, and leaves room for fewer pictures
_MARGIN = 0.15  # of an object's size, on each side


def kept_picture(frame: Frame) -> KeptPicture:
    jpeg = imagecodecs.jpeg8_encode(whole_frame(frame).pixels, _QUALITY)
    return KeptPicture(bytes(jpeg), frame.box, frame.source_shape)


def cut_out(scene: Frame, box: Box) -> Frame:
    """The surroundings of one object."""
    corner, size = np.array(scene.box[:2]), np.array(scene.pixels.shape[1::-1])
    zoom = np.array(scene.box[2:]) / size
    start, extent = (np.array(box[:2]) - corner) / zoom, np.array(box[2:]) / zoom
    low = np.floor(start - _MARGIN * extent).clip(0, size - 1).astype(int)
    high = np.ceil(start + (1 + _MARGIN) * extent).clip(low + 1, size).astype(int)
    left, top, width, height = np.concatenate([corner + low * zoom, (high - low) * zoom]).tolist()
    pixels = scene.pixels[low[1] : high[1], low[0] : high[0]].copy()
    return replace(scene, pixels=pixels, box=(left, top, width, height))
