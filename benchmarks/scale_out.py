"""Shards' speed and accuracy, and an estimate for many machines: python -m benchmarks.scale_out DATA."""

import argparse
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks import measures
from benchmarks.daemon import PARTWISE
from benchmarks.quality import landmark_error
from benchmarks.verdicts import in_order, judged
from partwise_clients.shards.job import learn_shard, plan
from partwise_clients.shards.merging import FAN_IN, merge_group, merged, narrowed
from partwise_clients.sources import Source
from partwise_learner import Learner

COST_SHARDS, COST_IMAGES = 2, 2000
SHARDS = 1, 64, 128  # the last is merged in two levels
SETS = {"lfpw": 3200, "bottles": None}  # how many images to make of each; None takes its own

# What the estimate assumes.
JOB_IMAGES = 1_000_000
CORES = 8
LINK = 125e6  # bytes a second into a machine that merges: 1 Gbit/s


class Costs(NamedTuple):
    """Seconds, and the bytes of a model."""

    start: float
    listing: float
    image: float
    merge: float
    size: float

    def stages(self, shards: int) -> tuple[float, float, float]:
        """Seconds to start and list, to learn, and to fetch and merge one group at each level."""
        in_turn, left = 0.0, shards
        while left > 1:
            groups = math.ceil(left / FAN_IN)
            in_turn, left = in_turn + left / groups, groups
        merging = in_turn * (self.merge + self.size / LINK)
        return self.start + JOB_IMAGES * self.listing, JOB_IMAGES * self.image / shards, merging


def varied(images: list[np.ndarray], count: int) -> Iterator[Image.Image]:
    """The images over and over, each turned and shifted a little so that no two are the same."""
    rng = np.random.default_rng(0)
    for number in range(count):
        image = images[number % len(images)]
        padded = np.pad(image, [(12, 12), (12, 12), (0, 0)][: image.ndim], "edge")
        moved = Image.fromarray(padded).rotate(
            rng.normal(0, 3), Image.Resampling.BILINEAR, translate=tuple(rng.normal(0, 1.5, 2))
        )
        yield moved.crop((12, 12, moved.width - 12, moved.height - 12))


def seconds_to_fit(source: Path, output: Path, workers: int) -> float:
    """The whole command, from its start to its exit."""
    command = [*PARTWISE, "fit", source, "--output", output, "--replace", "--workers", str(workers)]
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def measure_costs(folder: Path, output: Path) -> Costs:
    start = seconds_to_fit(folder / "0.png", output, 1)
    source, before = Source(folder), time.process_time()
    plan(Learner(), source, CORES)
    listing = (time.process_time() - before) / source.total
    jobs = plan(Learner(), Source(folder, limit=COST_IMAGES), COST_SHARDS)
    before = time.process_time()
    reports, models = zip(*map(learn_shard, jobs), strict=True)
    image = (time.process_time() - before) / sum(report.learned for report in reports)
    before = time.process_time()
    merged(models * 4)
    merge = (time.process_time() - before) / (4 * COST_SHARDS - 1)
    return Costs(start, listing, image, merge, statistics.mean(map(len, models)))


def accuracy(data: Path, name: str, shards: int) -> str:
    """Of the model that so many workers would make."""
    images = measures.pictures(data / name / "train")
    images = measures.shuffled(
        [np.asarray(it) for it in varied(images, SETS[name])] if SETS[name] else images
    )
    models = [in_order(images[shard::shards]).to_bytes() for shard in range(shards)]
    learner = merged(narrowed(models, lambda groups: [merge_group(group) for group in groups]))
    if name == "lfpw":
        return f"{landmark_error(data, learner):.1f} %"
    figures = judged(learner, data / name)
    return f"{figures.auroc:.3f}, {100 * figures.hits:.0f} %, {100 * figures.false_alarms:.0f} %"


def print_accuracy(data: Path) -> None:
    with ProcessPoolExecutor(2) as pool:
        cells = {(name, count): pool.submit(accuracy, data, name, count) for name in SETS for count in SHARDS}
    print("| Shards | `lfpw`: landmark error | `bottles`: AUROC, hits, false alarms |")
    print("|---|---|---|")
    for count in SHARDS:
        print("|", " | ".join([str(count), *(cells[name, count].result() for name in SETS)]), "|")


def print_costs(costs: Costs) -> None:
    print("| Cost | Measured |\n|---|---|")
    print(f"| Starting: the whole command on one image | {costs.start:.1f} s |")
    print(f"| Listing and dealing out a file | {1e6 * costs.listing:.0f} µs of CPU |")
    print(f"| Opening, decoding and learning an image | {1e3 * costs.image:.2f} ms of CPU |")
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    parser.add_argument("--images", type=int, default=20_000, help="how many to time (default: %(default)s)")
    args = parser.parse_args()
    Learner.warm_up()
    print_accuracy(args.data)
    with tempfile.TemporaryDirectory() as scratch:
        folder, output = Path(scratch, "images"), Path(scratch, "model")
        folder.mkdir()
        for number, face in enumerate(varied(measures.orl(args.data), args.images)):
            face.save(folder / f"{number}.png", compress_level=1)
        costs = measure_costs(folder, output)
        one, two = (seconds_to_fit(folder, output, workers) for workers in (1, 2))
    print("\n| Images | One worker | Two workers | Faster by |\n|---|---|---|---|")
    print(f"| {args.images:,} | {one:.1f} s | {two:.1f} s | {one / two:.2f}× |\n")
    print_costs(costs)
    print()
    print_estimate(costs)


if __name__ == "__main__":
    main()
