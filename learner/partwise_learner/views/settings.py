"""The settings of a view recogniser."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from ..allowed import check_each, plain_settings, together
from ..errors import BadModel
from ..settings import Side

MAX_STORED_VIEWS = 60_000  # a full model still fits a model file


class ViewSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Every setting of a view recogniser, as its `settings` gives them. `ViewRecognizer` describes each.

    A saved model that lacks one takes its default, so a new setting's default is the old behaviour.

    Examples
    --------
    >>> from partwise_learner import ViewRecognizer
    >>> settings = ViewRecognizer(max_views=10).settings
    >>> settings.method, settings.max_views
    ('rbf', 10)
    """

    method: Literal["rbf", "nearest"] = "rbf"
    correspondence: bool = True
    threshold: Annotated[float, Meta(ge=0, le=1)] | None = None
    max_labels: Annotated[int, Meta(ge=1, le=2000)] = 500
    max_views: Annotated[int, Meta(ge=2, le=256)] = 40
    reservoir: Annotated[int, Meta(ge=0)] = 24
    shape: tuple[Side, Side] = (112, 112)
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0

    def __post_init__(self) -> None:
        if self.max_labels * (self.max_views + self.reservoir) > MAX_STORED_VIEWS:
            raise ValueError(f"max_labels × (max_views + reservoir) may be at most {MAX_STORED_VIEWS:,}")


def parse_settings(given: Mapping[str, Any]) -> ViewSettings:
    """Check the settings that a user gave, and fill in the rest."""
    given = plain_settings(given, ViewSettings)
    check_each(given, ViewSettings)
    return together(given, ViewSettings)


def stored_settings(stored: Mapping[str, Any]) -> ViewSettings:
    """Check the settings in a saved model, and fill in those that were added since."""
    if unknown := stored.keys() - ViewSettings.__struct_fields__:
        raise BadModel(f"this release lacks the model's setting {min(unknown)!r:.50}; upgrade Partwise")
    try:
        return msgspec.convert(stored, ViewSettings)
    except msgspec.ValidationError as error:
        raise BadModel(f"the model's settings are damaged: {error}") from None
