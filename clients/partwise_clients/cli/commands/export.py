"""`partwise export`: turn matches into a data set."""

import argparse
import signal
from pathlib import Path
from typing import Any

from partwise_learner.errors import BadInput, BadSettings
from partwise_learner.wording import plural

from ..finding import Nothing, objects_in
from ..options import add_client_options, count
from ..progress import left_out, warn
from ..source_options import add_source_options, check_apart, open_source
from ..terminal import printable
from ..whole_model import load_model

_PARTS = 12


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "export",
        help="write COCO annotations, aligned crops and part crops of any images",
        description="Write a data set: annotations.json (COCO, with boxes, marks as keypoints "
        "and part masks), images/, aligned/ and parts/. The exit status is 1 if any input could not be used.",
    )
    parser.add_argument(
        "--output", "-o", type=Path, required=True, metavar="DIR", help="a new or empty folder"
    )
    parser.add_argument(
        "--replace", action="store_true", help="write into a used folder, over files of the same names"
    )
    parser.add_argument(
        "--parts",
        type=count,
        metavar="N",
        help=f"the first N parts, and any with a name (default: the wholes or, if there are none, {_PARTS})",
    )
    parser.add_argument("--find", action="store_true", help="search scenes for any number of objects")
    add_source_options(parser, learning=False)
    add_client_options(parser, file_verb="use")


def run(args: argparse.Namespace) -> int:
    from ...exporting.data_set import DataSet

    _check_output(args)
    source, failed = open_source(args), 0
    model: Any = load_model(args)  # a copy, since a daemon's parts may change while it learns
    categories = getattr(model.snapshot(), "categories", None)
    if not categories:
        raise BadSettings("there is nothing to export: it takes a part model that has found a kind of object")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    data_set = DataSet(
        args.output, categories, [part for each in categories for part in _chosen(each.parts, args.parts)]
    )
    try:
        for image in source:
            results = (
                objects_in(image, model, source.cropping.searches, True)
                if args.find
                else model.match_many([image], True)
            )
            try:
                if hasattr(results[0], "error"):
                    raise BadInput(results[0].error)
                data_set.add(image, [result for result in results if not isinstance(result, Nothing)])
            except BadInput as error:
                warn(str(error))
                failed += 1
    finally:  # Ctrl-C is the usual end of a live source
        data_set.finish()
        done = f"Wrote {plural(data_set.objects, 'object')} in {plural(data_set.pictures, 'picture')}"
        notes = [f"{failed:,} failed"] * bool(failed) + left_out(source)
        print(printable("; ".join([f"{done} to {args.output}", *notes])))
    return 1 if failed else 0


def _chosen(parts: list[Any], first: int | None) -> list[Any]:
    from partwise_learner.results import best_parts

    return best_parts(parts, (sum(part.whole for part in parts) or _PARTS) if first is None else first)


def _check_output(args: argparse.Namespace) -> None:
    output = args.output.resolve()
    if output.exists() and not output.is_dir():
        raise BadSettings(f"{args.output} is a file; name a folder for --output")
    if output.exists() and any(output.iterdir()) and not args.replace:
        raise BadSettings(f"{args.output} is not empty; add --replace to write over its files")
    check_apart(args, args.output)
