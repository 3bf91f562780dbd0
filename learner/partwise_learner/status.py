"""A model's status as people are shown it."""

from typing import Any

from msgspec.structs import replace


def as_shown(described: Any, frozen: bool) -> Any:
    """A snapshot, a category or a model's info, with "frozen" where a frozen model's would say "learning"."""
    if not frozen:
        return described
    changes: dict[str, Any] = {"status": "frozen"} if described.status == "learning" else {}
    if categories := getattr(described, "categories", None):
        changes["categories"] = [as_shown(category, frozen) for category in categories]
    return replace(described, **changes)
