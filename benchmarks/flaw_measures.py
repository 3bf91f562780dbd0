"""How the finding of fine flaws is measured, alike for Partwise and its peers."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from benchmarks.measures import labelled, pictures
from partwise_learner.evaluation import auroc, pixel_figures

SETS = ("necks", "nuts", "bottles")

Inspect = Callable[[np.ndarray], tuple[float, np.ndarray]]  # a picture to how odd it is, and where


def figures(folder: Path, inspect: Inspect) -> tuple[float, float, float]:
    """Image AUROC, pixel AUROC over the faulty images, and the share whose hottest pixel is at the fault."""
    _, good, odd = labelled(folder)
    good, (odd, maps) = [inspect(image)[0] for image in good], zip(*map(inspect, odd), strict=True)
    pixels = pixel_figures(zip(maps, np.array(pictures(folder / "masks")) > 0, strict=True))
    return auroc(-np.array(good), -np.array(odd)), pixels.auroc, pixels.pointed


def labels_of(bottle: np.ndarray) -> list[tuple[slice, slice]]:
    """The upper and the lower label: the reddest boxes of their size, each in its own band of rows."""
    labels = []
    for first, last, height, width in ((170, 220, 66, 68), (290, 350, 32, 68)):
        redness = ndimage.uniform_filter(bottle[..., 0].astype(float), (height, width))[first:last]
        row, column = np.unravel_index(redness.argmax(), redness.shape)
        top, left = first + row - height // 2, column - width // 2
        labels.append((slice(top, top + height), slice(left, left + width)))
    return labels


def painted(image: np.ndarray, top: int, left: int, size: tuple[int, int], value: int) -> np.ndarray:
    image = image.copy()
    image[top : top + size[0], left : left + size[1]] = value
    return image


def spot(bottle, rng):
    rows, columns = labels_of(bottle)[0]
    top, left = rows.stop - rng.integers(14, 20), rng.integers(columns.start + 8, columns.stop - 14)
    return painted(bottle, top, left, (6, 6), 0)


def scratch(bottle, rng):
    (rows, columns), bottle, steps = labels_of(bottle)[0], bottle.copy(), np.arange(30)
    top, left = rows.stop - 16, rng.integers(columns.start + 6, columns.stop - 36)
    bottle[top + np.rint(steps * rng.uniform(-0.3, 0.3)).astype(int), left + steps] = 90
    return bottle


def inverted_label(bottle, rng):
    label, bottle = labels_of(bottle)[1], bottle.copy()
    bottle[label] = bottle[label][::-1, ::-1].copy()
    return bottle


def crumb(bottle, rng):
    return painted(bottle, rng.integers(20, 370), rng.choice([8, bottle.shape[1] - 14]), (6, 6), 200)


def dark_corner(bottle, rng):
    return painted(bottle, 0, 0, (40, 40), 0)


def turned(bottle, rng):
    return np.asarray(Image.fromarray(bottle).rotate(rng.choice([-3, 3]), Image.Resampling.BICUBIC))


def shifted(bottle, rng):
    return ndimage.shift(bottle, (0, rng.choice([-0.1, 0.1]) * bottle.shape[1], 0), order=0, mode="nearest")


def brighter(bottle, rng):
    return (1.2 * bottle).clip(0, 255).astype(np.uint8)


FLAWS = {
    "a 6-pixel black spot on the label": spot,
    "a 1-pixel scratch": scratch,
    "the lower label upside down": inverted_label,
}
HARMLESS = {
    "nothing": lambda bottle, rng: bottle,
    "a 6-pixel crumb on the background": crumb,
    "a corner darkened to 0": dark_corner,
    "turned by 3°, with black corners": turned,
    "shifted by 10 %": shifted,
    "20 % more exposure": brighter,
}


def changed_bottles(data: Path, change) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [change(bottle, rng) for bottle in labelled(data / "bottles")[1]]
