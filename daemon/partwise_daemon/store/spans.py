"""Verdicts counted over time: by the second near the present, and in ever wider spans before it."""

import itertools
import math
from dataclasses import astuple, dataclass
from typing import Self

from ..wire.protocol import Selection
from ..wire.replies import Span, VerdictCounts
from .sqlite_file import SqliteFile

TABLE = """
CREATE TABLE spans (
    model TEXT, seconds INTEGER, start INTEGER, learned INTEGER,
    images INTEGER, typical INTEGER, odd INTEGER, unjudged INTEGER,
    scored INTEGER, low REAL, high REAL, scores REAL, thresholds REAL,
    PRIMARY KEY (model, seconds, start, learned)) WITHOUT ROWID;
"""
KEPT = 500  # spans of each width, at least, before older ones are joined

_DAY = 86_400
# Each width divides the next, so that two spans are apart or one holds the other.
_STORED = (1, 10, 60, 600, 3600, _DAY, 30 * _DAY)
_SHOWN = (1, 5, 10, 30, 60, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, _DAY, 5 * _DAY)
_TOTALS = (
    "max(images), sum(typical), sum(odd), sum(unjudged), "
    "sum(scored), min(low), max(high), sum(scores), sum(thresholds)"
)
_ADDING = """
ON CONFLICT DO UPDATE SET images = max(images, excluded.images), typical = typical + excluded.typical,
    odd = odd + excluded.odd, unjudged = unjudged + excluded.unjudged, scored = scored + excluded.scored,
    low = min(low, excluded.low), high = max(high, excluded.high), scores = scores + excluded.scores,
    thresholds = thresholds + excluded.thresholds
"""


@dataclass(slots=True)
class Tally:
    """`scored` verdicts had a threshold; `scores` and `thresholds` are their sums."""

    images: int = 0
    typical: int = 0
    odd: int = 0
    unjudged: int = 0
    scored: int = 0
    low: float = math.inf
    high: float = -math.inf
    scores: float = 0.0
    thresholds: float = 0.0

    @classmethod
    def of(cls, images: int, typical: bool | None, score: float, threshold: float | None) -> Self:
        counts = images, typical is True, typical is False, typical is None
        if typical is None or threshold is None:
            return cls(*counts)
        return cls(*counts, 1, score, score, score, threshold)

    def add(self, other: "Tally") -> None:
        self.images = max(self.images, other.images)
        self.typical += other.typical
        self.odd += other.odd
        self.unjudged += other.unjudged
        self.scored += other.scored
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.scores += other.scores
        self.thresholds += other.thresholds

    def span(self, start: int, seconds: int) -> Span:
        counts = start, seconds, self.images, self.typical, self.odd, self.unjudged
        if not self.scored:
            return Span(*counts)
        mean = min(max(self.scores / self.scored, self.low), self.high)  # whatever the rounding
        return Span(*counts, self.low, mean, self.high, self.thresholds / self.scored)


Tallies = dict[tuple[str, int, bool], Tally]  # by model's id, second, and whether learned


def add_tallies(file: SqliteFile, tallies: Tallies) -> None:
    """Call within a transaction."""
    rows = [(*key, *astuple(tally)) for key, tally in tallies.items()]
    file.run_many(f"INSERT INTO spans VALUES (?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) {_ADDING}", rows)


def join_old_spans(file: SqliteFile, model: str) -> None:
    """Call within a transaction. Only whole wider spans are made, so none overlaps what is left."""
    for seconds, wider in itertools.pairwise(_STORED):
        own = f"FROM spans WHERE model = ?1 AND seconds = {seconds}"
        if oldest := file.run(
            f"SELECT DISTINCT start {own} ORDER BY start DESC LIMIT 1 OFFSET ?2", model, KEPT
        ):
            old, start = f"{own} AND start < {oldest[0][0] // wider * wider}", f"start / {wider} * {wider}"
            joined = f"SELECT model, {wider}, {start}, learned, {_TOTALS} {old} GROUP BY 3, 4"
            file.run(f"INSERT INTO spans {joined} {_ADDING}", model)
            file.run(f"DELETE {old}", model)


def count_verdicts(file: SqliteFile, model: str, wanted: Selection, most: int) -> VerdictCounts:
    """The spans that reach into the selected time, joined until they are at most so many."""
    chosen = """FROM spans WHERE model = ?1 AND (?2 IS NULL OR start + seconds > ?2)
        AND (?3 IS NULL OR start < ?3) AND (?4 IS NULL OR images <= ?4) AND (?5 IS NULL OR learned = ?5)"""
    values = model, wanted.since, wanted.until, wanted.at, wanted.learned
    widths = itertools.chain(_SHOWN, (_STORED[-1] * 2**doublings for doublings in itertools.count()))
    start = "start - start % max(seconds, ?6)"
    width = next(
        each
        for each in widths
        if file.run(f"SELECT count(DISTINCT {start}) {chosen}", *values, each)[0][0] <= most
    )
    joined: list[tuple[int, int, Tally]] = []
    grouped = f"SELECT {start}, max(max(seconds), ?6), {_TOTALS} {chosen} GROUP BY 1 ORDER BY 1"
    for first, seconds, *totals in file.run(grouped, *values, width):
        if joined and first < joined[-1][0] + joined[-1][1]:  # the clock was once set back
            joined[-1][2].add(Tally(*totals))
        else:
            joined.append((first, seconds, Tally(*totals)))
    return VerdictCounts([tally.span(first, seconds) for first, seconds, tally in joined])
