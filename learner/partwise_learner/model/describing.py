"""From a model to its Snapshot."""

import numpy as np

from ..judging.convergence import LATELY
from ..judging.drift import advice
from ..parts.graph import ellipses
from ..results import CategorySnapshot, Neighbour, Part, Picture, Progress, Snapshot, Status
from .categories import Categories
from .category import Category
from .outlines import outlines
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
    (height, width), settings = category.shape, model.settings
    mean = category.pixel_maps.mean.clip(0, 255).astype(np.uint8)
    calibration, middle = category.usual_calibration, complex(width - 1, height - 1) / 2
    return CategorySnapshot(
        id=category.id,
        share=model.share_of(category),
        images=category.counts.images,
        shape=category.shape,
        box=category.aligner.box((middle, 1 + 0j, 1j)),
        parts=_parts(category),
        status=category.convergence.status(category.finder.parts, category.counts.images),
        threshold=None
        if why_no_verdicts(model, category)
        else calibration.threshold(settings.false_alarm_rate),
        mean_image=Picture(mean.shape, mean.tobytes()),
        marks={
            name: (place.real + (width - 1) / 2, place.imag + (height - 1) / 2)
            for marked in model.marked
            if marked.category == category.id
            for name, place in zip(marked.points, marked.anchors.places.tolist(), strict=True)
        },
    )


def _parts(category: Category) -> list[Part]:
    finder, (height, width) = category.finder, category.shape
    graph, wholes, details, names = finder.graph, finder.wholes, finder.parts, finder.name_of
    ids, places = graph.ids.tolist(), (graph.places + complex(width - 1, height - 1) / 2).tolist()
    scales, frequency, salience, variation = (
        graph.column(*columns).tolist()
        for columns in (
            (0, finder.scales),
            (wholes.frequency, details.frequency),
            (wholes.frequency, details.salience),  # nothing else looks like a whole by chance
            (wholes.variation, details.variation),
        )
    )
    shapes, parents, neighbours = ellipses(graph.moments), graph.parents.tolist(), graph.neighbours.tolist()
    return [
        Part(
            id=ids[row],
            scale=scales[row],
            x=place.real,
            y=place.imag,
            ellipse=shapes[row],
            frequency=frequency[row],
            salience=salience[row],
            variation=variation[row],
            parent=ids[parents[row]] if parents[row] >= 0 else None,
            neighbours=[
                Neighbour(ids[n], (places[n] - place).real, (places[n] - place).imag) for n in neighbours[row]
            ],
            whole=row < len(wholes.ids),
            name=names.get(ids[row]),
            outline=outline,
        )
        for row, (place, outline) in enumerate(zip(places, outlines(category), strict=True))
    ]
