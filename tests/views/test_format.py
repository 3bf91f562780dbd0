"""What saved recognisers rely on. If a test here fails, add a format version and a migration."""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest

from partwise_learner import Points, ViewRecognizer
from partwise_learner.views import encoding, maps

POINTS = Points([(0, 0), (4, 1), (5, 3), (1, 2), (-2, 5)])


def fingerprint(vector):
    return np.sin(np.outer([1, 2, 3], np.arange(len(vector)) ** 2)) @ vector


def test_the_stored_names_and_defaults():
    arrays = ViewRecognizer().to_arrays()
    assert json.loads(arrays.pop("state").tobytes()) == {
        "settings": {
            "method": "rbf",
            "correspondence": True,
            "threshold": None,
            "max_labels": 500,
            "max_views": 40,
            "reservoir": 24,
            "shape": [112, 112],
            "seed": 0,
        },
        "images": 0,
        "frozen": False,
        "form": None,
        "labels": [],
        "calibration": {"width": 0.5, "threshold": 0.65},
        "stale": 0,
        "trend": {
            "named": [],
            "kept": [],
            "upsets": [],
            "settled": [],
            "converged": False,
            "drifting": False,
        },
    }
    assert {name: (array.dtype.str, array.shape) for name, array in arrays.items()} == {
        "vectors": ("<f4", (0, 0)),
        "owners": ("<i8", (0,)),
        "kept": ("|b1", (0,)),
        "thumbnails": ("|u1", (0, 32, 32)),
        "counts": ("<i8", (0, 2)),
    }


def test_views_are_described_as_in_format_1():
    y, x = np.mgrid[:60, :80]
    picture = np.dstack([x * y % 251, 200 * ((x - 30) ** 2 + (y - 25) ** 2 < 300), y // 7 * 20])
    ordered, unordered = (encoding.encode(POINTS, None, order).vector for order in (True, False))
    for vector, expected in [
        (maps.describe(picture.astype(np.uint8)), [1.86007, 0.79821, -0.31411]),
        (ordered, [-1.37652, -0.35116, -1.09124]),
        (unordered, [-1.03863, 0.00474, 0.22669]),
    ]:
        assert fingerprint(vector) == pytest.approx(expected, abs=1e-4)


def test_a_stored_model_scores_as_it_did():
    stored = Path(__file__).parents[1] / "stored/views-1.model.xz"
    recognizer = ViewRecognizer.from_bytes(lzma.decompress(stored.read_bytes()))
    vectors = recognizer.to_arrays()["vectors"]
    match = recognizer.match(encoding.View(POINTS, None, "images", (vectors[0] + 2 * vectors[-1]) / 3))
    assert match.scores == pytest.approx({"kite": 0.773846, "robot": 0.266897}, abs=1e-5)
    assert match.threshold == pytest.approx(0.6277, abs=1e-5)
