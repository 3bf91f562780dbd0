"""Finding frontal faces with scikit-image's cascade."""

from functools import cache

import numpy as np
from PIL import Image
from skimage import data, feature

from .finding import Found, Shot, centred_box
from .lazy import Box

_SEARCH_SIDE = 400  # larger pictures are shrunk to this; more finds smaller faces, more slowly
_SIZE_STEP = 1.15  # from one window size to the next; more is quicker, and misses sizes between
_STRIDE = 1.5  # the cascade's step ratio at the full search side; more is quicker, and misses more
_VOTES = 4  # overlapping hits that make a face; fewer finds more faces, and more that are not
_SMALLEST_FACE = 24  # the cascade's own window
_MARGIN = (1.1, 1.35)  # the cascade's square stops at the brow and the lips


class FaceFinder:
    def find(self, picture: np.ndarray, shot: Shot) -> Found:
        return [(shot, box) for box in find_faces(picture)]

    def finish(self) -> Found:
        return []


def find_faces(picture: np.ndarray) -> list[Box]:
    """A box round each face of an 8-bit picture, from left to right."""
    gray = Image.fromarray(picture).convert("L")
    gray.thumbnail((_SEARCH_SIDE, _SEARCH_SIDE), Image.Resampling.BILINEAR)
    side = min(gray.size)
    if side <= _SMALLEST_FACE:
        return []
    hits = _cascade().detect_multi_scale(
        np.asarray(gray, np.float32) / 255,
        scale_factor=_SIZE_STEP,
        step_ratio=max(1.0, _STRIDE * max(gray.size) / _SEARCH_SIDE),  # a small picture is searched in full
        min_size=(_SMALLEST_FACE, _SMALLEST_FACE),
        max_size=(side, side),
        min_neighbor_number=_VOTES,
    )
    zoom = max(picture.shape[:2]) / max(gray.size)
    faces: list[tuple[float, float, float]] = []
    for hit in sorted(hits, key=lambda hit: -hit["width"]):
        size = hit["width"] * zoom
        x, y = hit["c"] * zoom + size / 2, hit["r"] * zoom + size / 2
        # The cascade reports some faces twice, at two sizes.
        if all(max(abs(x - other_x), abs(y - other_y)) > other / 2 for other_x, other_y, other in faces):
            faces.append((x, y, size))
    return [centred_box(x, y, size * _MARGIN[0], size * _MARGIN[1], picture) for x, y, size in sorted(faces)]


@cache
def _cascade() -> feature.Cascade:
    return feature.Cascade(data.lbp_frontal_face_cascade_filename())
