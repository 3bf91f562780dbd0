"""What keeps a resent match from being counted twice. Matches may come in any order."""

from typing import NamedTuple

from ..wire.limits import WINDOW

REMEMBERED_CLIENTS = 1000

_NUMBERS = 4 * WINDOW  # a client's; older ones cannot be in flight


class Window(NamedTuple):
    """A client's highest number. Bit i of `seen` is set if the number i before it has been counted."""

    last: int = 0
    seen: int = 0

    @property
    def seen_bytes(self) -> bytes:
        return self.seen.to_bytes(_NUMBERS // 8)


class Repeats:
    def __init__(self, windows: dict[str, Window]) -> None:
        self._windows = windows  # the longest idle first

    def has(self, client: str, number: int) -> bool:
        last, seen = self._windows.get(client, Window())
        return number <= last and (last - number >= _NUMBERS or bool(seen >> (last - number) & 1))

    def add(self, client: str, number: int) -> Window:
        """Note a number that it does not have."""
        last, seen = self._windows.pop(client, Window())
        highest = max(last, number)
        seen = (seen << min(highest - last, _NUMBERS) | 1 << (highest - number)) % 2**_NUMBERS
        self._windows[client] = window = Window(highest, seen)
        if len(self._windows) > REMEMBERED_CLIENTS:
            del self._windows[next(iter(self._windows))]
        return window
