"""Perrin et al.'s experiment, with controls: python -m benchmarks.paper DATA. See docs/paper.md."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import measures
from benchmarks.paper_figures import draw_ranks, draw_start
from benchmarks.paper_runs import Experiment, experiment, one_start_each
from partwise_learner import Learner
from partwise_learner.figures.paper import draw_histogram, draw_shapes
from partwise_learner.maps import match_maps
from partwise_learner.parts.features import X, Y
from partwise_learner.parts.nodes import CENTROID_WINS, CHILD_WINS

# Frontal views of 20 people with a neutral expression, as person/image. The list is model-labelled.
PROTOTYPES = "1/1 4/1 6/1 9/2 12/1 13/1 14/1 18/2 19/1 23/1 24/1 25/1 26/1 28/1 30/1 31/1 33/1 36/1 37/1 40/1"
NEUTRAL_FACE = "16/3"
WITH_SHAPE = [["area", "x", "y"]] * 3 + [["area", "x", "y", "eccentricity"]]
NEAR = 0.06  # of the frame
KEPT = (8, 10, 10, 15)  # the regions that the paper shows at each scale
STRATEGY_STARTS = 5


def place_in_orl(name: str) -> int:
    person, image = map(int, name.split("/"))
    return 10 * (person - 1) + image - 1


def places_by_scale(learner: Learner) -> list[np.ndarray]:
    snapshot = learner.snapshot()
    scales = np.array([part.scale for part in snapshot.parts])
    return [measures.best_places(snapshot, None)[scales == scale] for scale in range(4)]


def gap(places: np.ndarray) -> float:
    return measures.nearest(measures.FACE, places).max()


def face_rows(run: Experiment) -> Iterator[tuple[str, str]]:
    starts = [places_by_scale(start) for start in run.starts]
    found = np.sum([[gap(places) <= NEAR for places in scales] for scales in starts], axis=0)
    yield "1. Starts that have eyes and mouth within one scale, by scale", figures(found, 0)
    passing = sum(measures.face_gap(start.snapshot()) <= NEAR for start in run.starts)
    yield "1. Starts that have them among their best 12 parts", str(passing)
    snapshot = run.consensus.snapshot()
    yield "1. Face gap of the consensus's best 12 parts", figures([measures.face_gap(snapshot)], 3)
    gaps = [gap(regions.middles[:kept, [X, Y]]) for regions, kept in zip(run.ranked, KEPT, strict=True)]
    yield "1. … of its 8, 10, 10 and 15 most frequent regions, by scale", figures(gaps, 2)
    pixels = (np.indices(snapshot.shape).reshape(2, -1).T[:, ::-1] + 0.5) / snapshot.shape[::-1]
    near = (measures.nearest(pixels, measures.FACE) <= NEAR).reshape(snapshot.shape)
    ratios = [one[near].mean() / one.mean() for one in match_maps(run.consensus).scales]
    yield "1. Its pixel matches at eyes and mouth ÷ their mean, by scale", figures(ratios, 1)


def agreement_rows(run: Experiment) -> Iterator[tuple[str, str]]:
    snapshots = [start.snapshot() for start in run.starts]
    sizes = [[len(places) for places in places_by_scale(start)] for start in run.starts]
    yield "2. Parts of one start, by scale", figures(np.mean(sizes, axis=0), 0)
    yield "2. Parts of the consensus, by scale", figures(map(len, places_by_scale(run.consensus)), 0)
    shares = measures.agreement(snapshots) if all(snapshot.parts for snapshot in snapshots) else [np.inf]
    yield "2. Agreement between starts", figures([np.mean(shares)], 2)


def gap_rows(run: Experiment) -> Iterator[tuple[str, str]]:
    ranked = [regions.frequency for regions in run.ranked]
    yield "3. Finest scale's frequency at ranks 1, 15, 16 and 25", figures(ranked[-1][[0, 14, 15, 24]], 2)
    yield "3. Largest step in frequency, by scale", figures([-np.diff(one).min() for one in ranked], 2)


def strategy_rows(run: Experiment) -> Iterator[tuple[str, str]]:
    yield "4. Matches per image by children, by centroid", figures(matches(run.starts), 0)
    prototypes = run.prototypes[:STRATEGY_STARTS]
    alone = [
        matches(one_start_each(run.images, prototypes, candidates=strategy, **run.settings)).sum()
        for strategy in ("children", "centroid")
    ]
    yield "4. … with each strategy alone", figures(alone, 0)


def matches(starts: list[Learner]) -> np.ndarray:
    """The mean number of matches in an image, by each strategy, of the nodes that the starts end with."""
    totals = [
        sum(start.nodes(scale).counts[:, [CHILD_WINS, CENTROID_WINS]].sum(axis=0) for scale in (1, 2, 3))
        / start.categories[0].counts.images
        for start in starts
    ]
    return np.mean(totals, axis=0)


def figures(values, digits: int) -> str:
    """A dash stands for a figure that cannot be taken, for want of parts."""
    return ", ".join(f"{value:.{digits}f}" if np.isfinite(value) else "–" for value in values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    parser.add_argument("--out", type=Path, default=Path("out"), help="the figures' folder (default: out)")
    args = parser.parse_args()
    faces, clutter = measures.orl(args.data), measures.pictures(args.data / "clutter")
    cars = sorted((args.data / "cars" / "train").glob("*.png"))
    if len(faces) != 400 or len(clutter) != 400 or not cars:
        parser.error(f"{args.data} needs orl and clutter, of 400 images each, and cars/train")
    left_out, chosen = place_in_orl(NEUTRAL_FACE), [place_in_orl(name) for name in PROTOTYPES.split()]

    def run(images: list[np.ndarray], **settings) -> Experiment:
        learned = images[:left_out] + images[left_out + 1 :]
        return experiment(learned, [images[place] for place in chosen], **settings)

    runs = {
        "`paper`, faces": (plain := run(faces, preset="paper")),
        "`paper` with shape, faces": (shaped := run(faces, preset="paper", features=WITH_SHAPE)),
        "`paper`, clutter": run(clutter, preset="paper"),
        "`default`, faces": (default := run(faces)),
        "`default`, clutter": run(clutter),
    }
    drawings = {
        "1b": draw_histogram(Learner("paper"), cars[0]),
        "3": draw_start(plain, shaped, 0, faces[left_out]),
        "4": draw_start(plain, shaped, 1, faces[left_out]),
        "5": draw_shapes(plain.consensus, faces[left_out]),
        "5-default": draw_shapes(default.consensus, faces[left_out]),
        "frequencies": draw_ranks(runs),
    }
    args.out.mkdir(parents=True, exist_ok=True)
    for name, figure in drawings.items():
        figure.savefig(args.out / f"paper-{name}.png")
    print(f"| Measure | {' | '.join(runs)} |\n|{'---|' * (len(runs) + 1)}")
    for rows in (face_rows, agreement_rows, gap_rows, strategy_rows):
        for cells in zip(*map(rows, runs.values()), strict=True):
            print(f"| {cells[0][0]} | {' | '.join(value for _, value in cells)} |", flush=True)


if __name__ == "__main__":
    main()
