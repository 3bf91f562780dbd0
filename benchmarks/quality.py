"""The quality table of the part model, beside its baselines: python -m benchmarks.quality DATA."""

import argparse
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial.distance import cdist

from benchmarks import measures
from benchmarks.measures import learned, pictures, shuffled, spread
from benchmarks.verdicts import judged
from partwise_learner import Learner, merge

SEEDS = range(5)


def pixels(images) -> np.ndarray:
    rows = np.array(
        [np.asarray(Image.fromarray(image).convert("L").resize((48, 48))).ravel() for image in images], float
    )
    return (rows - rows.mean(axis=1, keepdims=True)) / (rows.std(axis=1, keepdims=True) + 1e-9)


def landmark_error(data: Path, learner: Learner) -> float:
    return measures.landmark_error(data, lambda images: measures.part_places(learner, images))


def merged_shards(images, seed: int) -> Learner:
    return merge([learned(shuffled(images, seed)[shard::4], seed) for shard in range(4)])


def landmark_rows(data: Path) -> Iterator[tuple[str, str, str]]:
    train = pictures(data / "lfpw" / "train")
    blind = f"{measures.landmark_error(data, lambda images: np.zeros((len(images), 0))):.1f}"
    for name, learn in {
        "Landmark error, `lfpw` (%)": lambda seed: learned(train, seed),
        "… from 80 images": lambda seed: learned(shuffled(train, seed)[:80], seed),
        "… from four merged shards": lambda seed: merged_shards(train, seed),
    }.items():
        yield name, blind, spread([landmark_error(data, learn(seed)) for seed in SEEDS], 1)


def odd_rows(folder: Path) -> Iterator[tuple[str, str, str]]:
    train = pictures(folder / "train")
    baseline = measures.auroc(folder, lambda images: -cdist(pixels(images), pixels(train)).min(axis=1))
    ours = [judged(learned(train, seed), folder) for seed in SEEDS]
    yield f"Odd images, `{folder.name}` (AUROC)", f"{baseline:.3f}", spread([each.auroc for each in ours], 3)
    yield "… hits at the default threshold", "", spread([each.hits for each in ours], 2)
    yield "… false alarms", "", spread([each.false_alarms for each in ours], 2)


def structure_rows(data: Path) -> Iterator[tuple[str, str]]:
    faces, clutter = measures.orl(data), pictures(data / "clutter")
    snapshots = [learned(faces, seed).snapshot() for seed in SEEDS]
    in_order = Learner()
    in_order.learn_many(faces)
    mixed = [learned(measures.at_mixed_sizes(faces, seed), seed).snapshot() for seed in SEEDS]
    yield (
        "Worst gap from an eye or the mouth to the best 12 parts",
        spread([*map(measures.face_gap, snapshots)], 3),
    )
    yield "… in file order", f"{measures.face_gap(in_order.snapshot()):.3f}"
    yield "… at mixed sizes and aspects", spread([*map(measures.face_gap, mixed)], 3)
    noise = list(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(400, 112, 92)), (0, 4, 4)))
    for name, images in {"400 faces": faces, "clutter": clutter, "smooth noise": noise}.items():
        yield f"Parts from {name}", spread([len(learned(images, seed).snapshot().parts) for seed in SEEDS], 0)
    yield (
        "Parts from 50 faces",
        spread([len(learned(shuffled(faces, s)[:50]).snapshot().parts) for s in SEEDS], 0),
    )
    yield "Best 12 parts within 0.04 of another run's best 24", spread(measures.agreement(snapshots), 2)


def calibration_rows(data: Path) -> Iterator[tuple[str, str]]:
    faces = measures.orl(data)
    folds = [(faces[:at] + faces[at + 100 :], faces[at : at + 100]) for at in range(0, 400, 100)]

    def as_video(images) -> Learner:
        learner = Learner()
        learner.learn_many(image for image in shuffled(images) for _ in range(20))
        return learner

    for name, learn in {
        "Unseen people called odd (stated: 0.05)": learned,
        "… after a merge": lambda images: merged_shards(images, 0),
        "… after each image 20 times in a row": as_video,
    }.items():
        yield name, spread([measures.alarm_rate(learn(seen), unseen) for seen, unseen in folds], 2)


def stream_rows(data: Path) -> Iterator[tuple[str, str]]:
    faces, clutter = measures.orl(data), pictures(data / "clutter")
    runs = [measures.statuses(Learner(seed=s), shuffled(faces, s) + shuffled(faces, s + 9)) for s in SEEDS]
    yield "Images until `converged`", spread([[*run, "converged"].index("converged") + 1 for run in runs], 0)
    yield "Snapshots of shuffled faces that say `drifting`", str(sum(run.count("drifting") for run in runs))
    yield (
        "Snapshots of clutter that say `converged`",
        str(measures.statuses(Learner(), 2 * clutter).count("converged")),
    )
    for name in ("cars/train", "motorbikes/train", "clutter"):
        after = [
            measures.statuses(learned(faces, s), shuffled(pictures(data / name), s)[:100]) for s in SEEDS
        ]
        delays = [run.index("drifting") + 1 if "drifting" in run else np.inf for run in after]
        yield f"Images of `{name}` until `drifting`", spread(delays, 0)
    learner = Learner()
    for epoch in range(25):
        learner.learn_many(shuffled(faces, epoch))
        if learner.images in (800, 10_000):
            yield (
                f"Best 16 parts found, after {learner.images:,} images",
                f"{measures.found_rate(learner, faces):.2f}",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    data = parser.parse_args().data
    print("| Measure | Baseline | Partwise: mean (range) |\n|---|---|---|")
    for row in chain(
        landmark_rows(data), *(odd_rows(data / name) for name in ("cars", "motorbikes", "bottles"))
    ):
        print("|", " | ".join(row), "|")
    print("\n| On `orl` | Mean (range) |\n|---|---|")
    for rows in (structure_rows, calibration_rows, stream_rows):
        for row in rows(data):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
