"""`partwise accept`: teach a model that a false alarm is good."""

import argparse
from pathlib import Path
from typing import Any

from partwise_learner.errors import BadInput

from ..options import add_client_options
from ..terminal import printable
from ..whole_model import part_model_to_change


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "accept",
        help="call a false alarm good, so that pictures like it pass",
        description="Call a false alarm good. It passes at once, as do pictures that are odd in the same way "
        "and place. Every other fault is caught as before, and the model may be frozen.",
    )
    parser.add_argument("picture", type=Path, metavar="PICTURE", help="a good item that was called odd")
    parser.add_argument("--file", metavar="MODEL", help="change this saved model; no daemon is needed")
    add_client_options(parser)


def run(args: argparse.Namespace) -> int:
    from partwise_learner.images import whole_frame

    frame = whole_frame(args.picture)
    with part_model_to_change(args) as model:
        try:
            model.accept(frame)
        except BadInput as error:
            raise BadInput(f"{args.picture}: {error}") from None
    print(printable(f"{args.picture} now passes, and so do pictures like it"))
    return 0
