"""The figures of Perrin et al.'s experiment that set several models side by side."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper_runs import Experiment
from partwise_learner.figures.canvas import panels, show
from partwise_learner.figures.paper import show_ellipses, show_map, show_segmentation
from partwise_learner.maps import match_maps


def draw_start(plain: Experiment, shaped: Experiment, number: int, neutral: np.ndarray) -> Figure:
    """Figures 3 and 4: one prototype's regions, and what was learned from it. Columns are scales."""
    learner = plain.starts[number]
    prototype = learner.prepare(learner.frame_of(plain.prototypes[number])).view(learner.shape)
    figure, axes = panels(15, 5, (2.3, 3.0))
    regions, ellipses, frequencies = axes[:5], axes[5:10], axes[10:]
    figure.suptitle(f"Start {number + 1}, after {len(plain.images)} images")
    for scale, panel in enumerate(regions[:4]):
        show_segmentation(panel, prototype, scale)
        panel.set_title(f"prototype, scale {scale}", fontsize=10)
    show(regions[4], prototype.gray, learner.shape)
    regions[4].set_title("prototype", fontsize=10)
    columns = [(learner, scale, "") for scale in range(4)] + [(shaped.starts[number], 3, " with shape")]
    for above, below, (model, scale, remark) in zip(ellipses, frequencies, columns, strict=True):
        show_ellipses(above, model.snapshot(), scale, neutral)
        above.set_title(f"parts, scale {scale}{remark}", fontsize=10)
        show_map(below, match_maps(model).scales[scale])
        below.set_title(f"matches, scale {scale}{remark}", fontsize=10)
    return figure


def draw_ranks(runs: dict[str, Experiment]) -> Figure:
    """Frequency against rank in each consensus. A gap would show as a cliff."""
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    axes = figure.subplots(1, 4, sharey=True)
    for name, run in runs.items():
        for panel, regions in zip(axes, run.ranked, strict=True):
            line = ".:" if "clutter" in name else "x--" if "shape" in name else ".-"
            panel.plot(np.arange(len(regions.ids)) + 1, regions.frequency, line, label=name.replace("`", ""))
    for scale, panel in enumerate(axes):
        panel.set(title=f"scale {scale}", xlabel="rank", ylim=(0, 1))
    axes[0].set_ylabel("share of images matched")
    figure.legend(handles=axes[0].lines, loc="outside lower center", ncols=len(runs), frameon=False)
    return figure
