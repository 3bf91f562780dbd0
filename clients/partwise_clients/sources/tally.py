"""Counting the pictures that a source leaves out."""

from dataclasses import dataclass


@dataclass
class Tally:
    """Pictures left out, by reason."""

    dropped: int = 0  # for a newer one
    incomplete: int = 0  # half received, damaged, or drawn over a frame that is missing
    unchanged: int = 0  # since the last one
    faceless: int = 0
    repeated: int = 0  # reached by a second path
