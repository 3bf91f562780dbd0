"""The images that have come since a model was first looked at. The daemon's record keeps only odd ones."""

import contextlib
import heapq
import math
import threading
import zlib
from collections import deque
from collections.abc import Iterable, Sequence

from partwise_daemon.wire.protocol import encode
from partwise_daemon.wire.replies import HistoryRow, ModelInfo, Verdict
from partwise_learner.errors import PartwiseError
from partwise_learner.results import Match

from ..client import Client
from ..subscription import Subscription

RECENT_IMAGES = 500

_ODDEST = 8
_STOP_SECONDS = 0.25  # the longest that a listener takes to notice that it should stop


class _Listener(threading.Thread):
    def __init__(self, subscription: Subscription[Verdict]) -> None:
        super().__init__(daemon=True)
        self.verdicts: deque[Verdict] = deque(maxlen=RECENT_IMAGES)
        self.stopped = threading.Event()
        self._subscription = subscription

    def run(self) -> None:
        # The page's own requests meet the same error, and report it.
        with self._subscription, contextlib.suppress(PartwiseError):
            while not self.stopped.is_set():
                if verdict := self._subscription.receive(_STOP_SECONDS):
                    self.verdicts.append(verdict)


class Recent:
    """Keeps a listener for each model that has been looked at, on behalf of all tabs."""

    def __init__(self) -> None:
        self._listeners: dict[str, _Listener] = {}  # by the model's id, which a replacement does not share
        self._lock = threading.Lock()

    def verdicts(self, client: Client, model: ModelInfo) -> list[Verdict]:
        """Those of the client's model, oldest first. The first call starts listening."""
        with self._lock:
            listener = self._listeners.get(model.id)
            if not (listener and listener.is_alive()):
                listener = self._listeners[model.id] = _Listener(client.verdicts(frames=True))
                listener.start()
        return list(listener.verdicts.copy())

    def keep_only(self, models: Iterable[ModelInfo]) -> None:
        with self._lock:
            leaving = [self._listeners.pop(id_) for id_ in self._listeners.keys() - {it.id for it in models}]
        for listener in leaving:
            listener.stopped.set()
        for listener in leaving:
            listener.join()

    def close(self) -> None:
        self.keep_only(())


def recent_id(verdict: Verdict) -> int:
    """Names it in an address. The objects of one scene share their time, but not their matches."""
    return zlib.crc32(encode((verdict.time, verdict.match)))


def oddest(verdicts: Sequence[Verdict], history: Sequence[HistoryRow]) -> list[Verdict]:
    """Those furthest under their thresholds, or nearest to them."""
    converged = next((row["images"] for row in history if row["converged"]), math.inf)
    return heapq.nsmallest(_ODDEST, (each for each in verdicts if _is_judged(each, converged)), key=_margin)


def _is_judged(verdict: Verdict, converged: float) -> bool:
    """A young model finds everything odd. `converged` is the image count at which it first converged."""
    if isinstance(verdict.match, Match):
        return verdict.match.typical is not None
    return not verdict.learned or verdict.match.images >= converged


def _margin(verdict: Verdict) -> float:
    """Each category has its own threshold. A picture that is odd with none, as a blank one is, is oddest."""
    match = verdict.match
    if not isinstance(match, Match):
        return match.score
    return -math.inf if match.threshold is None else match.score - match.threshold
