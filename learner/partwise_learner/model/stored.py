"""A part model as named arrays, and the checks that stand between a stored model and the kernels."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from ..errors import BadModel
from ..images.frame import MAX_FRAME_SIDE, MIN_FRAME_SIDE, Shape
from ..parts.catalogue import MAPPED, MAX_PARTS, Catalogue
from ..parts.nodes import Nodes
from ..pose.search import Search
from ..settings import Settings
from ..storage import record_to_array, take_array, take_record
from .category import State
from .counts import Clock

_FIXED_SIZE = ("template", "modes", "in_gray", "in_colour", "convergence")
_LARGEST = 2**53


class Header(msgspec.Struct, forbid_unknown_fields=True):
    settings: Settings
    shape: Shape | None
    frozen: bool
    clock: Clock


def to_arrays(settings: Settings, state: State | None, frozen: bool) -> dict[str, np.ndarray]:
    header = Header(settings, state.shape if state else None, frozen, state.clock if state else Clock())
    arrays = {"header": record_to_array(header)}
    if state:
        tables = {name: getattr(state, name) for name in (*_FIXED_SIZE, "catalogue", "pictures")}
        tables |= {f"nodes.{number}": nodes for number, nodes in enumerate(state.networks)}
        for name, table in tables.items():
            arrays |= {f"{name}.{field}": _real(array).copy() for field, array in table._asdict().items()}
        arrays["prototypes"] = state.prototypes.copy()
    return arrays


def from_arrays(arrays: Mapping[str, np.ndarray]) -> tuple[Settings, State | None, bool]:
    header = take_record(arrays, "header", Header)
    settings, clock = header.settings, header.clock
    if header.shape is None:
        return settings, None, header.frozen
    _require(all(MIN_FRAME_SIDE <= side <= MAX_FRAME_SIDE for side in header.shape), "frame")
    _require(all(0 <= count <= _LARGEST for count in msgspec.structs.astuple(clock)), "counts")
    _require(clock.started <= settings.starts, "counts")
    state = State(settings, header.shape)
    state.clock = clock
    for name in _FIXED_SIZE:
        setattr(state, name, _take_table(arrays, name, getattr(state, name)))
    state.prototypes = _take(arrays, "prototypes", state.prototypes, None)
    for counts in (state.in_gray.seen, state.in_colour.seen, state.convergence.marks, state.modes.counts):
        _require(counts.min() >= 0, "counts")
    for calibration in (state.in_gray, state.in_colour):
        _require(calibration.scaling[1].min() > 1e-6, "calibration")
    for number, start in enumerate(state.starts):
        start.replace(_take_networks(arrays, number, state))
    catalogue = _take_catalogue(arrays, state)
    state.pictures = _take_table(arrays, "pictures", state.pictures, len(catalogue.ids))
    state.search = Search(state.template, state.grid)
    state.publish(catalogue)
    return settings, state, header.frozen


def _take_networks(arrays: Mapping[str, np.ndarray], start: int, state: State) -> list[Nodes]:
    networks: list[Nodes] = []
    for scale in range(state.settings.scales):
        name = f"nodes.{start * state.settings.scales + scale}"
        count = len(take_array(arrays, f"{name}.ids", np.int64, (None,)))
        _require(count <= (state.settings.max_nodes if start < state.clock.started else 0), name)
        nodes = _take_table(arrays, name, Nodes.empty(), count)
        _require(_within(nodes.weights, -0.001, 1.001) and _within(nodes.counts, 0, _LARGEST), name)
        _require(_within(nodes.merged, 0, count - 1) and _within(nodes.ids, 0, state.clock.next_id - 1), name)
        _require(_within(nodes.guides, -1, len(networks[-1].ids) - 1 if scale else -1), name)
        networks.append(nodes)
    return networks


def _take_catalogue(arrays: Mapping[str, np.ndarray], state: State) -> Catalogue:
    count = len(take_array(arrays, "catalogue.ids", np.int64, (None,)))
    _require(count <= 2 * MAX_PARTS + MAPPED * state.settings.scales, "catalogue")
    catalogue = _take_table(arrays, "catalogue", Catalogue.empty(), count)
    sizes = np.array([len(nodes.ids) for nodes in state.networks])
    _require(
        _within(catalogue.networks, 0, len(sizes) - 1) and _within(catalogue.middles, -0.001, 1.001),
        "catalogue",
    )
    _require(_within(catalogue.twins, -1, sizes.sum() - 1), "catalogue")
    return catalogue


def _take_table(arrays: Mapping[str, np.ndarray], name: str, like: Any, rows: int | None = None) -> Any:
    """Arrays shaped as those of `like`, of which the empty ones have `rows` rows."""
    return type(like)(
        *(_take(arrays, f"{name}.{field}", array, rows) for field, array in like._asdict().items())
    )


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
