"""The running count of a command that learns a source from start to end."""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from partwise_learner.wording import plural

from .progress import progress_bar, warn

if TYPE_CHECKING:
    from ..feeding import Outcome


class Count:
    """How many images were learned, had been before, or failed. `remarks` end the summary."""

    def __init__(self, remarks: Callable[[], list[str]] = list) -> None:
        self.learned = self.known = self.failed = 0
        self._seconds = 0.0
        self._remarks = remarks

    def follow(self, outcomes: Iterable["Outcome | None"], total: int | None) -> None:
        """Count, show progress, and name each failure. None stands for "learned"."""
        started = time.monotonic()
        with progress_bar(total, self._describe) as advance:
            for outcome in outcomes:
                if outcome is None or outcome == "learned":
                    self.learned += 1
                elif outcome == "known":
                    self.known += 1
                else:
                    warn(outcome.error)
                    self.failed += 1
                self._seconds = time.monotonic() - started
                advance()

    @property
    def summary(self) -> str:
        return f"{self._describe()}."

    def _describe(self) -> str:
        phrases = [f"Learned {plural(self.learned, 'image')} in {self._seconds:.1f} s"]
        phrases += [f"{self.known:,} already learned"] if self.known else []
        phrases += [f"{self.failed:,} failed"] if self.failed else []
        return "; ".join(phrases + self._remarks())
