"""What the daemon tells its clients: the bodies of replies and of published messages."""

from typing import Any

import msgspec

from partwise_learner.images.frame import Frame, Shape
from partwise_learner.results import Match, Snapshot
from partwise_learner.views.results import ViewMatch, ViewSnapshot

AnyMatch = Match | ViewMatch
AnySnapshot = Snapshot | ViewSnapshot
HistoryRow = dict[str, bool | int | float]


class Hello(msgspec.Struct, frozen=True):
    """`publish_port` is None on an ipc:// endpoint, where the stream is at the same path plus ".pub"."""

    version: str
    publish_port: int | None


class ModelInfo(msgspec.Struct, frozen=True):
    """One model. `learned` and `matched` count images since the daemon started."""

    name: str
    kind: str
    images: int
    shape: Shape | None
    frozen: bool
    status: str
    converged: bool
    drifting: bool
    measures: dict[str, int | float]
    settings: dict[str, Any]
    learned: int
    matched: int
    advice: str | None = None


class Feed(msgspec.Struct, frozen=True):
    """A named pass over a finite source, whose first `position` inputs have been dealt with."""

    name: str
    position: int
    finished: bool


class SetAside(msgspec.Struct, frozen=True):
    """A journalled image that was not learned, because learning it crashed."""

    model: str
    source: str | None
    reason: str


class Latency(msgspec.Struct, frozen=True):
    """Seconds from an image's arrival to its reply: `counts[i]` took at most `bounds[i]`, the last more."""

    bounds: list[float]
    counts: list[int]
    total: float


class Status(msgspec.Struct, frozen=True):
    """The daemon's state. `rate` is images a second lately; `rejections` counts refusals by their code."""

    version: str
    uptime: float
    rate: float
    queued: int
    queued_bytes: int
    journalled: int
    disk_bytes: int
    storage_error: str | None
    rejections: dict[str, int]
    latency: Latency
    set_aside: list[SetAside]
    models: list[ModelInfo]


class Verdict(msgspec.Struct, frozen=True):
    """One image's match. `time` is in seconds since 1970; `learned` is False if it was only matched."""

    model: str
    sender: str
    time: float
    learned: bool
    match: Any
    frame: Frame | None = None
