"""Counts of what the daemon has done, for `status`, the metrics and the log."""

import bisect
import logging
import time
from collections import Counter, deque

from partwise_learner.errors import PartwiseError

from ..wire.errors import code_of
from ..wire.replies import Latency
from .hosted import HostedModel
from .inbox import Call

log = logging.getLogger(__name__)

_LATENCY_BOUNDS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0]
_RATE_SECONDS = 5
_ROUTINE = ("busy", "out_of_order", "wrong_shape", "skipped", "known", "storage")  # or logged elsewhere
_LOGGED_A_MINUTE = 20


class Activity:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.rejections: Counter[str] = Counter()
        self.storage_error: str | None = None
        self._counts = [0] * (len(_LATENCY_BOUNDS) + 1)
        self._seconds = 0.0
        self._marks = deque([(self.started, 0)], maxlen=_RATE_SECONDS)  # (time, images answered by then)
        self._logged: deque[float] = deque(maxlen=_LOGGED_A_MINUTE)
        self._reported: dict[str, int] = {}
        self._advised: dict[str, str | None] = {}

    def answered(self, hosted: HostedModel, call: Call, *, learned: bool, odd: int) -> None:
        seconds = time.monotonic() - call.arrived
        self._counts[bisect.bisect_left(_LATENCY_BOUNDS, seconds)] += 1
        self._seconds += seconds
        hosted.learned += learned
        hosted.matched += not learned
        hosted.odd += odd

    def rejected(self, error: PartwiseError) -> None:
        code, now = code_of(error), time.monotonic()
        self.rejections[code] += 1
        flooding = len(self._logged) == _LOGGED_A_MINUTE and now - self._logged[0] < 60
        if code not in _ROUTINE and not flooding:
            self._logged.append(now)
            log.warning("refused a request (%s): %r", code, str(error)[:500])

    def stored(self, error: PartwiseError | None) -> None:
        """Note how a write ended."""
        if error and not self.storage_error:
            log.error("%s", error)
        elif self.storage_error and not error:
            log.info("the state can be stored again")
        self.storage_error = str(error) if error else None

    def mark_second(self) -> None:
        self._marks.append((time.monotonic(), sum(self._counts)))

    def report(self, hosted: HostedModel) -> None:
        """Log a model's progress, if there is any."""
        if hosted.learned and hosted.revision != self._reported.get(hosted.name):
            self._reported[hosted.name] = hosted.revision
            log.info("model %r: %d images, %s", hosted.name, hosted.model.images, hosted.snapshot.status)

    def advise(self, hosted: HostedModel) -> None:
        """Log why a model's stream teaches nothing, once for as long as that lasts."""
        advice = hosted.advice if hosted.learned else None
        if advice and advice != self._advised.get(hosted.name):
            log.warning("model %r: %s", hosted.name, advice)
        self._advised[hosted.name] = advice

    @property
    def rate(self) -> float:
        since, before = self._marks[0]
        return (sum(self._counts) - before) / max(time.monotonic() - since, 1e-3)

    @property
    def latency(self) -> Latency:
        return Latency(_LATENCY_BOUNDS, list(self._counts), self._seconds)
