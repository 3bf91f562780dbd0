"""Telling whoever feeds a model that the stream teaches nothing."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from .progress import warn

Outcome = TypeVar("Outcome")

_ASKED_EVERY = 1.0  # seconds; each time costs the model a snapshot


def advising(outcomes: Iterable[Outcome], advice: Callable[[], str | None]) -> Iterator[Outcome]:
    """Pass on the outcomes of a source that has no end to wait for, and print advice when it changes."""
    said, asked = None, time.monotonic()
    for outcome in outcomes:
        yield outcome
        if time.monotonic() - asked >= _ASKED_EVERY:
            before, said, asked = said, advice(), time.monotonic()
            if said and said != before:
                warn(said)
