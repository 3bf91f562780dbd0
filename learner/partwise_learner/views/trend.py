"""Whether a recogniser is still learning, has converged, or sees its objects change."""

from dataclasses import dataclass, field

from ..results import Status

WINDOW = 50  # views over which convergence is judged; more are steadier, and slower to say so
_DRIFT_WINDOW = 20  # likewise for drift, which should be told sooner
_CALM = 0.1  # the share of surprises that a converged window may have; less is surer, and may never come
_DRIFT = 0.4  # the share of upsets that means drift; less warns sooner, and of mere new sides too
_FAMILIAR = 20  # views of a label before its surprises are upsets; fewer mistake its first turn for drift
_HYSTERESIS = 2  # leaving a status takes this much more than entering it; more flickers less, and lags


@dataclass(slots=True)
class Trend:
    """The fate of the latest views. A surprise is a view that was not named rightly, or was kept.

    `settled` holds the labels that were familiar while the model was converged. Only their surprises
    are `upsets`, since a new object is no sign that the old ones have changed.
    """

    named: list[bool] = field(default_factory=list)
    kept: list[bool] = field(default_factory=list)
    upsets: list[bool] = field(default_factory=list)
    settled: list[bool] = field(default_factory=list)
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
        allowed = _CALM * WINDOW * (_HYSTERESIS if self.converged else 1)
        self.drifting = sum(self.upsets) >= _DRIFT * _DRIFT_WINDOW / (_HYSTERESIS if self.drifting else 1)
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
