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
    add_client_options(parser, file_verb="change")


def run(args: argparse.Namespace) -> int:
    from partwise_learner.images import whole_frame

    frame = whole_frame(args.picture)
    with part_model_to_change(args) as model:
        # Matching it would put one more reject in the daemon's record.
        content = model.to_bytes if args.file else model.export
        before = content()
        try:
            model.accept(frame)
        except BadInput as error:
            raise BadInput(f"{args.picture}: {error}") from None
        changed = content() != before
    outcome = (
        "now passes, and so do pictures like it" if changed else "passes already, so nothing has changed"
    )
    print(printable(f"{args.picture} {outcome}"))
    return 0
