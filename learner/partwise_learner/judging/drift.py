"""What has become of the latest images: whether the stream has changed, and whether it teaches at all."""

from collections import Counter
from typing import Annotated

import msgspec

from . import usable

RECENT = 20  # images; more tell a change from a few odd items better, and later
_CHANGED = 13  # unfamiliar ones among those
_DIRT_MARGIN = (
    4  # more than all are asked of a stream that is mostly strangers, which could never show a change
)
_LASTS = 100  # images for which a drift is still reported

REPEAT, STRANGER = (
    "the picture repeats an earlier one",
    "it is unlike any kind of object that has been learned",
)

_LIGHT = "Check the light, the exposure and the lens."
_ADVICE = {
    usable.BLANK: f"The pictures are blank. {_LIGHT}",
    usable.DARK: f"The pictures are too dark. {_LIGHT}",
    usable.WASHED_OUT: f"The pictures are washed out. {_LIGHT}",
    usable.NOISE: f"The pictures show only noise. {_LIGHT}",
    usable.THIN: "The pictures are too small or too thin. Send larger ones, or a wider crop.",
    REPEAT: "The picture is not changing. Check that the line is moving and the camera is not frozen.",
    STRANGER: "The pictures have too little in common, with each other or with what has been learned. "
    "Show one side of the object, filling more of the picture: try --crop or --objects.",
}


class Drift(msgspec.Struct, forbid_unknown_fields=True):
    """Which of the latest new pictures were unfamiliar, and for how many more a drift is reported.

    `usual` is the share of earlier ones that were: a stream that has always held strangers has not changed.
    """

    unfamiliar: Annotated[list[bool], msgspec.Meta(max_length=RECENT)] = []
    usual: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    remaining: Annotated[int, msgspec.Meta(ge=0, le=_LASTS)] = 0

    def watch(self, unfamiliar: bool, *, adapt: bool) -> None:
        """With `adapt`, what goes on for long enough becomes usual."""
        if adapt and len(self.unfamiliar) == RECENT:
            self.usual += (self.unfamiliar[0] - self.usual) / _LASTS
        self.unfamiliar = [*self.unfamiliar[1 - RECENT :], unfamiliar]
        self.remaining = max(self.remaining - 1, 0)
        if sum(self.unfamiliar) >= _CHANGED + self.usual * (RECENT + _DIRT_MARGIN - _CHANGED):
            self.report()

    def report(self) -> None:
        self.remaining = _LASTS

    @property
    def drifting(self) -> bool:
        return self.remaining > 0


def advice(wasted: list[str]) -> str | None:
    """What to do about a stream, given why each image since the last that taught did not."""
    if len(wasted) < RECENT:
        return None
    return f"Nothing is being learned. {_ADVICE.get(Counter(wasted).most_common(1)[0][0], '')}".strip()
