"""All that a model needs of an image's regions, in as few calls as keep other threads running."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..settings import Settings
from .borders import Borders, borders_of
from .hypotheses import Hypotheses, hypotheses_of
from .tree import RegionTree, as_kernel_input, nested_labels, tree_of


class Segmentation(NamedTuple):
    """What `region_tree`, `find_borders` and `make_hypotheses` give."""

    tree: RegionTree
    borders: Borders
    hypotheses: Hypotheses

    @classmethod
    def of(
        cls, gray: np.ndarray, settings: Settings, label_maps: Sequence[np.ndarray] | None
    ) -> "Segmentation":
        gray = as_kernel_input(gray)
        labels = nested_labels(gray, settings.scales, label_maps)
        threshold, order, share = (
            settings.weak_gradient or 0,
            settings.merge_order,
            float(settings.weak_share),
        )
        tree, borders, hypotheses = _described(gray, *labels, threshold, order, share)
        return cls(RegionTree(*tree), Borders(*borders), Hypotheses(*hypotheses))


@kernel
def _described(
    gray: np.ndarray, labels: np.ndarray, ancestors: np.ndarray, threshold: int, order: int, weak_share: float
) -> tuple[tuple, tuple, tuple]:
    """Plain tuples, which reach Python much sooner than named ones."""
    tree = tree_of(gray, labels, ancestors)
    _, ancestors, first, _, moments = tree
    borders = borders_of(gray, labels, ancestors, first, threshold)
    return tree, borders, hypotheses_of(moments, first, borders[:4], order, weak_share)
