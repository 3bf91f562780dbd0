"""The masks that show where the faults of a labelled folder's images are."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from partwise_learner.errors import BadInput
from partwise_learner.images import to_picture
from partwise_learner.images.framing import path_text
from partwise_learner.results import Match

from ..sources.kinds import is_clutter
from .labelled_folder import MASK_FOLDERS, LabelledFolder

_Key = tuple[str, ...]  # an image's path from the folder that holds the kinds of fault, less its ending
_ENDINGS = (".png", ".bmp", ".tif", ".tiff", ".pgm", ".jpg", ".jpeg")
_NOISE = 8  # a mask's values under this fraction of its highest are what JPEG has made of 0


def masks_of(layout: LabelledFolder, odd: dict[str, list[Match]]) -> dict[str, Iterator[np.ndarray | None]]:
    """For each match, its mask or None. They are read as they are needed."""
    tests = layout.good[0].parent
    files = _mask_files(tests)
    keys = {
        fault: [_key(Path(match.source or ""), Path(path_text(tests))) for match in odd[fault]]
        for fault in odd
    }
    uses = Counter(key[1:] for group in keys.values() for key in group)

    def mask_of(key: _Key) -> np.ndarray | None:
        # Masks that are not sorted by kind of fault serve only where the name leaves no doubt.
        paths = files.get(key) or (files.get(key[1:]) if uses[key[1:]] == 1 else None)
        masks = [np.atleast_3d(to_picture(path)).max(axis=2) for path in paths or ()]
        if len({mask.shape for mask in masks}) > 1:
            raise BadInput(f"the masks of {'/'.join(key)} differ in size")
        return (
            np.any([mask > max(mask.max() // _NOISE, mask.min()) for mask in masks], axis=0)
            if masks
            else None
        )

    return {fault: map(mask_of, keys[fault]) for fault in odd}


def _mask_files(tests: Path) -> dict[_Key, list[Path]]:
    """An image's masks lie beside it, or under a folder of masks: as a file, or a folder, of its name."""
    files: dict[_Key, list[Path]] = defaultdict(list)
    beside = tests.resolve().parent.iterdir() if tests.resolve().name.casefold() == "test" else ()
    for folder in (*tests.iterdir(), *beside):
        of_masks = folder.name.casefold() in MASK_FOLDERS
        for path in sorted(folder.rglob("*")) if of_masks or folder.parent == tests else ():
            if path.suffix.casefold() in _ENDINGS and not is_clutter(path.name):
                key = _key(Path(path_text(path)), Path(path_text(folder if of_masks else tests)))
                plain = tuple(step for step in key if step.casefold() not in MASK_FOLDERS)
                if of_masks or plain != key or path.stem.casefold().endswith("_mask"):
                    files[plain].append(path)
                    files[plain[:-1]] += [path] * (len(plain) > 2)
    return files


def _key(path: Path, top: Path) -> _Key:
    steps = path.parent.relative_to(top).parts if path.is_relative_to(top) else ()
    return *steps, path.stem[: -len("_mask")] if path.stem.casefold().endswith("_mask") else path.stem
