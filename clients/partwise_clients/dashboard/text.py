"""How the page words shares and other people's text."""

import re
from typing import Any

_UNUSUAL = re.compile("[^ -~]")


def percent(share: float) -> str:
    """One reject in a million is not rounded to none, nor one pass in a million."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def legible(value: Any) -> Any:
    """Spells out what is invisible or reorders its neighbours, so that names can be told apart."""
    if type(value) is not str:  # a macro's markup is a subclass, and has been through here
        return value
    return _UNUSUAL.sub(lambda it: it[0] if it[0].isprintable() else f"⟨U+{ord(it[0]):04X}⟩", value)


def path_pieces(source: str) -> list[str]:
    """Cut after each slash, which is where a line should break."""
    return re.split(r"(?<=[/\\])", source)
