"""The options that say where images come from."""

import argparse
import re
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from partwise_daemon.wire.paths import expanded
from partwise_learner.errors import BadInput, BadSettings
from partwise_learner.views.labels import check_label

if TYPE_CHECKING:
    from partwise_learner.images import Box, Cropping

    from ..sources import Source


def add_source_options(parser: argparse.ArgumentParser, *, learning: bool = True) -> None:
    """Add SOURCE... and its options, for `open_source`. Only `learning` shuffles and takes labels."""
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="an image, folder, quoted pattern, zip or tar archive, .npy stack, video, "
        "rtsp:// or http:// stream, or camera:0",
    )
    group = parser.add_argument_group("sources")
    group.add_argument("--limit", type=int, metavar="N", help="stop after N images")
    group.add_argument("--follow", action="store_true", help="go on taking files as they appear in a folder")
    group.add_argument("--fps", type=float, help="take at most this many frames a second from video")
    if learning:
        group.add_argument("--in-order", action="store_true", help="do not shuffle stored images")
        labels = group.add_mutually_exclusive_group()
        labels.add_argument(
            "--label", type=_label, metavar="NAME", help="the object shown, to learn its views"
        )
        labels.add_argument(
            "--label-from-folder", action="store_true", help="label each image with its folder's name"
        )
    else:
        parser.set_defaults(in_order=True, label=None, label_from_folder=False)
    add_crop_options(parser)


def add_crop_options(parser: argparse.ArgumentParser, title: str = "cropping") -> None:
    """Add --crop, --faces and --objects, for `read_cropping`."""
    group = parser.add_argument_group(title, "Results are still in the pixels of the whole picture.")
    group.add_argument("--crop", type=_box, metavar="X,Y,W,H", help="use, or search, only this rectangle")
    finders = group.add_mutually_exclusive_group()
    finders.add_argument("--faces", action="store_true", help="one crop for each frontal face")
    finders.add_argument(
        "--objects", action="store_true", help="one crop for each item that comes before a fixed camera"
    )


def read_cropping(args: argparse.Namespace) -> "Cropping":
    from partwise_learner.images import Cropping

    return Cropping(args.crop, args.faces, args.objects)


def open_source(args: argparse.Namespace, seed: int = 0) -> "Source":
    """The source that the command line describes, shuffled by `seed`."""
    from ..sources import Source

    options = ("limit", "fps", "follow", "crop", "faces", "objects", "label", "label_from_folder")
    return Source(
        args.sources, shuffle=not args.in_order, seed=seed, **{name: getattr(args, name) for name in options}
    )


def _label(text: str) -> str:
    try:
        return check_label(text)
    except BadInput as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _box(text: str) -> "Box":
    if not re.fullmatch(r"\s*\d+\s*(,\s*\d+\s*){3}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not X,Y,W,H in whole pixels, such as 100,50,320,240")
    x, y, width, height = map(int, text.split(","))
    return x, y, width, height


def check_apart(args: argparse.Namespace, output: Path) -> None:
    """Refuse a folder for output that the sources lie in, or whose pictures they would come to read."""
    from ..sources.walking import is_pattern

    folder = output.resolve()
    would_be_read = args.follow or (folder.exists() and any(folder.iterdir()))
    for source in args.sources:
        path = expanded(source).resolve()
        root = path if path.exists() else Path(*takewhile(lambda part: not is_pattern(part), path.parts))
        is_shallow = root == path.parent and "**" not in path.name and bool(path.suffix)  # as in photos/*.png
        if root.is_relative_to(folder) or (would_be_read and folder.is_relative_to(root) and not is_shallow):
            raise BadSettings(f"{source} and {output} overlap, so the command would read its own output")
