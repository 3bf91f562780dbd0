"""The one thing that Windows cannot run."""

import importlib.util

from partwise_learner.errors import PartwiseError


def require_posix() -> None:
    """Call before importing the daemon, which locks its state with `fcntl`."""
    if importlib.util.find_spec("fcntl") is None:
        raise PartwiseError(
            "the daemon needs Linux, macOS or WSL. Here, `partwise fit` learns without one, "
            "and --connect reaches one elsewhere"
        )
