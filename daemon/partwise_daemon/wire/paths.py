"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With a leading ~ spelled out. `Path.expanduser` raises for a name such as ~x.png."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
