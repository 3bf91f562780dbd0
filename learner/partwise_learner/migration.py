"""Bringing what an earlier release stored up to this release's format, one version at a time."""

from collections.abc import Callable, Mapping
from typing import TypeVar

Stored = TypeVar("Stored")

Migrations = Mapping[int, Callable[[Stored], None]]
"""By format version, the step that changes the version before into that one, in place.

A version that changed nothing has no step. A step spells out the names and values of its own two formats,
so that it stays true when the code moves on, and it is never edited once released.
"""


def migrate(stored: Stored, version: int, migrations: Migrations[Stored]) -> None:
    """Run, in order, every step that came after `version`."""
    for later in sorted(migrations):
        if later > version:
            migrations[later](stored)
