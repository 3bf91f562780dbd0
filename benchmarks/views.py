"""Accuracy and speed of the view recogniser: python -m benchmarks.views DATA."""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy.spatial.distance import cdist

from benchmarks.solids import point_views, render, solids, turntable
from partwise_learner import Points, ViewRecognizer
from partwise_learner.images import to_frame, to_picture
from partwise_learner.views import classic
from partwise_learner.views.encoding import View
from partwise_learner.views.stored import read_state

Labelled = Sequence[tuple[Any, str]]

LEFT_OUT_SETS = 20


class Row(NamedTuple):
    measure: str
    value: float
    unit: str


def prepared(samples: Labelled) -> list[View]:
    model = ViewRecognizer()
    return [
        model.prepare(sample if isinstance(sample, Points) else to_frame(sample, model.shape), label)
        for sample, label in samples
    ]


def shuffled(views: list[View], seed: int = 0) -> list[View]:
    return [views[index] for index in np.random.default_rng(seed).permutation(len(views))]


def learned(views: Sequence[View], **settings: Any) -> ViewRecognizer:
    model = ViewRecognizer(**settings)
    for view in views:
        model.learn(view)
    return model


def accuracy(model: ViewRecognizer, test: Sequence[View]) -> float:
    """How often the right label has the highest score, in per cent."""
    return 100 * float(np.mean([next(iter(model.match(view).scores)) == view.label for view in test]))


def named_rightly(model: ViewRecognizer, test: Sequence[View]) -> float:
    return 100 * float(np.mean([model.match(view).label == view.label for view in test]))


def called_unknown(model: ViewRecognizer, test: Sequence[View]) -> float:
    return 100 * float(np.mean([model.match(view).label is None for view in test]))


def pixel_baseline(train: Labelled, test: Labelled) -> float:
    """The nearest training view, by the correlation of 48×48 pixels."""
    stored, queries = (
        [np.ravel(Image.fromarray(to_picture(image)).convert("L").resize((48, 48))) for image, _ in samples]
        for samples in (train, test)
    )
    nearest = cdist(queries, stored, "correlation").argmin(axis=1)
    return 100 * float(np.mean([train[i][1] == label for i, (_, label) in zip(nearest, test, strict=True)]))


def open_world(train: list[View], test: list[View], known: int, seed: int) -> tuple[float, float]:
    """Learn some of the labels: the per cent of their views named rightly, and of others' called unknown."""
    labels = np.random.default_rng(seed).permutation(sorted({str(view.label) for view in train}))
    taught = set(labels[:known])
    views = [view for view in train if view.label in taught]
    model = learned(shuffled(views, seed) if seed % 2 else views)
    known_views = [view for view in test if view.label in taught]
    return named_rightly(model, known_views), called_unknown(
        model, [v for v in test if v.label not in taught]
    )


def recognition(
    name: str, train_images: Labelled, test_images: Labelled, unrelated: list[View]
) -> Iterator[Row]:
    train, test = prepared(train_images), prepared(test_images)
    yield Row(f"{name}: right, pixel baseline", pixel_baseline(train_images, test_images), "%")
    yield Row(f"{name}: right, nearest view", accuracy(learned(shuffled(train), method="nearest"), test), "%")
    model = learned(shuffled(train))
    yield Row(f"{name}: right", accuracy(model, test), "%")
    yield Row(f"{name}: right and over the threshold", named_rightly(model, test), "%")
    yield Row(f"{name}: unrelated pictures called unknown", called_unknown(model, unrelated), "%")
    yield Row(f"{name}: right, label by label", accuracy(learned(train), test), "%")
    most = len({view.label for view in train}) - 5
    for known in (1, 5, most):
        named, refused = np.transpose([open_world(train, test, known, s) for s in range(LEFT_OUT_SETS)])
        for outcome, shares in {"known named rightly": named, "others called unknown": refused}.items():
            yield Row(f"{name}, {known} learned: {outcome}, mean", shares.mean(), "%")
            if known == most:
                yield Row(f"{name}, {known} learned: {outcome}, worst", shares.min(), "%")


def exact_accuracy(model: ViewRecognizer, train: list[View], test: list[View]) -> float:
    """Equation 4 on the model's kept views and width, fitted to every view of the stream."""
    arrays = model.to_arrays()
    state = read_state(arrays)
    labels = np.array(state.labels)
    targets = np.array([labels == view.label for view in train], float)
    vectors, queries = (np.array([view.vector for view in views], float) for views in (train, test))
    output = classic.fit_rbf(arrays["vectors"][arrays["kept"]], vectors, state.calibration.width, targets)
    return 100 * float(np.mean(labels[output(queries).argmax(axis=1)] == [view.label for view in test]))


def reservoir_cost() -> Iterator[Row]:
    """Streams of 300 views an object from all round, on which no fit is perfect."""
    rng = np.random.default_rng(0)
    objects, clouds = solids(20, seed=3), rng.uniform(-1, 1, (20, 5, 3))

    def pictures(count: int) -> Labelled:
        turns = rng.uniform((0, -90), (360, 90), (count, 2))
        return [(render(lumps, *turn, side=64), name) for name, lumps in objects.items() for turn in turns]

    def points(count: int) -> Labelled:
        views = [point_views(rng, cloud, count, 360, 180) for cloud in clouds]
        return [(Points(xy), str(label)) for label, some in enumerate(views) for xy in some]

    for name, draw in {"solids from all round": pictures, "five-point objects": points}.items():
        train, test = shuffled(prepared(draw(300))), prepared(draw(50))
        for size in (0, 300, 24):
            model = learned(train, reservoir=size, max_labels=20)
            yield Row(f"{name}: right, reservoir of {size}", accuracy(model, test), "%")
        yield Row(f"{name}: right, exact fit to all views", exact_accuracy(model, train, test), "%")


def coil20(data: Path) -> list[Labelled]:
    """The training and the test views."""
    return [
        [(path, path.parent.name) for path in sorted((data / "coil20" / split).glob("*/*.png"))]
        for split in ("train", "test")
    ]


def orl(data: Path) -> list[Labelled]:
    """Five photographs of each person to learn, and five to test."""
    return [
        [(data / f"orl/s{person}/{photo}.pgm", f"s{person}") for person in range(1, 41) for photo in photos]
        for photos in (range(1, 6), range(6, 11))
    ]


def drawn_solids(draw: Callable[[Any, float], np.ndarray]) -> list[Labelled]:
    """20 solids: 8 views 45° apart to learn, and 30 others to test."""
    return [
        [(draw(lumps, turn), name) for name, lumps in solids(20, seed=2).items() for turn in turns]
        for turns in (range(0, 360, 45), range(4, 360, 12))
    ]


def quality(data: Path) -> list[Row]:
    """Every accuracy figure of docs/views.md."""
    rng = np.random.default_rng(0)
    backgrounds = sorted((data / "clutter").iterdir())

    def moved(lumps: Any, azimuth: float) -> np.ndarray:
        pose = {"shift": rng.uniform(-0.1, 0.1, 2), "zoom": rng.uniform(0.7, 1)}
        return render(lumps, azimuth, rng.uniform(10, 20), **pose) + rng.normal(0, 3, (96, 96))

    def cluttered(lumps: Any, azimuth: float) -> np.ndarray:
        image = render(lumps, azimuth, side=92)
        return np.where(image == image.min(), 40 + 0.4 * to_picture(rng.choice(backgrounds))[:92], image)

    sets = {"coil20": coil20(data), "moved solids": drawn_solids(moved), "orl": orl(data)}
    unrelated = prepared([(path, "unrelated") for path in backgrounds])
    rows = [row for name, split in sets.items() for row in recognition(name, *split, unrelated)]
    train, test = map(prepared, drawn_solids(cluttered))
    return [*rows, Row("solids on clutter: right", accuracy(learned(train), test), "%"), *reservoir_cost()]


def milliseconds(step: Callable[[Any, str], object], samples: Labelled) -> float:
    start = time.perf_counter()
    for sample, label in samples:
        step(sample, label)
    return 1000 * (time.perf_counter() - start) / len(samples)


def speed() -> list[Row]:
    """Mean times from a 128×128 array to the result, on one thread."""
    ViewRecognizer.warm_up()
    rows = []
    for count, views in ((20, 8), (20, 72), (200, 8), (200, 72)):
        objects = solids(count)
        model = ViewRecognizer()
        learn = milliseconds(model.learn_one, turntable(objects, np.arange(views) * 360 / views, side=128))
        queries = turntable(objects, range(7, 360, 360 * count // 400), side=128)
        match = milliseconds(lambda image, _, model=model: model.match_one(image), queries)
        name = f"{count} objects, {views} views each"
        rows += [Row(f"{name}: learn_one", learn, "ms"), Row(f"{name}: match_one", match, "ms")]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds coil20/, orl/ and clutter/")
    parser.add_argument("--only", choices=["quality", "speed"], help="leave out the other table")
    args = parser.parse_args()
    rows = [] if args.only == "speed" else quality(args.data)
    for row in rows + ([] if args.only == "quality" else speed()):
        print(f"{row.measure:<62}{row.value:8.2f} {row.unit}")


if __name__ == "__main__":
    main()
