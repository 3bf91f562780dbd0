"""The canonical model: the consensus of the starts, ranked, with near-duplicates joined."""

from typing import NamedTuple

import numpy as np

from .. import art
from ..images.frame import Shape
from ..jit import kernel
from ..settings import FEATURES, Settings, spread_over
from . import consensus
from .features import AREA, CONTRAST, FAINT
from .nodes import MISFIT, SCATTER, TRIALS, WINS, Nodes

MAX_PARTS = 64
MAPPED = 25  # the most frequent regions of each scale, whose pixels are counted for the paper's figures
TWINS = 4

_PAPER_LIMITS = [8, 10, 10, 15]
_PAPER_LOOSENESS = 2.0  # its nodes match on less and wander further, so they are grouped more widely
_PAPER_FREQUENCY = 0.5
_COHERENCES, _BARS = (0.36, 0.46), (0.65, 0.22)
_OF_THE_BEST = 0.33  # beside a part that is always there, a much rarer one is the background's doing
_LEAST_TRIALS = 8
_DOUBT = 8  # how much a region's changes of size discredit its changes of place
_INCUMBENCY = 0.05  # keeps a part's id from passing between twins on noise
_ACROSS_SCALES = 1.5
_SIZES = (0.05, 0.0003)  # shares of the frame that suit the coarsest and the finest scale
_MISPLACED = 0.08  # what a twin forfeits for each scale by which it misses the one that suits its size


class Catalogue(NamedTuple):
    """Rows for the parts, best first, and then for the other frequent regions.

    Attributes
    ----------
    networks : (n,)
        The leading node's network: start × scales + scale.
    twins : (n, TWINS)
        The nodes, counted through all networks, that may find it: the leading one first; -1 for none.
    middles : (n, features)
    variation : (n,)
        The root-mean-square error of the matched regions' places, in pixels.
    trust : (n,)
        The share of that error which is the part's own movement, and not the segmentation's.
    record : (n, 2)
        How many images it has been sought in, and found in by any twin.
    since : (n,)
        The image count at which it became a part; -1 for a region that is not one.
    """

    ids: np.ndarray
    networks: np.ndarray
    twins: np.ndarray
    middles: np.ndarray
    frequency: np.ndarray
    salience: np.ndarray
    variation: np.ndarray
    trust: np.ndarray
    record: np.ndarray
    since: np.ndarray

    @classmethod
    def empty(cls) -> "Catalogue":
        whole, real, twins = np.zeros(0, np.int64), np.zeros(0), np.zeros((0, TWINS), np.int64)
        return cls(
            whole, whole, twins, np.zeros((0, len(FEATURES))), real, real, real, real, np.zeros((0, 2)), whole
        )

    def take(self, index: np.ndarray | slice) -> "Catalogue":
        return Catalogue(*(column[index] for column in self))

    def parts(self) -> "Catalogue":
        return self.take(slice(np.count_nonzero(self.since >= 0)))


def compile_catalogue(
    networks: list[Nodes],
    settings: Settings,
    shape: Shape,
    previous: Catalogue,
    images: int,
    coherence: float,
) -> Catalogue:
    """Rank the regions that the networks, start by start and scale by scale, agree on.

    `coherence` is how like their mean the aligned images are. Aligning unrelated images lines up a few of
    their regions by force, so in an incoherent stream a part must clear a higher bar.
    """
    old = previous.parts()
    regions, trials = _agreed(networks, settings, shape, old.ids)
    old_rows = rows_of(regions.ids, old.ids)
    scales, held = regions.networks % settings.scales, old_rows >= 0
    by_frequency = np.argsort(-regions.frequency * (trials >= min(_LEAST_TRIALS, images - 1)), kind="stable")
    if settings.adaptive:
        # The margin for sampling error keeps a lucky young node out.
        merit = regions.salience + _INCUMBENCY * held
        bar = max(np.interp(coherence, _COHERENCES, _BARS), _OF_THE_BEST * regions.salience.max(initial=0))
        sure = merit - 0.4 / np.sqrt(trials + 1) > bar
        chosen = np.flatnonzero(
            sure & (abs(regions.middles[:, CONTRAST] - 0.5) > FAINT) & (trials >= _LEAST_TRIALS)
        )
        suits = np.interp(-np.log(regions.middles[:, AREA] + 1e-9), -np.log(_SIZES), (0, settings.scales - 1))
        chosen = chosen[np.argsort((_MISPLACED * abs(scales - suits.round()) - merit)[chosen], kind="stable")]
        one = np.zeros(len(chosen), np.int64)
        groups = consensus.group(regions.middles[chosen], one, one, settings, shape, _ACROSS_SCALES)
        _join_twins(regions.twins, regions.frequency, regions.salience, chosen, groups.leaders)
        chosen = chosen[groups.heads]
        regions.record[:] = _LEAST_TRIALS * np.column_stack([np.ones(len(held)), regions.frequency])
        regions.record[held] = old.record[old_rows[held]]
        counted = regions.record[chosen, 1] / (regions.record[chosen, 0] + 1e-9)
        regions.frequency[chosen] = np.maximum(counted, regions.frequency[chosen])
    else:
        frequent = np.flatnonzero(regions.frequency >= _PAPER_FREQUENCY)
        chosen = _best_of_each_scale(frequent, scales, spread_over(_PAPER_LIMITS, settings.scales))
    chosen = chosen[np.argsort(-regions.salience[chosen], kind="stable")][
        : MAX_PARTS if settings.adaptive else None
    ]
    regions.since[chosen] = np.append(old.since, images)[old_rows[chosen]]
    mapped = _best_of_each_scale(by_frequency, scales, [MAPPED] * settings.scales)
    return regions.take(np.concatenate([chosen, mapped[regions.since[mapped] < 0]]))


@kernel
def rows_of(ids: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each id is among others, or -1."""
    rows = np.empty(len(ids), np.int64)
    for i in range(len(ids)):
        row = -1
        for other in range(len(among)):
            row = max(row, other if among[other] == ids[i] else -1)
        rows[i] = row
    return rows


@kernel
def note_found(record: np.ndarray, winners: np.ndarray, pace: tuple[float, float]) -> None:
    """Add one image to the catalogue's record."""
    weight, kept = pace
    for row in range(len(record)):
        record[row, 0] = record[row, 0] * kept + weight
        record[row, 1] = record[row, 1] * kept + weight * (winners[row] >= 0)


def _agreed(
    networks: list[Nodes], settings: Settings, shape: Shape, incumbents: np.ndarray
) -> tuple[Catalogue, np.ndarray]:
    """One row a group, best first, with its rates averaged over the starts; and how many images each saw."""
    nodes = Nodes(*(np.concatenate(column) for column in zip(*networks, strict=True)))
    numbers = np.repeat(np.arange(len(networks)), [len(network.ids) for network in networks])
    frequency, favour = nodes.frequency, _INCUMBENCY * (rows_of(nodes.ids, incumbents) >= 0)
    salience = nodes.salience if settings.adaptive else frequency
    order = np.argsort(-salience - favour, kind="stable")
    order = order[frequency[order] > 0]
    counts, middles = nodes.counts[order], art.network.centres(nodes.weights[order])
    owners, scales = np.divmod(numbers[order], settings.scales)
    looseness = 1.0 if settings.adaptive else _PAPER_LOOSENESS
    groups = consensus.group(middles, scales, owners, settings, shape, looseness, distinct=settings.adaptive)
    rates = groups.total(np.column_stack([frequency[order], salience[order]])) / (owners.max(initial=0) + 1)
    rates = np.minimum(rates, 1)
    totals, heads = groups.total(counts), order[groups.heads]
    twins = np.full((len(heads), TWINS), -1)
    twins[:, 0] = heads
    regions = Catalogue(
        *(nodes.ids[heads], numbers[heads], twins, groups.mean(middles, counts[:, WINS])),
        *(rates[:, 0], rates[:, 1], np.sqrt(totals[:, SCATTER] / totals[:, WINS])),
        np.maximum(1 - _DOUBT * totals[:, MISFIT] / (totals[:, SCATTER] + 1e-9), 0),
        *(np.zeros((len(heads), 2)), np.full(len(heads), -1)),
    )
    best = np.argsort(-regions.salience - favour[heads], kind="stable")
    return regions.take(best), nodes.counts[heads[best], TRIALS]


@kernel
def _join_twins(
    twins: np.ndarray, frequency: np.ndarray, salience: np.ndarray, chosen: np.ndarray, leaders: np.ndarray
) -> None:
    """A part is found by any of its twins, so it is at least as frequent and as salient as each."""
    counts = np.ones(len(chosen), np.int64)
    for index, leader in enumerate(leaders):
        part, twin = chosen[leader], chosen[index]
        if twin != part and counts[leader] < TWINS:
            twins[part, counts[leader]] = twins[twin, 0]
            frequency[part], salience[part] = (
                max(frequency[part], frequency[twin]),
                max(salience[part], salience[twin]),
            )
            counts[leader] += 1


def _best_of_each_scale(order: np.ndarray, scales: np.ndarray, limits: list[int]) -> np.ndarray:
    return np.concatenate([order[scales[order] == scale][:limit] for scale, limit in enumerate(limits)])
