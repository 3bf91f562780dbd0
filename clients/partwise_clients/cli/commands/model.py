"""`partwise model`: show what a model has learned."""

import argparse
import sys
from typing import TYPE_CHECKING, Any

from partwise_learner.errors import BadSettings

from ..kernels import loading_kernels
from ..options import add_client_options, count, open_client
from ..plot_file import check_plot, save_figure
from ..terminal import console, print_json, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from rich.table import Table

    from partwise_learner.online import OnlineModel

_FIGURES = ("parts", "segmentation", "frequencies", "shapes", "histogram")


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "model", help="show what a model has learned", description="Show a model's parts, most salient first."
    )
    parser.add_argument("--json", action="store_true", help="print the whole snapshot as JSON")
    parser.add_argument("--at", type=count, metavar="N", help="the latest kept snapshot at or before image N")
    parser.add_argument("--plot", metavar="FILE", help="also draw it, as PNG, SVG or PDF")
    parser.add_argument(
        "--figure",
        choices=_FIGURES,
        help="what --plot draws: the parts' ellipses (the default), an image's regions, how often "
        "each pixel is matched, the parts' shapes, or an image's border gradients",
    )
    parser.add_argument("--image", metavar="FILE", help="draw on this image, not on the mean image")
    parser.add_argument("--file", metavar="MODEL", help="show this saved model; no daemon is needed")
    add_client_options(parser)


def run(args: argparse.Namespace) -> int:
    _check(args)
    model = _whole_model(args) if args.file or _needs_model(args) else None
    if model is None:
        with open_client(args) as client:
            snapshot = client.snapshot(at=args.at)
    else:
        snapshot = model.snapshot()
    if args.at is not None and args.at != snapshot.images:
        print(f"The latest snapshot kept by image {args.at} is of image {snapshot.images}.", file=sys.stderr)
    figure = _figure(args, snapshot, model) if args.plot else None
    if args.json:
        print_json(snapshot)
    else:
        print_snapshot(snapshot)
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


def _whole_model(args: argparse.Namespace) -> "OnlineModel":
    from partwise_learner.online import OnlineModel

    with loading_kernels():
        if args.file:
            model = OnlineModel.load(args.file)
        else:
            with open_client(args) as client:
                model = OnlineModel.from_bytes(client.export())
        model.warm_up()
    return model


def _figure(args: argparse.Namespace, snapshot: Any, model: "OnlineModel | None") -> "Figure":
    if not _needs_model(args):
        return draw(snapshot)
    if not hasattr(snapshot, "parts"):
        raise BadSettings("--figure and --image are for part models, and this is a views model")
    from partwise_learner.figures import paper

    images = [args.image] if args.image else []
    return getattr(paper, f"draw_{args.figure or 'parts'}")(model, *images)


def print_snapshot(snapshot: Any, limit: int | None = None) -> None:
    """Print a summary, and a table of the first `limit` parts, or of a view recogniser's objects."""
    print(summary(snapshot))
    contents = contents_table(snapshot, limit)
    if contents.row_count:
        console().print(contents)


def summary(snapshot: Any) -> str:
    if not snapshot.images:
        return "The model is empty: it has learned no images yet."
    has_parts = hasattr(snapshot, "parts")
    number, noun = (len(snapshot.parts), "part") if has_parts else (len(snapshot.objects), "object")
    frame = f", in a frame {snapshot.shape[0]} high and {snapshot.shape[1]} wide" if snapshot.shape else ""
    return f"{plural(number, noun)} after {plural(snapshot.images, 'image')}{frame}: {snapshot.status}"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def contents_table(snapshot: Any, limit: int | None = None) -> "Table":
    if not hasattr(snapshot, "parts"):
        objects = [(known.label, known.seen, known.kept) for known in snapshot.objects[:limit]]
        return table(["label", "views seen", "views kept"], objects, left=["label"])
    rows = [
        (
            rank,
            part.id,
            part.scale,
            f"{part.x:.1f}",
            f"{part.y:.1f}",
            f"{2 * part.ellipse.major:.1f}",
            f"{2 * part.ellipse.minor:.1f}",
            round(part.ellipse.angle),
            f"{part.frequency:.0%}",
            f"{part.salience:.2f}",
            "-" if part.parent is None else part.parent,
        )
        for rank, part in enumerate(snapshot.parts[:limit], 1)
    ]
    return table(
        ["#", "id", "scale", "x", "y", "length", "width", "angle", "frequency", "salience", "parent"], rows
    )


def draw(snapshot: Any) -> "Figure":
    if hasattr(snapshot, "parts"):
        from partwise_learner.figures.parts import draw_snapshot

        return draw_snapshot(snapshot)
    from partwise_learner.figures.views import draw_view_snapshot

    return draw_view_snapshot(snapshot)
