"""The table of raw streams: python -m benchmarks.streams DATA [--only NAME...] [--seeds N]."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import comb

from benchmarks import measures
from benchmarks.measures import learned, pictures, shuffled
from partwise_learner import Learner
from partwise_learner.evaluation import evaluate

ONE_CLASS = ["orl", "wings", "rooms"]
ONE_CLASS += [f"{name}/train" for name in ("lfpw", "cars", "motorbikes", "bottles", "necks", "nuts", "trays")]
MIXED = [f"{name}/train" for name in ("lfpw", "cars", "motorbikes", "bottles", "nuts")]

Rows = Iterator[tuple[str, float]]


def turned(images, rng, most=180.0) -> tuple[list[np.ndarray], np.ndarray]:
    """Each on a black square that holds it at any angle, and the clockwise angles."""
    angles, results = rng.uniform(-most, most, len(images)), []
    for image, angle in zip(images, angles, strict=True):
        picture, side = Image.fromarray(image), int(np.ceil(np.hypot(*image.shape[:2])))
        ground = Image.new(picture.mode, (side, side))
        ground.paste(picture, ((side - picture.width) // 2, (side - picture.height) // 2))
        results.append(np.asarray(ground.rotate(-angle, Image.Resampling.BICUBIC)))
    return results, angles


def angle_errors(matches, angles) -> np.ndarray:
    """In degrees, once the one constant that no model can know is taken out."""
    misses = np.exp(1j * np.radians([match.pose.angle for match in matches] - angles))
    return abs(np.angle(misses / misses.mean(), deg=True))


def boxes(folder: Path) -> list[np.ndarray]:
    """For each picture in turn, its true (x, y, width, height) rows."""
    by_file = {}
    with (folder / "boxes.csv").open(newline="") as file:
        for name, *box in list(csv.reader(file))[1:]:
            by_file.setdefault(name, []).append(box)
    return [np.array(by_file[name], float) for name in sorted(by_file)]


def overlap(one, other) -> float:
    """Intersection over union."""
    sides = np.minimum(np.add(one[:2], one[2:]), np.add(other[:2], other[2:])) - np.maximum(
        one[:2], other[:2]
    )
    shared = sides.clip(0).prod()
    return float(shared / (one[2] * one[3] + other[2] * other[3] - shared))


def recall_at_equal_error(found, truths) -> float:
    """UIUC's measure, from the matches and the true boxes of each scene."""
    cars, hit = sum(map(len, truths)), set()
    ranked = sorted(
        ((-match.confidence, scene, match.box) for scene, each in enumerate(found) for match in each)
    )
    for _, scene, (x, y, width, height) in ranked[:cars]:
        for number, (left, top, true_width, true_height) in enumerate(truths[scene]):
            misses = (
                x + width / 2 - left - true_width / 2,
                y + height / 2 - top - true_height / 2,
                width - true_width,
            )
            if (
                np.linalg.norm(np.divide(misses, (true_width, true_height, true_width))) <= 0.25
                and (scene, number) not in hit
            ):
                hit.add((scene, number))
                break
    return len(hit) / cars


def adjusted_rand_index(labels, others) -> float:
    rows, columns = (
        np.unique([str(label) for label in each], return_inverse=True)[1] for each in (labels, others)
    )
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), 1)
    both, first, second = (comb(counts, 2).sum() for counts in (table, table.sum(axis=1), table.sum(axis=0)))
    chance = first * second / comb(len(rows), 2)
    return float((both - chance) / ((first + second) / 2 - chance))


def largest_share(learner: Learner, images) -> float:
    found = [match.category for match in learner.match_many(images)]
    return max((found.count(each.id) for each in learner.snapshot().categories), default=0) / len(found)


def angle_rows(data: Path, seed: int) -> Rows:
    rng = np.random.default_rng(seed)
    (train, _), (good, angles), (odd, _) = (turned(each, rng) for each in measures.labelled(data / "bottles"))
    learner = learned(train, seed)
    matches = learner.match_many(good)
    yield "`bottles`, turned at random: AUROC", evaluate(matches, {"odd": learner.match_many(odd)}).auroc
    yield "… good ones with `pose.angle` within 5°", np.mean(angle_errors(matches, angles) <= 5)
    yield "… median error of the angle (°)", np.median(angle_errors(matches, angles))


def scene_rows(data: Path, seed: int) -> Rows:
    learner, rng = learned(pictures(data / "cars" / "train"), seed), np.random.default_rng(seed)
    scenes, truths = pictures(data / "streets"), boxes(data / "streets")
    yield (
        "`streets`, from `cars/train`: recall at equal error",
        recall_at_equal_error([*map(learner.find, scenes)], truths),
    )
    zooms = np.exp(rng.uniform(np.log(0.85), np.log(2.2), len(scenes)))
    found = [learner.find(measures.resized(scene, zoom)) for scene, zoom in zip(scenes, zooms, strict=True)]
    yield (
        "… at 0.85 to 2.2 times the learned size",
        recall_at_equal_error(found, [box * zoom for box, zoom in zip(truths, zooms, strict=True)]),
    )
    found = [learner.find(measures.resized(scene, 0.6)) for scene in scenes]
    yield "… at 0.6 times that size", recall_at_equal_error(found, [0.6 * box for box in truths])
    yield (
        "… `rooms` in which `find` returns nothing",
        np.mean([not learner.find(room) for room in pictures(data / "rooms")]),
    )
    enlarged = [
        np.asarray(Image.fromarray(room).resize((640, 480))) for room in pictures(data / "rooms")[::10]
    ]
    yield "… and those enlarged to 640×480", np.mean([not learner.find(room) for room in enlarged])


def room_rows(data: Path, seed: int) -> Rows:
    rooms = pictures(data / "rooms")
    matches = learned(rooms, seed).match_many(rooms)
    overlaps = [
        overlap(match.box, truth[0]) for match, truth in zip(matches, boxes(data / "rooms"), strict=True)
    ]
    yield "`rooms`, uncropped: `box` overlaps the head by half", np.mean(np.array(overlaps) >= 0.5)


def mixture_rows(data: Path, seed: int) -> Rows:
    labelled = [
        (np.asarray(Image.fromarray(image).convert("L").resize((96, 96))), name)
        for name in ("clutter", *MIXED)
        for image in pictures(data / name)[:160]
    ]
    images, names = zip(*labelled, strict=True)
    learner = learned(images, seed)
    yield (
        "Five classes and clutter, mixed: adjusted Rand index",
        adjusted_rand_index(names, [match.category for match in learner.match_many(images)]),
    )
    yield "… categories", len(learner.snapshot().categories)


def one_class_rows(data: Path, seed: int) -> Rows:
    sets = [measures.orl(data) if name == "orl" else pictures(data / name) for name in ONE_CLASS]
    yield (
        "Ten sets of one class: the least share in one category",
        min(largest_share(learned(each, seed), each) for each in sets),
    )


def clutter_rows(data: Path, seed: int) -> Rows:
    faces, clutter = pictures(data / "lfpw" / "train"), pictures(data / "clutter")
    clutter = shuffled(clutter + [image[:, ::-1] for image in clutter], seed)
    learner = learned(faces + clutter, seed)
    yield (
        "`lfpw` with as much clutter: landmark error (%)",
        measures.landmark_error(data, lambda images: measures.part_places(learner, images)),
    )


def limit_rows(data: Path, seed: int) -> Rows:
    """Streams on which the method is near its limits, or past them."""
    rng = np.random.default_rng(seed)
    faces = pictures(data / "lfpw" / "train")[:400]
    for most in (60, 180):
        angles = rng.uniform(-most, most, len(faces))
        tilted = [
            ndimage.rotate(face, -angle, reshape=False, mode="reflect")
            for face, angle in zip(faces, angles, strict=True)
        ]
        learner = learned(tilted, seed)
        yield f"`lfpw` tilted by up to {most}°: share in one category", largest_share(learner, tilted)
        yield (
            "… with `pose.angle` within 15°",
            np.mean(angle_errors(learner.match_many(tilted), angles) <= 15),
        )
    toys = sorted((data / "coil20" / "test").iterdir())
    chosen = np.repeat(rng.choice(len(toys), 8, replace=False), 50)
    things = turned([pictures(toys[toy])[rng.integers(2)] for toy in chosen], rng)[0]
    found = [match.category for match in learned(things, seed).match_many(things)]
    yield "Eight COIL-20 objects at any angle: adjusted Rand index", adjusted_rand_index(chosen, found)
    views = pictures(toys[seed])
    yield "All 64 views of one of them: share in one category", largest_share(learned(views, seed), views)
    streets = pictures(data / "streets")
    matches = learned(streets, seed).match_many(streets)
    overlaps = [
        max(overlap(match.box, box) for box in truth)
        for match, truth in zip(matches, boxes(data / "streets"), strict=True)
    ]
    yield "`streets`, learned uncropped: `box` overlaps a car by half", np.mean(np.array(overlaps) >= 0.5)


if __name__ == "__main__":
    measures.print_table(
        __doc__, [angle_rows, scene_rows, room_rows, mixture_rows, one_class_rows, clutter_rows, limit_rows]
    )
