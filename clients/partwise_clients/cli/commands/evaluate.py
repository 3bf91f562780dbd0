"""`partwise evaluate`: how well a model's verdicts part good images from faulty ones."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partwise_daemon.wire.paths import expanded
from partwise_learner.errors import BadSettings

from ..evaluation_output import print_evaluation
from ..options import add_client_options
from ..plot_file import check_plot, save_figure
from ..progress import left_out, progress_bar, warn
from ..source_options import add_crop_options
from ..terminal import print_json
from ..whole_model import load_model

if TYPE_CHECKING:
    from partwise_learner import Failure, Match
    from partwise_learner.images import LazyImage


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "evaluate",
        help="measure a model's verdicts on a labelled folder",
        description="Give AUROC, hits and false alarms, by kind of fault, and the worst mistakes. "
        "Where the folder has masks, also say how well the anomaly maps agree with them. "
        "A daemon's model is copied and judged here, so the daemon sees none of the images. "
        "The exit status is 1 if any image could not be used.",
    )
    parser.add_argument(
        "folder",
        type=Path,
        metavar="FOLDER",
        help="holds good/ or normal/ and a folder for each kind of fault, itself or under test/",
    )
    parser.add_argument("--json", action="store_true", help="print the evaluation as JSON")
    parser.add_argument("--plot", metavar="FILE", help="also draw the scores and the worst mistakes")
    add_crop_options(parser)
    add_client_options(parser, file_verb="use")


def run(args: argparse.Namespace) -> int:
    from partwise_learner.evaluation import evaluate

    from ..fault_masks import masks_of
    from ..labelled_folder import LabelledFolder

    check_plot(args.plot, args.file)
    layout, failures = LabelledFolder.at(expanded(args.folder)), list["Failure"]()
    model = load_model(args)
    if model.kind != "parts":
        raise BadSettings("only a part model gives verdicts, and this is a views model")
    good = _matched(model, layout.good, args, failures)
    odd = {fault: _matched(model, [path], args, failures) for fault, path in layout.faults.items()}
    matches = {fault: [match for match, _ in odd[fault]] for fault in odd}
    # A picture that is cut into items has several matches, none of which answers for its whole mask.
    masks = None if args.faces or args.objects else masks_of(layout, matches)
    evaluation = evaluate([match for match, _ in good], matches, masks)
    if args.json:
        print_json(evaluation.to_dict() | {"failures": failures})
    else:
        print_evaluation(evaluation, len(failures))
    if args.plot:
        from partwise_learner.figures.evaluation import draw_evaluation

        images = {fault: [image for _, image in odd[fault]] for fault in odd}
        save_figure(draw_evaluation(evaluation, [image for _, image in good], images), args.plot)
    return 1 if failures else 0


def _matched(
    model: Any, folders: list[Path], args: argparse.Namespace, failures: list["Failure"]
) -> list[tuple["Match", "LazyImage"]]:
    """Each image that can be used, with its match. The others are named, and added to `failures`."""
    from ...sources import Source
    from ..labelled_folder import is_annotation

    source = Source(folders, shuffle=False, crop=args.crop, faces=args.faces, objects=args.objects)
    matched = []
    with progress_bar(source.total, lambda: f"Matching {folders[0].name!r}") as advance:
        for image in source:
            advance()
            if is_annotation(image.source or "", folders):
                continue
            [result] = model.match_many([image], anomaly_map=True)
            if hasattr(result, "error"):
                warn(result.error)
                failures.append(result)
            else:
                matched.append((result, image))
    if phrases := left_out(source):
        warn(f"Left out of {folders[0]}: {'; '.join(phrases)}.")
    return matched
