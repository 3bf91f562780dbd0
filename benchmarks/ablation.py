"""What each stage of the part model adds: python -m benchmarks.ablation DATA."""

import argparse
import timeit
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks import measures
from benchmarks.measures import learned, pictures
from partwise_learner import Learner
from partwise_learner.model.surveying import Surveyor
from partwise_learner.parts.finder import PartFinder
from partwise_learner.pose.grid import basis_at, lattice
from partwise_learner.pose.sampling import warped

SETS = {"cars": "*.png", "motorbikes": "*.png", "bottles": "*.png", "trays": "*.jpg"}
NO_WHOLES, NO_NODES = (Surveyor, "learn"), (PartFinder, "adopt")
# The settings, and the methods that are made to do nothing.
VARIANTS = {
    "Everything": ({}, []),
    "No wholes": ({}, [NO_WHOLES]),
    "No networks and no wholes": ({}, [NO_WHOLES, NO_NODES]),
    'No coarse to fine (`candidates="all"`)': ({"candidates": "all"}, []),
    "No template (`pose=false`)": ({"pose": False}, []),
}


def grid_places(learner: Learner, images) -> np.ndarray:
    """For a model with no parts: 16 fixed places, carried by the template."""
    shape, rows = learner.shape, []
    basis = basis_at(lattice(4, 4, min(shape) / 6), shape)
    for image in images:
        view, warp, _ = learner._model.read(learner.prepare(learner.frame_of(image))).sight.alignment
        rows.append(view.in_source(warped(warp, basis) - view.corner).view(float))
    return np.array(rows)


def face_figures(data: Path, settings) -> list[str]:
    faces = pictures(data / "lfpw" / "train")
    learner = learned(faces, max_categories=1, **settings)  # so that every face has the same parts
    if not learner.categories:
        return ["–"] * 3
    parts = learner.snapshot().parts
    describe = measures.part_places if parts else grid_places
    error = measures.landmark_error(data, lambda images: describe(learner, images))
    spent = min(timeit.repeat(lambda: learner.match_many(faces[:20]), number=1, repeat=30)) / 20
    return [
        f"{error:.1f}",
        f"{measures.found_rate(learner, faces):.2f}" if parts else "–",
        f"{1000 * spent:.2f}",
    ]


def auroc(folder: Path, settings) -> str:
    learner = learned(pictures(folder / "train", SETS[folder.name]), **settings)
    if not learner.categories:
        return "–"
    good, odd = (
        np.array(measures.scores(learner, pictures(folder / "test" / kind, SETS[folder.name])))
        for kind in ("normal", "odd")
    )
    return f"{np.mean(good[:, None] > odd):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    data = parser.parse_args().data
    columns = ["", "Landmark error", "Best 16 found", "ms a face", *(f"`{name}`" for name in SETS)]
    print("|", " | ".join(columns), f"|\n|{'---|' * len(columns)}")
    for name, (settings, stopped) in VARIANTS.items():
        with ExitStack() as stack:
            for owner, method in stopped:
                stack.enter_context(mock.patch.object(owner, method, lambda *_: False))
            row = [name, *face_figures(data, settings), *(auroc(data / each, settings) for each in SETS)]
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
