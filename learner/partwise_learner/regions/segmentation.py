"""All that a model needs of an image's regions."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..jit import kernel
from ..settings import Settings
from .borders import Borders, borders_of
from .hypotheses import Hypotheses, hypotheses_of
from .tree import RegionTree, as_kernel_input, nested_labels, tree_of

Merging = tuple[int, int, float]  # T_gr or 0 to measure it, the merge order, and T_per
Fields = tuple[tuple, tuple, tuple]  # of a `Segmentation`; plain tuples leave a kernel sooner than named ones


class Segmentation(NamedTuple):
    """What `region_tree`, `find_borders` and `make_hypotheses` give."""

    tree: RegionTree
    borders: Borders
    hypotheses: Hypotheses

    @classmethod
    def of(cls, gray: np.ndarray, settings: Settings, label_maps: Sequence[np.ndarray] | None) -> Self:
        gray = as_kernel_input(gray)
        return cls.named(
            described(gray, nested_labels(gray, settings.scales, label_maps), merging_of(settings))
        )

    @classmethod
    def named(cls, fields: Fields) -> Self:
        return cls(RegionTree(*fields[0]), Borders(*fields[1]), Hypotheses(*fields[2]))


def merging_of(settings: Settings) -> Merging:
    return settings.weak_gradient or 0, settings.merge_order, float(settings.weak_share)


@kernel
def described(gray: np.ndarray, nested: tuple[np.ndarray, np.ndarray], merging: Merging) -> Fields:
    tree, (threshold, order, weak_share) = tree_of(gray, nested[0], nested[1]), merging
    labels, ancestors, first, _, moments = tree
    borders = borders_of(gray, labels, ancestors, first, threshold)
    return tree, borders, hypotheses_of(moments, first, borders[:4], order, weak_share)
