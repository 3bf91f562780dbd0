"""`partwise demo`: the whole way from images to parts, through a daemon of its own."""

import argparse
import contextlib
import signal
import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from partwise_learner.errors import BadInput

from ..counting import Count
from ..kernels import load_kernels
from ..plot_file import check_plot, save_figure
from ..posix import require_posix
from ..snapshot_output import draw, print_snapshot
from ..terminal import printable

if TYPE_CHECKING:
    from partwise_learner.images import LazyImage

_FACES = 100  # the rest of the set is background


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "demo",
        help="learn from sample faces, or a folder, and draw the parts",
        description="Start a private daemon, stream images to it, and print and draw the parts that it "
        "learns. Only the figure is kept.",
    )
    parser.add_argument(
        "folder", nargs="?", metavar="FOLDER", help="images of one kind of thing (default: sample faces)"
    )
    parser.add_argument(
        "--plot", metavar="FILE", default="partwise-demo.png", help="the figure (default: %(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    from ...client import Client
    from ...feeding import results_in_order
    from ...sources import Source

    require_posix()
    check_plot(args.plot, args.folder)
    images: Source | list[LazyImage]
    total: int | None
    if args.folder is None:
        images = _sample_faces()
        total, what = len(images), f"{_FACES} faces from Labeled Faces in the Wild, and their mirror images"
    else:
        images = Source(args.folder)
        if images.live:
            raise BadInput("the demo takes stored images; for a camera, use `partwise serve` and `feed`")
        total, what = images.total, printable(args.folder)
    load_kernels("parts", "views")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    count = Count()
    with _private_daemon() as endpoint, Client(endpoint) as client:
        print(f"Streaming {what} to a private daemon at {endpoint}", flush=True)
        count.follow(results_in_order(client, images, live=False, results=False), total)
        snapshot = client.snapshot()
    print(count.summary)
    if not count.learned:
        raise BadInput("there were no usable images")
    print_snapshot(snapshot)
    save_figure(draw(snapshot), args.plot)
    print("To keep a model, run `partwise serve`, and `partwise feed FOLDER` beside it.")
    return 1 if count.failed else 0


def _sample_faces() -> list["LazyImage"]:
    """The faces that come with scikit-image, 25 pixels square. The working frame enlarges them.

    They are from Labeled Faces in the Wild (Huang, Ramesh, Berg and Learned-Miller, 2007).
    """
    from skimage.data import lfw_subset

    from partwise_learner.images import LazyImage

    faces = enumerate(lfw_subset()[:_FACES], 1)
    return [LazyImage(f"face {number}", view) for number, face in faces for view in (face, face[:, ::-1])]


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
