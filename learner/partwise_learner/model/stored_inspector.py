"""A category's inspector as named arrays. One that is migrated from format 1 has none, and starts empty."""

from collections.abc import Mapping
from typing import Annotated

import msgspec
import numpy as np

from ..detail.gaussians import FEATURES
from ..detail.memory import MOST_CELLS, MOST_KEPT, Detail, Header
from ..errors import BadModel
from ..judging.accepted import MOST_ACCEPTED, Example
from ..judging.calibration import CUES
from ..storage import Arrays, record_to_array, take_array, take_record
from .inspector import Inspector
from .stored_tables import require, within

_LARGEST = 1e9


class _Header(msgspec.Struct, forbid_unknown_fields=True):
    detail: Header | None
    accepted: Annotated[int, msgspec.Meta(ge=0, le=MOST_ACCEPTED)]


def inspector_arrays(inspector: Inspector) -> Arrays:
    """All but its calibration."""
    detail = inspector.detail
    header = _Header(detail.header if detail else None, len(inspector.accepted))
    arrays = {"inspector": record_to_array(header), "ignored": inspector.ignored, **_fixed_size(inspector)}
    for number, example in enumerate(inspector.accepted):
        arrays |= {f"accepted.{number}.{name}": array for name, array in example._asdict().items()}
    return arrays | ({"detail.kept": detail.kept} if detail else {})


def take_inspector(arrays: Mapping[str, np.ndarray], inspector: Inspector) -> None:
    """Fill in an empty one."""
    if "inspector" not in arrays:
        return
    header = take_record(arrays, "inspector", _Header)
    if header.detail:
        cells, images = header.detail.cells[0] * header.detail.cells[1], header.detail.images
        if cells > 2 * MOST_CELLS:
            raise BadModel("the model's detail has too many cells")
        inspector.detail = Detail(inspector.shape, header.detail)
        shape = images if images < MOST_KEPT else 0, FEATURES + 1, cells
        inspector.detail.kept = take_array(arrays, "detail.kept", np.uint8, shape)
    inspector.ignore(take_array(arrays, "ignored", np.bool_, inspector.shape))
    for name, array in _fixed_size(inspector).items():
        array[:] = _take(arrays, name, array.dtype, array.shape)
    if inspector.detail:
        inspector.detail.weigh(inspector.detail.weights)
    for name in (f"accepted.{number}" for number in range(header.accepted)):
        heat = _take(arrays, f"{name}.heat", np.dtype(np.float32), (None, None))
        misses = take_array(arrays, f"{name}.misses", np.int8, (None, *heat.shape))
        credit = _take(arrays, f"{name}.credit", np.dtype(float), (CUES,))
        lacking = take_array(arrays, f"{name}.lacking", np.int64, (None,))
        inspector.accepted.append(Example(misses, heat, credit, lacking))


def _fixed_size(inspector: Inspector) -> Arrays:
    arrays = {"inspector.runs": inspector.runs}
    if detail := inspector.detail:
        arrays |= {
            "detail.weights": detail.weights,
            "detail.flawed": detail.flawed,
            "detail.pattern": detail.play.pattern,
            "detail.moves": detail.play.moves.view(np.float32),
            "detail.light.means": detail.light.means,
            "detail.light.deviations": detail.light.deviations,
            "detail.means": detail.gaussians.means,
            "detail.covariances": detail.gaussians.covariances,
            "detail.factors": detail.gaussians.factors,
        }
    return arrays


def _take(
    arrays: Mapping[str, np.ndarray], name: str, dtype: np.dtype, shape: tuple[int | None, ...]
) -> np.ndarray:
    array = take_array(arrays, name, dtype, shape)
    require(within(array, -_LARGEST, _LARGEST), name)
    return array
