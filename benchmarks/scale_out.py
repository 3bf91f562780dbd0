"""Two workers against one, and an estimate for many machines: python -m benchmarks.scale_out DATA."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks import measures
from benchmarks.daemon import PARTWISE
from partwise_clients.shards.job import learn_shard, merged, plan
from partwise_clients.sources import Source
from partwise_learner import Learner

REQUIRED = 1.6
COST_SHARDS, COST_IMAGES = 4, 2000

# What the estimate assumes.
JOB_IMAGES = 1_000_000
CORES = 8
LINK = 125e6  # bytes a second into the machine that merges: 1 Gbit/s


class Costs(NamedTuple):
    """Seconds, and the bytes of a model."""

    start: float
    listing: float
    image: float
    merge: float
    size: float

    def stages(self, workers: int) -> tuple[float, float, float]:
        """Seconds to start and list (the command, then every worker), to learn, and to fetch and merge."""
        merging = workers * (self.merge + self.size / LINK) if workers > 1 else 0
        listing = JOB_IMAGES * self.listing * min(workers, 2)
        return self.start + listing, JOB_IMAGES * self.image / workers, merging


def write_images(faces: list[np.ndarray], folder: Path, count: int) -> None:
    """Faces as PNG files, each turned and shifted a little so that no two are the same."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    for number in range(count):
        face = np.pad(faces[number % len(faces)], 12, "edge")
        moved = Image.fromarray(face).rotate(
            rng.normal(0, 3), Image.Resampling.BILINEAR, translate=tuple(rng.normal(0, 1.5, 2))
        )
        moved.crop((12, 12, moved.width - 12, moved.height - 12)).save(folder / f"{number}.png")


def seconds_to_fit(source: Path, output: Path, workers: int) -> float:
    """The whole command, from its start to its exit."""
    command = [*PARTWISE, "fit", source, "--output", output, "--replace", "--workers", str(workers)]
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def measure_costs(folder: Path, output: Path) -> Costs:
    Learner.warm_up()
    start = seconds_to_fit(folder / "0.png", output, 1)
    before = time.process_time()
    files = Source(folder).total
    listing = (time.process_time() - before) / files
    jobs = plan(Learner(), Source(folder, limit=COST_IMAGES), COST_SHARDS)
    images = sum(job.source.total for job in jobs)  # lists them now, outside the timing
    before = time.process_time()
    results = [learn_shard(job) for job in jobs]
    image = (time.process_time() - before) / images
    merged(results)
    before = time.process_time()
    merged(results)
    merge = (time.process_time() - before) / (COST_SHARDS - 1)
    return Costs(start, listing, image, merge, statistics.mean(len(result.model) for result in results))


def print_costs(costs: Costs) -> None:
    print("| Cost | Measured |\n|---|---|")
    print(f"| Starting: the whole command on one image | {costs.start:.1f} s |")
    print(f"| Listing a file | {1e6 * costs.listing:.0f} µs of CPU |")
    print(f"| Decoding and learning an image | {1e3 * costs.image:.2f} ms of CPU |")
    print(f"| Loading and merging a model | {1e3 * costs.merge:.0f} ms of CPU |")
    print(f"| A model | {costs.size / 1e6:.1f} MB |")


def print_estimate(costs: Costs) -> None:
    print(
        "| Machines (estimate) | Shards | Start and list | Learn | Fetch and merge | Faster than one process "
        "| Separate daemons: images a second |\n|---|---|---|---|---|---|---|"
    )
    for machines in (1, 10, 100):
        stages = costs.stages(machines * CORES)
        cells = [
            *(machines, machines * CORES, *(f"{seconds:.0f} s" for seconds in stages)),
            f"{sum(costs.stages(1)) / sum(stages):.0f}×",
            f"{round(machines * CORES / 2 / costs.image, -2):,.0f}",
        ]
        print("|", " | ".join(map(str, cells)), "|")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    parser.add_argument("--images", type=int, default=20_000, help="how many (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each (default: %(default)s)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, output = Path(scratch, "images"), Path(scratch, "model")
        write_images(measures.orl(args.data), folder, args.images)
        costs = measure_costs(folder, output)
        rounds = [[seconds_to_fit(folder, output, workers) for workers in (1, 2)] for _ in range(args.rounds)]
    one, two = np.median(rounds, axis=0)
    print("| Images | One worker | Two workers | Faster by | Required at 20,000 |\n|---|---|---|---|---|")
    print(f"| {args.images:,} | {one:.1f} s | {two:.1f} s | {one / two:.2f}× | {REQUIRED}× |\n")
    print_costs(costs)
    print()
    print_estimate(costs)
    return int(one / two < REQUIRED)


if __name__ == "__main__":
    raise SystemExit(main())
