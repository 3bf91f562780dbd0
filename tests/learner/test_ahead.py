"""Work done ahead on other threads changes no result."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from partwise_learner import Learner
from partwise_learner.ahead import Errand
from partwise_learner.images import whole_frame
from partwise_learner.model.prepared import Prepared
from scenes import scenes


def test_a_consumer_does_later_errands_while_it_waits_and_each_keeps_its_own_error():
    begun, released = threading.Event(), threading.Event()

    def slow():
        begun.set()
        return released.wait(60)

    with ThreadPoolExecutor(1) as pool:
        first = Errand(pool, slow)
        begun.wait(60)
        later = [Errand(pool, work) for work in (lambda: 1 / 0, threading.get_ident, released.set)]
        assert first.result(later)
        assert later[1].result([]) == threading.get_ident()
        with pytest.raises(ZeroDivisionError):
            later[0].result([])


def test_a_model_is_the_same_with_no_work_ahead_or_with_stale_work():
    images = [whole_frame(image) for image in scenes(120)]
    usual, plain, stale = Learner(), Learner(), Learner()
    for start in range(0, len(images), 30):
        batch = images[start : start + 30]
        for image, prepared in [(image, stale.prepare(image)) for image in batch]:
            assert (
                usual.learn_one(image)
                == plain.learn(Prepared(image, plain.settings))
                == stale.learn(prepared)
            )
    assert usual.to_bytes() == plain.to_bytes() == stale.to_bytes()
