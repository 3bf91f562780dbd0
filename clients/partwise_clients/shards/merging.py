"""Merging the shards' models as a tree, whose shape depends on their number alone."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from partwise_learner import Learner, merge

FAN_IN = 64  # models in one merge; fewer are quicker, but each further level can blur the finer verdicts

Model = TypeVar("Model")


def narrowed(models: list[Model], merge_each: Callable[[list[list[Model]]], list[Model]]) -> list[Model]:
    """Merge groups, level by level, until one last merge is left. `merge_each` may work side by side."""
    while len(models) > FAN_IN:
        groups = -(-len(models) // FAN_IN)
        models = merge_each([models[number::groups] for number in range(groups)])
    return models


def merged(models: Iterable[bytes]) -> Learner:
    return merge([Learner.from_bytes(model) for model in models], one_source=True)


def merge_group(models: list[bytes]) -> bytes:
    return merged(models).to_bytes()
