"""Counts over months, which no test can wait for, and the numbers of resent matches."""

import contextlib
import itertools
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from partwise_daemon.store import spans
from partwise_daemon.store.record import Additions, Record
from partwise_daemon.store.repeats import Repeats
from partwise_daemon.wire.protocol import Selection

steps = st.one_of(st.integers(0, 3), st.integers(0, 5000), st.integers(-100_000, 5_000_000))
verdicts = st.tuples(steps, st.booleans(), st.sampled_from([True, False, None]), st.floats(-9, 9))


@given(st.lists(verdicts, min_size=1, max_size=80), st.integers(1, 100))
def test_joining_loses_no_verdict(stream, most):
    times = list(itertools.accumulate((step for step, *_ in stream), initial=1_700_000_000))[1:]
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Record(Path(folder), 2**20)) as record,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(spans, "KEPT", 2)
        for time, (_, learned, typical, score) in zip(times, stream, strict=True):
            record.add(Additions({("m", time, learned): spans.Tally.of(5, typical, score, -1.0)}))
            spans.join_old_spans(record, "m")
        counted = spans.count_verdicts(record, "m", Selection(), most).spans
        assert not spans.count_verdicts(record, "other", Selection(), most).spans

    assert len(counted) <= most
    assert all(one.start + one.seconds <= other.start for one, other in itertools.pairwise(counted))
    assert sum(span.typical + span.odd + span.unjudged for span in counted) == len(stream)
    for span in counted:
        own = [it for time, it in zip(times, stream, strict=True) if 0 <= time - span.start < span.seconds]
        kinds = [typical for _, _, typical, _ in own]
        assert (span.typical, span.odd, span.unjudged) == tuple(map(kinds.count, (True, False, None)))
        if scores := [score for _, _, typical, score in own if typical is not None]:
            expected = min(scores), sum(scores) / len(scores), max(scores), -1
            assert (span.low, span.mean, span.high, span.threshold) == pytest.approx(expected, abs=1e-9)


def test_a_long_run_keeps_its_latest_seconds_in_few_rows(tmp_path):
    with contextlib.closing(Record(tmp_path, 2**20)) as record:
        for first in range(0, 36_000, 10):
            record.add(Additions({("m", first + n, False): spans.Tally(odd=1) for n in range(10)}))
        assert record.run("SELECT count(*) FROM spans")[0][0] < 2500
        assert spans.count_verdicts(record, "m", Selection(), 300).odd == 36_000
        latest = spans.count_verdicts(record, "m", Selection(since=35_700), 300).spans
        assert [(span.start, span.seconds) for span in latest] == [(n, 1) for n in range(35_700, 36_000)]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 200))))
def test_a_match_is_a_repeat_only_if_it_came_before(requests):
    repeats = Repeats({})
    for count, request in enumerate(requests):
        assert repeats.has(*request) == (request in requests[:count])
        if not repeats.has(*request):
            repeats.add(*request)
