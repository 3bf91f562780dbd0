"""The demo's figure: the stream, and what the model made of it, in four numbered steps."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import SubFigure

from partwise_learner.figures.canvas import Figure, show
from partwise_learner.figures.matches import Scene, add_key, show_scene
from partwise_learner.figures.parts import show_outlines
from partwise_learner.results import Match, Snapshot
from partwise_learner.wording import plural

from .demo_stream import Pictures

_STRIP = 2, 18  # rows and columns of the stream's first pictures
_BEST = 8  # parts of a category; more hide its picture


def draw_demo(pictures: Pictures, snapshot: Snapshot, found: Sequence[Match], faulty: Match) -> Figure:
    figure = Figure(figsize=(14, 5.5), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(2, 3.5), squeeze=False).flat
    learned, searched, judged = bottom.subfigures(1, 3, width_ratios=(7.5, 3.8, 2.7))

    _title(top, f"1. A raw stream: the first {np.prod(_STRIP)} of {len(pictures.stream)} unlabelled pictures")
    for panel, image in zip(top.subplots(*_STRIP).flat, pictures.stream, strict=False):
        panel.imshow(np.asarray(image.content), cmap="gray", vmin=0, vmax=255)
        panel.set_axis_off()

    _title(learned, "2. The categories that it finds, and their best parts")
    for column, category in enumerate(snapshot.categories, 1):
        panel = learned.add_subplot(1, len(snapshot.categories), column, anchor="N")
        facts = f"{plural(category.images, 'picture')}, {plural(len(category.parts), 'part')}"
        panel.set_title(f"category {category.id}\n{facts}", fontsize=9)
        panel.set_axis_off()
        show(panel, category.mean_image, category.shape)
        show_outlines(panel, [part for part in category.parts if part.whole] or category.parts[:_BEST])

    _title(searched, "3. Objects found in a new scene")
    show_scene(searched.add_subplot(anchor="N"), Scene(None, pictures.scene, found), 3.8)
    _title(judged, "4. A faulty item")
    show_scene(judged.add_subplot(anchor="N"), Scene(None, pictures.faulty, [faulty]), 2.7)
    add_key(figure)
    return figure


def _title(step: SubFigure, text: str) -> None:
    step.suptitle(f" {text}", x=0, ha="left", fontweight="bold")
