"""A recogniser in today's model format.

The fields of `ViewTable` and of the records are the format: changing one takes a step in `migrations`. The
bounds here only keep the arithmetic sound. They follow no tuning constant, so retuning spoils no saved model.
"""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from ..errors import BadInput, BadModel
from ..storage import Arrays, record_to_array, take_record
from . import maps
from .encoding import RETINA_SIDE, Form
from .labels import check_label
from .memory import Memory
from .points import MAX_POINTS, MIN_POINTS
from .scoring import Calibration, calibrate
from .settings import stored_settings
from .state import State
from .table import MAX_COUNT, ViewTable
from .trend import Trend

_LENGTHS = {
    None: [0],
    "images": [maps.LENGTH],
    "ordered points": range(2 * MIN_POINTS, 2 * MAX_POINTS + 1, 2),
    "unordered points": [RETINA_SIDE**2],
}

_Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]


class _CalibrationRecord(msgspec.Struct, forbid_unknown_fields=True):
    width: Annotated[float, Meta(ge=1e-3, le=1e3)]
    threshold: Annotated[float, Meta(ge=0, le=1)]


class _TrendRecord(msgspec.Struct, forbid_unknown_fields=True):
    named: list[bool]
    kept: list[bool]
    upsets: list[bool]
    settled: list[bool]
    converged: bool
    drifting: bool


class _StateRecord(msgspec.Struct, forbid_unknown_fields=True):
    settings: dict[str, Any]  # by the names that users give them
    images: _Count
    frozen: bool
    form: Form | None
    labels: list[str]
    calibration: _CalibrationRecord | None  # None: to be made from the views
    stale: _Count
    trend: _TrendRecord


def write_state(state: State) -> Arrays:
    trend = state.trend
    record = _StateRecord(
        msgspec.to_builtins(state.memory.settings),
        state.images,
        bool(state.frozen),
        state.form,
        state.labels,
        _CalibrationRecord(state.calibration.width, state.calibration.threshold),
        state.stale,
        _TrendRecord(trend.named, trend.kept, trend.upsets, trend.settled, trend.converged, trend.drifting),
    )
    return {"state": record_to_array(record), **state.memory.to_table()._asdict()}


def read_state(arrays: Mapping[str, np.ndarray]) -> State:
    """Undo `write_state` on untrusted arrays, or raise `BadModel`."""
    record = take_record(arrays, "state", _StateRecord)
    settings, trend = stored_settings(record.settings), record.trend
    try:
        labels = [check_label(label) for label in record.labels]
    except BadInput as error:
        raise BadModel(f"the model's labels are damaged: {error}") from None
    table = ViewTable.take(arrays, settings, len(labels))
    if not (
        len(set(labels)) == len(labels) == len(trend.settled) <= settings.max_labels
        and len(trend.named) == len(trend.kept)
        and (record.form is None) == (not labels)
        and record.form != ("unordered points" if settings.correspondence else "ordered points")
        and table.vectors.shape[1] in _LENGTHS[record.form]
        and table.counts[:, 0].sum() <= record.images
    ):
        raise BadModel("the model's labels, views and settings do not agree")
    memory, saved = Memory.from_table(table, settings), record.calibration
    return State(
        memory,
        record.images,
        record.frozen,
        record.form,
        labels,
        Calibration(saved.width, saved.threshold) if saved else calibrate(memory),
        record.stale,
        Trend(trend.named, trend.kept, trend.upsets, trend.settled, trend.converged, trend.drifting),
    )
