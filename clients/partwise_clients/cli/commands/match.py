"""`partwise match`: judge images against a model without learning them."""

import argparse
import contextlib
import heapq
import signal
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ...wording import plural
from ..kernels import loading_kernels
from ..match_output import CsvWriter, describe, draw
from ..options import add_client_options, open_client_for
from ..plot_file import check_plot, save_figure
from ..progress import left_out, warn
from ..source_options import add_source_options, open_source
from ..terminal import print_json, printable

if TYPE_CHECKING:
    from partwise_learner.images import LazyImage
    from partwise_learner.online import OnlineModel

    from ...sources import Source

_PLOTTED = 12


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "match",
        help="find a model's parts in images, and say which are odd",
        description="Match images without learning them: one result for each input, in order. "
        "The exit status is 1 if any input could not be used.",
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print a line of JSON for each input")
    formats.add_argument(
        "--csv", action="store_true", help="print a row for each input, with columns by part id"
    )
    parser.add_argument("--plot", metavar="FILE", help=f"also draw the matches: the {_PLOTTED} lowest scores")
    parser.add_argument("--file", metavar="MODEL", help="use this saved model; no daemon is needed")
    add_source_options(parser, learning=False)
    add_client_options(parser)


def run(args: argparse.Namespace) -> int:
    check_plot(args.plot, args.file, *args.sources)
    source = open_source(args)
    waiting: deque[LazyImage] = deque()

    def images() -> Iterator["LazyImage"]:
        for image in source:
            waiting.append(image)
            yield image

    with contextlib.ExitStack() as stack:
        model: Any
        if args.file:
            from partwise_learner.online import OnlineModel

            with loading_kernels():
                model = OnlineModel.load(args.file)
                model.warm_up()
            results = _match_here(model, images())
        else:
            from ...feeding import results_in_order

            model = stack.enter_context(open_client_for(args, source))
            results = results_in_order(model, images(), source.live, learn=False)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        snapshot = model.snapshot()
        if not snapshot.images:
            warn("The model is empty, so nothing can match it yet.")
        write = CsvWriter(snapshot).write if args.csv else print_json if args.json else _print_line
        return _report(((result, waiting.popleft()) for result in results), write, source, args.plot)


def _match_here(model: "OnlineModel", images: Iterable["LazyImage"]) -> Iterator[Any]:
    from partwise_learner.errors import BadInput
    from partwise_learner.images import to_frame
    from partwise_learner.online import Failure

    for image in images:
        try:
            yield model.match(model.prepare(to_frame(image, model.shape)))
        except BadInput as error:
            yield Failure(image.source, str(error))


def _print_line(result: Any) -> None:
    if not hasattr(result, "error"):
        print(printable(describe(result)), flush=True)


def _report(
    results: Iterable[tuple[Any, "LazyImage"]], write: Any, source: "Source", plot: str | None
) -> int:
    counts: Counter[str] = Counter()
    lowest: list[tuple[float, int, Any, LazyImage]] = []
    try:
        for number, (result, image) in enumerate(results):
            write(result)
            if hasattr(result, "error"):
                warn(result.error)
                counts["failed"] += 1
                continue
            counts["matched"] += 1
            counts["odd"] += getattr(result, "typical", None) is False
            counts["unknown"] += getattr(result, "label", "") is None
            if plot:
                keep = heapq.heappush if len(lowest) < _PLOTTED else heapq.heappushpop
                keep(lowest, (-result.score, number, result, image))
    finally:  # Ctrl-C is the usual end of a live source
        phrases = [f"{counts[name]:,} {name}" for name in ("odd", "unknown", "failed") if counts[name]]
        if counts["matched"] != 1 or counts["failed"] or left_out(source):
            warn(
                "; ".join([f"Matched {plural(counts['matched'], 'image')}", *phrases, *left_out(source)])
                + "."
            )
        if plot and lowest:
            save_figure(draw([entry[2:] for entry in sorted(lowest, key=lambda entry: entry[1])]), plot)
    return 1 if counts["failed"] else 0
