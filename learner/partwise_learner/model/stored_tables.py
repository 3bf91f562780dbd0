"""Named tuples of arrays under their stored names, and checks of what is read back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..appearance.modes import Modes
from ..errors import BadModel
from ..judging.calibration import Calibration
from ..judging.convergence import Convergence
from ..judging.lighting import Lighting
from ..judging.rescoring import Kept
from ..parts.catalogue import Catalogue
from ..parts.nodes import Nodes
from ..parts.wholes import Wholes
from ..pose.detector import Detector
from ..pose.template import Template
from ..pose.usual import UsualPoses
from ..storage import take_array
from .marks import Anchors
from .pixel_maps import PixelMaps

# The stored name of each of a table's arrays, in the order of its fields.
_COLUMNS: dict[type, str] = {
    Template: "edges slope variance warp bends information filters precision leading own_fit",
    Detector: "mean filter usual",
    UsualPoses: "angles moments",
    Modes: "means counts gaps overall variance latest",
    Calibration: "cues seen scaling thresholds",
    Kept: "values inside colour found",
    Lighting: "recent seen limits",
    Convergence: "found sought movement coherences levels marks",
    Catalogue: "ids networks finders middles frequency salience variation trust record since",
    Nodes: "weights counts ids merged guides",
    PixelMaps: "mean hits samples",
    Wholes: "ids homes steps loose movable channels masks weights looks wins record",
    Anchors: "places carriers looks",
}
LARGEST = 2**53  # counts stay exact as floats


def take_table(arrays: Mapping[str, np.ndarray], name: str, like: Any, rows: int | None = None) -> Any:
    """Arrays shaped as those of `like`, of which the empty ones have `rows` rows."""
    return type(like)(*(take_like(arrays, column, array, rows) for column, array in columns_of(name, like)))


def columns_of(name: str, table: Any) -> list[tuple[str, np.ndarray]]:
    names = _COLUMNS[type(table)].split()
    return [(f"{name}.{column}", array) for column, array in zip(names, table, strict=True)]


def take_like(arrays: Mapping[str, np.ndarray], name: str, like: np.ndarray, rows: int | None) -> np.ndarray:
    real = as_real(like)
    array = take_array(arrays, name, real.dtype, (len(real) or rows, *real.shape[1:]))
    require(array.itemsize <= 2 or within(array, -LARGEST, LARGEST), name)
    return array.view(like.dtype)


def as_real(array: np.ndarray) -> np.ndarray:
    return array.view(np.float32) if array.dtype == np.complex64 else array


def within(array: np.ndarray, low: float, high: float) -> bool:
    return array.size == 0 or bool(low <= array.min() and array.max() <= high)


def require(condition: bool | np.bool_, what: str) -> None:
    if not condition:
        raise BadModel(f"the model's {what} has values out of range")
