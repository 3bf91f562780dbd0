"""How much one image counts in what a model keeps."""

from typing import NamedTuple


class Weighting(NamedTuple):
    """The share of the counts that is `kept` when an image is added, and its `rate` in the running means."""

    kept: float
    rate: float


def fading(half_life: int | None) -> float:
    """The share of the past that one more image leaves."""
    return 0.5 ** (1 / half_life) if half_life else 1.0


def young_rate(images: int) -> float:
    """Weighs each image by its number, since later ones are better aligned."""
    return 2 / (images + 1)
