"""A recogniser's whole state."""

from dataclasses import dataclass, field

from .encoding import Form
from .memory import Memory
from .scoring import Calibration
from .trend import Trend


@dataclass(slots=True)
class State:
    """`form` is fixed by the first view; `stale` counts the views stored since the last calibration.

    `images` counts every view ever learned, those of forgotten labels too, so it never goes back.
    """

    memory: Memory
    images: int = 0
    frozen: bool = False
    form: Form | None = None
    labels: list[str] = field(default_factory=list)
    calibration: Calibration = field(default_factory=Calibration)
    stale: int = 0
    trend: Trend = field(default_factory=Trend)
