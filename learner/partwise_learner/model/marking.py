"""Adding marks to a model, and keeping them anchored while it changes."""

import dataclasses
from collections.abc import Mapping

from ..errors import BadInput
from .categories import Categories, Reading
from .marks import MOST_MARKED, Anchors, Marked, Point, checked_points
from .prepared import Prepared

_ANCHORED_EVERY = 128  # images; a frame drifts very slowly, and each marked picture costs a match
_UNLIKE = 0.5  # of the vigilance; a picture under this cannot have been aligned


def mark(model: Categories, picture: Prepared, points: Mapping[str, Point | None]) -> None:
    """A name that the picture's category has already moves to the new point, or goes if that is None."""
    given = checked_points(points, picture.frame.source_shape)
    picture = Prepared(dataclasses.replace(picture.frame, pixels=picture.gray), model.settings)
    reading = _shown(model, picture)
    if reading is None:
        raise BadInput(
            "the picture does not show an object that the model knows"
            if model.all
            else "the model has found no kind of object yet, so there is nothing to mark"
        )
    marked = [each.without(points) if each.category == reading.category.id else each for each in model.marked]
    marked = [each for each in marked if each.points]
    if given:
        marked.append(_anchored(Marked(picture, given, 0, Anchors.blank(0)), reading))
    if len(marked) > MOST_MARKED:
        raise BadInput(
            f"a model keeps at most {MOST_MARKED} marked pictures; give a picture's marks all at once"
        )
    model.marked = marked


def anchor(model: Categories) -> None:
    """A picture whose kind of object has left the model keeps its points, for when it returns."""
    readings = [_shown(model, each.picture) for each in model.marked]
    model.marked = [
        _anchored(each, reading)
        if reading and (reading.member or reading.category.id == each.category or not each.category)
        else each
        for each, reading in zip(model.marked, readings, strict=True)
    ]


def learn_anchored(model: Categories, picture: Prepared, reading: Reading | None) -> None:
    """Learn a picture, and anchor the marks anew if that has changed the frames or the wholes."""
    before = [(category, category.surveyor.begins) for category in model.all]
    model.learn(picture, reading)
    after = [(category, category.surveyor.begins) for category in model.all]
    if model.marked and (before != after or model.tally.images % _ANCHORED_EVERY == 0):
        anchor(model)


def _shown(model: Categories, picture: Prepared) -> Reading | None:
    reading = model.read(picture)
    picture.forget_views()
    if reading and not reading.useless and reading.sight.correlation >= _UNLIKE * reading.category.vigilance:
        return reading
    return None


def _anchored(marked: Marked, reading: Reading) -> Marked:
    return marked.anchored(reading.category, reading.sight.alignment, reading.findings.wholes)
