"""Draws way.png, the figure of docs/overview.md, from what a model makes of one picture."""

import numpy as np
from practice import BELT, CARD, board, dropped, moth

from partwise_learner import Learner
from partwise_learner.figures import heat, paper, parts
from partwise_learner.figures.canvas import Figure

SIDE = 256

learner = Learner()
for number in range(300):
    learner.learn_one(dropped(board(), SIDE, BELT) if number % 3 else dropped(moth(), SIDE, CARD))
picture = np.rot90(dropped(board("missing"), SIDE, BELT), 2)
match = learner.match_one(picture, masks=True, anomaly_map=True)
categories = {category.id: category for category in learner.snapshot().categories}
category = categories[match.category]
view = paper._view(learner, picture)  # as the leading category, the boards, sees it

figure = Figure(figsize=(14, 2.8), layout="constrained")
steps = ["A picture", "Its category", "Pose taken out", "Regions", "Parts", "Flaws, verdict"]
axes = figure.subplots(1, len(steps))
for number, (panel, step) in enumerate(zip(axes, steps, strict=True), 1):
    panel.set_axis_off()
    panel.set_title(f"{number}. {step}", fontweight="bold")
    if number > 1:
        panel.text(-0.07, 0.5, "→", transform=panel.transAxes, ha="center", va="center", fontsize=16)
given, kinds, posed, regions, found, judged = axes

parts.show(given, picture, picture.shape[:2])
for row, each in enumerate(categories.values()):
    inset = kinds.inset_axes((0, 1 - (row + 1) / len(categories), 1, 0.95 / len(categories)))
    parts.show(inset, each.mean_image, each.shape)
    inset.set(xticks=[], yticks=[])
    inset.spines[:].set(color=parts.VERDICT_COLOURS[True], linewidth=4, visible=each is category)
kinds.set_box_aspect(1)
parts.show(posed, view.pixels, category.shape)
paper.show_segmentation(regions, view, 2)
parts.show(found, category.mean_image, category.shape)
parts.show_outlines(found, category.parts[: parts.BEST])
parts.show(judged, picture, picture.shape[:2])
heat.show_heat(judged, match)
judged.text(0.5, -0.04, f"odd: {match.reason}", transform=judged.transAxes, ha="center", va="top", wrap=True)
figure.savefig("way.png")
print(len(categories), "categories;", match.reason)
