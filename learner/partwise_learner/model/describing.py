"""From a model to its Snapshot."""

import numpy as np

from ..judging.convergence import LATELY
from ..judging.drift import advice
from ..results import CategorySnapshot, Picture, Progress, Snapshot, Status
from .categories import Categories
from .category import Category
from .report import box_round
from .verdict import why_no_verdicts


def describe(model: Categories, drifting: bool) -> Snapshot:
    images, scales = model.tally.images, range(model.settings.scales)
    categories = [category for category in model.by_share() if category.counts.images]
    described = [_described(category, model) for category in categories]
    status: Status = "empty" if not images else "learning" if images < LATELY else "no structure"
    *by_scale, overall = [Progress(0.0, 0.0, 0.0, 0)] * (len(scales) + 1)
    if categories:
        leading, finder, status = (
            categories[0],
            categories[0].finder,
            "drifting" if drifting else described[0].status,
        )
        sizes = [sum(len(stack.nodes[scale].ids) for stack in finder.stacks) for scale in scales]
        *by_scale, overall = leading.convergence.progress(finder.parts, sizes, leading.counts.images)
    return Snapshot(
        images=images,
        shape=described[0].shape if described else model.shape,
        parts=described[0].parts if described else [],
        status=status,
        converged=status == "converged",
        drifting=status == "drifting",
        colour=bool(categories) and categories[0].uses_colour,
        progress=overall,
        scales=by_scale,
        mean_image=described[0].mean_image if described else None,
        categories=described,
        advice=advice(model.tally.wasted),
    )


def _described(category: Category, model: Categories) -> CategorySnapshot:
    finder, (height, width), settings = category.finder, category.shape, model.settings
    mean = category.pixel_maps.mean.clip(0, 255).astype(np.uint8)
    calibration = (
        category.in_colour if category.uses_colour and category.in_colour.ready else category.in_gray
    )
    return CategorySnapshot(
        id=category.id,
        share=model.share_of(category),
        images=category.counts.images,
        shape=category.shape,
        box=box_round(category.aligner.extent + complex(width - 1, height - 1) / 2, category.grid.cell / 2),
        parts=finder.graph.describe(finder.parts, settings, category.shape),
        status=category.convergence.status(finder.parts, category.counts.images),
        threshold=None
        if why_no_verdicts(model, category)
        else calibration.threshold(settings.false_alarm_rate),
        mean_image=Picture(mean.shape, mean.tobytes()),
    )
