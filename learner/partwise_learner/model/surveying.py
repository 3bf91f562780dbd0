"""When a category looks for wholes: in its first pictures, and then ever more rarely."""

import numpy as np
from PIL import Image

from ..images import Shape
from ..parts.finder import PartFinder
from ..parts.survey import SURVEYED, survey
from ..pose.grid import shrink_for
from .aligner import Alignment

_GROWTH, _LONGEST_GAP = 6, 1000  # between surveys, each of which may take as long as 200 images
_SOUND = 0.95  # the frequency from which a whole is left as it is; any other is learned anew if it can be


class Surveyor:
    """Gathers `pictures`, each (h, w, 1 or 3), from the category's image number `begins`."""

    def __init__(self, shape: Shape) -> None:
        self._shape, self.shrink = shape, shrink_for(shape)
        self.size = shape[0] // self.shrink, shape[1] // self.shrink
        self.pictures: list[np.ndarray] = []
        self.begins = 0

    def learn(self, alignment: Alignment, colour: bool, images: int, finder: PartFinder) -> None:
        """Keep a picture, if it is time, and survey once there are enough."""
        if images < self.begins:
            return
        self.pictures.append(self._upright(alignment, colour))
        if len(self.pictures) == SURVEYED:
            pictures, self.pictures = self.pictures, []
            self.begins = min(_GROWTH * images, images + _LONGEST_GAP)
            if len({picture.shape for picture in pictures}) > 1:
                pictures = [np.atleast_3d(np.asarray(_image(each).convert("L"))) for each in pictures]
            sound = finder.wholes.take(finder.wholes.frequency >= _SOUND)
            finder.add_wholes(
                survey(np.array(pictures), sound.resized(1 / self.shrink)).resized(self.shrink), images
            )

    def _upright(self, alignment: Alignment, colour: bool) -> np.ndarray:
        """The view with the object's shift, size and tilt taken out. Its bend stays, for a whole is rigid."""
        view, warp, _ = alignment
        (height, width), turn = self.size, complex(warp[1]) * self.shrink
        # The rim goes on for as far as the frame may overhang. Pillow counts from a pixel's corner.
        margin, pixels = max(self._shape) // 2, np.atleast_3d(view.pixels if colour else view.gray)
        origin = (
            complex(warp[0]) - turn * complex(width, height) / 2 - view.corner + (margin + 0.5) * (1 + 1j)
        )
        padded = _image(np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)), "edge"))
        matrix = turn.real, -turn.imag, origin.real, turn.imag, turn.real, origin.imag
        upright = padded.transform((width, height), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
        return np.atleast_3d(np.asarray(upright))


def _image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])
