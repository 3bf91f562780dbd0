"""Verdicts on their way to the record, and questions about it, on a thread of their own."""

import contextlib
import logging
import queue
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from msgspec.structs import replace

from partwise_learner.errors import PartwiseError
from partwise_learner.images import Frame

from ..store.record import Additions, Record
from ..store.repeats import Repeats, Window
from ..store.spans import Tallies, Tally, count_verdicts
from ..wire import protocol
from ..wire.errors import NoSuchVerdict
from ..wire.replies import OddPage, OddVerdict, VerdictCounts
from ..wire.samples import Sample
from .hosted import HostedModel
from .kept_pictures import cut_out, kept_picture
from .registry import Registry

log = logging.getLogger(__name__)

_WRITE_SECONDS = 0.25  # a kill loses what came since the last write began
_MOST_WAITING = 256  # odd verdicts, beyond which images wait for the disk
_MOST_UNSAVED = 1000  # seconds of counts that wait in memory for a full disk; each retry writes them all


class _Noted(NamedTuple):
    """One request's verdicts: their sum, and the odd ones whole."""

    model: str
    time: float
    request: protocol.SampleRequest
    tally: Tally
    odd: list[Any]
    frame: Frame | None
    window: Window | None


class Recorder:
    """Call it from the daemon's loop. A record that cannot be written sets `error`, and stops nothing.

    With a `limit` of 0 it deletes the record, keeps nothing, and answers as if nothing had happened.
    """

    def __init__(self, registry: Registry, limit: int) -> None:
        self.limit = limit
        self.error: str | None = None
        self.size = 0
        self._registry, self._folder = registry, registry.database.folder
        self._record: Record | None = None
        self._kept: frozenset[str] | None = None  # the models' ids when others were last erased
        self._noted: deque[_Noted] = deque()
        self._unsaved: Tallies = {}
        self._odd_noted = self._odd_done = 0  # each is raised by one thread only
        self._errands: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self._repeats = Repeats({})
        if limit:
            self._write()
            with contextlib.suppress(PartwiseError):  # as the write has reported
                self._repeats = Repeats(self._opened().windows())
        else:
            Record.delete_in(self._folder)
        self._thread = threading.Thread(target=self._work, name="record", daemon=True)
        self._thread.start()

    def is_repeat(self, request: protocol.Judge) -> bool:
        """Whether this request's verdicts have been noted before."""
        return request.serial is not None and self._repeats.has(*request.serial)

    def note(
        self,
        hosted: HostedModel,
        request: protocol.SampleRequest,
        sample: Sample,
        when: float,
        verdicts: list[tuple[Any, bool | None]],
    ) -> None:
        """Take a request's matches, each with whether it is typical."""
        serial = request.serial if isinstance(request, protocol.Judge) else None
        window = self._repeats.add(*serial) if serial else None
        if not (self.limit and verdicts):
            return
        tally, *more = (Tally.of(it.images, typical, it.score, it.threshold) for it, typical in verdicts)
        for other in more:
            tally.add(other)
        odd = [match for match, typical in verdicts if typical is False]
        frame = sample if odd and isinstance(sample, Frame) else None
        self._noted.append(_Noted(hosted.id, when, request, tally, odd, frame, window))
        self._odd_noted += len(odd)
        if self._odd_noted - self._odd_done > _MOST_WAITING:
            self.then(lambda: None).result()

    def then(self, errand: Callable[[], Any]) -> Future[Any]:
        """Run an errand once all that was noted is written, and the models that are gone are erased."""
        future: Future[Any] = Future()
        self._errands.put((future, errand))
        return future

    def look_up(self, model: str, request: protocol.RecordQuery) -> Any:
        """Call it in an errand. `model` is an id."""
        record = self._opened() if self.limit else None
        match request:
            case protocol.GetVerdictCounts():
                return count_verdicts(record, model, request, request.spans) if record else VerdictCounts([])
            case protocol.GetOddVerdicts():
                return record.page(model, request) if record else OddPage([], 0, None)
            case protocol.GetOddVerdict(verdict=number):
                if record and (verdict := record.verdict(model, number)):
                    return verdict
                raise NoSuchVerdict(f"the record of the model {request.model!r} holds no verdict {number}")

    def close(self) -> None:
        self._errands.put(None)
        self._thread.join()
        if self._record:
            with contextlib.suppress(PartwiseError):
                self._record.shrink()
            self._record.close()

    def _work(self) -> None:
        while True:
            try:
                errand = self._errands.get(timeout=_WRITE_SECONDS if self.limit else None)
            except queue.Empty:
                self._write()
                continue
            if self.limit:
                self._write()
            if errand is None:
                return
            future, action = errand
            try:
                future.set_result(action())
            except Exception as error:
                future.set_exception(error)

    def _opened(self) -> Record:
        self._record = self._record or Record(self._folder, self.limit)
        return self._record

    def _write(self) -> None:
        noted, models = [self._noted.popleft() for _ in range(len(self._noted))], self._registry.ids
        if not (noted or self._unsaved) and models == self._kept:
            return
        error = None
        try:
            recent = list(self._unsaved.items())[-_MOST_UNSAVED:]
            self._unsaved = {key: tally for key, tally in recent if key[0] in models}
            additions = _additions([each for each in noted if each.model in models], self._unsaved)
            record = self._opened()
            if models != self._kept:
                record.keep_only(models)
            record.add(additions)
            self._unsaved = {}
            record.fit_limit()
            self._kept, self.size = models, record.size()
        except Exception as fault:  # the thread must outlive any, or the loop would wait for it for ever
            error = str(fault)
            if not self.error:
                log.error("%s", error, exc_info=not isinstance(fault, PartwiseError))
        if self.error and not error:
            log.info("the record can be stored again")
        self.error = error
        self._odd_done += sum(len(each.odd) for each in noted)


def _additions(noted: list[_Noted], tallies: Tallies) -> Additions:
    """The counts are added to `tallies`."""
    additions = Additions(tallies)
    for model, when, request, tally, odd, frame, window in noted:
        learned = isinstance(request, protocol.Learn)
        additions.tallies.setdefault((model, int(when), learned), Tally()).add(tally)
        if window and request.serial:
            additions.windows[request.serial[0]] = window
        for match in odd:
            shown = cut_out(frame, match.box) if frame and isinstance(request, protocol.Find) else frame
            kept = _unmasked(match) if isinstance(request, protocol.Judge) and request.masks else match
            picture = kept_picture(shown) if shown else None
            additions.odd.append((model, OddVerdict(0, when, request.sender, learned, kept, picture)))
    return additions


def _unmasked(match: Any) -> Any:
    if not hasattr(match, "parts"):
        return match
    return replace(match, parts=[replace(part, patch=None) for part in match.parts])
