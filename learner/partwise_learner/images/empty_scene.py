"""Separating items from the empty scene before a fixed camera."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

# What counts as a new edge. Lower values find fainter items, and take more noise and flicker for items.
_CONTRAST = 11.0  # the least step in brightness, in 8-bit levels
_NOISE_FACTOR = 3.0  # or this many times the usual change, in a noisy picture
_SHARED_EDGE = 0.6  # share of an edge that both pictures have, by which light or shake may change it
_STRONG = 2  # times that least step: an item has one such edge, and a crisp outline has them all round
_NOISE_STRIDE = 3  # pixels between those that measure the usual change; more is quicker, and rougher
_FADED = 0.5  # an edge below this share of its old strength has gone; more takes dimming for leaving

# What counts as an item. Sizes are in pixels of the searched picture.
_GAP = 7  # of an outline that may be missing; more mends fainter outlines, and joins neighbours
_SMALLEST_ITEM = 0.002  # as a share of the picture; less takes crumbs for items
_CRISP_SHARE = 0.9  # of an outline that must be strong; less trusts a blurred item at first sight
_THICKNESS = 5  # thinner tails are cut off; less keeps the edges of shadows, more cuts handles
_THICK_SHARE = 0.6  # of a patch that must be that thick; less takes scratches for items
_BORDER = 2  # between a whole item and the picture's edge; less takes items that are half in view
# Squares by which a patch is grown and shrunk to give its rim. A wider rim takes in its neighbours' edges.
_RIM_OUTSIDE, _RIM_INSIDE = 7, 5
# Edge energy lost over that gained, on the rim. Below the first a patch is an item, and above the second
# the place that one has left. Between them it waits: a wider band errs less, and misses more.
_ARRIVED, _LEFT = 0.25, 2

# How the scene follows change.
_ADAPTATION = 0.05  # the step toward each picture; more follows the light sooner, and absorbs faint items
_PATIENCE = 900  # pictures after which what has not left is scene; fewer forgets items on a stopped belt

Extent = tuple[slice, slice]


class Blob(NamedTuple):
    """An item that is wholly in view: its centre, its size, and whether its outline is crisp all round."""

    x: float
    y: float
    width: float
    height: float
    crisp: bool


class EmptyScene:
    """The edges of the empty scene, starting from those of the first picture.

    An item is a patch of new edges. Comparing edges, not brightness, makes soft shadows and changes of
    exposure invisible, and an item that was in the first picture leaves no false one behind when it goes.

    Attributes
    ----------
    covered : (h, w) bool
        Where something stood before the scene in the latest picture.
    """

    def __init__(self, picture: np.ndarray) -> None:
        self._scene = _gradients(picture)
        self.covered = np.zeros(picture.shape[1:], bool)
        self._covered_for = np.zeros(picture.shape[1:], np.int32)

    def separate(self, picture: np.ndarray) -> list[Blob]:
        """Learn from a (channels, h, w) float picture, and return the whole items in it."""
        gradients = _gradients(picture)
        change = gradients - self._scene
        now, before = np.abs(gradients).max(axis=0), np.abs(self._scene).max(axis=0)
        steps = np.abs(change).max(axis=0)
        contrast = max(_CONTRAST, _NOISE_FACTOR * float(np.median(steps[::_NOISE_STRIDE, ::_NOISE_STRIDE])))
        steps -= _SHARED_EDGE * np.minimum(_grow(now, 3), _grow(before, 3))
        steps[steps <= contrast] = 0
        came, went = steps * (now > np.maximum(_FADED * before, contrast)), steps * (now <= _FADED * before)
        rate = np.where(_grow(went > 0, 3), np.float32(1), np.float32(_ADAPTATION))

        labels, _ = ndimage.label(_solid(_without_specks(came > 0)), np.ones((3, 3)))
        self.covered = np.zeros(labels.shape, bool)
        extents, items = [], []
        room = _RIM_OUTSIDE // 2 + 1
        for label, extent in enumerate(ndimage.find_objects(labels), 1):
            near = tuple(slice(max(span.start - room, 0), span.stop + room) for span in extent)
            mask = labels[near] == label
            if mask.sum() < _SMALLEST_ITEM * labels.size or (came[near] * mask).max() < _STRONG * contrast:
                continue
            rim = _grow(mask, _RIM_OUTSIDE) & ~ndimage.minimum_filter(mask, _RIM_INSIDE)
            gained, lost = np.square(came[near][rim]).sum(), np.square(went[near][rim]).sum()
            # Texture that an item has uncovered is new too, but the outline round it has been lost.
            if lost > _LEFT * gained or np.median(self._covered_for[near][mask]) > _PATIENCE:
                rate[near] = 1
                continue
            self.covered[extent] = True
            extents.append(extent)
            if lost < _ARRIVED * gained and (body := _body(labels[extent] == label, extent)):
                outline = mask & ~ndimage.minimum_filter(mask, 3)
                crisp = np.mean(_grow(came[near], 3)[outline] > _STRONG * contrast) > _CRISP_SHARE
                items.append((body, extent, bool(crisp)))

        self._covered_for = (self._covered_for + 1) * self.covered
        self._scene += change * (rate * ~_grow(self.covered, 3))
        return [
            _blob(body, crisp)
            for body, own, crisp in items
            if _is_clear_of_border(body, labels.shape)
            and not any(_holds(other, body) for other in extents if other is not own)
        ]


def _gradients(picture: np.ndarray) -> np.ndarray:
    """The step across each pixel, for each channel and both directions."""
    padded = np.pad(picture, ((0, 0), (1, 1), (1, 1)), mode="edge")
    across = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]
    return np.concatenate([across, padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]])


def _grow(values: np.ndarray, size: int) -> np.ndarray:
    return ndimage.maximum_filter(values, size)


def _without_specks(mask: np.ndarray) -> np.ndarray:
    """A lone pixel of noise between two items would join them when gaps are closed."""
    pieces, _ = ndimage.label(mask, np.ones((3, 3)))
    return mask & (np.bincount(pieces.ravel()) > 1)[pieces]


def _solid(mask: np.ndarray) -> np.ndarray:
    """The mask with its gaps closed and its holes filled, even those that one side of the picture cuts."""
    closed = ndimage.minimum_filter(_grow(np.pad(mask, _GAP), _GAP), _GAP)
    spaces, count = ndimage.label(~closed[_GAP:-_GAP, _GAP:-_GAP])
    sides = (spaces[0], spaces[-1], spaces[:, 0], spaces[:, -1])
    is_solid = np.sum([np.bincount(side, minlength=count + 1) > 0 for side in sides], axis=0) < 2
    is_solid[0] = True
    return is_solid[spaces]


def _body(mask: np.ndarray, extent: Extent) -> Extent | None:
    """A patch's extent without thin tails, such as a shadow's edge. None if it is mostly lines."""
    thick = _grow(ndimage.minimum_filter(mask, _THICKNESS, mode="constant"), _THICKNESS)
    if thick.sum() < _THICK_SHARE * mask.sum():
        return None
    rows, columns = (
        slice(outer.start + inner.start, outer.start + inner.stop)
        for outer, inner in zip(extent, ndimage.find_objects(thick.view(np.uint8))[0], strict=True)
    )
    return rows, columns


def _is_clear_of_border(extent: Extent, shape: tuple[int, ...]) -> bool:
    return all(
        span.start >= _BORDER and span.stop <= side - _BORDER
        for span, side in zip(extent, shape, strict=True)
    )


def _holds(outer: Extent, inner: Extent) -> bool:
    return all(a.start <= b.start and b.stop <= a.stop for a, b in zip(outer, inner, strict=True))


def _blob(extent: Extent, crisp: bool) -> Blob:
    rows, columns = extent
    width, height = columns.stop - columns.start, rows.stop - rows.start
    return Blob(columns.start + width / 2, rows.start + height / 2, width, height, crisp)
