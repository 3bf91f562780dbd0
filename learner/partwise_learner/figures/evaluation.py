"""An evaluation: the scores of good and of odd images against the threshold, and the worst mistakes."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..evaluation import WORST, Evaluation
from ..images import ImageLike, to_picture
from .canvas import Figure, panel_size
from .matches import Scene, add_key, show_scene
from .palette import VERDICT_COLOURS

_WIDTH, _CHART_HEIGHT = 14.0, 3.2  # inches
_BINS = 60
_REASONS = 3  # for no verdict, in the title; more would crowd out the chart
# Scores are in spreads of the good images, and gross faults lie hundreds away. Within this many of the
# threshold the axis is about even; beyond, logarithmic.
_EVEN = 5.0


def draw_evaluation(
    evaluation: Evaluation,
    good: Sequence[ImageLike] = (),
    odd: Mapping[str, Sequence[ImageLike]] | None = None,
) -> Figure:
    """Both distributions and, given the images in the order of their matches, the worst mistakes."""
    rows: dict[str, list[Scene]] = {}
    for title, mistakes in (
        ("The worst misses", evaluation.worst_misses),
        ("The worst false alarms", evaluation.worst_false_alarms),
    ):
        for mistake in mistakes:
            if images := good if mistake.fault is None else (odd or {}).get(mistake.fault):
                name = mistake.match.source or f"{mistake.fault or 'good'} {mistake.index}"
                rows.setdefault(title, []).append(
                    Scene(name, to_picture(images[mistake.index]), [mistake.match])
                )
    heights = [_CHART_HEIGHT, *(_row_height(scenes[0]) for scenes in rows.values())]
    figure = Figure(figsize=(_WIDTH, sum(heights) + 0.3), layout="constrained")
    chart, *bands = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    _show_margins(chart.add_subplot(), evaluation)
    for band, (title, scenes) in zip(bands, rows.items(), strict=True):
        band.suptitle(title, x=0.005, ha="left", fontweight="bold")
        for column, scene in enumerate(scenes, 1):
            show_scene(band.add_subplot(1, WORST, column), scene, _WIDTH / WORST)
    if rows:
        add_key(figure)
    return figure


def _row_height(scene: Scene) -> float:
    width, height = panel_size(scene.shape)
    return min(height * _WIDTH / WORST / width, 3.2) + 1.0


def _show_margins(chart: Axes, evaluation: Evaluation) -> None:
    groups = {True: [evaluation.good], False: list(evaluation.faults.values())}
    margins = {
        good: [margin for group in members for margin in group.margins if margin is not None]
        for good, members in groups.items()
    }
    chart.set_xscale("asinh", linear_width=_EVEN)
    scale = chart.xaxis.get_transform()
    low, high = scale.transform(np.percentile([-1, 1, *margins[True], *margins[False]], [0, 100]))
    step = (high - low) / _BINS  # with an edge at the threshold, so that no bar lies on both sides
    edges = scale.inverted().transform(step * np.arange(np.floor(low / step) - 1, high / step + 2))
    for good, name in ((True, "good"), (False, "odd")):
        label = f"{len(margins[good]):,} {name} images"
        chart.hist(margins[good], edges.tolist(), color=VERDICT_COLOURS[good], alpha=0.6, label=label)
    chart.axvline(0, color="black", linestyle="--", label="threshold")
    ticks = [0, *(sign * m * 10**power for sign in (-1, 1) for power in range(5) for m in (1, 2, 5))]
    ticks = [tick for tick in ticks if not 0 < abs(scale.transform(tick)) < 2 * step]
    chart.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    chart.minorticks_off()
    chart.set(xlim=edges[[0, -1]], xlabel="score less the threshold", ylabel="images")
    chart.set_ylim(0, max(chart.get_ylim()[1], 1))
    chart.set_title(_headline(evaluation))
    chart.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    chart.spines[["top", "right"]].set_visible(False)
    chart.legend(frameon=False)


def _headline(evaluation: Evaluation) -> str:
    phrases = [] if evaluation.auroc is None else [f"AUROC {evaluation.auroc:.3f}"]
    phrases += [f"hits {evaluation.hits:.0%}", f"false alarms {evaluation.false_alarms:.0%}"]
    if pixels := evaluation.pixels:
        phrases.append(f"pixel AUROC {pixels.auroc:.3f}")
    unjudged = [f"{count:,} with no verdict: {reason}" for reason, count in evaluation.no_verdict.items()]
    return "\n".join([", ".join(phrases), *unjudged[:_REASONS]])
