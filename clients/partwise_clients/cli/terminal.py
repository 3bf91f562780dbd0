"""Printing, such that other people's text (file names, labels, senders) stays text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table


def printable(text: str) -> str:
    """The text with control characters spelled out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def console() -> "Console":
    """A console on standard output that reads no markup, and does not fold lines for a pipe."""
    from rich.console import Console

    output = Console(markup=False, emoji=False, highlight=False)
    if not output.is_terminal:
        output.width = 1000
    return output


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]], left: Sequence[str] = ()) -> "Table":
    """A plain table. Columns are aligned right, unless named in `left`."""
    from rich.table import Table
    from rich.text import Text

    result = Table(box=None, pad_edge=False)
    for column in columns:
        result.add_column(column, justify="left" if column in left else "right", overflow="fold")
    for row in rows:
        result.add_row(*(Text(printable(str(cell))) for cell in row))
    return result


def print_json(value: Any) -> None:
    """Print structs, lists or dicts as one line of JSON."""
    import json

    import msgspec

    print(json.dumps(msgspec.to_builtins(value)), flush=True)
