"""Jobs in processes of this machine, one each, so that a death costs one shard's time and no more."""

import contextlib
import logging
import multiprocessing
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from partwise_learner.errors import BadSettings, PartwiseError

from .job import Job, Report, learn_shard
from .merging import merge_group, narrowed

log = logging.getLogger(__name__)

_ATTEMPTS = 3
_REPORT_EVERY = 50  # images
_MAX_ON_WINDOWS = 60  # it waits for at most 64 handles at once, some of them Python's own
_START_METHOD = "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else "spawn"


class Progress(NamedTuple):
    """How many images shard `number` has learned."""

    number: int
    learned: int


Task = Callable[[Connection], Any]  # it may send `Progress` through the pipe before it returns


def check_workers(count: int) -> None:
    if sys.platform == "win32" and count > _MAX_ON_WINDOWS:
        raise BadSettings(f"Windows runs at most {_MAX_ON_WINDOWS} workers; for more, use --scheduler")


def prepare_workers() -> None:
    """Where workers can be forked, begin to load the kernels, once and in the background, in their parent.

    Call it when the kernels are in the cache, or they are compiled twice.
    """
    if _START_METHOD == "forkserver":
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload([f"{__package__}.warm"])
        with _deaf_to_ctrl_c():
            forkserver.ensure_running()


@contextlib.contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers are deaf, from birth if they can inherit it, and leave it to the command to stop them."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def in_processes(jobs: list[Job]) -> Iterator[Progress | Report | bytes]:
    """Progress, each job's report as it is finished, and then the models for the last merge."""
    models = [b""] * len(jobs)
    for number, message in _run([partial(_learn, job) for job in jobs]):
        if isinstance(message, Progress):
            yield message
        else:
            report, models[number] = message
            yield report
    yield from narrowed(models, _merge_each)


def _learn(job: Job, pipe: Connection) -> tuple[Report, bytes]:
    def progress(learned: int) -> None:
        if learned % _REPORT_EVERY == 0:
            pipe.send(Progress(job.number, learned))

    return learn_shard(job, progress)


def _merge_each(groups: list[list[bytes]]) -> list[bytes]:
    return [model for _, model in sorted(_run([partial(_merge, group) for group in groups]))]


def _merge(group: list[bytes], pipe: Connection) -> bytes:
    return merge_group(group)


def _run(tasks: list[Task]) -> Iterator[tuple[int, Any]]:
    """What each task sends and returns, as it comes, with the task's number."""
    processes: Any = multiprocessing.get_context(_START_METHOD)
    running: dict[Connection, tuple[int, Any]] = {}
    attempts: Counter[int] = Counter()

    def start(number: int) -> None:
        attempts[number] += 1
        if attempts[number] > _ATTEMPTS:
            raise PartwiseError(f"{_ATTEMPTS} workers in turn died on one shard; is memory short?")
        ours, theirs = processes.Pipe(duplex=False)
        process = processes.Process(target=_work, args=(tasks[number], theirs), daemon=True)
        try:
            with theirs:
                process.start()
        except BrokenPipeError:
            ours.close()
            log.warning("A worker died before it had its shard.")
            start(number)
        else:
            running[ours] = number, process

    try:
        for number in range(len(tasks)):
            start(number)
        while running:
            ready: list[Any] = wait(running)
            for pipe in ready:
                message, (number, process) = _receive(pipe), running[pipe]
                if not isinstance(message, Progress):
                    del running[pipe]
                    pipe.close()
                    process.join()
                if isinstance(message, Exception):
                    raise message
                if message is not None:
                    yield number, message
                else:
                    log.warning("A worker died (status %s).", process.exitcode)
                    start(number)
    finally:
        for _, process in running.values():
            process.kill()


def _receive(pipe: Connection) -> Any:
    """None if the worker has died."""
    try:
        return pipe.recv()
    except (EOFError, OSError):
        return None


def _work(task: Task, pipe: Connection) -> None:
    # A broken pipe means that the command has been killed, and nobody wants the result.
    with _deaf_to_ctrl_c(), contextlib.suppress(BrokenPipeError):
        try:
            pipe.send(task(pipe))
        except (PartwiseError, OSError) as error:
            pipe.send(error)
