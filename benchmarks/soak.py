"""Memory, time and disk over a long stream through the daemon: python -m benchmarks.soak DATA."""

import argparse
import itertools
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.daemon import serving, state_folder
from benchmarks.measures import pictures
from benchmarks.timing import faces
from partwise_clients import Client

STAGES, SIDE = 10, 96
MIXED = ("cars/train", "motorbikes/train", "bottles/train", "clutter")


class Stage(NamedTuple):
    """A tenth of the stream. Memory and disk are the most seen in it."""

    images: int
    ms_an_image: float
    memory_mb: float
    disk_mb: float
    snapshots_kept: int


def varied(data: Path) -> Iterator[np.ndarray]:
    """Four kinds of object and some clutter for ever, shifted at random so that few pictures repeat."""
    rng = np.random.default_rng(0)
    images = faces(data) + [image for name in MIXED for image in pictures(data / name)[:200]]
    padded = [np.pad(Image.fromarray(image).convert("L").resize((SIDE, SIDE)), 4, "edge") for image in images]
    while True:
        for index, top, left in rng.integers((len(padded), 9, 9), size=(1000, 3)).tolist():
            yield padded[index][top : top + SIDE, left : left + SIDE]


def resident_mb(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def measure(data: Path, images: int = 500_000) -> Iterator[Stage]:
    stream = varied(data)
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
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    parser.add_argument("--images", type=int, default=500_000, help="default: %(default)s")
    args = parser.parse_args()
    print("| Images | ms an image | Memory (MB) | Disk (MB) | Snapshots kept |\n|---|---|---|---|---|")
    for stage in measure(args.data, args.images):
        print("| {:,} | {:.2f} | {:.0f} | {:.0f} | {} |".format(*stage), flush=True)


if __name__ == "__main__":
    main()
