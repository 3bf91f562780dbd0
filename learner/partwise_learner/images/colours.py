"""Colours as files store them, to gray or RGB. Arrays are (h, w, channels)."""

import numpy as np
from PIL import Image

from ..errors import BadImage


def full_scale(array: np.ndarray) -> float:
    """The value that stands for all of an ink, or for no transparency."""
    return 1.0 if array.dtype.kind == "f" else np.iinfo(array.dtype).max


def filling_type(samples: np.ndarray, bits: int) -> np.ndarray:
    """Samples of any number of bits, on the full scale of the type that holds them."""
    if samples.dtype == bool:
        return samples * np.uint8(255)
    if samples.dtype.kind != "u" or bits == 8 * samples.itemsize:
        return samples
    return _as_type(samples * np.float32(full_scale(samples) / (2**bits - 1)), samples)


def inverted(gray: np.ndarray) -> np.ndarray:
    return -gray if gray.dtype.kind == "f" else ~gray


def from_cmyk(inks: np.ndarray) -> np.ndarray:
    full = np.float32(full_scale(inks))
    return _as_type((full - inks[..., :3]) * (1 - inks[..., 3:] / full), inks)


def from_lab(lab: np.ndarray, *, signed: bool) -> np.ndarray:
    """8-bit RGB, since Lab has a fixed scale. Its a and b are signed, or else count from the lowest."""
    if lab.dtype.kind == "f":
        raise BadImage("Lab colour must be stored as whole numbers; save it as RGB")
    high = (lab >> 8 * (lab.itemsize - 1)).astype(np.uint8)
    if not signed:
        high[..., 1:] ^= 128
    return np.asarray(Image.frombytes("LAB", high.shape[1::-1], high.tobytes()).convert("RGB"))


def with_alpha(colours: np.ndarray, alpha: np.ndarray, *, premultiplied: bool) -> np.ndarray:
    """The colours, no longer multiplied by their alpha, and the alpha after them, on their scale."""
    if not premultiplied and alpha.dtype == colours.dtype:
        return np.dstack([colours, alpha])
    opacity = alpha / np.float32(full_scale(alpha))
    if premultiplied:
        colours = _as_type(colours / np.where(opacity > 0, opacity, 1), colours)
    return np.dstack([colours, _as_type(opacity * full_scale(colours), colours)])


def _as_type(values: np.ndarray, like: np.ndarray) -> np.ndarray:
    if like.dtype.kind == "f":
        return values
    return values.round().clip(np.iinfo(like.dtype).min, full_scale(like)).astype(like.dtype)
