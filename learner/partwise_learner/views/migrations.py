"""The steps that bring a saved recogniser up to today's format."""

import itertools
from typing import Any

import msgspec

from ..errors import BadModel
from ..migration import Migrations
from ..storage import Arrays, record_to_array, take_record
from .joining import group_by_label, regroup
from .labels import standard_spelling
from .settings import stored_settings
from .table import ViewTable


class _State1(msgspec.Struct, forbid_unknown_fields=True):
    settings: dict[str, Any]
    frozen: bool
    form: str | None
    labels: list[str]
    calibration: dict[str, float] | None
    stale: int
    trend: dict[str, list[bool] | bool]


class _State2(_State1):
    images: int


def _join_spellings(arrays: Arrays) -> None:
    """Format 1 told a label's spellings apart, and left the count of images to the labels' own counts."""
    state = take_record(arrays, "state", _State1)
    settings, settled = stored_settings(state.settings), state.trend.get("settled")
    if not (isinstance(settled, list) and len(settled) == len(state.labels) <= settings.max_labels):
        raise BadModel("the model's labels, views and settings do not agree")
    table = ViewTable.take(arrays, settings, len(state.labels))

    # Composing can lengthen a label, and one of white space alone needs a name.
    spelled = [standard_spelling(label)[:200].rstrip() for label in state.labels]
    blank = next(name for n in itertools.count(1) if (name := f"unnamed {n}") not in spelled)
    groups = group_by_label([label or blank for label in spelled])
    if len(groups) < len(state.labels):
        arrays.update(regroup(table, list(groups.values()), settings)._asdict())
        state.trend["settled"] = [any(settled[owner] for owner in group) for group in groups.values()]
        state.calibration, state.stale = None, 0  # it took the spellings for strangers to each other
    state.labels = list(groups)
    images = int(table.counts[:, 0].sum())
    arrays["state"] = record_to_array(_State2(**msgspec.structs.asdict(state), images=images))


MIGRATIONS: Migrations[Arrays] = {2: _join_spellings}
