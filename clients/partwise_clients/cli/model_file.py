"""Writing the model that `fit` or `merge` has made, without costing the user another."""

import argparse
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from partwise_learner.errors import PartwiseError

from .model import draw, print_snapshot
from .terminal import printable, save_figure

if TYPE_CHECKING:
    from partwise_learner.online import OnlineModel

_PRINTED_PARTS = 16


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """Add --output, --replace and --plot, for `check_output` and `write_output`."""
    parser.add_argument("--output", "-o", type=Path, required=True, metavar="FILE", help="the model to write")
    parser.add_argument("--replace", action="store_true", help="overwrite that file if it exists")
    parser.add_argument("--plot", metavar="FILE", help="also draw the model, as PNG, SVG or PDF")


def check_output(args: argparse.Namespace) -> None:
    """Refuse now, before the work, a file that could not or should not be written after it."""
    output, folder = args.output, args.output.resolve().parent
    if output.exists() and not output.is_file():
        raise PartwiseError(f"{output} is not a file; --output names the model file to write")
    if output.exists() and not args.replace:
        raise PartwiseError(f"{output} exists; add --replace to overwrite it")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise PartwiseError(f"cannot write {output}: its folder is missing or read-only")
    if args.plot and Path(args.plot).resolve() == output.resolve():
        raise PartwiseError("--plot and --output name the same file")
    if args.plot and not Path(args.plot).suffix and Path(args.plot).exists():
        raise PartwiseError(f"{args.plot} exists and may be a model; end the name for --plot with .png")


def write_output(model: "OnlineModel", args: argparse.Namespace, summary: str) -> None:
    """Save the model, then show it. Should its name have been taken meanwhile, save beside that and raise."""
    output = args.output
    if output.exists() and not args.replace:
        handle, spare = tempfile.mkstemp(output.suffix, f"{output.stem}-", output.parent)
        os.close(handle)
        model.save(spare)
        raise PartwiseError(f"{output} has appeared meanwhile and is untouched; the model is in {spare}")
    model.save(output)  # before any printing, which fails if Ctrl-C has also ended a pipe's reader
    print(summary)
    snapshot = model.snapshot()
    print_snapshot(snapshot, _PRINTED_PARTS)
    print(f"Wrote {printable(str(output))}")
    if args.plot:
        save_figure(draw(snapshot), args.plot)
