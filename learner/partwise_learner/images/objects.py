"""Following items before a fixed camera, to take one crop of each."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from .background import Background, Blob
from .cropping import Found, centred_box
from .lazy import Box, LazyImage

_SEARCH_SIDE = 240  # larger pictures are shrunk to about this for the search
_MARGIN = 0.15  # on each side, as a share of the item's size
_SETTLED = 8  # pictures for which an item must keep still to count as put down


@dataclass
class _Track:
    """One item. `best` is its most central view so far, or None once that has been given out."""

    blob: Blob
    best: tuple[LazyImage, Box] | None
    off_centre: float
    velocity: tuple[float, float] | None = None
    still_for: int = 0
    unseen_for: int = 0


class ObjectFinder:
    """Gives each item once: when it has passed the middle of the picture, has come to rest, or has gone."""

    def __init__(self) -> None:
        self._background: Background | None = None
        self._tracks: list[_Track] = []
        self._belt = (0.0, 0.0)  # the latest velocity seen, as the guess for a new item

    def find(self, picture: np.ndarray, image: LazyImage) -> Found:
        zoom = math.ceil(max(picture.shape[:2]) / _SEARCH_SIDE)
        shrunk = np.asarray(Image.fromarray(picture).reduce(zoom).convert("RGB"))
        small = np.ascontiguousarray(shrunk.transpose(2, 0, 1), np.float32)
        if self._background is None or self._background.scene.shape != small.shape:
            self._background = Background(small)
            return self.finish()
        blobs = self._background.separate(small)
        owners = self._assign(blobs)
        ready = self._coast_unseen(list(owners.values()), self._background.covered)
        for blob in blobs:
            width, height = (side * zoom * (1 + 2 * _MARGIN) for side in (blob.width, blob.height))
            view = image, centred_box(blob.x * zoom, blob.y * zoom, width, height, picture)
            off_centre = math.hypot(blob.x - small.shape[2] / 2, blob.y - small.shape[1] / 2)
            if blob in owners:
                ready += self._advance(owners[blob], blob, view, off_centre)
            else:
                self._tracks.append(_Track(blob, view, off_centre))
        return ready

    def finish(self) -> Found:
        tracks, self._tracks = self._tracks, []
        return [track.best for track in tracks if track.best]

    def _assign(self, blobs: list[Blob]) -> dict[Blob, _Track]:
        """Pair blobs with tracks, the nearest to its expected place first."""
        pairs = []
        for index, track in enumerate(self._tracks):
            dx, dy = track.velocity or self._belt
            size = max(track.blob.width, track.blob.height)
            reach = size * (1.5 if track.velocity is None and not track.unseen_for else 0.5)
            for blob in blobs:
                distance = math.hypot(blob.x - track.blob.x - dx, blob.y - track.blob.y - dy)
                if distance < reach + math.hypot(dx, dy) / 2:
                    pairs.append((distance, index, blob))
        owners: dict[Blob, _Track] = {}
        taken = set()
        for _, index, blob in sorted(pairs):
            if blob not in owners and index not in taken:
                owners[blob] = self._tracks[index]
                taken.add(index)
        return owners

    def _coast_unseen(self, seen: list[_Track], covered: np.ndarray) -> Found:
        """Keep a track that was not seen while something covers its place, as a hand does; else end it."""
        ended = []
        for track in self._tracks:
            if any(track is other for other in seen):
                continue
            dx, dy = track.velocity or (0.0, 0.0)
            blob = track.blob = track.blob._replace(x=track.blob.x + dx, y=track.blob.y + dy)
            track.unseen_for += 1
            left, top = max(round(blob.x - blob.width / 2), 0), max(round(blob.y - blob.height / 2), 0)
            right, bottom = max(round(blob.x + blob.width / 2), 0), max(round(blob.y + blob.height / 2), 0)
            if covered[top:bottom, left:right].sum() < 0.1 * blob.width * blob.height:
                ended.append(track)
        self._tracks = [track for track in self._tracks if not any(track is other for other in ended)]
        return [track.best for track in ended if track.best]

    def _advance(self, track: _Track, blob: Blob, view: tuple[LazyImage, Box], off_centre: float) -> Found:
        still = max(abs(new - old) for new, old in zip(blob, track.blob, strict=True)) <= 1
        dx, dy = blob.x - track.blob.x, blob.y - track.blob.y
        if not track.unseen_for:
            self._belt = track.velocity = (dx, dy)
        track.blob, track.unseen_for = blob, 0
        track.still_for = track.still_for + 1 if still else 0
        if track.best is None:
            return []
        if off_centre < track.off_centre or track.still_for >= _SETTLED:
            track.best, track.off_centre = view, off_centre
        has_passed = off_centre > track.off_centre + min(blob.width, blob.height) / 4
        if not has_passed and track.still_for < _SETTLED:
            return []
        best, track.best = track.best, None
        return [best]
