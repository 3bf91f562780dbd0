"""Pictures as data: addresses, and a verdict with its picture whether it is recent or from the record."""

import base64
import io
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from partwise_daemon.wire.replies import OddVerdict, Verdict
from partwise_learner.results import Box, Picture


class Shot(NamedTuple):
    """An image and its match. `picture` covers `box` of the image, and is None for a set of points."""

    match: Any
    time: float
    sender: str
    learned: bool
    picture: str | None
    box: Box

    @classmethod
    def of(cls, verdict: Verdict | OddVerdict) -> "Shot":
        picture, box = None, (0.0, 0.0, 0.0, 0.0)
        if isinstance(verdict, OddVerdict) and verdict.picture:
            picture, box = _data_address("jpeg", verdict.picture.jpeg), verdict.picture.box
        elif isinstance(verdict, Verdict) and verdict.frame:
            picture, box = encoded(verdict.frame.pixels, "jpeg", quality=88), verdict.frame.box
        return cls(verdict.match, verdict.time, verdict.sender, verdict.learned, picture, box)


@lru_cache(4096)  # a contact sheet has many, which seldom change
def png_address(picture: Picture) -> str:
    return encoded(picture, "png")


def encoded(pixels: ArrayLike, form: str, **options: Any) -> str:
    """An 8-bit picture's address."""
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(pixels)).save(buffer, form, **options)
    return _data_address(form, buffer.getvalue())


def _data_address(form: str, data: bytes) -> str:
    return f"data:image/{form};base64,{base64.b64encode(data).decode()}"
