"""Each category's parts over its mean image, and matches over their pictures."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import patches, patheffects
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..results import Box, CategorySnapshot, Match, Part, Snapshot, part_label
from .canvas import Figure, panels
from .heat import FLAW_COLOUR, show_heat
from .palette import FAULT_PENS, part_colour
from .shapes import Shape, corners_of, show_shapes

BEST = 12  # parts in a panel; more hide each other
VERDICT_COLOURS = {True: "#1f9d4d", False: "#e02b2b", None: "#2f7fe0"}
_VERDICTS = {True: "typical", False: "odd", None: "no verdict"}
_CAPTIONED = 5  # objects of one scene, the odd ones first; more would crowd out the picture
_LEAST_WIDTH = 5.0  # inches, which a title or the key needs
_LETTERS_AN_INCH, _LINE_HEIGHT = 16, 0.14  # of a caption
_RIM = [patheffects.withStroke(linewidth=3, foreground="gray")]  # shows a white line on the page


class Scene(NamedTuple):
    """A picture at any resolution, or None for darkness, and the match of each object in it."""

    name: str | None
    image: np.ndarray | None
    matches: Sequence[Match]

    @property
    def shape(self) -> tuple[int, int]:
        if self.matches:
            return self.matches[0].source_shape
        return (1, 1) if self.image is None else (self.image.shape[0], self.image.shape[1])


def draw_snapshot(snapshot: Snapshot, background: np.ndarray | None = None) -> Figure:
    """For each category, its wholes or its best parts, then its details scale by scale, over its mean image.

    A scale with no details has no panel. `background` replaces the leading category's mean image.
    """
    images, shape = f"from {snapshot.images} images: {snapshot.status}", snapshot.shape
    if len(snapshot.categories) > 1:
        title, figure = (
            f"{len(snapshot.categories)} categories {images}",
            _draw_categories(snapshot, background),
        )
    elif snapshot.mean_image and shape:
        title = f"{len(snapshot.parts)} parts {images}"
        groups, (width, height) = _groups(snapshot.parts), panel_size(shape)
        size = max(width, _LEAST_WIDTH / len(groups)), height
        figure, axes = panels(len(groups), 5 if shape[0] > 0.7 * shape[1] else 3, size)
        _show_parts(axes, groups, snapshot.mean_image if background is None else background, shape)
        for category in snapshot.categories:
            _show_box(axes[0], category.box, "white")
    else:
        title, (figure, [panel]) = f"No parts {images}", panels(1, 1, (7.0, 2.0))
        why = "No kind of object has been found" if snapshot.images else "The model has learned no images"
        panel.text(0.5, 0.5, f"{why}, so there is nothing to draw.", ha="center", va="center", color="gray")
    figure.suptitle(title)
    if snapshot.advice:
        advice = textwrap.fill(snapshot.advice, int(11 * figure.get_figwidth()))
        figure.supxlabel(advice, fontsize=10, color=VERDICT_COLOURS[False])
    return figure


def _draw_categories(snapshot: Snapshot, background: np.ndarray | None) -> Figure:
    count, side = max(len(_groups(each.parts)) for each in snapshot.categories), 2.3
    heights = [side * min(each.shape[0] / each.shape[1], 1.2) + 0.7 for each in snapshot.categories]
    figure = Figure(figsize=(max(side * count, 7.0), sum(heights) + 0.4), layout="constrained")
    bands = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for band, category in zip(bands, snapshot.categories, strict=True):
        band.suptitle(_heading(category), x=0.005, ha="left", fontsize=11, fontweight="bold")
        groups = _groups(category.parts)
        axes = [band.add_subplot(1, count, column + 1) for column in range(len(groups))]
        replaced = background is not None and band is bands[0]
        _show_parts(axes, groups, background if replaced else category.mean_image, category.shape)
        _show_box(axes[0], category.box, "white")
    return figure


def _heading(category: CategorySnapshot) -> str:
    share, parts = f"share {category.share:.0%}", f"{len(category.parts)} parts"
    return f"Category {category.id}: {share}, {parts}, {category.status}"


def _groups(parts: list[Part]) -> dict[str, list[Part]]:
    """Each panel's parts, by its title."""
    wholes = [part for part in parts if part.whole]
    groups = {"wholes": wholes} if wholes else {"parts": parts}
    for scale in sorted({part.scale for part in parts if not part.whole}):
        groups[f"scale {scale}"] = [part for part in parts if part.scale == scale and not part.whole]
    return groups


def _show_parts(
    axes: list[Axes], groups: dict[str, list[Part]], picture: object, shape: tuple[int, int]
) -> None:
    for panel, (title, group) in zip(axes, groups.items(), strict=True):
        shown = group if title == "wholes" else group[:BEST]
        panel.set_axis_off()
        panel.set_title(
            title + (f": best {len(shown)} of {len(group)}" if len(shown) < len(group) else ""), fontsize=10
        )
        show(panel, picture, shape)
        show_outlines(panel, shown)


def show_outlines(panel: Axes, parts: Sequence[Part]) -> None:
    """Each part's usual outline, in its colour and with its label."""
    show_shapes(
        panel, [Shape(corners_of(it), part_colour(it.id), part_label(it.id, it.name)) for it in parts]
    )


def draw_match(match: Match, image: np.ndarray | None = None) -> Figure:
    """The box, the best parts and any faults, over the caller's image at any resolution.

    Examples
    --------
    >>> from skimage.data import lfw_subset
    >>> from partwise_learner import Learner
    >>> from partwise_learner.figures.parts import draw_match
    >>> faces = lfw_subset()[:100]
    >>> learner = Learner()
    >>> learner.learn_many(faces[:60])
    60
    >>> figure = draw_match(learner.match_one(faces[95], masks=True), faces[95])
    >>> figure.savefig("match.png")
    """
    return draw_matches([(match, image)])


def draw_matches(matches: Sequence[tuple[Match, np.ndarray | None]]) -> Figure:
    """One panel for each match and its image."""
    return draw_scenes([Scene(match.source, image, [match]) for match, image in matches])


def draw_scenes(scenes: Sequence[Scene]) -> Figure:
    """One panel for each picture, with all that `find` has found in it."""
    width, height = panel_size(scenes[0].shape if scenes else (1, 1))
    zoom = 1.8 if len(scenes) < 3 else 1.1
    width = max(zoom * width, _LEAST_WIDTH / max(len(scenes), 1))
    lines = max((_caption(scene, width).count("\n") + 1 for scene in scenes), default=0)
    figure, axes = panels(
        len(scenes), 6 if width < 3 else 4, (width, zoom * (height - 0.3) + _LINE_HEIGHT * lines)
    )
    for panel, scene in zip(axes, scenes, strict=False):
        show_scene(panel, scene, width)
    add_key(figure)
    # The layout counts on slack above a picture for its title, and then takes that slack away.
    figure.set_layout_engine("constrained", rect=(0, 0, 1, 1 - _LINE_HEIGHT / figure.get_figheight()))
    figure.draw_without_rendering()  # it also needs a second round
    return figure


def show_scene(panel: Axes, scene: Scene, width: float) -> None:
    """Each object's box and parts, with the verdicts beneath, in a panel `width` inches wide."""
    panel.set_axis_off()
    panel.set_anchor("S")  # or the layout would count on slack under the picture to hold the caption
    show(panel, scene.image, scene.shape)
    name, room = scene.name or "", int(0.8 * _LETTERS_AN_INCH * width)
    panel.set_title(name if len(name) <= room else f"…{name[1 - room :]}", fontsize=9, parse_math=False)
    shapes, several = [], len(scene.matches) > 1
    for number, match in enumerate(scene.matches, 1):
        tag = (f"{number}: " if several else "") + _VERDICTS[match.typical]
        show_heat(panel, match)
        shapes += _located(panel, match, several)
        _show_box(panel, match.box, VERDICT_COLOURS[match.typical], tag)
    show_shapes(panel, shapes)
    beneath: dict[str, Any] = {
        "xycoords": "axes fraction",
        "textcoords": "offset points",
        "ha": "center",
        "va": "top",
    }
    panel.annotate(_caption(scene, width), (0.5, 0), (0, -4), fontsize=8, parse_math=False, **beneath)


def add_key(figure: Figure) -> None:
    """What the outlines of a match mean."""
    styles: dict[str, tuple[str, Any]] = {"found": ("gray", "-"), "not found": ("gray", ":"), **FAULT_PENS}
    styles["flaw"] = FLAW_COLOUR, "-"
    keys = [
        Line2D([], [], color=colour, linestyle=line, label=name, path_effects=_RIM * (colour == "#ffffff"))
        for name, (colour, line) in styles.items()
    ]
    figure.legend(
        handles=keys, loc="outside lower center", ncols=len(keys), frameon=False, fontsize=8, columnspacing=1
    )


def _caption(scene: Scene, width: float) -> str:
    lines = []
    numbered = sorted(enumerate(scene.matches, 1), key=lambda pair: pair[1].typical is not False)
    for number, match in numbered[:_CAPTIONED]:
        figures = [  # each kept on one line
            f"score\xa0{match.score:.2f}",
            *([] if match.threshold is None else [f"threshold\xa0{match.threshold:.2f}"]),
            *([] if match.category is None else [f"category\xa0{match.category}"]),
        ]
        verdict = _VERDICTS[match.typical] + (f": {match.reason}" if match.reason else "")
        lines += (
            [f"{number}. {verdict} ({', '.join(figures)})"]
            if len(numbered) > 1
            else [verdict, ", ".join(figures)]
        )
    if len(numbered) > _CAPTIONED:
        lines.append(f"and {len(numbered) - _CAPTIONED} more")
    wrapped = (textwrap.fill(line, int(_LETTERS_AN_INCH * width), max_lines=4) for line in lines)
    return "\n".join(wrapped) or "no object is found"


def _located(panel: Axes, match: Match, crowded: bool) -> list[Shape]:
    """The faults, the marks, then the wholes or else the best parts. Arrows are drawn at once."""
    best = BEST // 2 if crowded or match.typical is False else BEST
    moved, faults, others = {sighting.id: sighting for sighting in match.displaced}, [], []
    for rank, part in enumerate(match.parts):
        label = part_label(part.id, part.name)
        if there := moved.get(part.id):
            colour, line = FAULT_PENS["displaced"]
            faults.append(Shape(corners_of(there), colour, label, line))
            panel.annotate(
                "", (there.x, there.y), (part.x, part.y), arrowprops={"arrowstyle": "->", "color": colour}
            )
        elif part.id in match.missing:
            colour, line = FAULT_PENS["missing"]
            faults.append(Shape(corners_of(part), colour, label, line))
        elif part.whole or part.name or (rank < best and not match.parts[0].whole):
            label = "" if crowded and not part.name else label  # numbers would cover the verdicts
            others.append(Shape(corners_of(part), part_colour(part.id), label, "-" if part.found else ":"))
    colour, line = FAULT_PENS["unexpected"]
    faults += [Shape(corners_of(sighting), colour, line=line) for sighting in match.unexpected]
    return faults + [Shape(np.array([point]), "white", name) for name, point in match.marks.items()] + others


def _show_box(panel: Axes, box: Box, colour: str, tag: str = "") -> None:
    """Held within the picture, where a box that overhangs would not be seen."""
    (left, right), (bottom, top) = panel.get_xlim(), panel.get_ylim()
    x = np.clip([box[0] - 0.5, box[0] + box[2] - 0.5], left, right)
    y = np.clip([box[1] - 0.5, box[1] + box[3] - 0.5], top, bottom)
    line = {"linewidth": 2.0} if tag else {"linewidth": 1.0, "linestyle": "--"}
    panel.add_patch(
        patches.Rectangle((x[0], y[0]), np.ptp(x), np.ptp(y), fill=False, color=colour, clip_on=False, **line)
    )
    if tag:
        ground = {"facecolor": colour, "linewidth": 0, "pad": 1.5}
        panel.text(x[0], y[0], tag, color="white", fontsize=7, va="top", bbox=ground, clip_on=True)


def panel_size(shape: tuple[int, int]) -> tuple[float, float]:
    """Inches for a picture of this (height, width), with room for a title."""
    stretch = min(max(shape[1] / shape[0], 0.3), 3.0) ** 0.5
    return 2.9 * stretch, 2.9 / stretch + 0.6


def show(panel: Axes, picture: object, shape: tuple[int, int]) -> None:
    """Spread a picture, or darkness if None, over axes that count pixels of `shape`."""
    extent = (-0.5, shape[1] - 0.5, shape[0] - 0.5, -0.5)
    pixels = np.zeros((1, 1)) if picture is None else np.asarray(picture)
    panel.imshow(pixels, cmap="gray", extent=extent, interpolation="bilinear")
    panel.set(xlim=extent[:2], ylim=extent[2:])
