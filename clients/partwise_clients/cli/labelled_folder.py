"""A test set on disk: a folder of good images, beside a folder for each kind of fault."""

from pathlib import Path
from typing import NamedTuple

from partwise_learner.errors import BadInput
from partwise_learner.images.framing import path_text

from ..sources.kinds import is_clutter

_GOOD = ("good", "normal", "ok")
MASK_FOLDERS = ("masks", "mask", "ground_truth")
_NOT_TESTS = {*MASK_FOLDERS, "labels", "train", "validation"}


class LabelledFolder(NamedTuple):
    good: list[Path]
    faults: dict[str, Path]

    @classmethod
    def at(cls, folder: Path) -> "LabelledFolder":
        """Read the layout of a set's root, or of its test folder."""
        inside = _folders_in(folder)
        if tests := [path for path in inside if path.name.casefold() == "test"]:
            folder, inside = tests[0], _folders_in(tests[0])
        good = [path for path in inside if path.name.casefold() in _GOOD]
        if not good:
            raise BadInput(f"{folder} has no folder of good images; name it one of {', '.join(_GOOD)}")
        faults = {path_text(path.name): path for path in inside if path not in good}
        if not faults:
            raise BadInput(f"{folder} needs a folder for each kind of fault, beside {good[0].name}")
        return cls(good, faults)


def is_annotation(source: str, folders: list[Path]) -> bool:
    """Whether an image in one of these folders marks where another's fault is."""
    path = Path(source)
    within = (path.relative_to(top) for top in map(path_text, folders) if path.is_relative_to(top))
    return any(
        each.stem.casefold().endswith("_mask") or _NOT_TESTS & set(map(str.casefold, each.parent.parts))
        for each in within
    )


def _folders_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.is_dir() and not is_clutter(path.name) and path.name.casefold() not in _NOT_TESTS
    )
