"""Telling the user how a long run over a source is going."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from .terminal import printable

if TYPE_CHECKING:
    from ..sources import Source


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def left_out(source: "Source") -> list[str]:
    """Phrases for the pictures that a source has passed over."""
    tally = source.tally
    counts = {
        "dropped for newer frames": tally.dropped,
        "incomplete": tally.incomplete,
        "unchanged": tally.unchanged,
        "with no face": tally.faceless,
        "named more than once": tally.repeated,
    }
    return [f"{number:,} {reason}" for reason, number in counts.items() if number]


@contextlib.contextmanager
def progress_bar(total: int | None, describe: Callable[[], str]) -> Iterator[Callable[[], None]]:
    """On a terminal, a bar with a running description. Gives the function that advances it by one."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class Description(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            return Text(describe())

    clock = progress.TimeElapsedColumn() if total is None else progress.TimeRemainingColumn()
    columns = progress.BarColumn(), progress.TaskProgressColumn(), clock, Description()
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)
