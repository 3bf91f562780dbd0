"""The library, stage by stage and call by call: python -m benchmarks.library DATA."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import measures, peers, views
from benchmarks.timing import Row, faces, mean_times, ms, print_rows, repeated, seconds
from partwise_learner import Learner, merge
from partwise_learner.figures.canvas import to_png
from partwise_learner.figures.parts import draw_snapshot
from partwise_learner.images import to_frame
from partwise_learner.model.prepared import Prepared
from partwise_learner.model.recognition import recognise
from partwise_learner.model.report import report

_WARM_UP = "import partwise_learner as p; p.Learner.warm_up(); p.ViewRecognizer.warm_up()"


def stage_rows(images) -> list[Row]:
    """Each stage runs once for an image, in a step's order, and finds the earlier ones done."""
    learner, times = measures.learned(images), Counter()
    model, (category,) = learner._model, learner.categories

    def timed(name, action, *arguments):
        started = time.perf_counter()
        result = action(*arguments)
        times[name] += time.perf_counter() - started
        return result

    for image in measures.shuffled(images, 1):
        picture = timed(
            "taking the picture in", lambda each: Prepared(learner.frame_of(each), model.settings), image
        )
        view = timed("edge maps", picture.view, category.shape)
        seen = timed("pose and appearance", recognise, [category], picture, False)
        timed("regions and hypotheses", getattr, view, "regions")
        reading = timed("the networks", model.reading, picture, seen)
        timed("the verdict and the `Match`", report, model, picture, reading, False)
        timed("learning and ranking", model.learn, picture, reading)
    return [Row(f"stage: {name}", ms(spent / len(images))) for name, spent in times.items()]


def input_rows(data: Path) -> list[Row]:
    rng = np.random.default_rng(0)
    inputs = {
        "faces": faces(data),
        "a turning toy, 128×128": repeated(measures.pictures(data / "coil20/test/obj3"), 300),
        "colour bottles, 200×400": measures.pictures(data / "bottles" / "train"),
        "clutter": measures.pictures(data / "clutter"),
        "white noise": list(rng.integers(0, 256, (300, 112, 92), np.uint8)),
        "checkerboards": [
            np.uint8(np.sum(np.indices((112, 92)) // (1 + n % 8), axis=0) % 2) for n in range(300)
        ],
        "flat frames": [np.full((112, 92), n % 256, np.uint8) for n in range(300)],
    }
    rows = []
    for name, images in inputs.items():
        grays = {id(image): to_frame(image).pixels for image in images}
        ours, peer = mean_times(
            [
                Learner().learn_one,
                lambda image, grays=grays: peers.watershed(np.atleast_3d(grays[id(image)])[..., 0]),
            ],
            images,
        )
        rows.append(Row(f"learn_one from empty, {name}", f"{ms(ours)}; {peer / ours:.1f}× Higra's watershed"))
    return rows


def feature_rows(images) -> list[Row]:
    learner = measures.learned(images)
    steps = {
        "match_one": learner.match_one,
        "match_one with masks": lambda image: learner.match_one(image, masks=True),
        "learn_one, paper preset": Learner("paper").learn_one,
        "learn_one, paper preset, 20 starts": Learner("paper", starts=20).learn_one,
        "learn_one, default preset, 20 starts": Learner(starts=20).learn_one,
    }
    rows = [
        Row(name, ms(spent))
        for name, spent in zip(steps, mean_times(steps.values(), images[:200]), strict=True)
    ]
    other = measures.learned(images, 1)
    with tempfile.TemporaryDirectory() as folder:
        calls = {
            "snapshot": (learner.snapshot,),
            f"save ({len(learner.to_bytes()) / 1e6:.1f} MB)": (learner.save, Path(folder, "model")),
            "load": (Learner.load, Path(folder, "model")),
            "merge of two": (merge, [learner, other]),
            "plot": (lambda: to_png(draw_snapshot(learner.snapshot())),),
        }
        return rows + [
            Row(name, ms(np.median([seconds(*call) for _ in range(7)]))) for name, call in calls.items()
        ]


def stream_rows(images, lengths) -> list[Row]:
    return [
        Row(
            f"learn_many, {count:,} images",
            ms(seconds(Learner().learn_many, itertools.islice(itertools.cycle(images), count)) / count)
            + " each",
        )
        for count in lengths
    ]


def first_run_row() -> Row:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        spent = seconds(lambda: subprocess.run([sys.executable, "-c", _WARM_UP], env=environment, check=True))
    return Row("compiling, on the first run", f"{spent:.0f} s")


def measure(data: Path) -> Iterator[Row]:
    Learner.warm_up()
    images = faces(data)
    yield from stage_rows(images)
    yield from input_rows(data)
    yield from feature_rows(images)
    yield from stream_rows(images, (100, 10_000))
    yield from (Row(f"views, {row.measure}", f"{row.value:.2f} {row.unit}") for row in views.speed())
    yield first_run_row()


if __name__ == "__main__":
    print_rows(__doc__, measure)
