"""Everything that images can come from, as one iterable."""

from .source import Source

__all__ = ["Source"]
