"""A part model as named arrays, and the checks that stand between a stored model and the kernels.

The names here are the format. To change one, or what an array means, add a step to `migrations.py`.
"""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np

from ..appearance.modes import Modes
from ..errors import BadModel, BadSettings
from ..images.frame import MAX_FRAME_SIDE, MIN_FRAME_SIDE
from ..judging.calibration import Calibration
from ..judging.convergence import Convergence
from ..parts.catalogue import MAPPED, MAX_PARTS, Catalogue
from ..parts.finder import PartFinder
from ..parts.nodes import Nodes
from ..pose.search import Search
from ..pose.template import Template
from ..settings import FEATURES, Settings, resolve
from ..storage import Arrays, record_to_array, take_array, take_record
from .category import Category
from .counts import Counts
from .pixel_maps import PixelMaps

# The stored name of each of a table's arrays, in the order of its fields.
_COLUMNS: dict[type, str] = {
    Template: "edges slope variance warp bends information filters precision leading own_fit",
    Modes: "means counts gaps overall variance latest",
    Calibration: "cues seen scaling threshold",
    Convergence: "found sought movement likeness levels marks",
    Catalogue: "ids networks finders middles frequency salience variation trust record since",
    Nodes: "weights counts ids merged guides",
    PixelMaps: "mean hits samples",
}
# The stored name of each table whose size follows from the settings, and the attribute that holds it.
_FIXED_SIZE = {"template": "template", "modes": "modes", "convergence": "convergence"}
_FIXED_SIZE |= {"calibration.gray": "in_gray", "calibration.colour": "in_colour"}
_LARGEST = 2**53  # counts stay exact as floats

_Side = Annotated[int, msgspec.Meta(ge=MIN_FRAME_SIDE, le=MAX_FRAME_SIDE)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=_LARGEST)]
_Weight = Annotated[float, msgspec.Meta(ge=0, le=_LARGEST)]


class _Header(msgspec.Struct, forbid_unknown_fields=True):
    """A setting that is not stored, because it came later, takes its preset's value."""

    settings: dict[str, Any]
    frozen: bool


class _CategoryHeader(msgspec.Struct, forbid_unknown_fields=True):
    shape: tuple[_Side, _Side]
    started: _Count
    next_id: _Count
    images: _Count
    age: _Weight
    evidence: _Weight
    colour: _Weight
    repeats: _Count


def to_arrays(settings: Settings, category: Category | None, frozen: bool) -> Arrays:
    arrays = {"header": record_to_array(_Header(msgspec.to_builtins(settings), frozen))}
    if category:
        arrays |= {f"category.0.{name}": array for name, array in _category_arrays(category).items()}
    return arrays


def from_arrays(arrays: Mapping[str, np.ndarray]) -> tuple[Settings, Category | None, bool]:
    header = take_record(arrays, "header", _Header)
    try:
        settings = resolve(**header.settings)
    except BadSettings as error:
        raise BadModel(f"the model's settings are damaged: {error}") from None
    prefix = "category.0."
    own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    return settings, _take_category(own, settings) if own else None, header.frozen


def _category_arrays(category: Category) -> Arrays:
    finder, counts = category.finder, category.counts
    header = _CategoryHeader(category.shape, finder.started, finder.next_id, *msgspec.structs.astuple(counts))
    tables = {name: getattr(category, attribute) for name, attribute in _FIXED_SIZE.items()}
    tables |= {"catalogue": finder.catalogue, "pixel_maps": category.pixel_maps}
    tables |= {f"nodes.{number}": nodes for number, nodes in enumerate(finder.networks)}
    arrays = {"prototypes": finder.prototypes, "feature_weights": finder.feature_weights}
    for name, table in tables.items():
        arrays |= dict(_columns(name, table))
    return {"header": record_to_array(header)} | {name: _real(array).copy() for name, array in arrays.items()}


def _take_category(arrays: Mapping[str, np.ndarray], settings: Settings) -> Category:
    shape, started, next_id, *counts = msgspec.structs.astuple(take_record(arrays, "header", _CategoryHeader))
    _require(started <= settings.starts, "counts")
    feature_weights = take_array(arrays, "feature_weights", np.float64, (len(FEATURES),))
    _require(_within(feature_weights, 1e-3, 1e3), "feature weights")
    category = Category(settings, shape, feature_weights)
    finder = category.finder
    category.counts, finder.started, finder.next_id = Counts(*counts), started, next_id
    for name, attribute in _FIXED_SIZE.items():
        setattr(category, attribute, _take_table(arrays, name, getattr(category, attribute)))
    finder.prototypes = _take(arrays, "prototypes", finder.prototypes, None)
    for tally in (
        category.in_gray.seen,
        category.in_colour.seen,
        category.convergence.marks,
        category.modes.counts,
    ):
        _require(tally.min() >= 0, "counts")
    for calibration in (category.in_gray, category.in_colour):
        _require(calibration.scaling[1].min() > 1e-6, "calibration")
    for number, stack in enumerate(finder.stacks):
        stack.replace(_take_networks(arrays, number, finder))
    finder.publish(_take_catalogue(arrays, finder))
    category.pixel_maps = _take_table(arrays, "pixel_maps", category.pixel_maps, len(finder.catalogue.ids))
    category.search = Search(category.template, category.grid)
    return category


def _take_networks(arrays: Mapping[str, np.ndarray], start: int, finder: PartFinder) -> list[Nodes]:
    networks: list[Nodes] = []
    for scale in range(finder.settings.scales):
        name = f"nodes.{start * finder.settings.scales + scale}"
        count = len(take_array(arrays, f"{name}.ids", np.int64, (None,)))
        _require(count <= (finder.settings.max_nodes if start < finder.started else 0), name)
        nodes = _take_table(arrays, name, Nodes.empty(), count)
        _require(_within(nodes.weights, -0.001, 1.001) and _within(nodes.counts, 0, _LARGEST), name)
        _require(_within(nodes.merged, 0, count - 1) and _within(nodes.ids, 0, finder.next_id - 1), name)
        _require(_within(nodes.guides, -1, len(networks[-1].ids) - 1 if scale else -1), name)
        networks.append(nodes)
    return networks


def _take_catalogue(arrays: Mapping[str, np.ndarray], finder: PartFinder) -> Catalogue:
    count = len(take_array(arrays, "catalogue.ids", np.int64, (None,)))
    _require(count <= 2 * MAX_PARTS + MAPPED * finder.settings.scales, "catalogue")
    catalogue = _take_table(arrays, "catalogue", Catalogue.empty(), count)
    sizes = np.array([len(nodes.ids) for nodes in finder.networks])
    _require(
        _within(catalogue.networks, 0, len(sizes) - 1) and _within(catalogue.middles, -0.001, 1.001),
        "catalogue",
    )
    _require(_within(catalogue.finders, -1, sizes.sum() - 1), "catalogue")
    return catalogue


def _take_table(arrays: Mapping[str, np.ndarray], name: str, like: Any, rows: int | None = None) -> Any:
    """Arrays shaped as those of `like`, of which the empty ones have `rows` rows."""
    return type(like)(*(_take(arrays, column, array, rows) for column, array in _columns(name, like)))


def _columns(name: str, table: Any) -> list[tuple[str, np.ndarray]]:
    names = _COLUMNS[type(table)].split()
    return [(f"{name}.{column}", array) for column, array in zip(names, table, strict=True)]


def _take(arrays: Mapping[str, np.ndarray], name: str, like: np.ndarray, rows: int | None) -> np.ndarray:
    real = _real(like)
    array = take_array(arrays, name, real.dtype, (len(real) or rows, *real.shape[1:]))
    _require(array.dtype == np.uint16 or _within(array, -_LARGEST, _LARGEST), name)
    return array.view(like.dtype)


def _real(array: np.ndarray) -> np.ndarray:
    return array.view(np.float32) if array.dtype == np.complex64 else array


def _within(array: np.ndarray, low: float, high: float) -> bool:
    return array.size == 0 or bool(low <= array.min() and array.max() <= high)


def _require(condition: bool | np.bool_, what: str) -> None:
    if not condition:
        raise BadModel(f"the model's {what} has values out of range")
