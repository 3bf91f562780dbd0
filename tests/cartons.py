"""Generated colour pictures of a steady product, whose label has some play, and flaws to paint on them."""

from functools import cache

import numpy as np
from PIL import Image
from scipy import ndimage

from partwise_learner import Learner

SHAPE = 200, 240
FILLINGS = (200, 150, 40), (120, 40, 50)
# Top, left, height and width, on an upright carton in the middle of its picture.
SPOT, DATE, LABEL = (98, 150, 6, 6), (138, 66, 12, 40), (56, 76, 34, 60)


def window(box):
    top, left, height, width = box
    return np.s_[top : top + height, left : left + width]


def spot(canvas, rng, box=SPOT):
    canvas[window(box)] = 0


def date(canvas, rng):
    canvas[window(DATE)] = 255 * np.kron(rng.random((4, 10)) > 0.5, np.ones((3, 4)))[..., None]


def carton(rng, *flaws, shift=None, angle=0.0, inverted=False):
    """Each flaw paints the upright carton, before it is shifted (down, across) and turned anticlockwise."""
    canvas = np.full((*SHAPE, 3), 25.0)
    canvas[40:160, 55:185], canvas[46:154, 61:179] = 170, FILLINGS[rng.integers(2)]
    canvas[24:40, 150:172], canvas[112:128, 76:92], canvas[120:146, 130:168] = 210, 240, (40, 90, 200)
    label = np.full((*LABEL[2:], 3), 235.0)
    label[7:27, 6:54] = (
        235 - 200 * np.kron(np.random.default_rng(0).random((5, 12)) > 0.55, np.ones((4, 4)))[..., None]
    )
    down, across = rng.integers(-3, 4, 2)
    canvas[window((LABEL[0] + down, LABEL[1] + across, *LABEL[2:]))] = (
        label[::-1, ::-1] if inverted else label
    )
    for flaw in flaws:
        flaw(canvas, rng)
    down, across = rng.uniform(-5, 5, 2) if shift is None else shift
    picture = Image.fromarray(canvas.astype(np.uint8)).rotate(
        angle, Image.Resampling.BICUBIC, translate=(across, down), fillcolor=(25, 25, 25)
    )
    pixels = ndimage.gaussian_filter(np.asarray(picture, float), (0.7, 0.7, 0)) * rng.uniform(0.93, 1.03)
    return (pixels + rng.normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)


def cartons(count, *flaws, seed=0, **options):
    rng = np.random.default_rng(seed)
    return [carton(rng, *flaws, **options) for _ in range(count)]


@cache
def _model_bytes():
    learner = Learner()
    learner.learn_many(cartons(100))
    learner.freeze()
    return learner.to_bytes()


def carton_model():
    """A frozen model of 100 good cartons."""
    return Learner.from_bytes(_model_bytes())


def odd_share(model, images):
    return np.mean([match.typical is False for match in model.match_many(images)])


def holds(box, x, y):
    return box[0] <= x <= box[0] + box[2] and box[1] <= y <= box[1] + box[3]
