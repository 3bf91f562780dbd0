"""Whether a recogniser is still learning, has converged, or sees its objects change."""

from typing import Annotated

import msgspec
from msgspec import Meta

from ..results import Status

WINDOW = 50
_DRIFT_WINDOW = 20
_CALM = 0.1  # the most surprises in a converged window, as a share
_DRIFT = 0.4
_FAMILIAR = 20  # views of a label, before a surprise from it can count as drift

_Recent = Annotated[list[bool], Meta(max_length=WINDOW)]


class Trend(msgspec.Struct, forbid_unknown_fields=True):
    """The fate of the latest views. A surprise is a view that was not named rightly, or was kept.

    `settled` holds the labels that were familiar while the model was converged. Only their surprises
    are `upsets`, since a new object is no sign that the old ones have changed.
    """

    named: _Recent = []
    kept: _Recent = []
    upsets: _Recent = []
    settled: list[bool] = []
    converged: bool = False
    drifting: bool = False

    def record(self, owner: int, seen: int, named: bool, kept: bool) -> None:
        """Note the `seen`th view of an owner."""
        if owner == len(self.settled):
            self.settled.append(False)
        self.named = [*self.named[1 - WINDOW :], named]
        self.kept = [*self.kept[1 - WINDOW :], kept]
        self.upsets = [*self.upsets[1 - _DRIFT_WINDOW :], self.settled[owner] and (kept or not named)]
        surprises = sum(new or not right for right, new in zip(self.named, self.kept, strict=True))
        # Leaving a state takes more than entering it, so that the status does not flicker.
        allowed = _CALM * WINDOW * (2 if self.converged else 1)
        self.drifting = sum(self.upsets) >= _DRIFT * _DRIFT_WINDOW / (2 if self.drifting else 1)
        self.converged = len(self.named) == WINDOW and surprises <= allowed and not self.drifting
        self.settled[owner] |= self.converged and seen >= _FAMILIAR

    @property
    def status(self) -> Status:
        if not self.named:
            return "empty"
        return "drifting" if self.drifting else "converged" if self.converged else "learning"

    @property
    def match_rate(self) -> float:
        return sum(self.named) / max(len(self.named), 1)

    @property
    def keep_rate(self) -> float:
        return sum(self.kept) / max(len(self.kept), 1)
