"""No sum or tie may depend on where its arrays lie in memory."""

import numpy as np
import pytest

from benchmarks.solids import solids, turntable
from partwise_learner import ViewRecognizer
from partwise_learner.views import distances, encoding, maps, scoring

RNG = np.random.default_rng(0)
PLANE, VECTORS = 255 * RNG.random((61, 47), np.float32), RNG.random((25, maps.LENGTH), np.float32)
TWICE = np.vstack([VECTORS, VECTORS])  # every distance is a tie
ROWS = np.arange(len(TWICE))
GAPS = np.square(VECTORS[:, None] - VECTORS).sum(axis=2, dtype=float) / 100


def shifted(array, items):
    """A copy that starts so many items after a 64-byte boundary."""
    buffer = np.empty(array.nbytes + 64 + items * array.itemsize, np.uint8)
    start = -buffer.ctypes.data % 64 + items * array.itemsize
    copy = buffer[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def solve_in_place(overlaps, activity):
    return scoring.dposv(overlaps.T, activity, overwrite_a=True, overwrite_b=True)[1]


CASES = [
    (maps.find_window, PLANE),
    (maps.find_window, PLANE[:, :9]),
    (maps.resample, PLANE, (20.3, 31.1, 17.0, 25.0), maps.SIDE),
    (maps.edge_maps, PLANE[:47], PLANE[-47:] / 255),
    (maps.standardise, PLANE),
    (maps.describe, RNG.integers(0, 256, (51, 37, 3), np.uint8)),
    (encoding.retina, RNG.normal(size=(37, 2)), encoding.RETINA_SIDE, 2.0, 0.25),
    (distances.nearest_rows, TWICE, ROWS, VECTORS[0, : maps.GRAY_LENGTH], 0, scoring.NEIGHBOURS),
    (distances.distances_to, TWICE, ROWS, VECTORS[0, :37]),
    (distances.distances_among, TWICE, ROWS, maps.LENGTH),
    (scoring.gaussian, GAPS, 0.5),
    (solve_in_place, np.exp(-GAPS), np.exp(-GAPS[0] / 2)),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__name__)
def test_shifted_buffers_give_the_same_bits(case):
    function, *arguments = case
    results = set()
    for items in range(16):
        result = function(*(shifted(a, items) if isinstance(a, np.ndarray) else a for a in arguments))
        results.add(b"".join(np.asarray(part).tobytes() for part in result))
    assert len(results) == 1


@pytest.mark.parametrize("shape", [(16, 16), (102, 102)])
def test_equal_runs_on_a_stirred_heap_give_one_model(shape):
    """The arrays made inside a step cannot be shifted from outside, only jostled."""
    pairs = turntable(solids(3), range(0, 360, 60), side=48, colour=True)
    rng, litter, models = np.random.default_rng(0), [], set()
    for _ in range(20):
        recognizer = ViewRecognizer(shape=shape)
        for pair in pairs:
            litter = [*litter[1::2], *map(bytearray, rng.integers(16, 4096, 20).tolist())]
            recognizer.learn_one(*pair)
        models.add(recognizer.to_bytes())
    assert len(models) == 1
