"""The daemon beside the library, in one run: python -m benchmarks.daemon DATA."""

import contextlib
import itertools
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

from benchmarks.timing import Row, faces, print_rows, repeated, seconds
from partwise_clients import Client

PARTWISE = [sys.executable, "-m", "partwise_clients"]
STREAM = 2000
ROUNDS = 3


class Served(NamedTuple):
    endpoint: str
    pid: int
    state: Path
    seconds_to_ready: float


@contextlib.contextmanager
def serving(state: Path) -> Iterator[Served]:
    """`partwise serve` on a free loopback port."""
    command = [*PARTWISE, "serve", "--state", str(state), "--bind", "tcp://127.0.0.1:*"]
    started = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            assert process.stdout
            ready = process.stdout.readline()
            if not ready:
                log.seek(0)
                raise SystemExit(f"the daemon did not start:\n{log.read()}")
            yield Served(ready.split()[-1], process.pid, state, time.perf_counter() - started)
        finally:
            process.terminate()


def state_folder() -> tempfile.TemporaryDirectory[str]:
    """Not in /tmp, which is often memory, where a commit costs nothing."""
    return tempfile.TemporaryDirectory(dir=platformdirs.user_cache_path("partwise", ensure_exists=True))


def percentiles(times: list[float]) -> str:
    return "p50 {:.2f} ms, p99 {:.2f} ms".format(*np.percentile(times, [50, 99]) * 1000)


def stream_rows(client: Client, images: list[np.ndarray]) -> list[Row]:
    """Library and daemon take turns on the same stream, so that both meet the same machine."""
    from partwise_learner import Learner

    learner, stream = Learner(), repeated(images, STREAM)
    learner.learn_many(images), client.learn_many(images)
    verbs = {
        "learn_many": (lambda: [learner.learn_one(image).score for image in stream], client.learn_many),
        "match_many": (lambda: learner.match_many(stream), client.match_many),
    }
    rows = []
    for name, (one_thread, remote) in verbs.items():
        times = [(seconds(one_thread), seconds(remote, stream)) for _ in range(ROUNDS)]
        here, there = np.median(times, axis=0)
        measured = (
            f"{here / there:.2f}× one thread ({STREAM / there:,.0f} against {STREAM / here:,.0f} a second)"
        )
        rows.append(Row(name, measured, *(("1×", "1.6×") if name == "learn_many" else ())))

    steps = [seconds(learner.learn_one, image) for image in stream]
    trips = [seconds(client.learn_one, image) for image in stream]
    excess = np.percentile(trips, 99) - np.percentile(steps, 99)
    measured = f"step + {excess * 1000:.2f} ms (trip {percentiles(trips)}; step {percentiles(steps)})"
    if client.export() != learner.to_bytes():
        raise SystemExit("the daemon and the library ended in different models")
    return [*rows, Row("learn_one, p99", measured, "step + 2 ms", "step + 1 ms")]


def _feed(endpoint: str, images: list[np.ndarray], done: Event) -> None:
    with Client(endpoint) as client:
        client.learn_many(itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(images)))


def saturated_row(client: Client, endpoint: str, images: list[np.ndarray], feeders: int) -> Row:
    """Queries start every 10 ms, and one that starts late counts its wait, so that pauses weigh in full."""
    processes = multiprocessing.get_context("spawn")
    done = processes.Event()
    workers = [processes.Process(target=_feed, args=(endpoint, images, done)) for _ in range(feeders)]
    for worker in workers:
        worker.start()
    try:
        while client.status().queued < 24 * feeders and all(worker.is_alive() for worker in workers):
            time.sleep(0.1)
        times, first, started = [], client.snapshot().images, time.perf_counter()
        for due in started + 0.01 * np.arange(1000):
            time.sleep(max(due - time.perf_counter(), 0))
            last = client.snapshot().images
            times.append(time.perf_counter() - due)
        rate = (last - first) / (time.perf_counter() - started)
    finally:
        done.set()
        for worker in workers:
            worker.join()
    measured = f"{percentiles(times)}, at {rate:,.0f} images a second"
    return Row(f"snapshot() beside {feeders} feeders", measured, "20 ms", "5 ms")


def query_rows(client: Client, endpoint: str) -> list[Row]:
    command = [*PARTWISE, "model", "--connect", endpoint]
    model = statistics.median(seconds(subprocess.check_output, command) for _ in range(7))
    queries = {
        "snapshot(at=200)": lambda: client.snapshot(200),
        "history()": client.history,
        "export()": client.export,
    }
    rows = [Row(name, percentiles([seconds(query) for _ in range(100)])) for name, query in queries.items()]
    return [*rows, Row("partwise model", f"{model:.2f} s", "0.5 s", "0.25 s")]


def many_models_row(endpoint: str, images: list[np.ndarray]) -> Row:
    clients = [Client(endpoint, f"model-{number}") for number in range(100)]
    for client in clients:
        client.learn_many(images[:50])
    trips = [seconds(client.learn_one, image) for image in images[50:70] for client in clients]
    for client in clients:
        client.close()
    return Row("learn_one over 100 models", percentiles(trips))


def measure(data: Path) -> list[Row]:
    images = faces(data)
    with state_folder() as folder:
        with serving(Path(folder)) as served, Client(served.endpoint) as client:
            rows = stream_rows(client, images)
            rows += [saturated_row(client, served.endpoint, images, feeders) for feeders in (2, 32)]
            rows += query_rows(client, served.endpoint)
        with serving(Path(folder)) as served:
            rows.append(Row("warm start to ready", f"{served.seconds_to_ready:.2f} s", "3 s", "1.5 s"))
            rows.append(many_models_row(served.endpoint, images))
        with serving(Path(folder)) as served:
            rows.append(Row("warm start with 100 models", f"{served.seconds_to_ready:.2f} s"))
    return rows


if __name__ == "__main__":
    print_rows(__doc__, measure)
