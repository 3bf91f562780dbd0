"""A recogniser's state apart from its stored views, and the check that the two agree."""

from typing import Annotated

import msgspec
from msgspec import Meta

from ..errors import BadInput, BadModel
from . import maps
from .encoding import RETINA_SIDE, Form, check_label
from .memory import Memory
from .points import MAX_POINTS, MIN_POINTS
from .scoring import Calibration
from .settings import ViewSettings
from .trend import Trend

_LENGTHS = {
    None: [0],
    "images": [maps.LENGTH],
    "ordered points": range(2 * MIN_POINTS, 2 * MAX_POINTS + 1, 2),
    "unordered points": [RETINA_SIDE**2],
}


class State(msgspec.Struct, forbid_unknown_fields=True):
    """`form` is fixed by the first view; `stale` counts the views stored since the last calibration."""

    settings: ViewSettings
    frozen: bool = False
    form: Form | None = None
    labels: list[str] = []
    calibration: Calibration = Calibration()
    stale: Annotated[int, Meta(ge=0, le=2**31)] = 0
    trend: Trend = msgspec.field(default_factory=Trend)

    def check(self, memory: Memory) -> None:
        """Raise `BadModel` unless this state could have come with this memory."""
        try:
            labels = {check_label(label) for label in self.labels}
        except BadInput as error:
            raise BadModel(f"the model's labels are damaged: {error}") from None
        other_points = "unordered points" if self.settings.correspondence else "ordered points"
        if not (
            len(labels) == len(self.labels) == len(self.trend.settled) <= self.settings.max_labels
            and len(self.trend.named) == len(self.trend.kept)
            and (self.form is None) == (not labels)
            and self.form != other_points
            and memory.vectors.shape[1] in _LENGTHS[self.form]
        ):
            raise BadModel("the model's labels, views and settings do not agree")
