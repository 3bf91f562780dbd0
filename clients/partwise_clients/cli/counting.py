"""The running count of a command that learns a source from start to end."""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from .model import plural
from .progress import progress_bar, warn

if TYPE_CHECKING:
    from partwise_learner.online import Failure


class Count(NamedTuple):
    """How many images were learned and how many were not, and a sentence that says so."""

    learned: int
    failed: int
    summary: str


def count_outcomes(
    outcomes: Iterable["Failure | None"], total: int | None, remarks: Callable[[], list[str]] = list
) -> Count:
    """Show progress, and name each failure."""
    learned = failed = 0
    started = time.monotonic()

    def describe() -> str:
        phrases = [f"Learned {plural(learned, 'image')} in {time.monotonic() - started:.1f} s"]
        return "; ".join(phrases + ([f"{failed:,} failed"] if failed else []) + remarks())

    with progress_bar(total, describe) as advance:
        for failure in outcomes:
            if failure:
                warn(failure.error)
                failed += 1
            else:
                learned += 1
            advance()
    return Count(learned, failed, f"{describe()}.")
