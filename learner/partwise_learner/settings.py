"""The settings of a part model, and the two presets. Nothing here needs Numba."""

from typing import Annotated, Any, Literal, get_args

import msgspec
import numpy as np
from msgspec import Meta

from .errors import BadSettings
from .images.frame import MAX_FRAME_SIDE, MIN_FRAME_SIDE

Feature = Literal["x", "y", "width", "height", "tilt", "contrast", "brightness", "area", "eccentricity"]
FEATURES: tuple[Feature, ...] = get_args(Feature)

MAX_STARTS = 64  # the consensus keeps a flag for each
MAX_CATEGORIES = 16  # bounds a model's size, and a snapshot's
LOWEST_RATE, HIGHEST_RATE = 0.002, 0.5  # of false alarms

_Share = Annotated[float, Meta(gt=0, le=1)]
_Side = Annotated[int, Meta(ge=MIN_FRAME_SIDE, le=MAX_FRAME_SIDE)]
_MAX_SCALES = 8  # between fixed end thresholds, more would only repeat each other
_MAX_TOTAL_NODES = 2**20  # bounds a step's time and a model's size


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Every setting; docs/library.md explains each. `rho`, `beta` and `features` have one entry a scale."""

    preset: Literal["default", "paper"]
    seed: Annotated[int, Meta(ge=0, lt=2**63 - 1)]
    starts: Annotated[int, Meta(ge=1, le=MAX_STARTS)]
    shape: tuple[_Side, _Side] | None
    scales: Annotated[int, Meta(ge=1, le=_MAX_SCALES)]
    rho: tuple[_Share, ...]
    beta: tuple[_Share, ...]
    features: tuple[Annotated[tuple[Feature, ...], Meta(min_length=1)], ...]
    alpha: Annotated[float, Meta(gt=0, le=100)]
    merge_order: Literal[1, 2, 3]
    weak_share: Annotated[float, Meta(ge=0, le=1)]
    weak_gradient: Annotated[int, Meta(ge=1, le=256)] | None
    candidates: Literal["children", "centroid", "both", "all"]
    max_nodes: Annotated[int, Meta(ge=8, le=4096)]
    half_life: Annotated[int, Meta(ge=10, le=10**9)] | None
    pose: bool
    colour: bool
    false_alarm_rate: Annotated[float, Meta(ge=LOWEST_RATE, le=HIGHEST_RATE)]
    max_categories: Annotated[int, Meta(ge=1, le=MAX_CATEGORIES)]

    def __post_init__(self) -> None:
        for name in ("rho", "beta", "features"):
            if len(getattr(self, name)) != self.scales:
                raise ValueError(
                    f"{name} needs one entry for each of the {self.scales} scales, or one for all"
                )
        if self.starts * self.scales * self.max_nodes > _MAX_TOTAL_NODES:
            raise ValueError(f"starts × scales × max_nodes may be at most {_MAX_TOTAL_NODES}")


_COMMON: dict[str, Any] = {"seed": 0, "starts": 1, "shape": None, "scales": 4, "alpha": 0.001}
_COMMON |= {"weak_share": 0.85, "weak_gradient": None}
_COMMON |= {"candidates": "both", "colour": True, "false_alarm_rate": 0.05}
_PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "rho": [0.955, 0.955, 0.96, 0.96],
        "beta": [0.03] * 4,
        "features": [["x", "y", "width", "height", "tilt", "contrast", "brightness"]] * 4,
        "merge_order": 2,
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
    if unknown := sorted(given.keys() - set(Settings.__struct_fields__)):
        raise BadSettings(
            f"unknown setting {unknown[0]!r}; choose from {', '.join(Settings.__struct_fields__)}"
        )
    try:
        given = msgspec.to_builtins(given, enc_hook=lambda value: np.asarray(value, order="C").tolist())
        values = {"preset": preset, **_COMMON, **_PRESETS[preset], **given}
        scales = msgspec.convert(values["scales"], Annotated[int, Meta(ge=1, le=_MAX_SCALES)])
    except (msgspec.ValidationError, TypeError, RecursionError) as error:
        raise BadSettings(f"bad settings (scales is a count up to {_MAX_SCALES}): {error}") from None
    for name in ("rho", "beta", "features"):
        if name not in given:
            values[name] = spread_over(values[name], scales)
        elif not isinstance(values[name], list | tuple) or all(isinstance(x, str) for x in values[name]):
            values[name] = [values[name]] * scales
    try:
        return msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        raise BadSettings(f"bad settings: {error}") from None


def spread_over(values: list[Any], scales: int) -> list[Any]:
    """A preset's values for another number of scales."""
    return [values[scale * len(values) // scales] for scale in range(scales)]
