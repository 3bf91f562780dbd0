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

from benchmarks import measures
from benchmarks.timing import Row, faces, print_rows, repeated, seconds
from partwise_clients import Client
from partwise_learner.images import whole_frame

PARTWISE = [sys.executable, "-m", "partwise_clients"]
STREAM = 2000
ROUNDS = 3
RECORD_TURN, RECORD_TURNS = 500, 5


class Served(NamedTuple):
    endpoint: str
    pid: int
    state: Path
    seconds_to_ready: float


@contextlib.contextmanager
def serving(state: Path, *options: str) -> Iterator[Served]:
    """`partwise serve` on a free loopback port."""
    command = [*PARTWISE, "serve", "--state", str(state), "--bind", "tcp://127.0.0.1:*", *options]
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
    """Each verb against the library's of the same name. They take turns, so both meet the same machine."""
    from partwise_learner import Learner

    learner, stream = Learner(), repeated(images, STREAM)
    learner.learn_many(images), client.learn_many(images)
    rows = []
    for verb in ("learn_many", "match_many"):
        times = [[seconds(getattr(each, verb), stream) for each in (learner, client)] for _ in range(ROUNDS)]
        here, there = STREAM / np.median(times, axis=0)
        rows.append(
            Row(verb, f"{there:,.0f} images a second; the library's {here:,.0f} ({there / here:.2f}×)")
        )

    def one_by_one(each: Learner | Client) -> list[float]:
        return [seconds(each.learn_one, image) for image in stream]

    rounds = [(one_by_one(learner), seconds(client.learn_many, stream)) for _ in range(ROUNDS)]
    here, there = STREAM / np.median([(sum(steps), whole) for steps, whole in rounds], axis=0)
    measured = f"{there:,.0f} images a second against {here:,.0f} ({there / here:.2f}×)"
    rows.append(Row("learn_many against one thread of the library's learn_one", measured))
    steps, trips = one_by_one(learner), one_by_one(client)
    if client.export() != learner.to_bytes():
        raise SystemExit("the daemon and the library ended in different models")
    return [*rows, Row("learn_one", f"{percentiles(trips)}; the library's {percentiles(steps)}")]


def record_rows(data: Path) -> Iterator[Row]:
    """A daemon whose record fills up takes turns with one that keeps none. The frames are ready-made."""
    known = {"faces": faces(data), "bottles": measures.pictures(data / "bottles/train")}
    clutter, faulty = (measures.pictures(data / name) for name in ("clutter", "bottles/test/odd"))
    cases = [
        ("match_many", "bottles", "faulty bottles", faulty),
        ("match_many", "faces", "clutter against faces", clutter),
        ("learn_many", "faces", "faces", known["faces"]),
        ("learn_many", "faces", "clutter after faces", clutter),
        ("learn_many", "bottles", "faulty bottles after good ones", faulty),
    ]
    with (
        state_folder() as folder,
        serving(Path(folder, "on"), "--record-limit", "64") as on,
        serving(Path(folder, "off"), "--record-limit", "0") as off,
    ):
        for number, (verb, model, name, images) in enumerate(cases):
            stream = repeated([whole_frame(image) for image in images], RECORD_TURN)
            with Client(on.endpoint, f"m{number}") as kept, Client(off.endpoint, f"m{number}") as plain:
                kept.learn_many(known[model]), plain.learn_many(known[model])
                before = kept.info().odd
                times = [
                    [seconds(_written, each, verb, stream) for each in (kept, plain)]
                    for _ in range(RECORD_TURNS)
                ]
                odd = (kept.info().odd - before) / (RECORD_TURN * RECORD_TURNS)
            with_record, without = RECORD_TURN / np.mean(times, axis=0)
            measured = (
                f"{with_record:,.0f} images a second; {without:,.0f} with none ({with_record / without:.2f}×)"
            )
            yield Row(f"the record: {verb}, {name}, {odd:.0%} odd", measured)


def _written(client: Client, verb: str, stream: list) -> None:
    getattr(client, verb)(stream)
    client.odd_verdicts(limit=0)  # waits for the record's last write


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
    return Row(f"snapshot() beside {feeders} feeders", measured)


def query_rows(client: Client, endpoint: str) -> list[Row]:
    command = [*PARTWISE, "model", "--connect", endpoint]
    model = statistics.median(seconds(subprocess.check_output, command) for _ in range(7))
    queries = {
        "snapshot(at=200)": lambda: client.snapshot(200),
        "history()": client.history,
        "export()": client.export,
    }
    rows = [Row(name, percentiles([seconds(query) for _ in range(100)])) for name, query in queries.items()]
    return [*rows, Row("partwise model", f"{model:.2f} s")]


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
            rows.append(Row("warm start to ready", f"{served.seconds_to_ready:.2f} s"))
            rows.append(many_models_row(served.endpoint, images))
        with serving(Path(folder)) as served:
            rows.append(Row("warm start with 100 models", f"{served.seconds_to_ready:.2f} s"))
    return [*rows, *record_rows(data)]


if __name__ == "__main__":
    print_rows(__doc__, measure)
