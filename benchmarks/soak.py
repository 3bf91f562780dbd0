"""Memory, time and disk over a long stream through the daemon: python -m benchmarks.soak DATA."""

import argparse
import itertools
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.daemon import serving, state_folder
from benchmarks.timing import faces
from partwise_clients import Client

STAGES = 10


class Stage(NamedTuple):
    """A tenth of the stream. Memory and disk are the most seen in it."""

    images: int
    ms_an_image: float
    memory_mb: float
    disk_mb: float
    snapshots_kept: int


def varied(images: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Faces for ever, mirrored and shifted at random, so that the model does not meet only 400."""
    rng = np.random.default_rng(0)
    height, width = images[0].shape
    padded = [np.pad(image[:, ::step], 4, mode="edge") for image in images for step in (1, -1)]
    while True:
        for index, top, left in rng.integers((len(padded), 9, 9), size=(1000, 3)).tolist():
            yield padded[index][top : top + height, left : left + width]


def resident_mb(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def measure(data: Path, images: int = 500_000) -> Iterator[Stage]:
    stream = varied(faces(data))
    length = images // STAGES
    with state_folder() as folder, serving(Path(folder)) as served, Client(served.endpoint) as client:
        for stage in range(1, STAGES + 1):
            memory = disk = 0.0
            started = time.perf_counter()
            for done, failure in enumerate(client.stream(itertools.islice(stream, length), results=False)):
                if failure:
                    raise SystemExit(failure.error)
                if done % 997 == 0:  # out of step with the checkpoints
                    memory = max(memory, resident_mb(served.pid))
                    disk = max(disk, client.status().disk_bytes / 2**20)
            each = (time.perf_counter() - started) / length
            yield Stage(stage * length, each * 1000, memory, disk, len(client.history()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds orl/")
    parser.add_argument("--images", type=int, default=500_000, help="default: %(default)s")
    args = parser.parse_args()
    print(*(f"{name.replace('_', ' '):>15}" for name in Stage._fields))
    stages = []
    for stage in measure(args.data, args.images):
        stages.append(stage)
        print("{:15,} {:15.3f} {:15.0f} {:15.1f} {:15}".format(*stage), flush=True)
    first, last = stages[0], stages[-1]
    print(
        f"At ten times the length: time an image {last.ms_an_image / first.ms_an_image - 1:+.1%}, "
        f"memory {last.memory_mb / first.memory_mb - 1:+.1%}"
    )


if __name__ == "__main__":
    main()
