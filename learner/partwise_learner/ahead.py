"""Doing the stateless work on later inputs while their consumer is busy with this one."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Input = TypeVar("Input")
Output = TypeVar("Output")

_THREADS = min(os.cpu_count() or 1, 4)


def ahead(work: Callable[[Input], Output], inputs: Iterable[Input]) -> Iterator[Output]:
    """`map` on threads, in order. An error from `inputs` is raised after the results of all before it."""
    pending: deque[Future[Output]] = deque()
    failure = None
    with ThreadPoolExecutor(_THREADS, "ahead") as pool:
        items = iter(inputs)
        while True:
            try:
                pending.append(pool.submit(work, next(items)))
            except StopIteration:
                break
            except Exception as error:
                failure = error
                break
            if len(pending) > 2 * _THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    if failure:
        raise failure
