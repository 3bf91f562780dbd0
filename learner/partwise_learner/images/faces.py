"""Finding frontal faces with the cascade that comes with scikit-image.

It is OpenCV's, of multi-block local binary patterns (Liao, Zhu, Lei, Zhang and Li, 2007). The search is ours:
it shrinks the picture in place of enlarging the window, so that every test is a few reads at fixed offsets.
"""

from functools import cache
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from skimage import data

from ..jit import inlined, kernel, subkernel
from .finding import Found, Shot, centred_box
from .lazy import Box

_SEARCH_SIDE = 400  # larger pictures are shrunk to this; more finds smaller faces, more slowly
_SIZE_STEP = 1.15  # from one size to the next; more is quicker, and misses sizes between
_VOTES = 4  # overlapping hits that make a face; fewer finds more faces, and more that are not
_ALIKE = (0.2, 0.35)  # how far two hits of one face differ in place and in size, as shares of its side
_HOPEFUL = 6  # stages that a window must pass for its neighbours to be tried; fewer is slower
_WINDOW = 24  # the cascade's own, and so the smallest face
_MARGIN = (1.1, 1.35)  # the cascade's square stops at the brow and the lips
_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))  # blocks, from the highest bit


class _Cascade(NamedTuple):
    """Stage s sums the tests up to `ends[s]`, and a window whose sum is under `thresholds[s]` is no face.

    A test sets 3×3 blocks, of which `blocks` has the first's x, y, width and height, against the middle one.
    The eight answers are a byte, which picks one of its `values`.
    """

    ends: np.ndarray
    thresholds: np.ndarray
    blocks: np.ndarray
    values: np.ndarray


class FaceFinder:
    def find(self, picture: np.ndarray, shot: Shot) -> Found:
        return [(shot, box) for box in find_faces(picture)]

    def finish(self) -> Found:
        return []


def find_faces(picture: np.ndarray) -> list[Box]:
    """A box round each face of an 8-bit picture, from left to right."""
    gray = Image.fromarray(picture).convert("L")
    gray.thumbnail((_SEARCH_SIDE, _SEARCH_SIDE), Image.Resampling.BILINEAR)
    zoom = max(picture.shape[:2]) / max(gray.size)
    faces = sorted((zoom * _agreed(_hits(gray))).tolist())
    return [centred_box(x, y, size * _MARGIN[0], size * _MARGIN[1], picture) for x, y, size in faces]


def _hits(gray: Image.Image) -> np.ndarray:
    """The centre's x and y, and the side, of each window that passes the cascade."""
    hits, scale = [np.empty((0, 3))], 1.0
    while min(size := [round(side / scale) for side in gray.size]) >= _WINDOW:
        small = np.array(gray.resize((size[0], size[1]), Image.Resampling.BILINEAR))
        rows, columns = np.divmod(_search(small, _cascade()), size[0] + 1)
        centres = (np.column_stack([columns, rows]) + _WINDOW / 2) * gray.size / size
        hits.append(np.column_stack([centres, np.full(len(rows), _WINDOW * scale)]))
        scale *= _SIZE_STEP
    return np.concatenate(hits)


def _agreed(hits: np.ndarray) -> np.ndarray:
    """The mean of each group of enough hits of like place and size. Of two that overlap, the stronger."""

    def gaps(hit: np.ndarray) -> np.ndarray:
        """To each hit, in place and in size, as shares of the larger one's side."""
        differences = abs(hits - hit) / np.maximum(hits[:, 2:], hit[2])
        return np.array([differences[:, :2].max(axis=1), differences[:, 2]])

    groups = [np.flatnonzero((gaps(hit).T < _ALIKE).all(axis=1)) for hit in hits]
    faces, taken = [], np.zeros(len(hits), bool)
    for group in sorted(groups, key=len, reverse=True):
        if len(group) >= _VOTES and not taken[group].any():
            faces.append(hits[group].mean(axis=0))
            taken |= gaps(faces[-1])[0] < 0.5
    return np.reshape(faces, (-1, 3))


@kernel
def _search(gray: np.ndarray, cascade: _Cascade) -> np.ndarray:
    """The top left corner of each window that passes, as y × (width + 1) + x.

    Odd corners are tried only beside a hopeful even one.
    """
    height, width = gray.shape
    pitch, area = width + 1, (height + 1) * (width + 1)
    sums = np.zeros(area, np.int32)  # of all above and to the left, row by row
    for y in range(height):
        total = 0
        for x in range(width):
            total += gray[y, x]
            sums[(y + 1) * pitch + x + 1] = sums[y * pitch + x + 1] + total
    rows, columns = height - _WINDOW + 1, width - _WINDOW + 1
    even = np.array([y * pitch + x for y in range(0, rows, 2) for x in range(0, columns, 2)])
    near = np.zeros(area, np.bool_)
    for corner in _passing(even, sums, pitch, cascade, _HOPEFUL):
        y, x = divmod(corner, pitch)
        for row in range(max(y - 1, 0), min(y + 2, rows)):
            near[row * pitch + max(x - 1, 0) : row * pitch + min(x + 2, columns)] = True
    return _passing(np.flatnonzero(near), sums, pitch, cascade, len(cascade.ends))


@subkernel
def _passing(corners: np.ndarray, sums: np.ndarray, pitch: int, cascade: _Cascade, stages: int) -> np.ndarray:
    """Those that pass so many stages. Each test is put to all windows in turn, which needs no branch."""
    first = 0
    for stage in range(stages):
        totals = np.zeros(len(corners), np.float32)
        for test in range(first, cascade.ends[stage]):
            x, y, across, down = cascade.blocks[test]
            values, down = cascade.values[test], down * pitch
            for window in range(len(corners)):
                corner = corners[window] + y * pitch + x
                middle, pattern = _block(sums, corner + down + across, across, down), 0
                for row, column in _RING:
                    block = _block(sums, corner + row * down + column * across, across, down)
                    pattern = 2 * pattern + (block >= middle)
                totals[window] += values[np.uint8(pattern)]
        kept = 0
        for window in range(len(corners)):
            corners[kept] = corners[window]
            kept += totals[window] >= cascade.thresholds[stage]
        corners, first = corners[:kept], cascade.ends[stage]
    return corners


@inlined
def _block(sums: np.ndarray, corner: int, across: int, down: int) -> int:
    """The sum of a block's pixels. Unsigned indices spare the test for negative ones."""
    top = sums[np.uint64(corner + across)] - sums[np.uint64(corner)]
    return sums[np.uint64(corner + down + across)] - sums[np.uint64(corner + down)] - top


@cache
def _cascade() -> _Cascade:
    root = ElementTree.parse(data.lbp_frontal_face_cascade_filename())

    def numbers(path: str, kind: type) -> np.ndarray:
        return np.array([(node.text or "").split() for node in root.iterfind(f".//{path}")], kind)

    nodes, leaves = numbers("internalNodes", np.int32), numbers("leafValues", np.float32)
    chosen = np.unpackbits(nodes[:, 3:].astype("<i4").view(np.uint8), axis=1, bitorder="little")
    return _Cascade(
        numbers("stages/_/maxWeakCount", np.int64).cumsum(),
        numbers("stageThreshold", np.float32).ravel() - np.float32(1e-5),  # as OpenCV allows for rounding
        numbers("rect", np.int64)[nodes[:, 2]],
        np.where(chosen, leaves[:, :1], leaves[:, 1:]),
    )
