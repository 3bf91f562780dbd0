"""What each stage of the part model adds: python -m benchmarks.ablation DATA [--seeds N]."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks import measures, parts
from benchmarks.measures import learned, pictures
from partwise_learner import Learner
from partwise_learner.model.surveying import Surveyor
from partwise_learner.parts import features
from partwise_learner.parts.finder import PartFinder
from partwise_learner.pose.grid import basis_at, lattice

NO_WHOLES, NO_NODES = (Surveyor, "learn", lambda *_: None), (PartFinder, "adopt", lambda *_: False)
NOT_CARRIED = features, "carry_home", lambda measured, *_: measured
# The settings, and the functions that are made to do nothing.
VARIANTS = {
    "Everything": ({}, []),
    "No networks": ({}, [NO_NODES]),
    "No wholes": ({}, [NO_WHOLES]),
    "No coarse to fine": ({"candidates": "all"}, [NOT_CARRIED]),
    "The paper's candidates": ({"candidates": "both"}, []),
    "No template": ({"pose": False}, []),
}

Figures = Iterator[tuple[str, float]]


def reading_of(learner: Learner, image: np.ndarray):
    return learner._model.read(learner.prepare(learner.frame_of(image)))


def grid_places(learner: Learner, images) -> np.ndarray:
    """For a model with no parts: 16 fixed places, carried by the template."""
    basis = basis_at(lattice(4, 4, min(learner.shape) / 6), learner.shape)
    return np.array(
        [reading_of(learner, image).sight.alignment.in_source(basis).view(float) for image in images]
    )


def face_figures(data: Path, seed: int, settings) -> Figures:
    faces, unseen = (pictures(data / "lfpw" / split) for split in ("train", "test"))
    learner = learned(faces, seed, max_categories=1, **settings)  # so that every face has the same parts
    has_parts = bool(learner.snapshot().parts)
    describe = measures.part_places if has_parts else grid_places
    yield (
        "Landmark error, `lfpw` (%)",
        measures.landmark_error(data, lambda images: describe(learner, images)),
    )
    yield (
        "Best 16 parts found, in unseen faces",
        measures.found_rate(learner, unseen) if has_parts else np.nan,
    )
    clutter = [image[:92] for image in pictures(data / "clutter")[:200]]
    yield "… and in clutter", measures.found_rate(learner, clutter) if has_parts else np.nan
    yield "Marks from one picture (%)", parts.face_mark_error(data, learner)


def set_figures(data: Path, seed: int, settings) -> Figures:
    for name in ("cars", "motorbikes", "bottles", "nuts", "trays"):
        train, good, _ = measures.labelled(data / name)
        learner = learned(train, seed, **settings)
        yield f"AUROC, `{name}`", measures.auroc(data / name, partial(measures.scores, learner))
    details = [
        sum(part.found and not part.whole for part in match.parts) for match in learner.match_many(good)
    ]
    yield "… details found on a tray", np.mean(details) or np.nan
    # A model with no details gives no verdicts, which says nothing of how well it could.
    yield (
        "… the absent item named",
        parts.tray_figures(data / "trays", learner).named if any(details) else np.nan,
    )


def figures(data: Path, seeds: int, settings, stopped) -> dict[str, float]:
    with ExitStack() as stack:
        for owner, function, stand_in in stopped:
            stack.enter_context(mock.patch.object(owner, function, stand_in))
        runs = [
            dict([*face_figures(data, seed, settings), *set_figures(data, seed, settings)])
            for seed in range(seeds)
        ]
    return {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    parser.add_argument("--seeds", type=int, default=3, help="how many seeds and orders")
    args = parser.parse_args()
    columns = [figures(args.data, args.seeds, *variant) for variant in VARIANTS.values()]
    print("| |", " | ".join(VARIANTS), f"|\n|---|{'---|' * len(VARIANTS)}")
    for name in columns[0]:
        digits = 3 if name.startswith("AUROC") else 1 if columns[0][name] > 1 else 2
        print(
            f"| {name} |", " | ".join(f"{each[name]:.{digits}f}".replace("nan", "–") for each in columns), "|"
        )


if __name__ == "__main__":
    main()
