"""Any file or array to one working frame. Only the face cropper needs Numba."""

from .cropping import Cropper, Cropping
from .frame import Frame, Shape
from .framing import frame_shape, to_frame, to_picture, whole_frame
from .lazy import Box, ImageLike, LazyImage

__all__ = [
    "Box",
    "Cropper",
    "Cropping",
    "Frame",
    "ImageLike",
    "LazyImage",
    "Shape",
    "frame_shape",
    "to_frame",
    "to_picture",
    "whole_frame",
]
