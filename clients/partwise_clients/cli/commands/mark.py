"""`partwise mark`: name points on one picture, or name parts."""

import argparse
import contextlib
import re
from pathlib import Path
from typing import Any

from partwise_learner.errors import BadInput
from partwise_learner.wording import plural

from ..options import add_client_options
from ..terminal import printable
from ..whole_model import part_model_to_change

_Points = dict[str, tuple[float, float] | None]


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "mark",
        help="name points on one picture, for every later match to give; or name parts",
        description="Name points on one picture, for every later match to give; or name parts.",
    )
    parser.add_argument(
        "picture", nargs="?", type=Path, metavar="PICTURE", help="an image, or a LabelMe .json file"
    )
    parser.add_argument(
        "points",
        nargs="*",
        type=_point,
        metavar="NAME=X,Y",
        help="a point in the picture's pixels; NAME= removes it",
    )
    parser.add_argument(
        "--part",
        type=_part,
        action="append",
        default=[],
        metavar="ID=NAME",
        help="name a part; ID= takes its name away; may be repeated",
    )
    add_client_options(parser, file_verb="change")


def run(args: argparse.Namespace) -> int:
    if not (args.picture or args.part):
        raise BadInput("give a picture and its points, as in `face.png nose=48,60`, or --part ID=NAME")
    marked = _picture_and_points(args.picture, args.points) if args.picture else None
    with part_model_to_change(args) as model:
        _check_parts(model.snapshot(), args.part)
        if marked:
            model.mark(*marked)
        for id_, name in args.part:
            model.name_part(id_, name)
    for verb, removed in (("Marked", False), ("Removed", True)):
        if (
            names := [name for name, point in marked[1].items() if (point is None) == removed]
            if marked
            else []
        ):
            print(printable(f"{verb} {plural(len(names), 'point')}: {', '.join(names)}"))
    for id_, name in args.part:
        print(printable(f"Part {id_} is called {name}" if name else f"Part {id_} has no name"))
    return 0


def _picture_and_points(path: Path, given: list[tuple[str, Any]]) -> tuple[Any, _Points]:
    from partwise_learner.images import whole_frame

    from ..labelme import read_labelme

    if path.suffix.lower() == ".json":
        labels = read_labelme(path)
        frame, given = whole_frame(labels.picture(path)), labels.points + given
        stated, (height, width) = (labels.image_width, labels.image_height), frame.source_shape
        if None not in stated and stated != (width, height):
            raise BadInput(
                f"{path} is of a {stated[0]}×{stated[1]} picture, but its picture is {width}×{height}"
            )
    else:
        frame = whole_frame(path)
    if not given:
        raise BadInput("give some points after the picture, as in nose=48,60")
    points: _Points = {}
    for name, point in given:
        if points.setdefault(name, point) != point:
            raise BadInput(f"two points are called {name!r}; each needs a name of its own")
    return frame, points


def _check_parts(snapshot: Any, names: list[tuple[int, str | None]]) -> None:
    """Before any change, so that a mistake leaves the daemon's model as it was."""
    from partwise_learner.results import checked_name

    known = {part.id for category in snapshot.categories for part in category.parts}
    for id_, name in names:
        if id_ not in known:
            raise BadInput(f"the model has no part {id_}; `partwise model` lists them")
        if name:
            checked_name(name)


def _point(text: str) -> tuple[str, tuple[float, float] | None]:
    name, equals, place = text.rpartition("=")
    with contextlib.suppress(ValueError):
        if equals:
            x, y = map(float, place.split(",")) if place else (0, 0)
            return name, (x, y) if place else None
    raise argparse.ArgumentTypeError(f"{text!r} is not NAME=X,Y, such as nose=48,60")


def _part(text: str) -> tuple[int, str | None]:
    if not (given := re.fullmatch(r"(\d{1,18})=(.*)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not ID=NAME, such as 12=label")
    return int(given[1]), given[2] or None
