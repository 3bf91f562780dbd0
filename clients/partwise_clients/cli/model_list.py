"""The table of a daemon's models."""

from typing import TYPE_CHECKING

from ..wording import model_state
from .terminal import console, table

if TYPE_CHECKING:
    from partwise_daemon.wire.replies import ModelInfo


def print_models(models: "list[ModelInfo]") -> None:
    rows = [
        (
            model.name,
            model.kind,
            f"{model.images:,}",
            "x".join(map(str, model.shape)) if model.shape else "-",
            model_state(model.status, model.frozen),
        )
        for model in models
    ]
    console().print(
        table(["name", "kind", "images", "frame", "status"], rows, left=["name", "kind", "status"])
    )
