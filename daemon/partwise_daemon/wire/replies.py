"""What the daemon tells its clients: the bodies of replies and of published messages."""

import io
from typing import Any, Self

import msgspec
import numpy as np
from PIL import Image

from partwise_learner.images.frame import MIN_FRAME_SIDE, Frame, Shape
from partwise_learner.results import Box, Match, Snapshot
from partwise_learner.views.results import ViewMatch, ViewSnapshot

AnyMatch = Match | ViewMatch
AnySnapshot = Snapshot | ViewSnapshot
HistoryRow = dict[str, bool | int | float]


class Hello(msgspec.Struct, frozen=True):
    """`publish_port` is None on an ipc:// endpoint, where the stream is at the same path plus ".pub"."""

    version: str
    publish_port: int | None


class ModelInfo(msgspec.Struct, frozen=True):
    """One model. `learned` and `matched` count images since the daemon started, and `odd` odd verdicts.

    `id` is new whenever the model is made or replaced. Its past starts at `first_image`, which is 0 unless
    it was imported. `calibrated` says whether it gives verdicts.
    """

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
    odd: int = 0
    id: str = ""
    first_image: int = 0
    calibrated: bool = False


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
    """The daemon's state. `rate` is images a second lately; `rejections` counts refusals by their code.

    `storage_error` says why the state or the record cannot be written. `record_limit` is in bytes, and 0 if
    no record is kept. `disk_bytes` includes `record_bytes`.
    """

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
    record_bytes: int = 0
    record_limit: int = 0


class Verdict(msgspec.Struct, frozen=True):
    """One image's match. `time` is in seconds since 1970; `learned` is False if it was only matched."""

    model: str
    sender: str
    time: float
    learned: bool
    match: Any
    frame: Frame | None = None


class Span(msgspec.Struct, frozen=True):
    """The verdicts of `start <= time < start + seconds`, by whose last the model had `images` images.

    `low`, `mean` and `high` are of the scores that were judged against a threshold, and `threshold` is the
    mean of those thresholds.
    """

    start: int
    seconds: int
    images: int
    typical: int
    odd: int
    unjudged: int
    low: float | None = None
    mean: float | None = None
    high: float | None = None
    threshold: float | None = None

    @property
    def odd_rate(self) -> float | None:
        """The odd ones' share of those that were judged, if any were."""
        return _odd_rate(self.odd, self.typical)


class VerdictCounts(msgspec.Struct, frozen=True):
    """Spans in the order of time, and their totals. A time without verdicts has no span."""

    spans: list[Span]

    @property
    def typical(self) -> int:
        return sum(span.typical for span in self.spans)

    @property
    def odd(self) -> int:
        return sum(span.odd for span in self.spans)

    @property
    def unjudged(self) -> int:
        return sum(span.unjudged for span in self.spans)

    @property
    def odd_rate(self) -> float | None:
        return _odd_rate(self.odd, self.typical)


def _odd_rate(odd: int, typical: int) -> float | None:
    return odd / (odd + typical) if odd + typical else None


class KeptPicture(msgspec.Struct, frozen=True):
    """What the model saw of `box`, in an image of `source_shape` to which the match's places refer."""

    jpeg: bytes
    box: Box
    source_shape: Shape

    def frame(self) -> Frame:
        pixels = np.array(Image.open(io.BytesIO(self.jpeg), formats=["jpeg"]))
        shape = max(pixels.shape[0], MIN_FRAME_SIDE), max(pixels.shape[1], MIN_FRAME_SIDE)
        return Frame(pixels, shape, self.box, self.source_shape)

    def __repr__(self) -> str:
        return f"KeptPicture(box={self.box}, source_shape={self.source_shape})"


class OddVerdict(msgspec.Struct, frozen=True):
    """A verdict in the record. Ids rise, and none is used twice. A set of points has no `picture`."""

    id: int
    time: float
    sender: str
    learned: bool
    match: AnyMatch
    picture: KeptPicture | None = None

    @property
    def reason(self) -> str:
        return (self.match.reason or "") if isinstance(self.match, Match) else "unknown"

    def without_pictures(self) -> Self:
        return msgspec.structs.replace(self, match=without_map(self.match), picture=None)


class OddPage(msgspec.Struct, frozen=True):
    """Some of `total` odd verdicts, newest first. `next` is the next page's `before`, or None on the last."""

    verdicts: list[OddVerdict]
    total: int
    next: int | None


def without_map(result: Any) -> Any:
    """Any result, less its anomaly map if it has one."""
    return (
        msgspec.structs.replace(result, anomaly_map=None) if getattr(result, "anomaly_map", None) else result
    )
