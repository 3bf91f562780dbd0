"""Generated trays of loose items, whose pieces are known."""

import numpy as np
from scipy import ndimage

HOMES = {"disc": 35 + 32j, "bar": 95 + 30j, "ring": 150 + 34j, "wedge": 45 + 92j, "cross": 130 + 90j}
_SHAPES = {
    "disc": lambda at: abs(at) < 14,
    "bar": lambda at: (abs(at.real) < 7) & (abs(at.imag) < 17),
    "ring": lambda at: (abs(at) < 15) & (abs(at.real) < 11),
    "wedge": lambda at: (abs(at.real) < (at.imag + 16) * 0.55) & (at.imag < 13),
    "cross": lambda at: (np.minimum(abs(at.real), abs(at.imag)) < 5) & (abs(at) < 18),
}


def tray(rng, without=(), homes=HOMES, shapes=None):
    """An image, and each item's mask. An item has a light half and a dark one, so it is no one region."""
    rows, columns = np.indices((128, 184))
    image, masks = 0.4 + 0.05 * columns / 184, {}
    for name, home in homes.items():
        centre, turn = home + complex(*rng.uniform(-7, 7, 2)), np.exp(1j * rng.uniform(-0.2, 0.2))
        at = (columns + 1j * rows - centre) / turn
        if name not in without:
            masks[name] = _SHAPES[shapes or name](at)
            dark = abs(at) < 6 if name == "ring" and not shapes else at.imag > 4
            image = np.where(masks[name], np.where(dark, 0.1, 0.9), image)
    image = ndimage.gaussian_filter(image, 0.6) + rng.normal(0, 0.01, image.shape)
    return (255 * image.clip(0, 1)).astype(np.uint8), masks


def trays(count, seed=0, **options):
    rng = np.random.default_rng(seed)
    return [tray(rng, **options)[0] for _ in range(count)]


def middle(mask):
    return tuple(np.argwhere(mask).mean(axis=0)[::-1])


def id_at(match, point):
    """The whole that is nearest."""
    return min(
        (part for part in match.parts if part.whole),
        key=lambda it: np.hypot(it.x - point[0], it.y - point[1]),
    ).id
