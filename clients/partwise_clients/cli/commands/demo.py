"""`partwise demo`: the whole way from a raw stream to verdicts, through a daemon of its own."""

import argparse
import contextlib
import signal
import tempfile
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from partwise_learner.errors import BadInput
from partwise_learner.wording import plural

from ..counting import Count
from ..kernels import load_kernels
from ..match_output import describe
from ..plot_file import check_plot, save_figure
from ..posix import require_posix
from ..snapshot_output import draw, print_snapshot
from ..terminal import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from partwise_learner.images import LazyImage

    from ...client import Client

_PARTS_PRINTED = 3  # of each sample category; more would bury the verdicts


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "demo",
        help="learn from a sample stream, or a folder, and draw what is found",
        description="Start a private daemon, stream images to it, and print and draw the categories and "
        "parts that it learns. With the sample stream, also search a scene and judge a faulty item. "
        "Only the figure is kept.",
    )
    parser.add_argument(
        "folder", nargs="?", metavar="FOLDER", help="your own images (default: a sample stream)"
    )
    parser.add_argument(
        "--plot", metavar="FILE", default="partwise-demo.png", help="the figure (default: %(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    require_posix()
    check_plot(args.plot, args.folder)
    count = Count()
    save_figure(_show_samples(count) if args.folder is None else _show_folder(args.folder, count), args.plot)
    print("To keep a model, run `partwise serve`, and `partwise feed FOLDER` beside it.")
    return 1 if count.failed else 0


def _show_samples(count: Count) -> "Figure":
    from ..demo_figure import draw_demo
    from ..demo_stream import CONTENTS, pictures

    samples = pictures()
    with _taught(samples.stream, len(samples.stream), CONTENTS, count) as client:
        snapshot = client.snapshot()
        found, faulty = client.find(samples.scene, masks=True), client.match_one(samples.faulty, masks=True)
    print_snapshot(snapshot, _PARTS_PRINTED)
    print(f"\nA new scene: {plural(len(found), 'object')} found")
    for match in found:
        print(f"  {describe(match)}")
    print(f"A game pad that lacks a button:\n  {describe(faulty)}\n")
    return draw_demo(samples, snapshot, found, faulty)


def _show_folder(folder: str, count: Count) -> "Figure":
    from ...sources import Source

    images = Source(folder)
    if images.live:
        raise BadInput("the demo takes stored images; for a camera, use `partwise serve` and `feed`")
    with _taught(images, images.total, printable(folder), count) as client:
        snapshot = client.snapshot()
    print_snapshot(snapshot)
    return draw(snapshot)


@contextlib.contextmanager
def _taught(images: Iterable["LazyImage"], total: int | None, what: str, count: Count) -> Iterator["Client"]:
    """A client of a private daemon that has learned the images."""
    from ...client import Client
    from ...feeding import results_in_order

    load_kernels("parts", "views")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _private_daemon() as endpoint, Client(endpoint) as client:
        print(f"Streaming {what} to a private daemon at {endpoint}", flush=True)
        count.follow(results_in_order(client, images, live=False, results=False), total)
        print(count.summary)
        if not count.learned:
            raise BadInput("there were no usable images")
        yield client


@contextlib.contextmanager
def _private_daemon() -> Iterator[str]:
    """A daemon's endpoint. It runs on a thread, so that it cannot outlive the command."""
    from concurrent.futures import ThreadPoolExecutor

    from partwise_daemon.server import Daemon

    with (
        tempfile.TemporaryDirectory(prefix="partwise-demo-") as state,
        Daemon(state, "tcp://127.0.0.1:*") as daemon,
        ThreadPoolExecutor(1, "daemon") as thread,
    ):
        try:
            running = thread.submit(daemon.run)
            yield daemon.endpoint
        finally:
            daemon.stop()
        running.result()
