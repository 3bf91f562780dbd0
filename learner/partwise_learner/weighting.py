"""How much one image counts in what a model keeps."""

from typing import NamedTuple


class Weighting(NamedTuple):
    """An image's `weight` in the counts, the share of them that is `kept`, and its `rate` in the means."""

    weight: float
    kept: float
    rate: float
