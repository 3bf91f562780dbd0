"""The figures of an evaluation, from matches whose right answers can be counted by hand."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partwise_learner import BadInput, Failure, Match
from partwise_learner.evaluation import auroc, evaluate
from partwise_learner.results import Pose


def match(score, threshold=0.0, typical=None, reason=None):
    typical = typical if threshold is None else score >= threshold
    return Match(None, (8, 8), 50, score, typical, Pose(0, 0, 1, 0), [], [], [], [], threshold, reason)


def test_hits_and_false_alarms_now_and_at_other_rates():
    good = [match(score) for score in range(-2, 98)]
    odd = {"dent": [match(-9), match(-0.5), match(2.5)], "stain": [match(17.5), match(200)]}
    result = evaluate(good, odd)
    assert (result.hits, result.false_alarms) == (0.4, 0.02)
    assert result.auroc == pytest.approx((100 + 98 + 95 + 80 + 0) / 500)
    assert [(point.rate, point.false_alarms, point.hits) for point in result.rates] == [
        (0.01, 0.01, 0.2),
        (0.02, 0.02, 0.4),
        (0.05, 0.05, 0.6),
        (0.1, 0.1, 0.6),
        (0.2, 0.2, 0.8),
    ]
    assert result.best_hits == 0.6
    assert [(group.images, group.flagged) for group in result.faults.values()] == [(3, 2), (2, 0)]
    assert result.faults["stain"].auroc == pytest.approx(0.4)
    assert [(it.fault, it.index) for it in result.worst_misses] == [("stain", 1), ("stain", 0), ("dent", 2)]
    assert [it.match.score for it in result.worst_false_alarms] == [-2, -1]


def test_categories_with_different_thresholds_are_ranked_by_margin():
    result = evaluate([match(-5, -6), match(0, -1)], {"odd": [match(-7, -6), match(-2, -1)]})
    assert (result.auroc, result.hits, result.false_alarms) == (1, 1, 0)


def test_an_image_with_no_verdict_is_neither_a_hit_nor_ranked():
    unjudged, blank = match(-50, None, reason="too new"), match(9, None, typical=False)
    result = evaluate([match(1), match(-3), unjudged], {"odd": [blank, unjudged]})
    assert (result.auroc, result.hits, result.false_alarms) == (1, 0.5, pytest.approx(1 / 3))
    assert result.no_verdict == {"too new": 2} and result.good.unjudged == 1 and not result.worst_misses
    json.dumps(result.to_dict(), allow_nan=False)

    result = evaluate([unjudged], {"odd": [blank, unjudged]})
    assert (result.auroc, result.best_hits, result.rates) == (None, None, [])


def test_what_cannot_be_evaluated_is_refused():
    for good, odd in ([], {"a": [match(1)]}), ([match(1)], {}), ([match(1)], {"a": []}):
        with pytest.raises(BadInput, match="one good image and one odd"):
            evaluate(good, odd)
    with pytest.raises(BadInput, match="cut short"):
        evaluate([match(1)], {"a": [Failure("a.png", "cut short")]})


scores = st.lists(st.integers(-3, 3).map(float), min_size=1, max_size=12).map(np.array)


@given(scores, scores)
def test_auroc_is_the_share_of_pairs_in_the_right_order(good, odd):
    assert auroc(good, odd) == pytest.approx(np.mean((good[:, None] > odd) + 0.5 * (good[:, None] == odd)))


def test_it_needs_no_numba():
    code = "import sys, partwise_learner.evaluation; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
