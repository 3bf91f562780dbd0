"""How well fine flaws are seen and shown: python -m benchmarks.flaws DATA [--only NAME...]."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks import measures
from benchmarks.flaw_measures import FLAWS, HARMLESS, SETS, changed_bottles, figures, labels_of, painted, spot
from benchmarks.measures import alarm_rate, labelled, learned, shuffled
from benchmarks.verdicts import Rows
from partwise_learner import Learner


@cache
def model_of(folder: Path, seed: int, count: int | None = None) -> Learner:
    return learned(shuffled(labelled(folder)[0], seed)[:count], seed)


def inspect(learner: Learner, image: np.ndarray) -> tuple[float, np.ndarray]:
    match = learner.match_one(image, anomaly_map=True)
    return -match.score, np.asarray(match.anomaly_map)


def set_rows(data: Path, seed: int) -> Iterator[tuple[str, dict[str, float]]]:
    names = "Image AUROC", "Pixel AUROC", "Points at the fault"
    for name in SETS:
        for count in (None, 40):
            values = figures(data / name, partial(inspect, model_of(data / name, seed, count)))
            yield f"`{name}` from {count or 'all'}", dict(zip(names, values, strict=True))


def painted_rows(data: Path, seed: int) -> Rows:
    for name, change in (FLAWS | HARMLESS).items():
        yield (
            f"Called odd: {name}",
            alarm_rate(model_of(data / "bottles", seed), changed_bottles(data, change)),
        )


def tainted_rows(data: Path, seed: int) -> Rows:
    train, rng = shuffled(labelled(data / "bottles")[0], seed), np.random.default_rng(seed)
    learner = learned([spot(each, rng) if rng.random() < 0.05 else each for each in train], seed)
    yield "Spots caught, after 5 % in training", alarm_rate(learner, changed_bottles(data, spot))
    yield "… and the faults of `bottles`", alarm_rate(learner, labelled(data / "bottles")[2])


def sticker(bottle: np.ndarray, rng) -> np.ndarray:
    rows, columns = labels_of(bottle)[0]
    return painted(bottle, rows.start + 8, columns.start + 8, (10, 16), 140)


def correction_rows(data: Path, seed: int) -> Rows:
    original, (_, good, odd) = model_of(data / "bottles", seed), labelled(data / "bottles")
    stickered, (rows, columns) = changed_bottles(data, sticker), labels_of(good[0])[0]
    accepting, ignoring = (Learner.from_bytes(original.to_bytes()) for _ in range(2))
    accepting.accept(stickered[0])
    zone = [(columns.start + x, rows.start + y) for x, y in ((4, 4), (28, 4), (28, 22), (4, 22))]
    ignoring.ignore(good[0], zone)
    for name, learner in (("as learned", original), ("one accepted", accepting), ("zone ignored", ignoring)):
        yield f"Bottles with a sticker called odd, {name}", alarm_rate(learner, stickered[1:])
        yield "… and faulty ones", alarm_rate(learner, odd + changed_bottles(data, spot))


if __name__ == "__main__":
    measures.print_table(__doc__, [set_rows, painted_rows, tainted_rows, correction_rows], 3)
