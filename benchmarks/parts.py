"""How well parts follow an object's real pieces, and carry marks: python -m benchmarks.parts DATA."""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks import measures
from benchmarks.measures import learned, pictures, shuffled
from benchmarks.quality import SEEDS, spread
from partwise_learner import Learner

FIRST = 12  # parts, among which an item's must be
MARKED = range(0, 50, 5)  # the pictures that take turns at being the marked one


class TrayFigures(NamedTuple):
    overlap: float
    distance: float
    auroc: float
    named: float
    false_alarms: float


def tray_figures(folder: Path, learner: Learner) -> TrayFigures:
    """An item's part is the one whose masks overlap it best. One that is not found overlaps nothing."""
    good = learner.match_many(pictures(folder / "test" / "normal", "*.jpg"), masks=True)
    odd = learner.match_many(pictures(folder / "test" / "odd", "*.jpg"))
    labels = [np.asarray(Image.open(path)) for path in sorted(folder.glob("labels/test/normal/*.png"))]
    items = [[each == item for item in range(1, each.max() + 1)] for each in labels]
    overlaps = np.mean(
        [
            [[_overlap(mask, item) for item in truth] for mask in [part.mask for part in match.parts[:FIRST]]]
            for match, truth in zip(good, items, strict=True)
        ],
        axis=0,
    )
    rows = overlaps.argmax(axis=0)
    distances = [
        np.linalg.norm(np.argwhere(item).mean(axis=0) - (match.parts[row].y, match.parts[row].x))
        for match, truth in zip(good, items, strict=True)
        for row, item in zip(rows, truth, strict=True)
    ]
    with (folder / "absent.csv").open(newline="") as file:
        lacking = [good[0].parts[rows[int(row["item"]) - 1]].id for row in csv.DictReader(file)]
    return TrayFigures(
        overlaps.max(axis=0).mean(),
        np.mean(distances),
        np.mean([[one.score > other.score for one in good] for other in odd]),
        np.mean(
            [
                match.typical is False and match.missing == [id_]
                for match, id_ in zip(odd, lacking, strict=True)
            ]
        ),
        np.mean([not match.typical for match in good]),
    )


def _overlap(mask: np.ndarray | None, item: np.ndarray) -> float:
    return 0.0 if mask is None else (mask & item).sum() / (mask | item).sum()


def mark_error(learner: Learner, marked, tested, unit=1.0) -> float:
    """The median, over the marked pictures, of the mean error. Both sets are (images, rows of x and y)."""
    errors, truth = [], tested[1].reshape(len(tested[1]), -1, 2)
    for number in MARKED:
        points = {f"p{n}": point for n, point in enumerate(marked[1][number].reshape(-1, 2))}
        copy = Learner.from_arrays(learner.to_arrays())
        copy.mark(marked[0][number], points)
        found = [[match.marks.get(name, (0, 0)) for name in points] for match in copy.match_many(tested[0])]
        errors.append(np.mean(np.linalg.norm(found - truth, axis=2) / unit))
    return float(np.median(errors))


def face_mark_error(data: Path, learner: Learner) -> float:
    """In % of the eye distance."""
    train, test = (
        (pictures(data / "lfpw" / split), measures.landmarks(data, split)) for split in ("train", "test")
    )
    eyes = np.linalg.norm(test[1][:, 0:2] - test[1][:, 2:4], axis=1)
    return mark_error(learner, train, test, eyes[:, None] / 100)


def wing_mark_error(data: Path, seed: int = 0) -> float:
    """In pixels."""
    with (data / "wings" / "landmarks.csv").open(newline="") as file:
        wings = (
            pictures(data / "wings", "*.jpg"),
            np.array([row[1:] for row in list(csv.reader(file))[1:]], float),
        )
    return mark_error(learned(wings[0], seed), wings, wings)


def explanation_figures(folder: Path, seed: int) -> tuple[float, float]:
    """A detail or a region is at the fault if its centre is within 3 % of the picture's width of that."""
    matches = learned(pictures(folder / "train"), seed).match_many(pictures(folder / "test" / "odd"))
    near = []
    for match, path in zip(matches, sorted((folder / "masks").rglob("*.png")), strict=True):
        fault = np.argwhere(np.asarray(Image.open(path).convert("L")))
        for each in match.unexpected + [
            part for part in match.parts if part.id in match.missing and not part.whole
        ]:
            near.append(np.linalg.norm(fault - (each.y, each.x), axis=1).min() < 0.03 * match.source_shape[1])
    return np.mean(
        [bool(match.missing or match.displaced or match.unexpected) for match in matches]
    ), np.mean(near)


def rows(data: Path, seeds) -> Iterator[tuple[str, str]]:
    trays = pictures(data / "trays" / "train", "*.jpg")
    names = "mask IoU", "distance (pixels)", "AUROC", "odd, and the right part named", "false alarms"
    for count in (len(trays), 40):
        figures = [
            tray_figures(data / "trays", learned(shuffled(trays, seed)[:count], seed)) for seed in seeds
        ]
        for name, values in zip(names, zip(*figures, strict=True), strict=True):
            yield f"`trays`, from {count} images: {name}", spread(values, 2)
    errors = [face_mark_error(data, learned(pictures(data / "lfpw" / "train"), seed)) for seed in seeds]
    yield "Marks, `lfpw` (% of the eye distance)", spread(errors, 1)
    yield "Marks, `wings` (pixels)", spread([wing_mark_error(data, seed) for seed in seeds], 1)
    for name in ("bottles", "necks", "nuts"):
        explained, true = zip(*(explanation_figures(data / name, seed) for seed in seeds), strict=True)
        yield f"`{name}`: faulty items with a part or a region named", spread(explained, 2)
        yield "… named details and regions that are at the fault", spread(true, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    parser.add_argument("--seeds", type=int, default=len(SEEDS), help="how many orders to learn in")
    args = parser.parse_args()
    print("| Measure | Mean (range) |\n|---|---|")
    for row in rows(args.data, range(args.seeds)):
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
