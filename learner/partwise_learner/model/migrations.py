"""The steps that bring a stored part model up to the present format."""

from typing import Any

import msgspec
import numpy as np

from ..migration import Migrations
from ..storage import Arrays, record_to_array, take_record


class _Header1(msgspec.Struct):
    settings: dict[str, Any]
    shape: tuple[int, int] | None
    frozen: bool
    clock: dict[str, Any]


_RENAMED_IN_2 = {
    "template.unrest": "template.variance",
    "template.certainty": "template.information",
    "modes.unrest": "modes.variance",
    "catalogue.twins": "catalogue.finders",
    "pictures.": "pixel_maps.",
    "in_gray.": "calibration.gray.",
    "in_colour.": "calibration.colour.",
}
_DEFAULT_FEATURE_WEIGHTS_1 = [2.5, 2.5, 0.45, 0.45, 0.1, 0.8, 0.1, 0.5, 0.5]


def _to_format_2(arrays: Arrays) -> None:
    """The one layout becomes a category, and stores the feature weights that format 1 took for granted."""
    header = take_record(arrays, "header", _Header1)
    category = {_renamed(name): array for name, array in arrays.items()}
    category["header"] = record_to_array({"shape": header.shape, **header.clock})
    weighted = header.settings.get("preset") == "default"
    category["feature_weights"] = np.array(_DEFAULT_FEATURE_WEIGHTS_1 if weighted else [1.0] * 9)
    arrays.clear()
    arrays["header"] = record_to_array({"settings": header.settings, "frozen": header.frozen})
    if header.shape:
        arrays |= {f"category.0.{name}": array for name, array in category.items()}


def _renamed(name: str) -> str:
    return next((name.replace(old, new) for old, new in _RENAMED_IN_2.items() if name.startswith(old)), name)


MIGRATIONS: Migrations[Arrays] = {2: _to_format_2}
