"""The Fuzzy ART network."""

from .network import Network, learn, resonate

__all__ = ["Network", "learn", "resonate"]
