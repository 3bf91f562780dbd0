"""Bit for bit: no result depends on where in memory its arrays lie."""

import ast
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

import partwise_learner
from partwise_learner import Learner, merge
from partwise_learner.regions.borders import knee
from scenes import scenes


class Arena:
    """Hands out copies that lie side by side, each `gap` items after the last."""

    def __init__(self, gap):
        self.memory, self.used, self.gap = np.zeros(2**23, np.uint8), 0, gap

    def copy(self, value):
        if isinstance(value, tuple):
            items = [self.copy(item) for item in value]
            return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
        if not isinstance(value, np.ndarray):
            return value
        start = (-(-self.used // value.itemsize) + self.gap) * value.itemsize
        self.used = start + value.nbytes
        placed = self.memory[start : self.used].view(value.dtype).reshape(value.shape)
        placed[...] = value
        return placed


def bits(value):
    return [bits(item) for item in value] if isinstance(value, tuple) else np.asarray(value).tobytes()


def copied(value):
    if isinstance(value, tuple):
        return type(value)(*map(copied, value)) if hasattr(value, "_fields") else tuple(map(copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def exercise():
    rng = np.random.default_rng(0)
    images = [np.roll(image, rng.integers(-9, 9), 1)[..., None] * [1, 0.7, 0.4] for image in scenes(60)]
    learners = Learner(), Learner()
    for number, image in enumerate(images):
        learners[number % 4 == 0].learn_one(image)
    return merge(learners).to_bytes()


def test_every_kernel_gives_the_same_bits_from_shifted_buffers():
    exercise()  # compiled now, since the recorders below would hide kernels from each other
    calls = defaultdict(list)

    def recorder(kernel):
        return lambda *arguments: calls[kernel].append(copied(arguments)) or kernel(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        for module in [each for name, each in sys.modules.items() if name.startswith("partwise_learner.")]:
            for name, value in list(vars(module).items()):
                if isinstance(value, Dispatcher):
                    patch.setattr(module, name, recorder(value))
        exercise()
    assert len(calls) > 30
    for kernel, recorded in calls.items():
        for arguments in recorded[-3:]:
            outcomes = []
            for gap in (0, 1, 3, 4, 1001):
                placed = Arena(gap).copy(arguments)
                outcomes.append(bits((kernel(*placed), placed)))
            assert all(outcome == outcomes[0] for outcome in outcomes), kernel


def test_equal_runs_give_one_model_whatever_else_is_in_memory():
    rng, litter, models = np.random.default_rng(0), [], set()
    for _ in range(6):
        litter += [np.empty(size, np.uint8) for size in rng.integers(1, 5000, 300)]
        del litter[::3]
        models.add(exercise())
    assert len(models) == 1


def test_the_knee_of_a_flat_topped_histogram_is_always_the_same():
    """Runs of bins with equal sums tie for the peak, and the first must win."""
    histogram = np.zeros(256, np.int64)
    histogram[10:15], histogram[60:65], histogram[65:200] = (7, 1, 9, 3, 11), (11, 3, 9, 1, 7), 1
    assert {knee(Arena(gap).copy(histogram)) for gap in range(16)} == {17}


def test_the_turning_toy_gives_one_model(data):
    def model():
        learner = Learner()
        learner.learn_many(sorted((data / "coil20" / "test" / "obj9").iterdir()))
        return learner.to_bytes()

    assert len({model() for _ in range(20)}) == 1


def test_a_function_whose_sums_may_be_reordered_writes_to_no_array():
    functions = [
        node
        for path in Path(partwise_learner.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.FunctionDef) and "summing" in map(ast.unparse, node.decorator_list)
    ]
    assert functions
    for function in functions:
        subscripts = [node for node in ast.walk(function) if isinstance(node, ast.Subscript)]
        assert not any(isinstance(node.ctx, ast.Store) for node in subscripts), function.name
