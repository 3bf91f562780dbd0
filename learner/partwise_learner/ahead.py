"""Doing the stateless work on later inputs while their consumer is busy with this one."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

Input = TypeVar("Input")
Output = TypeVar("Output")

# The consumer has a core of its own, and could not keep up with more helpers.
HELPERS = max(1, min((os.cpu_count() or 1) - 1, 4))
DEPTH = 2 * HELPERS + 4  # inputs in hand; fewer leave helpers idle while the consumer does a chore


class Errand(Generic[Output]):
    """Work for a pool of threads, which its consumer does itself where it would otherwise wait."""

    def __init__(self, pool: Executor | None, work: Callable[[], Output]) -> None:
        self._work = work
        self._future: Future[Output] = pool.submit(work) if pool else Future()

    def result(self, later: Iterable["Errand"]) -> Output:
        """Until it is ready, do those of the `later` errands that no thread has begun."""
        self._take_over()
        for errand in later:
            if self._future.done():
                break
            errand._take_over()
        return self._future.result()

    def _take_over(self) -> None:
        if self._future.cancel():
            self._future = Future()
            try:
                self._future.set_result(self._work())
            except Exception as error:
                self._future.set_exception(error)


def ahead(work: Callable[[Input], Output], inputs: Iterable[Input]) -> Iterator[Output]:
    """`map` on threads, in order. An error from `inputs` is raised after the results of all before it."""
    pending: deque[Errand[Output]] = deque()
    failure = None
    with ThreadPoolExecutor(HELPERS, "ahead") as pool:
        items = iter(inputs)
        while True:
            try:
                # The first is the consumer's, so that a lone input starts no thread.
                pending.append(Errand(pool if pending else None, partial(work, next(items))))
            except StopIteration:
                break
            except Exception as error:
                failure = error
                break
            if len(pending) > DEPTH:
                yield pending.popleft().result(pending)
        while pending:
            yield pending.popleft().result(pending)
    if failure:
        raise failure
