"""An image that has a name but has not been decoded yet."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from PIL import Image

from .frame import Frame

Box = tuple[int, int, int, int]  # x, y, width, height
RawImage: TypeAlias = str | os.PathLike[str] | bytes | np.ndarray | Image.Image


@dataclass(frozen=True, slots=True)
class LazyImage:
    """What a source yields. `to_frame` decodes it, on whichever thread calls that.

    Attributes
    ----------
    source : str or None
        Its name in results and errors.
    content : path, a file's bytes, array or PIL image, or a function that returns one
    label : str or None
        The object shown, for a `ViewRecognizer`.
    box : (x, y, width, height) or None
        The rectangle of the upright picture to use. Results are still in the whole picture's pixels.
    key : str or None
        Identifies a stored image for as long as its file is unchanged, so that a feed can resume.
    bgr : bool
        The content is an array in OpenCV's channel order.
    """

    source: str | None
    content: RawImage | Callable[[], RawImage]
    label: str | None = None
    box: Box | None = None
    key: str | None = None
    bgr: bool = False


ImageLike: TypeAlias = RawImage | LazyImage | Frame
