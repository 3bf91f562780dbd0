"""The file that --plot names."""

import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from partwise_learner.errors import BadSettings

from .terminal import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_plot(path: str | None, *others: str | Path | None) -> None:
    """Refuse, before the work, a --plot that cannot be written or is one of the command's other files."""
    if not path:
        return
    if _format_of(path) not in ("png", "jpg", "jpeg", "svg", "pdf", "tif", "tiff", "webp"):
        raise BadSettings(f"cannot draw to {path}: end its name with .png, .jpg, .svg or .pdf")
    for other in others:
        if other and Path(other).resolve() == Path(path).resolve():
            raise BadSettings(f"--plot would overwrite {other}: they name the same file")
    if not Path(path).suffix and Path(path).exists():
        raise BadSettings(f"{path} exists and may be a model; end the name for --plot with .png")
    check_folder(Path(path))


def check_folder(path: Path) -> None:
    """Refuse a file whose folder cannot take it."""
    folder = path.resolve().parent
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BadSettings(f"cannot write {path}: its folder is missing or read-only")


def save_figure(figure: "Figure", path: str) -> None:
    """Write a figure in the format that the file's ending names, and say so.

    It shows the user's pictures, so it is as private as a model file.
    """
    from partwise_learner.storage import write_atomically

    figure.savefig(drawn := io.BytesIO(), format=_format_of(path))
    write_atomically(path, drawn.getvalue())
    print(f"Wrote {printable(path)}", file=sys.stderr)


def _format_of(path: str) -> str:
    return Path(path).suffix.removeprefix(".").lower() or "png"
