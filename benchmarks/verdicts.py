"""Hits and false alarms at the default threshold: python -m benchmarks.verdicts DATA [--only NAME...]."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import measures
from benchmarks.measures import shuffled
from partwise_learner import Learner, merge
from partwise_learner.evaluation import Evaluation, evaluate

SETS = ("cars", "motorbikes", "bottles", "necks", "nuts", "trays")
TROUBLED = ("cars", "motorbikes", "bottles")

Rows = Iterator[tuple[str, float]]


def in_order(images, seed: int = 0) -> Learner:
    learner = Learner(seed=seed)
    learner.learn_many(images)
    return learner


def judged(learner: Learner, folder: Path) -> Evaluation:
    _, good, odd = measures.labelled(folder)
    return evaluate(learner.match_many(good), {"odd": learner.match_many(odd)})


def noisy(image, rng, deviation: float) -> np.ndarray:
    return np.clip(np.rint(image + rng.normal(0, deviation, image.shape)), 0, 255).astype(np.uint8)


def mishaps(clean: list[np.ndarray], rng) -> dict[str, list[np.ndarray]]:
    """A clean stream after each thing that can befall it."""
    shape, most = clean[0].shape, len(clean) * 7 // 10
    rows, columns = np.indices(shape)[:2]
    glow = np.exp(-3 * ((rows / shape[0] - 0.4) ** 2 + (columns / shape[1] - 0.6) ** 2))

    def frames(image, count: int, deviation: float) -> list[np.ndarray]:
        return [noisy(image, rng, deviation) for _ in range(count)]

    def among(extra: list[np.ndarray]) -> list[np.ndarray]:
        stream = list(clean)
        for image in extra:
            stream.insert(rng.integers(len(stream)), image)
        return stream

    dark, glare, covered = np.full(shape, 3), 200 + 200 * glow, 10 + 30 * glow
    return {
        "20 dark frames among them": among(frames(dark, 20, 1)),
        "200 dark frames first": frames(dark, 200, 1) + clean,
        "5 dark frames late": clean[:most] + frames(dark, 5, 1) + clean[most:],
        "200 frames of glare first": frames(glare, 200, 2) + clean,
        "200 of a covered lens late": clean[:most] + frames(covered, 200, 2) + clean[most:],
        "60 washed out among them": among([noisy(image * 0.2 + 200, rng, 1) for image in clean[-60:]]),
        "the line stops at the end": clean + frames(clean[5], 300, 2),
        "the line stands still first": frames(clean[5], 300, 2) + clean,
        "a frozen picture late": clean[:most] + 300 * [clean[most]] + clean[most:],
        "a blank and a strip first": [
            np.zeros(shape, np.uint8),
            np.tile(clean[0][:10], (1, 20, 1)[: len(shape)]),
            *clean,
        ],
    }


@cache
def clean_figures(folder: Path, seed: int) -> Evaluation:
    return judged(in_order(shuffled(measures.labelled(folder)[0], seed), seed), folder)


def departure(learner: Learner, folder: Path, seed: int) -> float:
    """The larger of the changes in hits and in false alarms from a clean stream's."""
    ours, clean = judged(learner, folder), clean_figures(folder, seed)
    return max(abs(ours.hits - clean.hits), abs(ours.false_alarms - clean.false_alarms))


def threshold_rows(data: Path, seed: int) -> Iterator[tuple[str, dict[str, float]]]:
    for name in SETS:
        train, learner = shuffled(measures.labelled(data / name)[0], seed), Learner(seed=seed)
        for count in (40, 80, len(train)):
            learner.learn_many(train[learner.images : count])
            figures = judged(learner, data / name)
            yield (
                f"`{name}` from {count}",
                {
                    "AUROC": figures.auroc,
                    "Hits": figures.hits,
                    "Hits less best hits": figures.hits - figures.best_hits,
                    "False alarms": figures.false_alarms,
                },
            )


def mishap_rows(data: Path, seed: int) -> Rows:
    worst: dict[str, float] = {}
    for name in TROUBLED:
        clean = shuffled(measures.labelled(data / name)[0], seed)
        for mishap, stream in mishaps(clean, np.random.default_rng(seed)).items():
            worst[mishap] = max(worst.get(mishap, 0), departure(in_order(stream, seed), data / name, seed))
    yield from worst.items()


def merge_rows(data: Path, seed: int) -> Iterator[tuple[str, dict[str, float]]]:
    for count in (2, 4, 8, 16):
        departures = {}
        for name in TROUBLED:
            clean = shuffled(measures.labelled(data / name)[0], seed)
            merged = merge([in_order(clean[shard::count], seed) for shard in range(count)], one_source=True)
            departures[f"`{name}`"] = departure(merged, data / name, seed)
        yield f"merged from {count} shards", departures


if __name__ == "__main__":
    measures.print_table(__doc__, [threshold_rows, mishap_rows, merge_rows])
