"""HTML and SVG in which every string is escaped unless it was built here."""

import base64
import html
import io
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image


class Markup(str):
    """Text that is safe to put in a page as it is."""


def tag(name: str, *children: str, **attributes: Any) -> Markup:
    """An element. Write `class_` for class, and `_` for a hyphen in an attribute's name."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    content = "".join(child if isinstance(child, Markup) else html.escape(child) for child in children)
    return Markup(f"<{name}{pairs}>" if name == "img" else f"<{name}{pairs}>{content}</{name}>")


def box(style: str, *children: str) -> Markup:
    """A div of this class."""
    return tag("div", *children, class_=style)


def png_address(pixels: ArrayLike) -> str:
    """An 8-bit picture as a data: address."""
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(pixels)).save(buffer, "png", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
