"""The charts' arithmetic, over stretches of time that a test of the page cannot wait for."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from partwise_clients.dashboard.address import Address
from partwise_clients.dashboard.text import percent
from partwise_clients.dashboard.timeline import timeline_charts
from partwise_daemon.wire.replies import Span

COUNTS = st.integers(0, 10**6)
SCORES = st.floats(-1000, 10, allow_subnormal=False)


@st.composite
def records(draw):
    spans, end = [], 1_700_000_000
    for seconds in draw(st.lists(st.sampled_from([1, 5, 60, 3600, 30 * 86_400]), min_size=1, max_size=20)):
        start = end + seconds * draw(st.integers(0, 20))
        typical, odd, unjudged = draw(st.tuples(COUNTS, COUNTS, COUNTS).filter(any))
        scores = [*sorted(draw(st.tuples(SCORES, SCORES, SCORES))), draw(SCORES)] if typical + odd else []
        spans.append(Span(start, seconds, 0, typical, odd, unjudged, *scores))
        end = start + seconds
    return spans


@given(records())
def test_each_bar_counts_just_the_verdicts_that_it_links_to(spans):
    counts, _, _ = charts = timeline_charts(spans, Address("line"))
    covered = []
    for bar in (block for block in counts.blocks if block.link):
        since, until = map(int, re.findall(r"\d+", bar.link))
        held = [span for span in spans if since <= span.start < until]
        assert f"; {sum(it.odd for it in held):,} odd, {sum(it.typical for it in held):,} typical" in bar.tip
        covered += held
    assert covered == spans
    for chart in charts:
        assert 1 <= len(chart.x.ticks) <= 5
        assert all(block.width > 0 and block.height >= 0 for block in chart.blocks)


def test_bars_and_the_rate_are_as_high_as_their_figures_and_a_wild_score_flattens_nothing():
    spans = [Span(100, 1, 0, 30, 10, 0, -900, -1, 2, -2), Span(101, 1, 0, 0, 20, 0, -5, -4, -3, -2)]
    counts, rate, scores = timeline_charts(spans, Address("line"))
    heights = [block.height * counts.y.high / 100 for block in counts.blocks if not block.link]
    assert heights == pytest.approx([10, 30, 20])
    assert rate.lines[0].path == "M25 75 75 0"
    assert scores.y.ticks[0] == (-10, "≤-10")


def test_a_rare_reject_is_not_rounded_away():
    assert [percent(share) for share in (0, 1e-6, 0.25, 1 - 1e-6, 1)] == [
        *("0.0%", "<0.1%", "25.0%", ">99.9%", "100.0%")
    ]
