"""Many images in flight at once, each learned exactly once and in order."""

import math
import secrets
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from partwise_daemon.wire import protocol
from partwise_daemon.wire.errors import Busy, Frozen, Known, NoSuchModel, OutOfOrder, StorageError, WrongShape
from partwise_daemon.wire.limits import MAX_PART_BYTES, MAX_TEXT_LENGTH, WINDOW
from partwise_daemon.wire.replies import AnyMatch, Feed, ModelInfo
from partwise_daemon.wire.samples import Sample, as_text, frame_for, pack_sample
from partwise_learner.errors import BadInput
from partwise_learner.images import Frame, LazyImage
from partwise_learner.images.framing import as_lazy
from partwise_learner.online import Failure
from partwise_learner.results import Match
from partwise_learner.views.points import Points, as_points

from .connection import Connection, Ticket, decode

_WINDOW_BYTES = MAX_PART_BYTES


class AlreadyLearned(Failure, frozen=True):
    """Stands in the results for an input whose fingerprint the model has been taught."""


@dataclass(frozen=True)
class Mode:
    """How inputs are treated. `strict` raises at a bad one, where otherwise a `Failure` is yielded.

    Inputs that are `at_hand` never keep us waiting, so a request may wait for the next.
    """

    learn: bool
    masks: bool = False
    results: bool = True
    strict: bool = False
    feed: Feed | None = None
    window: int = WINDOW
    bgr: bool = False
    fingerprints: Iterator[int | None] | None = None
    again: bool = False
    find: bool = False
    anomaly_map: bool = False
    at_hand: bool = False


@dataclass
class _Session:
    """The client's name at the daemon, and its last numbers of images learned and matched."""

    name: str = field(default_factory=lambda: secrets.token_hex(16))
    last: int = 0
    last_matched: int = 0


@dataclass(slots=True)
class _Slot:
    """One input between being read and its result being yielded."""

    position: int
    fingerprint: int | None
    source: str | None = None
    image: Any = None  # kept, and sent alone, until the model has proved to be as the client remembers it
    label: str | None = None
    kind: str | None = None  # of the model that the sample was made for
    sample: Sample | None = None
    size: int = 0
    number: int = 0
    ticket: Ticket | None = None
    error: BadInput | None = None


class Pipeline:
    """What a client remembers between runs: its session, and what it knows of the model."""

    def __init__(self, connection: Connection, model: str, sender: str) -> None:
        self.connection = connection
        self.model = model
        self.sender = as_text(sender)
        self.info: ModelInfo | None = None
        self._idle_session: _Session | None = None

    def refresh(self) -> ModelInfo:
        self.info = self.connection.call(protocol.Describe(model=self.model), ModelInfo)
        return self.info

    def prepare_to_learn(self, kind: str | None = None) -> ModelInfo:
        """Make the model if it is missing, or an untouched default of the wrong kind."""
        try:
            info = self.refresh()
            if kind in (None, info.kind) or info.images:
                return info
        except NoSuchModel:
            pass
        self.info = self.connection.call(protocol.Create(model=self.model, kind=kind), ModelInfo)
        return self.info

    def run(self, inputs: Iterable[Any], mode: Mode) -> Generator[Any, None, None]:
        # A run that ends early leaves its numbers in doubt, so its session is not used again.
        session, self._idle_session = self._idle_session or _Session(), None
        run = _Run(self, mode, session)
        try:
            yield from run.results(inputs)
        except BaseException:
            run.abandon()
            self.info = None
            raise
        self._idle_session = run.session


class _Run:
    def __init__(self, pipeline: Pipeline, mode: Mode, session: _Session) -> None:
        self.session = session
        self._pipeline = pipeline
        self._connection = pipeline.connection
        self._mode = mode
        self._slots: deque[_Slot] = deque()
        self._bytes = 0
        self._model_confirmed = False

    def results(self, inputs: Iterable[Any]) -> Generator[Any, None, None]:
        mode, slots = self._mode, self._slots
        window = min(max(mode.window, 1), WINDOW)
        numbered = enumerate(inputs, 1 + (mode.feed.position if mode.feed else 0))
        while True:
            try:
                position, item = next(numbered)
            except StopIteration:
                break
            except Exception:  # the source broke: what came before it still counts
                while slots:
                    yield self._next_result()
                raise
            slot = self._start(position, item)
            if slot.image is not None or (slot.error and mode.strict):
                keep = 0
            elif len(slots) >= window or self._bytes >= _WINDOW_BYTES:
                keep = len(slots) * 3 // 4  # waiting for several replies saves waking up for each
            else:
                keep = window
            while len(slots) > keep or (slots and self._is_answered(slots[0])):
                yield self._next_result()
        while slots:
            yield self._next_result()

    def abandon(self) -> None:
        for slot in self._slots:
            if slot.ticket:
                self._connection.forget(slot.ticket)

    def _is_answered(self, slot: _Slot) -> bool:
        return slot.ticket is None or self._connection.has_reply(slot.ticket)

    def _start(self, position: int, item: Any) -> _Slot:
        fingerprints = self._mode.fingerprints
        self._slots.append(slot := _Slot(position, next(fingerprints, None) if fingerprints else None))
        image, label = item if _is_labelled(item) else (item, None)
        if isinstance(image, Failure):
            refusal = Known if isinstance(image, AlreadyLearned) else BadInput
            slot.source, slot.error = image.source, refusal(image.error)
            return slot
        if self._mode.learn:
            slot.label = image.label if label is None and isinstance(image, LazyImage) else label
        info = self._model_info(views=slot.label is not None or isinstance(image, Points))
        try:
            _check_label(slot.label)
            points = as_points(image) if info.kind == "views" or isinstance(image, Points) else None
            slot.sample = points or self._frame(info, image)
            slot.source, slot.kind = slot.sample.source, info.kind
            if isinstance(slot.sample, Frame) and not self._model_confirmed:
                slot.image = image
            self._send(slot)
        except BadInput as error:
            slot.source, slot.error = slot.source or as_lazy(image).source, error
        return slot

    def _model_info(self, *, views: bool) -> ModelInfo:
        pipeline, info = self._pipeline, self._pipeline.info
        if self._mode.learn and (info is None or (views and info.kind != "views" and not info.images)):
            return pipeline.prepare_to_learn("views" if views else None)
        return info or pipeline.refresh()

    def _frame(self, info: ModelInfo, image: Any) -> Frame:
        return frame_for(info, image, find=self._mode.find, bgr=self._mode.bgr)

    def _send(self, slot: _Slot) -> None:
        assert slot.sample
        mode, model, sender = self._mode, self._pipeline.model, self._pipeline.sender
        layout, data = pack_sample(slot.sample)
        self._bytes += len(data) - slot.size
        slot.size = len(data)
        request: protocol.Request
        if mode.learn:
            if not slot.number:
                slot.number = self.session.last = self.session.last + 1
            request = protocol.Learn(
                model=model,
                sample=layout,
                label=slot.label,
                sender=sender,
                serial=(self.session.name, slot.number),
                chained=mode.strict and slot is not self._slots[0],
                kind=slot.kind,
                feed=(mode.feed.name, slot.position) if mode.feed else None,
                fingerprint=slot.fingerprint,
                again=bool(mode.again),
                result=bool(mode.results),
            )
        else:
            if not slot.number:
                slot.number = self.session.last_matched = self.session.last_matched + 1
            verb = protocol.Find if mode.find else protocol.Match
            request = verb(
                model=model,
                sample=layout,
                sender=sender,
                serial=(self.session.name, slot.number),
                kind=slot.kind,
                masks=bool(mode.masks),
                anomaly_map=bool(mode.anomaly_map),
            )
        slot.ticket = self._connection.send(request, [data], hold=mode.at_hand)

    def _next_result(self) -> Any:
        slot = self._slots[0]
        while slot.ticket and not self._settle(slot, slot.ticket):
            pass
        self._slots.popleft()
        self._bytes -= slot.size
        if slot.error:
            if self._mode.strict:
                raise slot.error
            return (AlreadyLearned if isinstance(slot.error, Known) else Failure)(
                slot.source, str(slot.error)
            )
        self._model_confirmed |= slot.image is not None
        if not (slot.ticket and self._mode.results):
            return None
        return decode(slot.ticket.body, list[Match] if self._mode.find else AnyMatch)

    def _settle(self, slot: _Slot, ticket: Ticket) -> bool:
        """Wait for the oldest slot's reply. False means that it had to be sent again."""
        self._connection.wait(ticket)
        match error := ticket.error:
            case None:
                return True
            case BadInput() if not isinstance(error, Frozen):
                slot.error = error
                return True
            case Busy():
                time.sleep(0.1)
            case StorageError() if math.isinf(self._connection.patience):
                time.sleep(1.0)
            case WrongShape():
                self._refit()
            case OutOfOrder():  # all before it were acknowledged, so the daemon has forgotten this client
                self.session = _Session()
                for waiting in self._slots:
                    waiting.number = 0
            case _:
                raise error
        for waiting in self._slots:
            if waiting.ticket and (waiting.ticket.reply is None or waiting.ticket.error):
                self._connection.forget(waiting.ticket)
                self._send(waiting)
        return False

    def _refit(self) -> None:
        info = self._pipeline.refresh()
        for slot in self._slots:
            if isinstance(slot.sample, Frame):
                image = slot.sample if slot.image is None else slot.image
                slot.sample, slot.kind = self._frame(info, image), info.kind


def _is_labelled(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2


def _check_label(label: Any) -> None:
    if label is not None and not (isinstance(label, str) and as_text(label) == label):
        raise BadInput(f"a label is text of at most {MAX_TEXT_LENGTH} characters, not {label!r:.100}")
