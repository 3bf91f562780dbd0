"""The figures of Perrin et al., of a model's leading category. `show_*` fill a panel; `draw_*` a figure."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.image import AxesImage

from ..errors import BadInput
from ..images import ImageLike, Shape, frame_shape, to_frame, whole_frame
from ..images.framing import as_lazy
from ..maps import SHAPE_THRESHOLD, match_maps
from ..model.learner import Learner
from ..model.prepared import Prepared, View
from ..model.recognition import recognise
from ..parts.catalogue import MAPPED
from ..regions import Borders
from ..regions.tree import AREA, SUM_GRAY
from ..results import Snapshot
from ..status import as_shown
from ..wording import plural, tail
from .canvas import Figure, panel_size, panels, show
from .palette import part_colour
from .parts import draw_snapshot
from .shapes import Shape as Drawn
from .shapes import ellipse_of, show_shapes

_SHAPES_A_ROW = 15


def draw_parts(learner: Learner, image: ImageLike | None = None) -> Figure:
    """The parts' outlines, at their places in the model's frame, over an image or the mean image."""
    return draw_snapshot(as_shown(learner.snapshot(), learner.frozen), _background(learner, image))


def draw_segmentation(learner: Learner, image: ImageLike | None = None) -> Figure:
    """An image, by default the mean image, and its regions at each scale."""
    view, scales = _view(learner, image), learner.settings.scales
    figure, (first, *others) = panels(scales + 1, 5, panel_size(view.gray.shape))
    figure.suptitle(f"Segmentation of {_name(image)}", parse_math=False)
    show(first, view.pixels, view.gray.shape)
    for scale, panel in enumerate(others):
        show_segmentation(panel, view, scale)
        panel.set_title(f"scale {scale}: {np.diff(view.regions.tree.first)[scale]} regions")
    return figure


def draw_histogram(learner: Learner, image: ImageLike | None = None) -> Figure:
    """An image, by default the mean image, and the gradients on its regions' borders, with T_gr."""
    view = _view(learner, image)
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    picture, chart = figure.subplots(1, 2, width_ratios=[1, 2])
    figure.suptitle(f"Border gradients of {_name(image)}", parse_math=False)
    picture.set_axis_off()
    show(picture, view.pixels, view.gray.shape)
    _show_histogram(chart, view.regions.borders)
    return figure


def draw_frequencies(learner: Learner) -> Figure:
    """For each scale, how often each pixel has been matched by its 25 most frequent regions."""
    maps = match_maps(learner).scales
    width, height = panel_size(maps.shape[1:])
    figure, axes = panels(len(maps), 4, (width, height + 0.5))
    figure.suptitle(f"Times each pixel is matched, per image, by the {MAPPED} most frequent regions")
    for scale, panel in enumerate(axes):
        figure.colorbar(show_map(panel, maps[scale]), location="bottom", shrink=0.8, pad=0.03)
        panel.set_title(f"scale {scale}")
    return figure


def draw_shapes(learner: Learner, image: ImageLike | None = None) -> Figure:
    """For each scale: the composite of its parts' shapes, their ellipses, and each one's map and shape.

    The ellipses lie over an image, by default the mean image.

    Examples
    --------
    >>> from skimage.data import lfw_subset
    >>> from partwise_learner import Learner
    >>> from partwise_learner.figures.paper import draw_shapes
    >>> faces = lfw_subset()[:100]
    >>> learner = Learner()
    >>> learner.learn_many(faces[:60])
    60
    >>> draw_shapes(learner).savefig("shapes.png")
    """
    maps, snapshot, background = match_maps(learner), learner.snapshot(), _background(learner, image)
    shape, shapes = maps.scales.shape[1:], maps.shapes
    colours = [part_colour(part.id) for part in snapshot.parts]
    by_scale = [
        [row for row, part in enumerate(snapshot.parts) if part.scale == scale]
        for scale in range(len(maps.scales))
    ]
    columns = min(max(1, *map(len, by_scale)), _SHAPES_A_ROW)
    bands = [
        (scale, rows, rows[first : first + columns])
        for scale, rows in enumerate(by_scale)
        for first in range(0, len(rows), columns)
    ]
    width = 0.28 * panel_size(shape)[0]
    height = width * shape[0] / shape[1] + 0.2
    size = max(width * (columns + 4), 7.5), 2 * height * len(bands) + 0.6
    figure = Figure(figsize=size, dpi=120)
    figure.suptitle(
        f"{plural(len(shapes), 'part')}: how often each pixel is matched, "
        f"and the shape at {SHAPE_THRESHOLD:.0%} of the maximum",
        y=1 - 0.1 / size[1],
    )
    grid = figure.add_gridspec(2 * max(len(bands), 1), columns + 4, wspace=0.08, hspace=0.25)
    grid.update(left=0.01, right=0.99, bottom=0.1 / size[1], top=1 - 0.58 / max(size[1], 1))

    def panel(rows: int | slice, columns: int | slice, title: str = "") -> Axes:
        axes = figure.add_subplot(grid[rows, columns], xticks=[], yticks=[])
        axes.set_title(title, fontsize=8, pad=3)
        return axes

    for band, (scale, rows, shown) in enumerate(bands):
        if shown[0] == rows[0]:
            both = slice(2 * band, 2 * band + 2)
            _show_composite(
                panel(both, slice(0, 2), f"scale {scale}: shapes"),
                shapes[rows],
                [colours[row] for row in rows],
            )
            show_ellipses(panel(both, slice(2, 4), "ellipses"), snapshot, scale, background)
        for column, row in enumerate(shown, 4):
            part = snapshot.parts[row]
            show_map(panel(2 * band, column, f"{part.id}: {part.frequency:.0%}"), maps.parts[row])
            _show_composite(panel(2 * band + 1, column), shapes[[row]], [colours[row]])
    return figure


def show_segmentation(panel: Axes, image: View, scale: int) -> None:
    """Each region in its mean gray, with its border."""
    labels, moments = image.regions.tree.label_map(scale), image.regions.tree.moments
    panel.imshow((moments[:, SUM_GRAY] / moments[:, AREA])[labels], cmap="gray", vmin=0, vmax=255)
    upright = [[(x + 0.5, y - 0.5), (x + 0.5, y + 0.5)] for y, x in np.argwhere(np.diff(labels, axis=1))]
    level = [[(x - 0.5, y + 0.5), (x + 0.5, y + 0.5)] for y, x in np.argwhere(np.diff(labels, axis=0))]
    panel.add_collection(LineCollection(upright + level, colors="#ffb000", linewidths=0.6), autolim=False)


def show_ellipses(panel: Axes, snapshot: Snapshot, scale: int, image: ImageLike | None = None) -> None:
    """One scale's parts, over an image or the mean image."""
    background = snapshot.mean_image if image is None else _in_frame(image, snapshot.shape)
    show(panel, background, snapshot.shape or (1, 1))
    parts = [part for part in snapshot.parts if part.scale == scale]
    show_shapes(panel, [Drawn(ellipse_of(part), part_colour(part.id)) for part in parts])


def show_map(panel: Axes, frequencies: np.ndarray) -> AxesImage:
    """The darker a pixel, the more often it has been matched."""
    return panel.imshow(frequencies, cmap="gray_r", vmin=0, vmax=frequencies.max() or 1)


def _in_frame(image: ImageLike, shape: Shape | None) -> np.ndarray:
    """An image's pixels as a model of this shape sees them, with black where it does not fill the frame."""
    frame = to_frame(image, shape)
    (left, top), (height, width) = frame.corner, frame.pixels.shape[:2]
    padded = np.zeros((*frame.shape, *frame.pixels.shape[2:]), np.uint8)
    padded[top : top + height, left : left + width] = frame.pixels
    return padded


def _show_composite(panel: Axes, shapes: np.ndarray, colours: list[str]) -> None:
    """Smaller shapes lie on top."""
    picture = np.ones((*shapes.shape[1:], 4))
    for number in np.argsort(-shapes.sum(axis=(1, 2)), kind="stable"):
        picture[shapes[number]] = to_rgba(colours[number])
    panel.imshow(picture)


def _show_histogram(chart: Axes, borders: Borders) -> None:
    counts = borders.histogram
    last = max(int(np.searchsorted(counts.cumsum(), 0.995 * counts.sum())), borders.threshold) + 1
    chart.bar(range(last), counts[:last], width=1, color="#7a8794")
    chart.axvline(borders.threshold - 0.5, color="#d1362f", label=f"$T_{{gr}}$ = {borders.threshold}")
    chart.set(xlabel="gradient across the border (gray levels)", ylabel="border points")
    chart.spines[["top", "right"]].set_visible(False)
    chart.legend(frameon=False)


def _view(learner: Learner, image: ImageLike | None) -> View:
    """As the leading category sees an image: cut out and turned, if that is how its objects come."""
    if image is None and (mean := learner.snapshot().mean_image):
        return Prepared(whole_frame(np.asarray(mean)), learner.settings).view(learner.categories[0].shape)
    if image is None:
        cause = "has found no kind of object" if learner.images else "is empty"
        raise BadInput(f"the model {cause}, so it has no mean image; choose an image")
    picture = Prepared(whole_frame(image), learner.settings)
    if not learner.categories:
        return picture.view(learner.settings.shape or frame_shape(picture.frame.shape))
    if learner.categories[0].aligner.searches:
        return recognise(learner.categories[:1], picture, False).sight.alignment.view
    return picture.view(learner.categories[0].shape)


def _background(learner: Learner, image: ImageLike | None) -> np.ndarray | None:
    return None if image is None else _in_frame(_view(learner, image).pixels, learner.shape)


def _name(image: ImageLike | None) -> str:
    name = "the mean image" if image is None else as_lazy(image).source or "the image"
    return tail(name, 60)
