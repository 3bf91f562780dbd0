"""Separating items from the background of a fixed camera."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

_CONTRAST = 16.0  # the least difference from the background, in 8-bit levels, that can be an item
_SMALLEST_ITEM = 0.002  # as a share of the picture
_ADAPTATION = 0.05  # how far the empty background moves toward each picture
_PATIENCE = 150  # pictures after which something that has not left is part of the scene
_SQUARE = np.ones((3, 3), bool)


class Blob(NamedTuple):
    """An item that is wholly in view: its centre and size."""

    x: float
    y: float
    width: float
    height: float


class Background:
    """A running picture of the empty scene, which starts as the first picture.

    What differs from it has either come or gone. The two are told apart by the outline of the difference,
    which is an edge of the new picture for an item, an edge of the background for the place that an item
    has left, and no edge at all for a shadow.
    """

    def __init__(self, picture: np.ndarray) -> None:
        self.scene = picture.copy()
        self.covered = np.zeros(picture.shape[1:], bool)
        self._covered_for = np.zeros(picture.shape[1:], np.int32)

    def separate(self, picture: np.ndarray) -> list[Blob]:
        """Learn from a (channels, h, w) float picture, and return the whole items in it."""
        self._follow_exposure(picture)
        change = picture - self.scene
        difference = np.abs(change).max(axis=0)
        contrast = max(_CONTRAST, 4 * float(np.median(difference[::3, ::3])))
        # Closing joins the pieces of an item that is partly as bright as the background.
        changed = ndimage.minimum_filter(ndimage.maximum_filter(difference > contrast, 5), 5)
        labels, _ = ndimage.label(ndimage.binary_fill_holes(changed), _SQUARE)
        self.covered = np.zeros_like(changed)
        blobs = []
        for label, extent in enumerate(ndimage.find_objects(labels), 1):
            rows, columns = (slice(max(span.start - 3, 0), span.stop + 3) for span in extent)
            mask = labels[rows, columns] == label
            if mask.sum() < _SMALLEST_ITEM * labels.size:
                continue
            now, before = picture[:, rows, columns], self.scene[:, rows, columns]
            came, went = _outline_votes(mask, now, before, contrast)
            if came < 0.1 or came < went / 4:
                near = ndimage.maximum_filter(mask, 5)
                before[:, near] = now[:, near]
                continue
            self.covered[rows, columns] |= mask
            # The item's extent is that of its sharp changes, which leaves out its soft shadow.
            sharp = mask & (_edges(change[:, rows, columns]) > contrast)
            if went < came / 3 and (blob := _whole_blob(sharp, rows.start, columns.start, labels.shape)):
                blobs.append(blob)
        self._adapt(picture)
        return blobs

    def _follow_exposure(self, picture: np.ndarray) -> None:
        empty = ~self.covered[::4, ::4]
        if empty.any():
            ratios = (picture[:, ::4, ::4][:, empty] + 8) / (self.scene[:, ::4, ::4][:, empty] + 8)
            self.scene = (self.scene + 8) * np.median(ratios, axis=1)[:, None, None] - 8

    def _adapt(self, picture: np.ndarray) -> None:
        self._covered_for = (self._covered_for + 1) * self.covered
        rate = np.where(ndimage.maximum_filter(self.covered, 5), np.float32(0), np.float32(_ADAPTATION))
        rate[self._covered_for > _PATIENCE] = 1
        self.scene += rate * (picture - self.scene)


def _edges(picture: np.ndarray) -> np.ndarray:
    """The largest step across each pixel, in any channel."""
    padded = np.pad(picture, ((0, 0), (1, 1), (1, 1)), mode="edge")
    across = np.abs(padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2])
    return np.maximum(across, np.abs(padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1])).max(axis=0)


def _outline_votes(
    mask: np.ndarray, now: np.ndarray, before: np.ndarray, contrast: float
) -> tuple[float, float]:
    """The shares of a mask's outline along which an edge has appeared, and has vanished."""
    outline = mask & ~ndimage.minimum_filter(mask, 3)
    if not outline.any():
        return 0.0, 0.0
    gained = (ndimage.maximum_filter(_edges(now), 3) - ndimage.maximum_filter(_edges(before), 3))[outline]
    return float(np.mean(gained > contrast / 2)), float(np.mean(gained < -contrast / 2))


def _whole_blob(mask: np.ndarray, top: int, left: int, shape: tuple[int, ...]) -> Blob | None:
    rows, columns = np.nonzero(mask)
    if rows.size == 0:
        return None
    top, bottom = top + int(rows.min()), top + int(rows.max()) + 1
    left, right = left + int(columns.min()), left + int(columns.max()) + 1
    if min(top, left, shape[0] - bottom, shape[1] - right) < 2:
        return None
    return Blob((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
