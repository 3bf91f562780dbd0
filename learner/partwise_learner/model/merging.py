"""Joining part models that were learned apart."""

from collections.abc import Sequence

import msgspec

from ..errors import BadModel
from ..parts.pooling import pool
from ..pose.grid import identity
from ..pose.template import as_map
from .category import Category
from .learner import Learner

_SAME_CLASS = 0.45  # the correlation of two aligned templates' fine edges
_SETTLED = 50  # images before a template can show that a class is another


def merge(learners: Sequence[Learner], *, one_source: bool = False) -> Learner:
    """One model of everything that several have learned. They are left as they were.

    The model that has learned most gives its frame, its part ids and its seed; the others are aligned with
    it. Raises `BadModel`, with the reason, if they do not fit together. Shards of `one_source` belong
    together whatever they show, so their content is not checked.
    """
    if not learners:
        raise BadModel("there are no models to merge")
    if not all(isinstance(learner, Learner) for learner in learners):
        raise BadModel("only part models can be merged")
    first, *others = sorted(learners, key=_seniority, reverse=True)
    merged = Learner.from_arrays(first.to_arrays())
    merged.frozen = False
    for other in others:
        _check_settings(first, other)
        if merged.category and first.category and other.category and other.images:
            _check_category(first.category, other.category, one_source)
            _absorb(merged.category, other.category, one_source)
    return merged


def _seniority(learner: Learner) -> tuple[int, float]:
    """Having all its starts under way comes first, so that the leader has a network for every other."""
    return (learner.category.finder.started, learner.category.counts.age) if learner.category else (-1, 0.0)


def _check_settings(first: Learner, other: Learner) -> None:
    for name, value in msgspec.structs.asdict(first.settings).items():
        if name not in ("seed", "shape") and value != getattr(other.settings, name):
            raise BadModel(f"the models differ in {name}: {value} and {getattr(other.settings, name)}")


def _check_category(first: Category, other: Category, one_source: bool) -> None:
    if first.shape != other.shape:
        raise BadModel(f"the models' frames differ: {first.shape} and {other.shape}; set one shape for both")
    if first.uses_colour != other.uses_colour and not one_source:
        raise BadModel("one model uses colour and another does not; set colour=false for both")


def _absorb(category: Category, other: Category, one_source: bool) -> None:
    category.counts.images += other.counts.images
    if not other.counts.evidence:
        return
    edges = as_map(other.template.edges, other.grid)
    warp = category.search.align(edges)[0] if category.settings.pose else identity()
    likeness = category.template.correlation(other.template, category.grid, warp)
    if likeness < _SAME_CLASS and min(category.counts.age, other.counts.age) >= _SETTLED and not one_source:
        raise BadModel(
            f"the models do not show the same kind of object: their edges correlate by {likeness:.2f}, "
            f"under {_SAME_CLASS}"
        )
    share = other.counts.evidence / (category.counts.evidence + other.counts.evidence)
    category.template.absorb(other.template, category.grid, warp, share)
    category.modes.absorb(other.modes, category.grid, warp, share)
    category.pixel_maps.absorb(other.pixel_maps, category.shape, warp, share)
    for calibration, more in ((category.in_gray, other.in_gray), (category.in_colour, other.in_colour)):
        for cues in more.recent():
            calibration.add(cues)
    pool(category.finder, other.finder, warp)
    for name in ("age", "evidence", "colour"):
        setattr(category.counts, name, getattr(category.counts, name) + getattr(other.counts, name))
    category.refresh()
