"""Redraw figures 1–3 of Edelman's paper on random 3-D point objects: python -m benchmarks.edelman FOLDER."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from benchmarks.solids import point_views
from partwise_learner.views import classic
from partwise_learner.views.encoding import retina

Floats = NDArray[np.float64]

TRIALS = 100
OTHER_OBJECTS = 9
TEST_VIEWS = 40  # of each object
THRESHOLD = 0.5
RETINA = {"side": 16, "reach": 2.0, "blur": 0.25}
SAMPLE_SIZES = [2, 5, 10, 20, 40, 60, 80, 100]
POINT_COUNTS = [4, 5, 6, 8, 10]
PAPER_EXAMPLES = {4: 21, 5: 38, 6: 54}
PAPER_KEPT = 12
# Degrees of azimuth and of elevation. The paper gives none; the figures use the first.
RANGES = {"whole sphere": (360, 180), "turntable": (360, 60), "one corner": (90, 90)}


class Problem(NamedTuple):
    """Views, each (k, 2): to learn from, new ones of the same object, and of other objects."""

    training: Floats
    own: Floats
    others: Floats


def problem(seed: int, points: int, view_range: tuple[int, int]) -> Problem:
    rng = np.random.default_rng([seed, points])
    target, *others = rng.uniform(-1, 1, (1 + OTHER_OBJECTS, points, 3))
    return Problem(
        point_views(rng, target, TRIALS, *view_range),
        point_views(rng, target, TEST_VIEWS * OTHER_OBJECTS, *view_range),
        np.concatenate([point_views(rng, other, TEST_VIEWS, *view_range) for other in others]),
    )


def flat(views: Floats) -> Floats:
    return views.reshape(len(views), -1)


def paper_spacing(view_range: tuple[int, int]) -> float:
    """The spacing at which six points leave the paper's 12 views, on objects that no figure uses."""
    streams = [flat(problem(10**6 + seed, 6, view_range).training) for seed in range(50)]
    low, high = 0.0, 16.0
    for _ in range(12):
        spacing = (low + high) / 2
        kept = np.mean([len(classic.learn_clf(stream, spacing)) for stream in streams])
        low, high = (spacing, high) if kept > PAPER_KEPT else (low, spacing)
    return spacing


def learning_curve(views: Problem, spacing: float, width: float) -> tuple[Floats, Floats]:
    """LEARN-CLF with the RBF: the error and the number of views kept, after each example."""
    training, own, others = map(flat, views)
    kept = np.array(classic.learn_clf(training, spacing))
    errors = []
    for seen in range(1, TRIALS + 1):
        output = classic.fit_rbf(training[kept[kept < seen]], training[:seen], width)
        errors.append((np.mean(output(own) < THRESHOLD) + np.mean(output(others) >= THRESHOLD)) / 2)
    return np.array(errors), np.searchsorted(kept, np.arange(1, TRIALS + 1)).astype(float)


def examples_needed(errors: Floats) -> float:
    """The first trial from which the error stays under 25 % for five running; infinite if there is none."""
    runs = np.lib.stride_tricks.sliding_window_view(errors < 0.25, 5).all(axis=1)
    return float(runs.argmax() + 1) if runs.any() else np.inf


def compare_recognisers(views: Problem, spacing: float) -> dict[str, Floats]:
    """For each recogniser and sample size: the paper's ratio, and the error at the best threshold."""
    coordinates = Problem(*map(flat, views))
    blurred = Problem(*(flat(retina(part, **RETINA)) for part in views))
    results: dict[str, list[tuple[float, float]]] = {"N": [], "C": [], "R": []}
    for size in SAMPLE_SIZES:
        stored = coordinates.training[:size]
        output = classic.fit_rbf(stored, stored, spacing)
        shortfalls = {
            "N": [1 - classic.best_correlation(blurred.training[:size], part) for part in blurred[1:]],
            "C": [classic.nearest_distance(stored, part) for part in coordinates[1:]],
            "R": [np.abs(1 - output(part)) for part in coordinates[1:]],
        }
        for name, (own, others) in shortfalls.items():
            errors = (np.mean(own > own[:, None], axis=1) + np.mean(others <= own[:, None], axis=1)) / 2
            results[name].append((own.max() / others.min(), errors.min()))
    return {name: np.array(rows) for name, rows in results.items()}


def curves(seeds: int, points: int, view_range: tuple[int, int], spacing: float) -> Floats:
    """(seeds, 2, trials): `learning_curve` of many objects, with Gaussians as wide as the spacing."""
    return np.array([learning_curve(problem(s, points, view_range), spacing, spacing) for s in range(seeds)])


def draw_recognisers(runs: list[dict[str, Floats]]) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    ratio, error = figure.subplots(1, 2)
    names = {"N": "correlation, no correspondence", "C": "nearest neighbour", "R": "RBF"}
    for key, name in names.items():
        median = np.median([run[key] for run in runs], axis=0)
        ratio.plot(SAMPLE_SIZES, median[:, 0], "o-", label=f"{key}: {name}")
        error.plot(SAMPLE_SIZES, 100 * median[:, 1], "o-")
    # α = 0.4, ν = 1 and a capacity of 1/2 give the paper's dashed curve.
    bound = [classic.deviation_bound(size, np.log(0.5), 0.4, 1) for size in SAMPLE_SIZES]
    ratio.plot(SAMPLE_SIZES, bound, "k--", label="E: $2e^{-0.02m}$")
    ratio.set(xlabel="training views, m", ylabel="worst own view / best other view", yscale="log")
    ratio.set_yticks([0.3, 0.5, 1, 2, 4], ["0.3", "0.5", "1", "2", "4"])
    ratio.minorticks_off()
    error.set(xlabel="training views, m", ylabel="error at the best threshold (%)")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def draw_learning(runs: Floats) -> Figure:
    figure = Figure(figsize=(9, 3.3), layout="constrained")
    trials = np.arange(1, TRIALS + 1)
    panels = [("error (%)", 100 * runs[:, 0], 25), ("views kept", runs[:, 1], PAPER_KEPT)]
    for panel, (name, values, mark) in zip(figure.subplots(1, 2), panels, strict=True):
        low, median, high = np.percentile(values, [25, 50, 75], axis=0)
        panel.fill_between(trials, low, high, alpha=0.25)
        panel.plot(trials, median)
        panel.axhline(mark, color="black", linestyle="--", linewidth=1)
        panel.set(xlabel="examples", ylabel=name, ylim=(0, None))
    return figure


def draw_examples(needed: dict[str, list[float]]) -> Figure:
    figure = Figure(figsize=(6, 3.8), layout="constrained")
    panel = figure.subplots()
    for name, medians in needed.items():
        panel.plot(POINT_COUNTS, medians, "o-", label=name)
    panel.plot(list(PAPER_EXAMPLES), list(PAPER_EXAMPLES.values()), "ks--", label="the paper")
    panel.set(xlabel="points, k", ylabel="examples until the error is under 25 %", ylim=(0, None))
    panel.legend(frameon=False)
    return figure


def reproduce(folder: Path, seeds: int, ranges: dict[str, tuple[int, int]] = RANGES) -> list[str]:
    """Save the three figures, and return the lines of a report."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = [f"Medians of {seeds} objects. Examples needed for k = {POINT_COUNTS}:"]
    for index, (name, view_range) in enumerate(ranges.items()):
        spacing = paper_spacing(view_range)
        fixed = {k: curves(seeds, k, view_range, spacing) for k in POINT_COUNTS}
        growing = {k: curves(seeds, k, view_range, spacing * k / 6) for k in POINT_COUNTS}
        needed = {
            rule: [float(np.median([examples_needed(run[0]) for run in runs[k]])) for k in POINT_COUNTS]
            for rule, runs in {"one width for all k": fixed, "width grows with k": growing}.items()
        }
        lines += [f"  {name}, spacing {spacing:.2f}, {rule}: {row}" for rule, row in needed.items()]
        errors, kept = np.median(fixed[6], axis=0)
        lines.append(f"    six points: {kept[49]:g} kept of 50, {kept[-1]:g} of 100; error {errors[-1]:.1%}")
        if index == 0:
            runs = [compare_recognisers(problem(seed, 6, view_range), spacing) for seed in range(seeds)]
            for key in runs[0]:
                ratio, error = np.median([run[key][-1] for run in runs], axis=0)
                lines.append(f"    {key} after {TRIALS} views: ratio {ratio:.2f}, best error {error:.1%}")
            figures = [draw_recognisers(runs), draw_learning(fixed[6]), draw_examples(needed)]
            for number, figure in enumerate(figures, 1):
                figure.savefig(folder / f"edelman-{number}.png", dpi=90)
    for name, receptors in {"with": None, "without": int(RETINA["side"]) ** 2}.items():
        bounds = [classic.sample_bound(k, 0.25, 1, 0.05, receptors) for k in PAPER_EXAMPLES]
        lines.append(f"Equation 3 {name} correspondence (α = 0.25, ν = 1, δ = 0.05), k = 4, 5, 6: {bounds}")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to save the figures")
    parser.add_argument("--seeds", type=int, default=50, help="objects in each median (default: %(default)s)")
    args = parser.parse_args()
    print(*reproduce(args.folder, args.seeds), sep="\n")


if __name__ == "__main__":
    main()
