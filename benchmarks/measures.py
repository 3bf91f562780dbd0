"""How the quality of a part model is measured. The quality benchmark and the tests share these."""

import argparse
import csv
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from partwise_learner import Learner
from partwise_learner.images import to_picture

FACE = np.array([(0.33, 0.46), (0.67, 0.46), (0.50, 0.78)])  # ORL's eyes and mouth, as shares of the frame


@cache
def pictures(folder: Path, pattern: str = "*.[pj][np]g") -> list[np.ndarray]:
    paths = sorted(folder.glob(pattern), key=lambda path: [(len(part), part) for part in path.parts])
    return [to_picture(path) for path in paths]


def labelled(folder: Path) -> list[list[np.ndarray]]:
    """A set's training images, its good test images and its odd ones."""
    return [pictures(folder / name) for name in ("train", "test/normal", "test/odd")]


def resized(image: np.ndarray, zoom: float) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize([round(side * zoom) for side in image.shape[1::-1]]))


def spread(values, digits: int) -> str:
    mean, low, high = (
        f"{each:z.{digits}f}".replace("-", "−") for each in (np.mean(values), min(values), max(values))
    )
    return mean if low == high else f"{mean} ({low} to {high})"


def print_table(description: str, sections, digits: int = 2) -> None:
    """A benchmark's command. Given the data and a seed, a section yields (name, figure or figures) rows."""
    names = [section.__name__.removesuffix("_rows") for section in sections]
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the sections to run")
    parser.add_argument("--seeds", type=int, default=3, help="how many seeds and orders")
    args = parser.parse_args()
    for section in (sections[names.index(name)] for name in args.only):
        for number, row in enumerate(
            zip(*(list(section(args.data, seed)) for seed in range(args.seeds)), strict=True)
        ):
            runs = [figure if isinstance(figure, dict) else {"Mean (range)": figure} for _, figure in row]
            if not number:
                print("\n| |", " | ".join(runs[0]), f"|\n|---|{'---|' * len(runs[0])}")
            cells = (spread([run[column] for run in runs], digits) for column in runs[0])
            print(f"| {row[0][0]} |", " | ".join(cells), "|", flush=True)


def orl(data: Path) -> list[np.ndarray]:
    """In file order: ten images of each person in turn."""
    return pictures(data / "orl", "s*/*.pgm")


def shuffled(images, seed=0):
    return [images[index] for index in np.random.default_rng(seed).permutation(len(images))]


def learned(images, seed=0, **settings) -> Learner:
    """A model that has seen the images once, shuffled."""
    learner = Learner(seed=seed, **settings)
    learner.learn_many(shuffled(images, seed))
    return learner


def landmarks(data: Path, split: str) -> np.ndarray:
    with (data / "lfpw" / "landmarks.csv").open(newline="") as file:
        return np.array([row[1:] for row in sorted(csv.reader(file)) if row[0].startswith(split)], float)


def regression_error(train_inputs, train_points, test_inputs, test_points) -> float:
    """The mean distance of least-squares predictions from the true points, in % of the eye distance."""
    train, test = (np.column_stack([inputs, np.ones(len(inputs))]) for inputs in (train_inputs, test_inputs))
    misses = (test @ np.linalg.lstsq(train, train_points)[0] - test_points).reshape(len(test), -1, 2)
    eyes = np.linalg.norm(test_points[:, 0:2] - test_points[:, 2:4], axis=1)
    return float(100 * np.mean(np.linalg.norm(misses, axis=2) / eyes[:, None]))


def part_places(learner, images) -> np.ndarray:
    return np.array(
        [[v for part in match.parts[:16] for v in (part.x, part.y)] for match in learner.match_many(images)]
    )


def landmark_error(data: Path, describe) -> float:
    """`describe` turns a list of images into one row of numbers each."""
    train, test = (
        (describe(pictures(data / "lfpw" / split)), landmarks(data, split)) for split in ("train", "test")
    )
    return regression_error(*train, *test)


def auroc(folder: Path, score) -> float:
    """How often `score`, given a list of images, ranks a normal one above an odd one."""
    normal, odd = (np.array(score(pictures(folder / "test" / kind))) for kind in ("normal", "odd"))
    return float(np.mean((normal[:, None] > odd) + 0.5 * (normal[:, None] == odd)))


def scores(learner, images) -> list[float]:
    return [match.score for match in learner.match_many(images)]


def best_places(snapshot, count) -> np.ndarray:
    """The best parts' places as shares of the frame."""
    places = np.array([(part.x + 0.5, part.y + 0.5) for part in snapshot.parts[:count]]).reshape(-1, 2)
    return places / snapshot.shape[::-1]


def nearest(points, others) -> np.ndarray:
    return np.linalg.norm(points[:, None] - others, axis=2).min(axis=1, initial=np.inf)


def face_gap(snapshot, count=12) -> float:
    """How far the worst of the eyes and the mouth is from the nearest of the best parts."""
    return float(nearest(FACE, best_places(snapshot, count)).max())


def agreement(snapshots) -> list[float]:
    """For each ordered pair of runs, the share of one's best 12 parts within 0.04 of the other's best 24."""
    return [
        float(np.mean(nearest(best_places(one, 12), best_places(other, 24)) <= 0.04))
        for one in snapshots
        for other in snapshots
        if one is not other
    ]


def found_rate(learner, images) -> float:
    return float(np.mean([[part.found for part in match.parts[:16]] for match in learner.match_many(images)]))


def alarm_rate(learner, images) -> float:
    return float(np.mean([match.typical is False for match in learner.match_many(images)]))


def at_mixed_sizes(images, seed=0) -> list[np.ndarray]:
    """Each side cropped or given a margin by up to 5 %, and the result resized by 0.5 to 3."""
    rng, results = np.random.default_rng(seed), []
    for image in images:
        height, width = image.shape
        margins = rng.uniform(-0.05, 0.05, 4) * (width, height, width, height)
        left, top, right, bottom = np.rint(margins + 20 + (0, 0, width, height)).astype(int)
        results.append(resized(np.pad(image, 20, "edge")[top:bottom, left:right], rng.uniform(0.5, 3)))
    return results


def statuses(learner, images) -> list[str]:
    """The status after each image is learned."""
    return [(learner.learn_one(image), learner.snapshot().status)[1] for image in images]
