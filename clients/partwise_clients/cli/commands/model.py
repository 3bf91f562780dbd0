"""`partwise model`: show what a model has learned."""

import argparse
import sys
from typing import TYPE_CHECKING, Any

from partwise_learner.errors import BadSettings

from ..options import add_client_options, count, open_client
from ..plot_file import check_plot, save_figure
from ..snapshot_output import draw, print_snapshot
from ..terminal import print_json
from ..whole_model import load_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from partwise_learner.online import OnlineModel

_FIGURES = ("parts", "segmentation", "frequencies", "shapes", "histogram")


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "model",
        help="show what a model has learned",
        description="Show a model's categories, and the parts of each: its wholes, the details on them, "
        "and then the other details, the most salient of each group of details first.",
    )
    parser.add_argument("--json", action="store_true", help="print the whole snapshot as JSON")
    parser.add_argument("--at", type=count, metavar="N", help="the latest kept snapshot at or before image N")
    parser.add_argument("--plot", metavar="FILE", help="also draw it, as PNG, SVG or PDF")
    parser.add_argument(
        "--figure",
        choices=_FIGURES,
        help="what --plot draws: the parts' outlines (the default), an image's regions, how often "
        "each pixel is matched, the parts' shapes, or an image's border gradients",
    )
    parser.add_argument("--image", metavar="FILE", help="draw on this image, not on the mean image")
    add_client_options(parser, file_verb="show")


def run(args: argparse.Namespace) -> int:
    from partwise_learner.status import as_shown

    _check(args)
    model = load_model(args) if args.file or _needs_model(args) else None
    if model is None:
        with open_client(args) as client:
            snapshot, frozen = client.snapshot(at=args.at), args.at is None and client.info().frozen
    else:
        snapshot, frozen = model.snapshot(), model.frozen
    shown = as_shown(snapshot, frozen)
    if args.at is not None and args.at != snapshot.images:
        print(f"The latest snapshot kept by image {args.at} is of image {snapshot.images}.", file=sys.stderr)
    figure = _figure(args, shown, model) if args.plot else None
    if args.json:
        print_json(snapshot)
    else:
        print_snapshot(shown)
    if figure:
        save_figure(figure, args.plot)
    return 0


def _needs_model(args: argparse.Namespace) -> bool:
    """Whether the figure needs more than a snapshot holds."""
    return bool(args.image) or args.figure not in (None, "parts")


def _check(args: argparse.Namespace) -> None:
    if (args.figure or args.image) and not args.plot:
        raise BadSettings("--figure and --image say what to draw; add --plot FILE")
    if args.image and args.figure == "frequencies":
        raise BadSettings("the figure of frequencies shows no image; leave out --image")
    if args.at is not None and (args.file or _needs_model(args)):
        raise BadSettings("--at gives a daemon's past snapshot, which has only the parts and the mean image")
    check_plot(args.plot, args.file, args.image)


def _figure(args: argparse.Namespace, snapshot: Any, model: "OnlineModel | None") -> "Figure":
    if not _needs_model(args):
        return draw(snapshot)
    if not hasattr(snapshot, "parts"):
        raise BadSettings("--figure and --image are for part models, and this is a views model")
    from partwise_learner.figures import paper

    images = [args.image] if args.image else []
    return getattr(paper, f"draw_{args.figure or 'parts'}")(model, *images)
