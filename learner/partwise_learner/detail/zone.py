"""Which cells show the object, its margin and the background."""

import numpy as np
from scipy import ndimage

from ..pose.edges import smooth

_STRONG = 90  # the percentile of the pattern's size that stands for the object's own edges
_FAINT = 0.5  # of that, under which a cell is no edge of the object; lower takes in the belt's seams
_CRUMB = 0.02  # of the largest patch, under which a separate one is a mark on the background
_DOUBTFUL = 0.5  # the weight of what only the coarse outline holds, which is a little wide
_MARGIN = 5  # cells beyond the object over which the weight falls to 0; more see longer burrs, and more dust


def object_weights(pattern: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """(rows, columns) weights, from the mean pattern at twice that size and the coarse outline's cells.

    Only what moves with the object leaves its mark on the mean. All that lies between such marks counts.
    """
    sizes = smooth(abs(pattern)[..., None], (1, 1, 0))[::2, ::2, 0]
    patches = ndimage.label(sizes > _FAINT * np.percentile(sizes, _STRONG), np.ones((3, 3)))[0]
    areas = np.bincount(patches.ravel())
    areas[0] = 0
    edges = (areas > _CRUMB * areas.max())[patches]
    if not edges.any():
        return np.ones(covered.shape, np.float32)
    margin = 1 - ndimage.distance_transform_edt(~_between(edges)) / _MARGIN
    return np.maximum(margin, _DOUBTFUL * _between(covered)).astype(np.float32)


def _between(cells: np.ndarray) -> np.ndarray:
    """Those that have one of these cells on either side, across or down."""

    def along_columns(cells: np.ndarray) -> np.ndarray:
        return np.maximum.accumulate(cells) & np.maximum.accumulate(cells[::-1])[::-1]

    return along_columns(cells) | along_columns(cells.T).T
