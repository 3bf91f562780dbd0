"""Each feature through each interface, from 64×64 to 4K: python -m benchmarks.features.

The objects are round cuts from scikit-image's photographs, on which nothing was tuned.
"""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from skimage import data as samples

from benchmarks.daemon import PARTWISE, serving, state_folder
from benchmarks.timing import seconds
from partwise_clients import Client
from partwise_learner import Learner
from partwise_learner.evaluation import evaluate
from partwise_learner.images import whole_frame

SIZES = {"64×64": ((64, 64), 200), "640×480": ((640, 480), 60), "4K": ((3840, 2160), 8)}  # and images timed
KINDS = [samples.chelsea, samples.coffee, samples.astronaut, samples.rocket]
LEARNED = 80  # images of each kind


def shots(size: tuple[int, int], count: int, kinds: int, turning: bool, seed: int) -> Iterator[np.ndarray]:
    """Objects on a dark ground, each a little moved and turned, with a sensor's noise."""
    rng, side = np.random.default_rng(seed), round(0.8 * min(size))
    things = [Image.fromarray(each()).resize((side, side)) for each in KINDS[:kinds]]
    disc = Image.new("L", (side, side))
    ImageDraw.Draw(disc).ellipse((0, 0, side, side), 255)
    noise = rng.integers(0, 9, (size[1] + count, size[0], 3), np.uint8)
    for number in range(count):
        picture, corner = Image.new("RGB", size), (np.subtract(size, side) / 2 + rng.normal(0, side / 50, 2))
        turned = things[number % kinds].rotate(
            rng.uniform(-1, 1) * (180 if turning else 3), Image.Resampling.BILINEAR
        )
        picture.paste(turned, tuple(corner.astype(int)), disc)
        yield np.asarray(picture).clip(0, 247) + noise[number : number + size[1]]


class Bench:
    """One model, in the library and in a daemon, and pictures for it as arrays and as JPEG files."""

    def __init__(self, endpoint: str, folder: Path, size: str, kinds: int = 1, turning: bool = False) -> None:
        (sides, self.count), self.folder, self.learner = SIZES[size], folder, Learner()
        self.learner.learn_many(map(whole_frame, shots(sides, LEARNED * kinds, kinds, turning, 0)))
        self.images = list(shots(sides, self.count, kinds, turning, 1))
        for number, image in enumerate(self.images):
            path = folder / ("odd" if number % 2 else "good") / f"{number}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(path, quality=90)
        self.client, self.connect = Client(endpoint), ["--connect", endpoint]
        self.client.import_model(self.learner.to_bytes(), replace=True)

    def each(self, verb: str, **options: bool) -> list[float]:
        calls = [partial(getattr(owner, verb), **options) for owner in (self.learner, self.client)]
        return [np.mean([seconds(call, image) for image in self.images]) for call in calls]

    def command(self, *words: str | Path) -> float:
        """With its start, which is shared among the pictures."""
        started = time.perf_counter()
        done = subprocess.run([*PARTWISE, *words, *self.connect], capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        return (time.perf_counter() - started) / self.count

    def evaluated(self, owner: Learner | Client) -> None:
        evaluate(owner.match_many(self.images[::2]), {"odd": owner.match_many(self.images[1::2])})


def rows(endpoint: str, folder: Path, size: str) -> Iterator[tuple[str, list[float | None]]]:
    source = folder / "pictures"
    bench = Bench(endpoint, source, size)
    yield "match", [*bench.each("match_one"), bench.command("match", source)]
    with_map = bench.command("match", source, "--json", "--anomaly-map")
    yield "… with the map", [*bench.each("match_one", anomaly_map=True), with_map]
    yield "find", [*bench.each("find"), bench.command("match", source, "--find")]
    times = [seconds(bench.evaluated, owner) / bench.count for owner in (bench.learner, bench.client)]
    yield "evaluate", [*times, bench.command("evaluate", source)]
    height, width = bench.images[0].shape[:2]
    points = {f"p{n}": (width / 2 + n * height / 50, height / 2) for n in range(-8, 8)}
    for owner in (bench.learner, bench.client):
        owner.mark(bench.images[0], points)
    yield "match, with 16 marks", [*bench.each("match_one"), bench.command("match", source, "--csv")]
    yield "export", [None, None, bench.command("export", source, "--output", folder / "exported")]
    for name, options in {
        "learn": {},
        "… at any angle": {"turning": True},
        "… four kinds": {"kinds": 4},
    }.items():
        bench.client.close()
        bench = Bench(endpoint, source, size, **options)
        yield name, [*bench.each("learn_one"), bench.command("feed", source, "--again")]
    bench.client.match_many(image[::-1] for image in bench.images)  # mirrored, and so odd
    listed = seconds(
        lambda: [
            bench.client.odd_verdict(each.id)
            for each in bench.client.odd_verdicts(limit=bench.count).verdicts
        ]
    )
    saved = bench.command("verdicts", "--odd", "--limit", str(bench.count), "--pictures", folder / "rejects")
    yield "fetch a reject", [None, listed / bench.count, saved]
    bench.client.close()


def main() -> None:
    Learner.warm_up()
    columns = []
    with state_folder() as state, serving(Path(state)) as served:
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                columns.append(dict(rows(served.endpoint, Path(folder), size)))
    print("| ms an image: library / client / command |", " | ".join(SIZES), f"|\n|---|{'---|' * len(SIZES)}")
    for name in columns[0]:
        cells = (
            " / ".join("–" if spent is None else f"{1000 * spent:.1f}" for spent in each[name])
            for each in columns
        )
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
