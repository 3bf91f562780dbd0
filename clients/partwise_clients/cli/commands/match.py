"""`partwise match`: judge images against a model without learning them."""

import argparse
import contextlib
import signal
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partwise_daemon.wire.paths import expanded
from partwise_learner.errors import BadSettings
from partwise_learner.wording import plural

from ..finding import Nothing, objects_in
from ..match_output import CsvWriter, describe
from ..match_pictures import Pictures
from ..match_plot import PLOTTED, Oddest
from ..options import add_client_options, open_client_for
from ..plot_file import check_plot, save_figure
from ..progress import left_out, warn
from ..snapshot_output import doubt_of_parts
from ..source_options import add_source_options, check_apart, open_source
from ..terminal import print_json, printable
from ..whole_model import load_model

if TYPE_CHECKING:
    from partwise_learner.images import LazyImage

    from ...client import Client
    from ...sources import Source

Answer = tuple["LazyImage", list[Any]]  # an input, and its results

_COUNTED = ("odd", "with no verdict", "unknown", "with no object", "failed")


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "match",
        help="find a model's parts in images, and say which are odd",
        description="Match images without learning them: one result for each input, in order. "
        "The exit status is 1 if any input could not be used.",
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print a line of JSON for each result")
    formats.add_argument(
        "--csv", action="store_true", help="print a row for each result, with columns by part id"
    )
    parser.add_argument("--find", action="store_true", help="search scenes: a result for each object")
    parser.add_argument(
        "--plot", metavar="FILE", help=f"also draw the matches of the {PLOTTED} oddest pictures"
    )
    parser.add_argument(
        "--pictures", type=Path, metavar="DIR", help="also write each input, with its heat, into a new folder"
    )
    parser.add_argument("--anomaly-map", action="store_true", help="with --json, give each one's map too")
    add_source_options(parser, learning=False)
    add_client_options(parser, file_verb="use")


def run(args: argparse.Namespace) -> int:
    check_plot(args.plot, args.file, *args.sources)
    if args.anomaly_map and not args.json:
        raise BadSettings("--anomaly-map needs --json; to see the maps, use --plot or --pictures")
    pictures = Pictures(expanded(args.pictures)) if args.pictures else None
    if pictures:
        check_apart(args, pictures.folder)
    source = open_source(args)
    with contextlib.ExitStack() as stack:
        model: Any = load_model(args) if args.file else stack.enter_context(open_client_for(args, source))
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        snapshot = model.snapshot()
        of_parts = hasattr(snapshot, "categories")
        if not of_parts and (args.find or pictures or args.anomaly_map):
            raise BadSettings(
                "--find, --pictures and --anomaly-map are for part models, and this is a views model"
            )
        extras = {}
        if of_parts:
            extras["masks"] = bool(args.plot) and not args.json  # which would print them
            extras["anomaly_map"] = bool(args.plot or pictures or args.anomaly_map)
        answers: Iterable[Answer]
        if args.find:
            if not snapshot.categories:
                raise BadSettings("there is nothing to find: the model has learned no kind of object")
            answers = (
                (image, objects_in(image, model, source.cropping.searches, **extras)) for image in source
            )
        elif args.file:
            answers = ((image, model.match_many([image], **extras)) for image in source)
        else:
            answers = _streamed(model, source, **extras)
        if not snapshot.images:
            warn("The model is empty, so nothing can match it yet.")
        if doubt := doubt_of_parts(snapshot):
            warn(doubt)
        write = CsvWriter(snapshot).write if args.csv else print_json if args.json else _print_line
        return _report(answers, write, source, pictures, args)


def _streamed(client: "Client", source: "Source", **extras: bool) -> Iterator[Answer]:
    from ...feeding import results_in_order

    waiting: deque[LazyImage] = deque()

    def images() -> Iterator["LazyImage"]:
        for image in source:
            waiting.append(image)
            yield image

    for result in results_in_order(client, images(), source.live, learn=False, **extras):
        yield waiting.popleft(), [result]


def _print_line(result: Any) -> None:
    if not hasattr(result, "error"):
        print(printable(f"{result.source}: {describe(result)}"), flush=True)


def _report(
    answers: Iterable[Answer],
    write: Callable[[Any], None],
    source: "Source",
    pictures: Pictures | None,
    args: argparse.Namespace,
) -> int:
    from partwise_daemon.wire.replies import without_map

    counts: Counter[str] = Counter()
    oddest = Oddest()
    try:
        for number, (image, results) in enumerate(answers, 1):
            for result in results:
                write(result if args.anomaly_map else without_map(result))
                counts[_outcome(result)] += 1
            if hasattr(results[0], "error"):
                warn(results[0].error)
                continue
            matches = [result for result in results if not isinstance(result, Nothing)]
            counts.update(images=1, matches=len(matches))
            if args.plot:
                oddest.add(image, matches)
            if pictures:
                pictures.add(number, image, matches)
    finally:  # Ctrl-C is the usual end of a live source
        if (counts["images"], counts["matches"]) != (1, 1) or counts["failed"] or left_out(source):
            warn("; ".join(_summary(counts, args.find) + left_out(source)) + ".")
        if pictures and pictures.count:
            warn(f"Wrote {plural(pictures.count, 'picture')} to {pictures.folder}")
        if oddest:
            save_figure(oddest.draw(), args.plot)
    return 1 if counts["failed"] else 0


def _outcome(result: Any) -> str:
    if hasattr(result, "error"):
        return "failed"
    if isinstance(result, Nothing):
        return "with no object"
    if hasattr(result, "label"):
        return "unknown" if result.label is None else "named"
    return {True: "typical", False: "odd", None: "with no verdict"}[result.typical]


def _summary(counts: Counter[str], found: bool) -> list[str]:
    images = plural(counts["images"], "image")
    first = f"Found {plural(counts['matches'], 'object')} in {images}" if found else f"Matched {images}"
    return [first, *(f"{counts[name]:,} {name}" for name in _COUNTED if counts[name])]
