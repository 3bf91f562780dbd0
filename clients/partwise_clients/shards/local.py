"""Jobs in processes of this machine, one each, so that a death costs one shard's time and no more."""

import contextlib
import logging
import multiprocessing
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from partwise_learner.errors import BadSettings, PartwiseError

from .job import Job, Result, learn_shard

log = logging.getLogger(__name__)

_ATTEMPTS = 3
_REPORT_EVERY = 50  # images
_MAX_ON_WINDOWS = 60  # it waits for at most 64 handles at once, some of them Python's own
_START_METHOD = "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else "spawn"


class Progress(NamedTuple):
    """How many images shard `number` has learned."""

    number: int
    learned: int


def prepare_workers(count: int) -> None:
    """Where workers can be forked, begin to load the kernels, once and in the background, in their parent."""
    if sys.platform == "win32" and count > _MAX_ON_WINDOWS:
        raise BadSettings(f"Windows runs at most {_MAX_ON_WINDOWS} workers; for more, use --scheduler")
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


def in_processes(jobs: list[Job]) -> Iterator[Progress | Result]:
    """Reports of progress, and each job's result as it is finished."""
    processes: Any = multiprocessing.get_context(_START_METHOD)
    running: dict[Connection, tuple[Job, Any]] = {}
    attempts: Counter[int] = Counter()

    def start(job: Job) -> None:
        attempts[job.number] += 1
        if attempts[job.number] > _ATTEMPTS:
            raise PartwiseError(f"{_ATTEMPTS} workers in turn died on one shard; is memory short?")
        ours, theirs = processes.Pipe(duplex=False)
        process = processes.Process(target=_work, args=(job, theirs), daemon=True)
        try:
            with theirs:
                process.start()
        except BrokenPipeError:
            ours.close()
            log.warning("A worker died before it had its shard.")
            start(job)
        else:
            running[ours] = job, process

    try:
        for job in jobs:
            start(job)
        while running:
            ready: list[Any] = wait(running)
            for pipe in ready:
                message = _receive(pipe)
                if not isinstance(message, Progress):
                    job, process = running.pop(pipe)
                    pipe.close()
                    process.join()
                if isinstance(message, Exception):
                    raise message
                if message is not None:
                    yield message
                else:
                    log.warning("A worker died (status %s).", process.exitcode)
                    start(job)
    finally:
        for _, process in running.values():
            process.kill()


def _receive(pipe: Connection) -> Progress | Result | Exception | None:
    """None if the worker has died."""
    try:
        return pipe.recv()
    except (EOFError, OSError):
        return None


def _work(job: Job, pipe: Connection) -> None:
    def report(learned: int) -> None:
        if learned % _REPORT_EVERY == 0:
            pipe.send(Progress(job.number, learned))

    # A broken pipe means that the command has been killed, and nobody wants the result.
    with _deaf_to_ctrl_c(), contextlib.suppress(BrokenPipeError):
        try:
            pipe.send(learn_shard(job, report))
        except (PartwiseError, OSError) as error:
            pipe.send(error)
