"""Joining part models that were learned apart."""

from collections.abc import Sequence

import msgspec

from ..errors import BadModel
from ..parts.rules import rules_of
from . import joining, marking
from .categories import Categories
from .category import Category
from .learner import Learner
from .marks import MOST_MARKED, Marked

_FREE = ("seed", "shape", "false_alarm_rate", "candidates")  # settings in which the models may differ


def merge(learners: Sequence[Learner], *, one_source: bool = False) -> Learner:
    """One model of everything that several have learned. They are left as they were.

    The model that has learned most gives its frames, its ids, its seed and its false-alarm rate. The others'
    categories are aligned with its own, and those that it lacks are added.

    Parameters
    ----------
    learners : sequence of Learner
        Their settings must be the same, but for `seed`, `shape`, `false_alarm_rate` and `candidates`.
    one_source : bool
        They are shards of one source, and belong together whatever they show. If they hold too many
        categories, the rarest are left out.

    Raises
    ------
    BadModel
        With the reason, if the models do not fit together.

    Examples
    --------
    >>> from skimage.data import lfw_subset
    >>> from partwise_learner import Learner, merge
    >>> faces = lfw_subset()[:100]
    >>> first, second = Learner(), Learner()
    >>> first.learn_many(faces[:50]), second.learn_many(faces[50:])
    (50, 50)
    >>> both = merge([first, second]).snapshot()
    >>> both.images, len(both.categories)
    (100, 1)
    """
    if not learners:
        raise BadModel("there are no models to merge")
    if not all(isinstance(learner, Learner) for learner in learners):
        raise BadModel("only part models can be merged")
    merged, *others = (
        Learner.from_arrays(each.to_arrays()) for each in sorted(learners, key=_seniority, reverse=True)
    )
    merged.frozen, model = False, merged._model
    before = {category: category.counts.images for category in model.all}
    for other in others:
        _check_settings(merged, other)
        _add_counts(model, other._model)
        for category in other.categories:
            if category.counts.images and not category.pictures:
                _add_category(model, category, one_source)
    for category in model.all:
        if category.counts.images > before.get(category, 0):
            joining.finish(category)
    # Pictures that are still at hand are simply learned, and may be enough now to found a category.
    for other in others:
        for picture in (each for category in other.categories for each in category.pictures):
            model.offer(picture, calibrate=True)
    for other in others:
        young = all(category.pictures for category in other.categories)
        for picture in other._model.pool:
            # A settled category's worst fits have calibrated it. Learned in a row, they would unsettle it.
            if young or not ((reading := model.read(picture)) and reading.member):
                model.offer(picture, calibrate=young)
    if any(other.images for other in others):
        model.offer_pool()
    # Another's category ids mean nothing here. Where two models have one name, the leader's mark counts.
    theirs = [each._replace(category=0) for other in reversed(others) for each in other._model.marked]
    if others:
        model.marked = _distinct(theirs + model.marked)[-MOST_MARKED:]
        marking.anchor(model)
    return merged


def _distinct(marked: list[Marked]) -> list[Marked]:
    """Shards may each hold the same marks."""
    return [
        each for n, each in enumerate(marked) if all(each.points != later.points for later in marked[n + 1 :])
    ]


def _seniority(learner: Learner) -> tuple[int, int]:
    """Having all its starts under way comes first, so that the leader has a network for every other."""
    return max(
        (each.finder.started for each in learner.categories), default=-1
    ), learner._model.tally.different


def _check_settings(first: Learner, other: Learner) -> None:
    for name, value in msgspec.structs.asdict(first.settings).items():
        if name not in _FREE and value != getattr(other.settings, name):
            raise BadModel(f"the models differ in {name}: {value} and {getattr(other.settings, name)}")


def _add_counts(model: Categories, other: Categories) -> None:
    model.tally.images += other.tally.images
    model.tally.different += other.tally.different


def _add_category(model: Categories, category: Category, one_source: bool) -> None:
    alike = joining.most_alike(category, model.all)
    if not alike and model.all and one_source and not rules_of(model.settings).selective:
        alike = model.all[0], joining.carry_between(model.all[0], category)
    if alike:
        if alike[0].uses_colour != category.uses_colour and not one_source:
            raise BadModel("one model uses colour and another does not; set colour=false for both")
        joining.absorb(alike[0], category, alike[1])
    elif len(model.all) < model.settings.max_categories:
        model.admit(_renumbered(category, model))
    elif not one_source:
        raise BadModel(
            "the models do not show the same kind of object, and "
            f"max_categories={model.settings.max_categories} leaves no room for another"
        )
    elif category.counts.presence > model.by_share()[-1].counts.presence:
        model.admit(_renumbered(category, model))


def _renumbered(category: Category, model: Categories) -> Category:
    """Its nodes and parts under ids that the model has never used."""
    finder, shift = category.finder, model.ids.next - 1
    for stack in finder.stacks:
        stack.replace([nodes._replace(ids=nodes.ids + shift) for nodes in stack.nodes])
    finder.wholes.ids[:] += shift
    for name in finder.names:
        name.id += shift * bool(name.id)
    finder.publish(finder.catalogue._replace(ids=finder.catalogue.ids + shift))
    model.ids.next += finder.ids.next - 1
    finder.ids = model.ids
    return category
