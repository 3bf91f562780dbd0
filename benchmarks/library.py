"""The library beside its peers, stage by stage and feature by feature: python -m benchmarks.library DATA."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
from skimage import color, transform
from skimage import data as samples

from benchmarks import measures, peers
from benchmarks.timing import Row, faces, print_rows, repeated, seconds
from partwise_learner import Learner, merge
from partwise_learner.figures.canvas import to_png
from partwise_learner.figures.parts import draw_snapshot
from partwise_learner.images import to_frame, whole_frame
from partwise_learner.model.report import report
from partwise_learner.pose.edges import image_maps
from partwise_learner.regions import find_borders, make_hypotheses, region_tree

TURN = 50  # images that each contestant takes before the next has its turn


def mean_times(contestants, images) -> list[float]:
    """Each one's mean seconds an image. They take turns, so that all meet the same machine."""
    turns = [images[at : at + TURN] for at in range(0, len(images), TURN)]
    times = [[sum(seconds(each, image) for image in turn) for each in contestants] for turn in turns]
    return list(np.sum(times, axis=0) / len(images))


def ms(time: float) -> str:
    return f"{1000 * time:.2f} ms"


def peer_rows(images) -> list[Row]:
    learner, assembled = measures.learned(images), peers.Assembled()
    for image in images[:TURN]:
        assembled(image)
    ours, *others = mean_times(
        [learner.learn_one, assembled, peers.watershed, peers.quasi_flat_zones], images
    )
    names = [
        "scikit-image and artlib",
        "Higra's watershed, segmenting only",
        "Higra's quasi-flat zones, segmenting only",
    ]
    targets = [("50×", "100×"), ("2×", "4×"), ("", "2×")]
    return [
        Row(f"learn_one against {name}", f"{other / ours:.1f}× ({ms(ours)} against {ms(other)})", *target)
        for name, other, target in zip(names, others, targets, strict=True)
    ]


def full_size_row() -> Row:
    pictures = [samples.camera(), color.rgb2gray(samples.astronaut()), color.rgb2gray(samples.coffee())]
    images = [(transform.resize(picture, (480, 640)) * 255).astype(np.uint8) for picture in pictures] * 5
    ours, peer = mean_times([region_tree, peers.quasi_flat_zones], images)
    return Row(
        "region tree at 640×480 against quasi-flat zones",
        f"{peer / ours:.1f}× ({ms(ours)} against {ms(peer)})",
        "4×",
        "8×",
    )


def stage_rows(images) -> list[Row]:
    learner, times = measures.learned(images), {}
    model, settings, (category,) = learner._model, learner.settings, learner.categories
    for image in measures.shuffled(images, 1):
        ready = learner.prepare(whole_frame(image))
        view, reading = ready.view(category.shape), model.read(ready)
        tree, borders, _ = view.regions
        stages = {
            "working frame": (whole_frame, image),
            "region tree": (region_tree, view.gray),
            "borders": (find_borders, view.gray, tree),
            "hypotheses": (make_hypotheses, tree, borders, settings.merge_order),
            "edge maps": (image_maps, view.pixels, view.gray, view.corner),
            "pose, match and appearance": (model.read, ready),
            "… of which pose": (category.aligner.search.align, view.edges),
            "the Match object": (report, model, ready, reading, False),
            "update and re-ranking": (model.learn, ready, reading),
        }
        for name, call in stages.items():
            times.setdefault(name, []).append(seconds(*call))
    return [Row(f"stage: {name}", ms(np.mean(each))) for name, each in times.items()]


def input_rows(data: Path) -> list[Row]:
    rng = np.random.default_rng(0)
    views = sorted((data / "coil20" / "test" / "obj3").iterdir())
    inputs = {
        "a turning toy, 128×128": repeated(measures.pictures(views[0].parent), 300),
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
        rows.append(Row(f"learn_one, {name}", f"{ms(ours)}; {peer / ours:.1f}× Higra's watershed"))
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
        Row(name, ms(time))
        for name, time in zip(steps, mean_times(steps.values(), images[:200]), strict=True)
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


def measure(data: Path, lengths=(100, 10_000, 100_000)) -> list[Row]:
    Learner.warm_up()
    images = faces(data)
    headline = [*peer_rows(images), full_size_row(), *stage_rows(images)]
    return headline + input_rows(data) + feature_rows(images) + stream_rows(images, lengths)


if __name__ == "__main__":
    print_rows(__doc__, measure)
