"""Parts, faults and heat over pictures, in a picture's own pixels. templates/drawing.html draws them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from partwise_learner.figures import palette
from partwise_learner.figures.heat import FLAW_COLOUR, heat_colours
from partwise_learner.figures.shapes import corners_of, top_of
from partwise_learner.results import (
    AnyPart,
    Box,
    CategorySnapshot,
    LocatedPart,
    Match,
    Sighting,
    best_parts,
    part_label,
)
from partwise_learner.wording import plural

from .labels import Label, spaced
from .pictures import Shot, encoded, png_address
from .posing import found_outline, frame_to_image

_PARTS_A_SCALE = 12
_PARTS_A_PICTURE = 16

_BOX_COLOUR = "#ffffff"
# A drawing's sides against each other. Slimmer pictures get a margin for labels.
_NARROWEST, _FLATTEST = 0.8, 0.4
_LONGEST_LABEL = 18  # letters; a longer name is left to the lists beside the picture


class Pen(NamedTuple):
    colour: str
    dashed: bool = False
    filled: bool = False


FAULT_PENS = {
    kind: Pen(colour, dashed=line != "-", filled=line == "-")
    for kind, (colour, line) in palette.FAULT_PENS.items()
} | {"flaw": Pen(FLAW_COLOUR)}


class Layer(NamedTuple):
    """A picture, or the heat, over a box."""

    kind: str
    address: str
    box: Box
    transform: str = ""


class Shape(NamedTuple):
    kind: str
    points: str
    pen: Pen
    tip: str
    area: float


@dataclass
class Drawing:
    """`box` is the picture's. Results name pixel centres, but boxes and SVG count from a pixel's corner."""

    box: Box
    layers: list[Layer]
    shapes: list[Shape] = field(default_factory=list)
    _labels: list[Label] = field(default_factory=list)

    @property
    def view(self) -> Box:
        left, top, width, height = self.box
        wide, high = max(width, _NARROWEST * height), max(height, _FLATTEST * width)
        return left - (wide - width) / 2, top - (high - height) / 2, wide, high

    def labels(self, width: int) -> list[Label]:
        """Placed for a drawing that is at least so many screen pixels wide."""
        return spaced(self._labels, width, width * self.view[3] / self.view[2])

    def add_box(self, kind: str, box: Box, pen: Pen, tip: str) -> None:
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * box[2:] + box[:2]
        self._add(kind, corners, pen, tip)

    def add_outline(self, kind: str, corners: np.ndarray, pen: Pen, tip: str, label: str = "") -> None:
        corners = corners + 0.5
        self._add(kind, corners, pen, tip)
        if label:
            target = ((top_of(corners) - self.view[:2]) / self.view[2:]).clip(0, 1)
            self._labels.append(Label(kind, label, pen.colour, complex(*target)))

    def _add(self, kind: str, corners: np.ndarray, pen: Pen, tip: str) -> None:
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners.tolist())
        self.shapes.append(Shape(kind, points, pen, tip, float(np.ptp(corners, axis=0).prod())))


def category_panels(category: CategorySnapshot) -> list[tuple[str, Drawing]]:
    """Captions and drawings: the object with its wholes or best parts, then each scale, coarse to fine."""
    groups = {"Object": (_main_parts(category.parts), _PARTS_A_PICTURE)}
    for scale in sorted({part.scale for part in category.parts if not part.whole}):
        details = [part for part in category.parts if part.scale == scale and not part.whole]
        groups[f"Scale {scale}"] = details, _PARTS_A_SCALE
    panels = []
    for name, (parts, most) in groups.items():
        drawing, shown = _mean_image(category), best_parts(parts, most)
        if name == "Object":
            drawing.add_box("object", category.box, Pen(_BOX_COLOUR), "the object")
        for part in shown:
            figures = f"found in {part.frequency:.0%}, salience {part.salience:.2f}"
            _add_part(drawing, "part", corners_of(part), part.id, part.name, figures)
        best = f"best {len(shown)} of " if len(shown) < len(parts) else ""
        panels.append((f"{name}: {best}{plural(len(parts), 'part')}", drawing))
    return panels


def shot_drawing(shot: Shot, category: CategorySnapshot | None = None) -> Drawing | None:
    """The image with its heat, its object's box and its faults; given its `category`, its best parts too."""
    if shot.picture is None:
        return None
    drawing, match = Drawing(shot.box, [Layer("picture", shot.picture, shot.box)]), shot.match
    if not isinstance(match, Match):
        return drawing
    if heat := match.anomaly_map:
        drawing.layers.append(Layer("heat", encoded(heat_colours(heat.cells), "png"), heat.box))
    for flaw in match.flaws:
        drawing.add_box("flaw", flaw.box, FAULT_PENS["flaw"], f"flaw of strength {flaw.strength:.1f}")
    if match.category is not None:
        drawing.add_box("object", match.box, Pen(_BOX_COLOUR), "the object")
    names: dict[int | None, str | None] = {part.id: part.name for part in match.parts}
    for kind, places in sightings(match).items():
        if kind != "found":
            for place in places[:_PARTS_A_PICTURE]:
                _add_part(drawing, kind, corners_of(place), place.id, names.get(place.id), kind)
    if category and category.id == match.category:
        usual = {part.id: part for part in category.parts}
        for part in best_parts(_main_parts([part for part in match.parts if part.found]), _PARTS_A_PICTURE):
            corners = found_outline(part, usual.get(part.id), match.pose)
            _add_part(drawing, "found", corners, part.id, part.name, "found")
    return drawing


def sightings(match: Match) -> dict[str, Sequence[LocatedPart | Sighting]]:
    if match.category is None:  # the nearest category's parts would mark an object that is not there
        return {}
    return {
        "found": [part for part in match.parts if part.found],
        "missing": [part for part in match.parts if part.id in match.missing],
        "displaced": match.displaced,
        "unexpected": match.unexpected,
    }


def usual_look(category: CategorySnapshot, shot: Shot) -> Drawing:
    """The mean image with the parts at fault, posed as the image's object if that is of this category."""
    match, drawing = shot.match, _mean_image(category)
    if match.category != category.id:
        return drawing
    matrix = frame_to_image(match.pose, category.shape)
    transform = f"matrix({' '.join(f'{value:.4f}' for value in matrix.flat)})"
    drawing = Drawing(shot.box, [drawing.layers[0]._replace(transform=transform)])
    at_fault = {*match.missing, *(each.id for each in match.displaced), *(flaw.part for flaw in match.flaws)}
    for part in category.parts:
        if part.id in at_fault:
            corners = (corners_of(part) + 0.5) @ matrix[:2] + matrix[2] - 0.5
            _add_part(drawing, "part", corners, part.id, part.name, "as it should be")
    return drawing


def _mean_image(category: CategorySnapshot) -> Drawing:
    box = 0.0, 0.0, float(category.shape[1]), float(category.shape[0])
    return Drawing(box, [Layer("picture", png_address(category.mean_image), box)])


def _main_parts(parts: Sequence[AnyPart]) -> Sequence[AnyPart]:
    """The wholes and named parts, or all parts where there is no whole."""
    return [part for part in parts if part.whole or part.name] if any(part.whole for part in parts) else parts


def _add_part(
    drawing: Drawing, kind: str, corners: np.ndarray, id_: int | None, name: str | None, remark: str
) -> None:
    if id_ is None:
        drawing.add_outline(kind, corners, FAULT_PENS[kind], remark)
        return
    pen, title = FAULT_PENS.get(kind) or Pen(palette.part_colour(id_), filled=True), part_label(id_, name)
    label = title if len(title) <= _LONGEST_LABEL else str(id_)
    drawing.add_outline(kind, corners, pen, f"part {title}: {remark}", label)
