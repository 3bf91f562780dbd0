"""Following items before a fixed camera, to take one crop of each."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from .empty_scene import Blob, EmptyScene
from .finding import Found, Shot, centred_box
from .lazy import Box

_SEARCH_SIDE = 240  # larger pictures are shrunk to about this; more parts closer items, more slowly
_MARGIN = 0.12  # on each side, as a share of the item's size; less may cut it, more adds background
# Pictures for which an item must keep its size, unless its outline is crisp. More misses fast items.
_STEADY = 2
_RESIZED = 0.15  # a change of size that ends steadiness; more trusts pieces, less distrusts turning items
_SETTLED = 8  # pictures of stillness that count as put down; fewer takes a pause for it, more waits longer
_JITTER = 1  # pixels by which a still item may seem to move; more takes a slow belt for still
_PASSED = 0.25  # item sizes beyond its most central view; less answers sooner, but may take a wobble for it
_HIDDEN = 0.1  # share of an unseen item's place that is covered; less keeps stale tracks, more crops twice
# How far from its expected place an item is sought, in its own sizes: when its speed is known, and before.
# More follows faster items, and confuses neighbours.
_REACH, _FIRST_REACH = 0.5, 1.5
_SPEED_DOUBT = 0.5  # share of its last step that is added to the reach, for belts that jerk


@dataclass(eq=False)
class _Track:
    """One item, and its most central view so far."""

    blob: Blob
    best: tuple[Shot, Box] | None = None
    off_centre: float = math.inf
    taken: bool = False
    velocity: tuple[float, float] | None = None
    steady_for: int = 0
    still_for: int = 0
    unseen_for: int = 0

    def move_to(self, blob: Blob) -> None:
        last, self.blob = self.blob, blob
        dx, dy = blob.x - last.x, blob.y - last.y
        resized = max(abs(blob.width / last.width - 1), abs(blob.height / last.height - 1)) > _RESIZED
        if not self.unseen_for and not resized:
            self.velocity = dx, dy
        self.steady_for = 0 if resized or self.unseen_for else self.steady_for + 1
        self.still_for = self.still_for + 1 if self.steady_for and max(abs(dx), abs(dy)) <= _JITTER else 0
        self.unseen_for = 0

    def consider(self, view: tuple[Shot, Box], off_centre: float) -> Found:
        """Keep the view if it is the best yet, and give up the best once no better one is likely."""
        # A piece of something blurred, or two items that touch, do not keep their size for long.
        trusted = self.steady_for >= _STEADY or (self.blob.crisp and self.best is None)
        settled = self.still_for >= _SETTLED
        if not self.taken and trusted and (off_centre < self.off_centre or settled):
            self.best, self.off_centre = view, off_centre
        has_passed = off_centre > self.off_centre + _PASSED * min(self.blob.width, self.blob.height)
        return self.take() if settled or has_passed else []

    def take(self) -> Found:
        if self.best is None:
            return []
        best, self.best, self.taken = self.best, None, True
        return [best]

    def is_under(self, blob: Blob) -> bool:
        """Whether the centre of either lies within the other."""
        own = self.blob
        return (
            abs(blob.x - own.x) < max(blob.width, own.width) / 2
            and abs(blob.y - own.y) < max(blob.height, own.height) / 2
        )

    def coast(self, covered: np.ndarray) -> bool:
        """Move on unseen. False unless something covers the place, as a hand does."""
        dx, dy = self.velocity or (0.0, 0.0)
        x, y, width, height, _ = self.blob = self.blob._replace(x=self.blob.x + dx, y=self.blob.y + dy)
        self.unseen_for += 1
        left, right, top, bottom = (
            max(round(side), 0) for side in (x - width / 2, x + width / 2, y - height / 2, y + height / 2)
        )
        return bool(covered[top:bottom, left:right].sum() > _HIDDEN * width * height)


class ObjectFinder:
    """Gives each item once: when it has passed the middle of the picture, has come to rest, or has gone."""

    def __init__(self) -> None:
        self._scene: EmptyScene | None = None
        self._tracks: list[_Track] = []
        self._belt = (0.0, 0.0)  # the latest velocity seen, as the guess for a new item

    def find(self, picture: np.ndarray, shot: Shot) -> Found:
        zoom = math.ceil(max(picture.shape[:2]) / _SEARCH_SIDE)
        shrunk = np.asarray(Image.fromarray(picture).reduce(zoom).convert("RGB"))
        small = np.ascontiguousarray(shrunk.transpose(2, 0, 1), np.float32)
        if self._scene is None or self._scene.covered.shape != small.shape[1:]:
            self._scene = EmptyScene(small)
            return self.finish()
        blobs = self._scene.separate(small)
        owners = self._assign(blobs)
        unseen = [track for track in self._tracks if track not in owners.values()]
        ended = [track for track in unseen if not track.coast(self._scene.covered)]
        self._tracks = [track for track in self._tracks if track not in ended]
        ready = [view for track in ended for view in track.take()]
        for blob in blobs:
            if track := owners.get(blob):
                track.move_to(blob)
                self._belt = track.velocity or self._belt
            elif any(track.is_under(blob) for track in unseen if track not in ended):
                continue  # a piece of a known item, or several run together
            else:
                self._tracks.append(track := _Track(blob))
            width, height = (side * zoom * (1 + 2 * _MARGIN) for side in (blob.width, blob.height))
            box = centred_box(blob.x * zoom, blob.y * zoom, width, height, picture)
            off_centre = math.hypot(blob.x - small.shape[2] / 2, blob.y - small.shape[1] / 2)
            ready += track.consider((shot, box), off_centre)
        return ready

    def finish(self) -> Found:
        tracks, self._tracks = self._tracks, []
        return [view for track in tracks for view in track.take()]

    def _assign(self, blobs: list[Blob]) -> dict[Blob, _Track]:
        """Pair blobs with tracks, the nearest to its expected place first."""
        pairs = []
        for index, track in enumerate(self._tracks):
            dx, dy = track.velocity or self._belt
            size = max(track.blob.width, track.blob.height)
            reach = size * (_FIRST_REACH if track.velocity is None and not track.unseen_for else _REACH)
            for blob in blobs:
                distance = math.hypot(blob.x - track.blob.x - dx, blob.y - track.blob.y - dy)
                if distance < reach + _SPEED_DOUBT * math.hypot(dx, dy):
                    pairs.append((distance, index, blob))
        owners: dict[Blob, _Track] = {}
        taken = set()
        for _, index, blob in sorted(pairs):
            if blob not in owners and index not in taken:
                owners[blob] = self._tracks[index]
                taken.add(index)
        return owners
