"""Matches over their pictures."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..results import Match, part_label
from ..wording import VERDICTS, tail
from .canvas import LEAST_WIDTH, Figure, panel_size, panels, show, show_box
from .heat import FLAW_COLOUR, show_heat
from .palette import FAULT_PENS, VERDICT_COLOURS, part_colour
from .parts import BEST
from .shapes import Shape, corners_of, show_shapes

_CAPTIONED = 5  # objects of one scene, the odd ones first; more would crowd out the picture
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


def draw_match(match: Match, image: np.ndarray | None = None) -> Figure:
    """The box, the best parts and any faults, over the caller's image at any resolution.

    Examples
    --------
    >>> from skimage.data import lfw_subset
    >>> from partwise_learner import Learner
    >>> from partwise_learner.figures.matches import draw_match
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
    width = max(zoom * width, LEAST_WIDTH / max(len(scenes), 1))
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
    panel.set_title(tail(scene.name or "", int(0.8 * _LETTERS_AN_INCH * width)), fontsize=9, parse_math=False)
    shapes, several = [], len(scene.matches) > 1
    for number, match in enumerate(scene.matches, 1):
        tag = (f"{number}: " if several else "") + VERDICTS[match.typical]
        show_heat(panel, match)
        if match.category is not None:  # the nearest kind's parts say nothing of a stranger
            shapes += _located(panel, match, several)
        show_box(panel, match.box, VERDICT_COLOURS[match.typical], tag)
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
        verdict = VERDICTS[match.typical] + (f": {match.reason}" if match.reason else "")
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
