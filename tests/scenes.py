"""Generated images whose parts are known."""

import numpy as np
from scipy import ndimage

# x, y, half-width and half-height as fractions of the image, and brightness; later ones lie on top.
ROBOT = {
    "body": (0.5, 0.5, 0.34, 0.38, 0.7),
    "lamp": (0.36, 0.33, 0.07, 0.055, 0.1),
    "dial": (0.65, 0.38, 0.05, 0.08, 0.15),
    "slot": (0.5, 0.7, 0.15, 0.04, 0.2),
    "button": (0.44, 0.53, 0.05, 0.045, 1.0),
}
KITE = {
    "spar": (0.5, 0.22, 0.4, 0.07, 0.95),
    "left": (0.25, 0.62, 0.09, 0.24, 0.05),
    "right": (0.75, 0.75, 0.13, 0.11, 0.85),
    "knot": (0.58, 0.47, 0.06, 0.05, 0.0),
}


def scene(rng, parts=ROBOT, shape=(112, 92), shift=(0.0, 0.0), scale=1.0, angle=0.0, jitter=0.008):
    """A noisy 8-bit image of the parts in the given pose (degrees, clockwise), and each part's (x, y)."""
    height, width = shape
    centre = complex(width - 1, height - 1) / 2
    origin = centre + complex(shift[0] * width, shift[1] * height)
    turn = scale * np.exp(1j * np.radians(angle))
    rows, columns = np.indices(shape)
    canonical = (columns + 1j * rows - origin) / turn
    image = 0.4 + 0.6 * ndimage.gaussian_filter(rng.normal(size=shape), height / 20)
    places = {}
    for name, (x, y, half_width, half_height, brightness) in parts.items():
        dx, dy = rng.normal(0, jitter, 2)
        middle = complex((x - 0.5 + dx) * width, (y - 0.5 + dy) * height)
        offset = canonical - middle
        inside = (offset.real / (half_width * width)) ** 2 + (offset.imag / (half_height * height)) ** 2 <= 1
        image[inside] = brightness + rng.normal(0, 0.02)
        places[name] = ((origin + middle * turn).real, (origin + middle * turn).imag)
    image = ndimage.gaussian_filter(image, 0.6) + rng.normal(0, 0.015, shape)
    return (np.clip(image, 0, 1) * 255).astype(np.uint8), places


def scenes(count, seed=0, parts=ROBOT, shape=(112, 92)):
    """Images of the parts in slightly varying poses."""
    rng = np.random.default_rng(seed)
    return [
        scene(rng, parts, shape, rng.normal(0, 0.015, 2), rng.normal(1, 0.02), rng.normal(0, 2))[0]
        for _ in range(count)
    ]


def smooth_noise(count, seed=0, shape=(112, 92), blur=4.0):
    """Images with regions but no common structure."""
    rng = np.random.default_rng(seed)
    return [ndimage.gaussian_filter(rng.normal(size=shape), blur, mode="wrap") for _ in range(count)]


def part_at(snapshot, name, parts=ROBOT):
    """The index of the best part that has the place and size of a named one."""
    x, y, half_width, half_height, _ = parts[name]
    height, width = snapshot.shape
    major = max(half_width * width, half_height * height)
    for index, part in enumerate(snapshot.parts):
        off = np.hypot(part.x + 0.5 - x * width, part.y + 0.5 - y * height)
        if off < 3 and 0.75 < part.ellipse.major / major < 1.3:
            return index
    raise AssertionError(f"no part is the {name}")


def verdicts(learner):
    """The shares of 60 new robots, and of 20 that lack their dial, that a model calls odd."""
    broken = {name: part for name, part in ROBOT.items() if name != "dial"}
    return [
        np.mean([match.typical is False for match in learner.match_many(images)])
        for images in (scenes(60, seed=101), scenes(20, seed=102, parts=broken))
    ]


def on_ground(rng, shape, things):
    """A mottled ground with each of (parts, x, y, height, clockwise degrees) on it."""
    image = 0.4 + 0.6 * ndimage.gaussian_filter(rng.normal(size=shape), 6)
    rows, columns = np.indices(shape)
    for parts, x, y, height, angle in things:
        own = (columns + 1j * rows - complex(x, y)) / (height * np.exp(1j * np.radians(angle)))
        for across, down, half_width, half_height, brightness in parts.values():
            offset = own - complex((across - 0.5) * 92 / 112, down - 0.5) - complex(*rng.normal(0, 0.004, 2))
            inside = (offset.real / (half_width * 92 / 112)) ** 2 + (offset.imag / half_height) ** 2 <= 1
            image[inside] = brightness + rng.normal(0, 0.02)
    image = ndimage.gaussian_filter(image, 0.6) + rng.normal(0, 0.015, shape)
    return (np.clip(image, 0, 1) * 255).astype(np.uint8)


def dropped(count, seed=0, parts=ROBOT, most=180):
    """Things at any angle up to `most`, near the middle of a square; and their angles."""
    rng = np.random.default_rng(seed)
    angles = rng.uniform(-most, most, count)
    return [
        on_ground(rng, (150, 150), [(parts, *rng.normal(75, 3, 2), 112, angle)]) for angle in angles
    ], angles
