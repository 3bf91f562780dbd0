"""Things that lie on a plain ground: each connected patch that is not ground, whatever its own shades."""

import numpy as np
from scipy import ndimage

_NOISE, _FAINT = 4.0, 0.07  # a figure departs by this many median departures, and this share of the boldest
_PLAIN = 0.12  # the most that the median departure may be of the boldest, for there to be a ground at all
_FITS = 2  # of the ground's shading, each without the figures that the last one showed
_CRUMB = 0.003  # of the picture; lower keeps smaller things, and dust


def islands(tones: np.ndarray) -> np.ndarray:
    """Number the things in (h, w, channels) tones from 1. Ground is 0, as is what reaches the edge."""
    y, x = (each.ravel() for each in np.indices(tones.shape[:2]) / np.reshape(tones.shape[:2], (2, 1, 1)))
    values, shading = tones.reshape(len(x), -1), np.column_stack([x**0, x, y, x * x, x * y, y * y])
    ground = np.median(values, axis=0)
    for _ in range(_FITS + 1):
        departure = np.linalg.norm(values - ground, axis=1)
        usual, boldest = np.percentile(departure, [50, 99])
        if usual >= _PLAIN * boldest:
            return np.zeros(tones.shape[:2], np.int32)
        figure = departure > max(_NOISE * usual, _FAINT * boldest)
        plain = shading[~figure]
        ground = shading @ np.linalg.lstsq(plain.T @ plain, plain.T @ values[~figure])[0]
    figure = figure.reshape(tones.shape[:2])
    rim = np.pad(np.zeros(np.subtract(figure.shape, 2), bool), 1, constant_values=True)
    figure &= ~ndimage.binary_propagation(figure & rim, mask=figure)
    # Where a thing's shade passes through the ground's it has a seam, which closing mends.
    labels = ndimage.label(ndimage.binary_opening(ndimage.binary_fill_holes(ndimage.binary_closing(figure))))[
        0
    ]
    large = np.bincount(labels.ravel()) >= _CRUMB * labels.size
    large[0] = False
    return (np.cumsum(large, dtype=np.int32) * large)[labels]
