"""The demo's pictures: a stream that nobody has sorted, a scene to search, and a faulty item.

The photographs come with scikit-image: faces from Labeled Faces in the Wild (Huang, Ramesh, Berg and
Learned-Miller, 2007), gravel, grass, and NASA's Hubble eXtreme Deep Field. The rigid things are drawn here.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from skimage import data

from partwise_learner.images import LazyImage

CONTENTS = "faces, game pads and keys at any angle, clutter and dark frames, shuffled and unlabelled"

_SIDE = 112  # pixels, of a picture in the stream
_CANVAS = 400  # pixels, on which a thing is drawn before it is turned and made smaller
_FACES = 100  # the rest of the set is background
_THINGS, _CLUTTER, _DARK = 120, 40, 20  # pictures of each thing and each clutter, and dark; more take longer
_SCENE_SHAPE = 300, 480


class Place(NamedTuple):
    """A thing's centre, its size against the usual one, and its angle in degrees."""

    x: float
    y: float
    size: float
    angle: float


SCENE = [
    ("game pad", Place(95, 85, 1.3, 25)),
    ("game pad", Place(405, 150, 0.9, 250)),
    ("key", Place(245, 220, 1.3, 130)),
    ("face", Place(262, 78, 0.85, 0)),
    ("face", Place(85, 228, 1.0, 0)),
]


class Pictures(NamedTuple):
    """Neither the `scene`'s faces nor the `faulty` game pad, which lacks a button, is in the `stream`."""

    stream: list[LazyImage]
    scene: np.ndarray
    faulty: np.ndarray


class _Camera:
    """Takes pictures that differ by chance."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._gravel = rng, data.gravel() // 4

    def patch(self, photograph: np.ndarray, shape: tuple[int, int] = (_SIDE, _SIDE)) -> np.ndarray:
        top, left = self._rng.integers(np.subtract(photograph.shape, shape))
        return photograph[top : top + shape[0], left : left + shape[1]]

    def on_gravel(self, shape: tuple[int, int], things: list[tuple[Image.Image, Place]]) -> np.ndarray:
        rng = self._rng
        picture = Image.fromarray(self.patch(self._gravel, shape) + np.uint8(rng.integers(50, 80)))
        for thing, (x, y, size, angle) in things:
            side = round(size * _SIDE)
            turned = thing.rotate(angle, Image.Resampling.BILINEAR).resize((side, side))
            picture.paste(turned, (round(x - side / 2), round(y - side / 2)), turned)
        return _pixels(np.asarray(picture) * rng.uniform(0.85, 1) + rng.normal(0, 2, shape))

    def dropped(self, thing: Image.Image) -> np.ndarray:
        x, y = _SIDE * self._rng.uniform(0.44, 0.56, 2)
        place = Place(x, y, self._rng.uniform(0.92, 1.05), self._rng.uniform(0, 360))
        return self.on_gravel((_SIDE, _SIDE), [(thing, place)])


def pictures(seed: int = 1) -> Pictures:
    rng = np.random.default_rng(seed)
    camera, things = _Camera(rng), {"game pad": _game_pad(), "key": _key()}
    faces = [
        Image.fromarray(_pixels(255 * face)).resize((_SIDE, _SIDE)) for face in data.lfw_subset()[:_FACES]
    ]
    scene = [(faces.pop().convert("LA") if name == "face" else things[name], place) for name, place in SCENE]
    stream = [
        *(np.asarray(face)[:, ::step] for face in faces for step in (1, -1)),
        *(camera.dropped(thing) for thing in things.values() for _ in range(_THINGS)),
        *(
            camera.patch(photograph)
            for photograph in [data.grass(), data.hubble_deep_field()[..., 1]] * _CLUTTER
        ),
        *_pixels(rng.normal(3, 1, (_DARK, _SIDE, _SIDE))),
    ]
    order = enumerate(rng.permutation(len(stream)), 1)
    shuffled = [LazyImage(f"picture {number}", stream[row]) for number, row in order]
    return Pictures(shuffled, camera.on_gravel(_SCENE_SHAPE, scene), camera.dropped(_game_pad(buttons=1)))


def _pixels(values: np.ndarray) -> np.ndarray:
    return values.clip(0, 255).astype(np.uint8)


def _game_pad(buttons: int = 2) -> Image.Image:
    thing = Image.new("LA", (_CANVAS, _CANVAS))
    pen = ImageDraw.Draw(thing)
    pen.rounded_rectangle((40, 110, 360, 290), 70, (205, 255))
    pen.rectangle((70, 185, 160, 215), (30, 255))
    pen.rectangle((100, 155, 130, 245), (30, 255))
    pen.rounded_rectangle((165, 130, 235, 160), 12, (110, 255))
    for centre in [(255, 232), (308, 180)][:buttons]:
        pen.circle(centre, 25, (45, 255))
    return thing


def _key() -> Image.Image:
    thing = Image.new("LA", (_CANVAS, _CANVAS))
    pen = ImageDraw.Draw(thing)
    teeth = [(340, 235), (315, 212), (290, 240), (260, 212), (235, 240)]
    pen.polygon([(170, 170), (345, 170), (365, 195), *teeth, (170, 240)], (230, 255))
    pen.circle((115, 200), 80, (20, 255))
    pen.circle((85, 200), 24, (0, 0))
    pen.rounded_rectangle((130, 160, 162, 240), 14, (190, 255))
    return thing
