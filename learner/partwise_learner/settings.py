"""The settings of a part model, and the two presets. Nothing here needs Numba."""

from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from .allowed import check_each, is_one, plain_settings, together
from .errors import BadSettings
from .images.frame import MAX_FRAME_SIDE, MIN_FRAME_SIDE

Feature = Literal["x", "y", "width", "height", "tilt", "contrast", "brightness", "area", "eccentricity"]
FEATURES: tuple[Feature, ...] = get_args(Feature)

MAX_STARTS = 64  # the consensus keeps a flag for each
MAX_CATEGORIES = 16  # bounds a model's size, and a snapshot's
LOWEST_RATE, HIGHEST_RATE = 0.002, 0.5  # of false alarms

_Share = Annotated[float, Meta(gt=0, le=1)]
Side = Annotated[int, Meta(ge=MIN_FRAME_SIDE, le=MAX_FRAME_SIDE)]
_MAX_SCALES = 8  # between fixed end thresholds, more would only repeat each other
_MAX_TOTAL_NODES = 2**20  # bounds a step's time and a model's size
_BY_SCALE = "rho", "beta", "features"


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Every setting of a part model, as `Learner.settings` gives them. Set them by keyword on `Learner`.

    The defaults below are those of the "default" preset. All but `false_alarm_rate` are fixed when a model is
    made. `rho`, `beta` and `features` have one entry a scale, and may be given as one for all.

    Attributes
    ----------
    preset : "default" or "paper"
        Where the settings that were not given come from.
    seed : int, default 0
        The same images, order and seed give the same model, bit for bit.
    starts : int, default 1
        How many prototypes to learn from at once, up to 64. The model is their consensus.
    shape : (height, width) or None, default None
        Every category's frame, 16 to 1,024 pixels a side. None gives each category its own aspect.
    scales : int, default 4
        How many levels the region tree has, and so how many networks, up to 8.
    rho : floats
        The vigilance. The higher it is, the closer a region must be to a node to match it.
    beta : floats
        The learning rate.
    features : lists of str
        What describes a region, of "x", "y", "width", "height", "tilt", "contrast", "brightness", "area" and
        "eccentricity".
    alpha : float, default 0.001
        Fuzzy ART's choice parameter.
    merge_order : 1, 2 or 3, default 2
        The most regions that are merged into one hypothesis.
    weak_share : float, default 0.85
        The share of a border that must be weak for a merge: the paper's T_per.
    weak_gradient : int or None, default None
        A border point is weak under this many gray levels: the paper's T_gr. None takes each image's own.
    candidates : "primed", "both", "children", "centroid" or "all", default "primed"
        Which regions a node is offered, given the coarser scale's matches. "both" are the paper's two
        strategies; "primed" also relaxes the vigilance for the children; "all" ignores the coarser scale.
    max_nodes : int, default 128
        The most nodes in a network.
    half_life : int or None, default 500
        After how many more images an image counts half. None never forgets.
    pose : bool, default True
        Whether images are aligned. Without it there is one category, which learns every usable image.
    colour : bool, default True
        False ignores colour.
    false_alarm_rate : float, default 0.05
        The share of normal images that are called odd, from 0.002 to 0.5.
    max_categories : int, default 8
        The most kinds of object, up to 16.

    Examples
    --------
    >>> from partwise_learner import Learner
    >>> settings = Learner(scales=3, rho=0.9).settings
    >>> settings.rho, settings.false_alarm_rate
    ((0.9, 0.9, 0.9), 0.05)
    >>> Learner("paper").settings.features[0]
    ('area', 'x', 'y')
    """

    preset: Literal["default", "paper"]
    seed: Annotated[int, Meta(ge=0, lt=2**63 - 1)]
    starts: Annotated[int, Meta(ge=1, le=MAX_STARTS)]
    shape: tuple[Side, Side] | None
    scales: Annotated[int, Meta(ge=1, le=_MAX_SCALES)]
    rho: tuple[_Share, ...]
    beta: tuple[_Share, ...]
    features: tuple[Annotated[tuple[Feature, ...], Meta(min_length=1)], ...]
    alpha: Annotated[float, Meta(gt=0, le=100)]
    merge_order: Literal[1, 2, 3]
    weak_share: Annotated[float, Meta(ge=0, le=1)]
    weak_gradient: Annotated[int, Meta(ge=1, le=256)] | None
    candidates: Literal["primed", "children", "centroid", "both", "all"]
    max_nodes: Annotated[int, Meta(ge=8, le=4096)]
    half_life: Annotated[int, Meta(ge=10, le=10**9)] | None
    pose: bool
    colour: bool
    false_alarm_rate: Annotated[float, Meta(ge=LOWEST_RATE, le=HIGHEST_RATE)]
    max_categories: Annotated[int, Meta(ge=1, le=MAX_CATEGORIES)]

    def __post_init__(self) -> None:
        for name in _BY_SCALE:
            if len(getattr(self, name)) != self.scales:
                raise ValueError(
                    f"{name} needs one entry for each of the {self.scales} scales, or one for all"
                )
        if self.starts * self.scales * self.max_nodes > _MAX_TOTAL_NODES:
            raise ValueError(f"starts × scales × max_nodes may be at most {_MAX_TOTAL_NODES}")


_COMMON: dict[str, Any] = {"seed": 0, "starts": 1, "shape": None, "scales": 4, "alpha": 0.001}
_COMMON |= {"weak_share": 0.85, "weak_gradient": None}
_COMMON |= {"colour": True, "false_alarm_rate": 0.05}
_PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "rho": [0.955, 0.955, 0.96, 0.96],
        "beta": [0.03] * 4,
        "features": [["x", "y", "width", "height", "tilt", "contrast", "brightness"]] * 4,
        "merge_order": 2,
        "candidates": "primed",
        "max_nodes": 128,
        "half_life": 500,
        "pose": True,
        "max_categories": 8,
    },
    "paper": {
        "rho": [0.85, 0.9, 0.9, 0.9],
        "beta": [0.1, 0.2, 0.1, 0.2],
        "features": [["area", "x", "y"]] * 4,
        "merge_order": 3,
        "candidates": "both",
        "max_nodes": 4096,
        "half_life": None,
        "pose": False,
        "max_categories": 1,
    },
}


def resolve(preset: str = "default", **given: Any) -> Settings:
    """A preset with the given settings laid over it."""
    if not isinstance(preset, str) or preset not in _PRESETS:
        raise BadSettings(f"unknown preset {preset!r}; choose from {', '.join(_PRESETS)}")
    given = plain_settings(given, Settings)
    check_each(given, Settings, _BY_SCALE)
    values = {"preset": preset, **_COMMON, **_PRESETS[preset], **given}
    for name in _BY_SCALE:
        if name not in given:
            values[name] = spread_over(values[name], values["scales"])
        elif is_one(values[name]):
            values[name] = [values[name]] * values["scales"]
    return together(values, Settings)


def spread_over(values: list[Any], count: int) -> list[Any]:
    """So many of the values, evenly spaced or repeated, such as a preset's for another number of scales."""
    return [values[index * len(values) // count] for index in range(count)]
