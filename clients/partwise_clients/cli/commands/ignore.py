"""`partwise ignore`: leave a zone of the object out of every verdict."""

import argparse
from pathlib import Path
from typing import Any

from partwise_learner.errors import BadInput

from ..options import add_client_options
from ..whole_model import part_model_to_change


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "ignore",
        help="leave a zone of the object, such as a printed date, out of every verdict",
        description="Leave a zone out of every verdict. Outlined on one picture, it moves with the object.",
    )
    parser.add_argument("picture", type=Path, metavar="PICTURE", help="any good picture of the object")
    parser.add_argument(
        "corners",
        nargs="*",
        type=_corner,
        metavar="X,Y",
        help="the zone's corners in the picture's pixels; two are a rectangle's opposite ones",
    )
    parser.add_argument(
        "--clear",
        action="store_true",
        help="forget the ignored zones of this kind of object, so that all of it counts",
    )
    add_client_options(parser, file_verb="change")


def run(args: argparse.Namespace) -> int:
    from partwise_learner.images import whole_frame

    corners, frame = args.corners, whole_frame(args.picture)
    if bool(corners) == args.clear:
        raise BadInput("give either the zone's corners, as in 40,60 90,75, or --clear")
    if len(corners) == 2:
        (left, top), (right, bottom) = corners
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    with part_model_to_change(args) as model:
        model.ignore(frame, corners)
    print("All of the object counts again" if args.clear else "The zone no longer counts")
    return 0


def _corner(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not X,Y, such as 48,60") from None
    return x, y
