"""Every way in which the presets differ beyond their settings. docs/method.md gives the reasons."""

from typing import NamedTuple

from ..settings import FEATURES, Settings


class Rules(NamedTuple):
    """How networks match and learn.

    Attributes
    ----------
    feature_weights : one for each of `FEATURES`
        A new model's weights in the norm. A model keeps those that it was made with.
    isotropic : bool
        A pixel counts the same across and down, whatever the frame's aspect.
    reset : bool
        An input that fails the vigilance test tries the next node.
    strict_candidates : bool
        A merged hypothesis is offered to a node only if all its regions are.
    shrink : float
        How hard both corners of a box are pulled toward the input, as a multiple of β.
    averages_when_young : bool
        A young node averages its matches, which frees it from its first region.
    recruits : bool
        Nodes come and go. Otherwise a network holds its prototype's regions and no others.
    against_chance : bool
        Parts are ranked by how far they beat chance. Otherwise by frequency, a fixed number a scale.
    size_penalty : float
        How much a region's changes of size discredit its changes of place. At 0, a part is at its centroid.
    wholes : bool
        Large parts are discovered, and found by their look. Otherwise every part is a node.
    selective : bool
        Only new pictures of a category teach it, and its pixel maps take a sample of those. Otherwise there
        is one category, which learns every usable image.
    agreement_reach, pooling_reach : float
        How far apart nodes may lie and be one region, among starts and among merged models, in units of the
        consensus's usual reach. Nodes that match on fewer features wander further.
    """

    feature_weights: tuple[float, ...]
    isotropic: bool
    reset: bool
    strict_candidates: bool
    shrink: float
    averages_when_young: bool
    recruits: bool
    against_chance: bool
    size_penalty: float
    wholes: bool
    selective: bool
    agreement_reach: float
    pooling_reach: float


# Place outweighs the rest because segmentation changes a region's outline more than its centre.
_WEIGHTS = {"x": 2.5, "y": 2.5, "width": 0.45, "height": 0.45, "tilt": 0.1, "contrast": 0.8}
_WEIGHTS |= {"brightness": 0.1, "area": 0.5, "eccentricity": 0.5}

_RULES = {
    "default": Rules(
        feature_weights=tuple(_WEIGHTS[name] for name in FEATURES),
        isotropic=True,
        reset=True,
        strict_candidates=False,
        shrink=1.0,
        averages_when_young=True,
        recruits=True,
        against_chance=True,
        size_penalty=8.0,
        wholes=True,
        selective=True,
        agreement_reach=1.0,
        pooling_reach=0.7,
    ),
    "paper": Rules(
        feature_weights=(1.0,) * len(FEATURES),
        isotropic=False,
        reset=False,
        strict_candidates=True,
        shrink=0.0,
        averages_when_young=False,
        recruits=False,
        against_chance=False,
        size_penalty=0.0,
        wholes=False,
        selective=False,
        agreement_reach=2.0,
        pooling_reach=1.0,
    ),
}


def rules_of(settings: Settings) -> Rules:
    return _RULES[settings.preset]
