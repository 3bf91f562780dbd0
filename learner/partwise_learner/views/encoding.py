"""Frames and point sets as vectors, in which squared distances run from 0 to about 4."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..errors import BadInput
from ..images.frame import Frame
from . import maps
from .labels import check_label
from .maps import Vector
from .points import Points

Form = Literal["images", "ordered points", "unordered points"]

# These give stored views their meaning, so changing one takes a new model format.
THUMBNAIL_SIDE = 32  # larger shows more, and swells every snapshot in a daemon's history
RETINA_SIDE = 16  # receptors about one blur apart; more only cost time
_RETINA_REACH = (
    2.0  # in root-mean-square radii; wider holds outlying points, and spreads the receptors thinner
)
_RETINA_BLUR = 0.25  # in the same radii; wider bears more turning, and tells objects apart less

_DOT_BLUR = 0.1  # of a point in a thumbnail; larger is easier to see, until neighbours merge


@dataclass(frozen=True, eq=False, slots=True)
class View:
    """A sample made ready for learning or matching."""

    sample: Frame | Points
    label: str | None
    form: Form
    vector: Vector

    def refusal(self, cause: str) -> BadInput:
        """An error that names this view."""
        return BadInput(f"{self.sample.source}: {cause}" if self.sample.source else cause)

    def thumbnail(self) -> bytes:
        """A gray square of `THUMBNAIL_SIDE` pixels."""
        if isinstance(self.sample, Points):
            dots = retina(_standard_place(self.sample.xy), THUMBNAIL_SIDE, _RETINA_REACH, _DOT_BLUR)
            return (255 * np.minimum(dots, 1)).astype(np.uint8).tobytes()
        gray = maps.brightness(self.sample.pixels)
        height, width = gray.shape
        whole = ((width - 1) / 2, (height - 1) / 2, max(gray.shape) / 2, max(gray.shape) / 2)
        return maps.resample(gray, whole, THUMBNAIL_SIDE).round().astype(np.uint8).tobytes()


def encode(sample: Frame | Points, label: str | None, correspondence: bool) -> View:
    """Turn a sample into a vector. With `correspondence`, the order of points counts."""
    if label is not None:
        label = check_label(label)
    if isinstance(sample, Frame):
        return View(sample, label, "images", maps.describe(sample.pixels))
    if not isinstance(sample, Points):
        raise BadInput(f"expected a Frame or Points, not {type(sample).__name__}")
    xy = _standard_place(sample.xy)
    if correspondence:
        return View(sample, label, "ordered points", (xy.ravel() / np.sqrt(len(xy))).astype(np.float32))
    activity = retina(xy, RETINA_SIDE, _RETINA_REACH, _RETINA_BLUR)
    return View(sample, label, "unordered points", maps.standardise(activity).astype(np.float32))


def retina(xy: NDArray[np.float64], side: int, reach: float, blur: float) -> NDArray[np.float64]:
    """The paper's view without correspondence: a Gaussian of deviation `blur` round each point, summed.

    `xy` is (..., k, 2). The result is (..., side, side), and spans −`reach` to `reach` both ways.
    """
    bells = np.exp(-((xy[..., None] - np.linspace(-reach, reach, side)) ** 2) / (2 * blur**2))
    return np.einsum("...ky,...kx->...yx", bells[..., 1, :], bells[..., 0, :])


def _standard_place(xy: NDArray[np.float64]) -> NDArray[np.float64]:
    """Centred on the origin, at a root-mean-square radius of 1."""
    centred = xy - xy.mean(axis=0)
    centred /= np.abs(centred).max()  # tiny units would underflow when squared
    return centred / np.sqrt(np.square(centred).sum() / len(xy))
