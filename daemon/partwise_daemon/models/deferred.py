"""Answers that another thread works out, and that the loop sends."""

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from partwise_learner.errors import PartwiseError

from ..wire.errors import Busy, InternalError
from ..wire.limits import WINDOW
from .inbox import Call, Outcome

log = logging.getLogger(__name__)

_MOST_WAITING = 4 * WINDOW


def outcome_of(action: Callable[[], Outcome]) -> Outcome:
    """What an action returns or raises, as an answer."""
    try:
        return action()
    except PartwiseError as error:
        return error
    except Exception as fault:
        log.exception("a request failed")
        return InternalError(f"the request failed: {type(fault).__name__}: {fault}")


class Deferred:
    """The futures must finish in the order in which they are added."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._waiting: deque[tuple[Call, Future[Outcome]]] = deque()

    def check_room(self) -> None:
        if len(self._waiting) >= _MOST_WAITING:
            raise Busy("the daemon's queue is full; send this again shortly")

    def add(self, call: Call, future: Future[Outcome]) -> None:
        self._waiting.append((call, future))
        future.add_done_callback(lambda _: self._wake())

    def send(self, *, wait: bool = False) -> None:
        """Send those that are ready or, with `wait`, all."""
        while self._waiting and (wait or self._waiting[0][1].done()):
            call, future = self._waiting.popleft()
            call.answer(outcome_of(future.result), False)
