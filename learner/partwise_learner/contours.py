"""The outline of a blurred mask."""

from typing import Any

import numpy as np
from contourpy import contour_generator


def longest_contour(values: np.ndarray, level: float) -> np.ndarray:
    """The (n, 2) columns and rows of a closed line at a level between 0 and the map's maximum."""
    rows, columns = np.nonzero(values >= level)
    top, left = max(rows[0] - 1, 0), max(columns.min() - 1, 0)
    values = values[
        top : rows[-1] + 2, left : columns.max() + 2
    ]  # the search takes as long where all is flat
    padded = np.zeros((len(values) + 2, values.shape[1] + 2))
    padded[1:-1, 1:-1] = values
    lines: Any = contour_generator(z=padded).lines(level)
    return max(lines, key=len)[:-1] + np.array([left - 1, top - 1])
