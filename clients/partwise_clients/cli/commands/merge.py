"""`partwise merge`: join models that were learned apart."""

import argparse
from pathlib import Path
from typing import Any

from partwise_learner.errors import BadModel

from ..kernels import load_kernels
from ..model_file import add_output_options, check_output, write_output


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "merge",
        help="join saved models into one",
        description="Join part models. Alike categories become one, the others are kept side by side, and "
        "the result can learn on.",
    )
    parser.add_argument("first", type=Path, metavar="MODEL", help="a file from `fit` or `models export`")
    parser.add_argument("others", type=Path, nargs="+", metavar="MODEL", help="the others")
    add_output_options(parser)


def run(args: argparse.Namespace) -> int:
    check_output(args, args.first, *args.others)
    from partwise_learner import Learner, merge

    load_kernels("parts")
    learners: list[Learner] = []
    paths: dict[bytes, Path] = {}
    for path in (args.first, *args.others):
        learners.append(Learner.load(path))
        content = learners[-1].to_bytes()
        if content in paths and learners[-1].images:
            raise BadModel(f"{paths[content]} and {path} are the same model; its images would count twice")
        paths[content] = path
    write_output(merge(learners), args, f"Merged {len(learners)} models.")
    return 0
