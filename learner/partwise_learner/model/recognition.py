"""Which category a picture shows: the nearest is tried first, and must pass its vigilance test."""

from typing import NamedTuple

from ..judging.usable import same_picture
from .category import Category, Sight
from .prepared import Prepared

_TRIED = 3  # categories that are aligned before a picture is a stranger; each costs a third of a step
_TRIED_WIDELY = 2  # and that are then sought in unusual poses
_PROMISING = 0.6  # of the detector's usual response, for an unusual pose to be aligned
# The correlation that an unusual pose must reach, and add: any picture fits one of so many a little.
_WIDELY, _WIDE_GAIN = 0.42, 0.05


class Recognition(NamedTuple):
    """The category nearest to a picture, and whether the picture is a `member` of it."""

    category: Category
    sight: Sight
    member: bool


def recognise(categories: list[Category], picture: Prepared, unquestioned: bool) -> Recognition:
    """Give the categories likeliest first. An `unquestioned` picture is the first one's, as it lies."""
    if unquestioned or picture.useless:
        return Recognition(categories[0], categories[0].see(picture, None), not picture.useless)
    for category in categories:
        if category.scene is not None and same_picture(picture.thumbnail, category.scene[None]) == 0:
            return Recognition(category, category.see(picture, None), True)
    moving = [category for category in categories if category.scene is None]
    if not moving:
        return Recognition(categories[0], categories[0].see(picture, None), False)
    category, sight = _nearest(moving, picture)
    return Recognition(category, sight, sight.correlation >= category.vigilance)


def _nearest(categories: list[Category], picture: Prepared) -> tuple[Category, Sight]:
    scans = {
        each: each.aligner.scan(picture)
        for each in categories
        if len(categories) > 1 or each.aligner.searches
    }
    tried: dict[Category, Sight] = {}
    for category in sorted(categories, key=lambda each: -scans[each][0] if scans else 0)[:_TRIED]:
        tried[category] = category.see(picture, scans[category][1] if category.aligner.searches else None)
        if category.is_clear(tried[category]):
            return category, tried[category]
    wide = {category: category.aligner.scan(picture, widely=True) for category in categories}
    for category in sorted(categories, key=lambda each: -wide[each][0])[:_TRIED_WIDELY]:
        response, placement = wide[category]
        if response > _PROMISING * category.aligner.detector.usual[0] > 0:
            sight, before = category.see(picture, placement), tried.get(category)
            needed = max(_WIDELY, before.correlation + _WIDE_GAIN if before else 0)
            if category.is_clear(sight) and sight.correlation >= needed:
                tried[category] = sight
    return max(tried.items(), key=lambda pair: pair[1].correlation - pair[0].vigilance)
