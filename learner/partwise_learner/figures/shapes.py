"""Parts as lightly filled outlines, with labels that keep clear of each other and of marked points."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from contourpy import contour_generator
from matplotlib import patches
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox, BboxBase
from scipy import ndimage

from ..results import LocatedPart, Part, Patch, Sighting

_FILL = 0.22  # more hides the picture
_DOT = 4  # points across a mark
# Where a label may go, in its own heights from its part: nearest first, and upright before sideways.
_SPOTS = sorted(
    (complex(x, y) for x in range(-6, 7) for y in range(-6, 7)), key=lambda at: abs(at + 0.2 * at.real)
)


class Shape(NamedTuple):
    """(n, 2) corners, and how to draw them. A single corner is a marked point."""

    corners: np.ndarray
    colour: str
    label: str = ""
    line: str = "-"


def corners_of(part: Part | LocatedPart | Sighting) -> np.ndarray:
    """Its outline, or that of its mask; failing both, its ellipse."""
    if part.outline:
        return np.array(part.outline)
    if isinstance(part, LocatedPart) and part.patch and np.any(part.patch.picture):
        return _traced(part.patch)
    return ellipse_of(part)


def ellipse_of(part: Part | LocatedPart | Sighting) -> np.ndarray:
    circle, shape = np.exp(2j * np.pi * np.arange(40) / 40), part.ellipse
    ring = (shape.major * circle.real + 1j * shape.minor * circle.imag) * np.exp(1j * np.radians(shape.angle))
    return np.column_stack([part.x + ring.real, part.y + ring.imag])


def top_of(corners: np.ndarray) -> np.ndarray:
    """The corner that a label points at, since the middle of a ring or a crescent is another part's."""
    return corners[(corners[:, 1] + 0.5 * abs(corners[:, 0] - corners[:, 0].mean())).argmin()]


def show_shapes(panel: Axes, shapes: Sequence[Shape]) -> None:
    """Small shapes lie on top, and the first have first choice of a place for their labels."""
    for shape in sorted(shapes, key=lambda shape: -np.ptp(shape.corners, axis=0).prod()):
        fill = to_rgba(shape.colour, _FILL * (shape.line == "-"))
        panel.add_artist(
            patches.Polygon(shape.corners, fc=fill, ec=shape.colour, linestyle=shape.line, linewidth=1.2)
        )
    marks = [shape.corners[0] for shape in shapes if len(shape.corners) == 1]
    for x, y in marks:
        panel.plot(x, y, "o", markersize=_DOT, color="white", mec="black", scalex=False, scaley=False)
    panel.add_artist(_Spacer(panel, [_label(panel, shape) for shape in shapes if shape.label], marks))


def _traced(patch: Patch) -> np.ndarray:
    (left, top, width, height), pixels = patch.box, np.pad(np.asarray(patch.picture) > 0, 2)
    smooth = ndimage.gaussian_filter(pixels.astype(float), 0.6)
    lines: Any = contour_generator(z=smooth).lines(smooth.max() / 2)
    return (max(lines, key=len)[:-1] - 1.5) * (width, height) / patch.picture.shape[::-1] + (
        left - 0.5,
        top - 0.5,
    )


def _label(panel: Axes, shape: Shape) -> Annotation:
    (left, right), (bottom, top), (x, y) = panel.get_xlim(), panel.get_ylim(), top_of(shape.corners)
    return panel.annotate(
        shape.label,
        (np.clip(x, left, right), np.clip(y, top, bottom)),
        (0, 0),
        textcoords="offset points",
        ha="center",
        va="center",
        fontsize=7,
        parse_math=False,
        bbox={"facecolor": shape.colour, "linewidth": 0, "pad": 1},
        arrowprops={"arrowstyle": "-", "color": shape.colour, "linewidth": 0.7, "shrinkA": 0, "shrinkB": 0},
        in_layout=False,
    )


class _Spacer(Artist):
    """Moves labels apart just before they are drawn, when the layout has fixed the panel's size."""

    def __init__(self, panel: Axes, labels: list[Annotation], marks: list[np.ndarray]) -> None:
        super().__init__()
        self._panel, self._labels, self._marks = panel, labels, marks
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        room, point = self._panel.bbox, float(np.asarray(renderer.points_to_pixels(1.0)))
        dots = map(self._panel.transData.transform, self._marks)
        taken: list[BboxBase] = [Bbox([dot, dot]).padded(_DOT * point / 2) for dot in dots]
        for label in self._labels:
            label.xyann = (0, 0)
            label.update_positions(renderer)
            box = super(Annotation, label).get_window_extent(renderer).padded(1.5 * point)
            spots = [(at, box.translated(at.real * box.height, at.imag * box.height)) for at in _SPOTS]
            free = (
                spot
                for spot in spots
                if room.contains(*spot[1].min)
                and room.contains(*spot[1].max)
                and not spot[1].count_overlaps(taken)
            )
            at, moved = next(free, spots[0])
            label.xyann = at.real * box.height / point, at.imag * box.height / point
            taken.append(moved)
