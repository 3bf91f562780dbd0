"""Telling whether a live picture has changed."""

import numpy as np
from PIL import Image

from partwise_learner.images import Box

# Pictures are compared in cells. Larger ones average more noise away, and hide smaller changes.
_CELLS_ACROSS, _MIN_CELL_SIDE = 64, 4
# A change is this many levels, in this share of the cells. Less lets noise through; more misses small items.
_CHANGE_LEVELS, _CHANGE_SHARE = 8, 0.003


class ChangeGate:
    """Lets through a picture that differs from the last one let through by more than noise."""

    def __init__(self, region: Box | None) -> None:
        self._region = region
        self._last: np.ndarray | None = None

    def admits(self, picture: np.ndarray) -> bool:
        if self._region:
            left, top, width, height = self._region
            picture = picture[top : top + height, left : left + width]
            if picture.size == 0:
                return True  # to be reported as a crop outside the picture
        side = max(max(picture.shape) // _CELLS_ACROSS, _MIN_CELL_SIDE)
        cells = np.atleast_3d(np.asarray(Image.fromarray(picture).reduce(side), np.int16))
        if self._last is not None and self._last.shape == cells.shape:
            changed = (np.abs(cells - self._last) > _CHANGE_LEVELS).any(axis=2)
            if changed.mean() < _CHANGE_SHARE:
                return False
        self._last = cells
        return True
