"""Writing the model that `fit`, `merge` or `models export` gives, without costing the user another."""

import argparse
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from partwise_learner.errors import PartwiseError

from .plot_file import check_folder, check_plot, save_figure
from .snapshot_output import draw, print_snapshot
from .terminal import printable

if TYPE_CHECKING:
    from partwise_learner.online import OnlineModel

_PRINTED_PARTS = 16


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """Add --output, --replace and --plot, for `check_output` and `write_output`."""
    parser.add_argument("--output", "-o", type=Path, required=True, metavar="FILE", help="the model to write")
    parser.add_argument("--replace", action="store_true", help="overwrite that file if it exists")
    parser.add_argument("--plot", metavar="FILE", help="also draw the model, as PNG, SVG or PDF")


def check_model_path(path: Path, replace: bool) -> None:
    """Refuse now, before the work, a file that could not or should not be written after it."""
    if path.exists() and not path.is_file():
        raise PartwiseError(f"{path} is not a file; name the model file to write")
    if path.exists() and not replace:
        raise PartwiseError(f"{path} exists; add --replace to overwrite it")
    check_folder(path)


def check_output(args: argparse.Namespace, *inputs: str | Path) -> None:
    """Check --output, and that --plot would cost neither it nor an input."""
    check_model_path(args.output, args.replace)
    check_plot(args.plot, args.output, *inputs)


def write_output(model: "OnlineModel", args: argparse.Namespace, summary: str) -> None:
    """Save the model, then show it. Should its name have been taken meanwhile, save beside that and raise."""
    from partwise_learner.status import as_shown

    output = args.output
    if output.exists() and not args.replace:
        handle, spare = tempfile.mkstemp(output.suffix, f"{output.stem}-", output.parent)
        os.close(handle)
        model.save(spare)
        raise PartwiseError(f"{output} has appeared meanwhile and is untouched; the model is in {spare}")
    model.save(output)  # before any printing, which fails if Ctrl-C has also ended a pipe's reader
    print(summary)
    snapshot = as_shown(model.snapshot(), model.frozen)
    print_snapshot(snapshot, _PRINTED_PARTS)
    print(f"Wrote {printable(str(output))}")
    if args.plot:
        save_figure(draw(snapshot), args.plot)
