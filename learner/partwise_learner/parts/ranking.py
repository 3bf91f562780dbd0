"""Choosing the parts: the consensus of the starts, ranked, with near-duplicates joined."""

import numpy as np

from .. import art
from ..images.frame import Shape
from ..jit import kernel
from ..settings import Settings, spread_over
from . import consensus
from .catalogue import FINDERS, MAPPED, MAX_PARTS, Catalogue, rows_of
from .features import AREA, CONTRAST, FAINT
from .nodes import MISFIT, SCATTER, TRIALS, WINS, Nodes
from .rules import rules_of

_PAPER_LIMITS = [8, 10, 10, 15]  # parts a scale, as published
_PAPER_FREQUENCY = 0.5  # the least of a part, likewise

# The salience that a part needs at two coherences of the stream. Lower bars give more, and invent some.
_COHERENCES, _BARS = (0.36, 0.46), (0.65, 0.22)
_OF_THE_BEST = 0.42  # times its square: beside a part that is always there, a rare one is the background's
_SAMPLING_MARGIN = 0.4  # over the root of its trials; keeps a lucky young node out, and delays true ones
_LEAST_TRIALS = 8  # images, before a node's rates mean anything
_INCUMBENCY = 0.05  # salience; keeps a part's id from passing between duplicates on noise
_ACROSS_SCALES = 1.5  # the consensus's reach between scales, at which one part's outline differs more
_SIZES = (0.05, 0.0003)  # shares of the frame that suit the coarsest and the finest scale
_MISPLACED = 0.08  # the salience that a duplicate forfeits for each scale between it and the one that suits


def compile_catalogue(
    networks: list[Nodes],
    settings: Settings,
    shape: Shape,
    previous: Catalogue,
    images: int,
    coherence: float,
    named: np.ndarray,
) -> Catalogue:
    """Rank the regions that the networks, start by start and scale by scale, agree on.

    `coherence` is how like their mean the aligned images are. Aligning unrelated images lines up a few of
    their regions by force, so in an incoherent stream a part must clear a higher bar.
    Parts whose ids are `named` stay parts for as long as their nodes last.
    """
    old = previous.parts()
    regions, trials = _agreed(networks, settings, shape, old.ids)
    old_rows, scales = rows_of(regions.ids, old.ids), regions.networks % settings.scales
    by_frequency = np.argsort(-regions.frequency * (trials >= min(_LEAST_TRIALS, images - 1)), kind="stable")
    if rules_of(settings).against_chance:
        merit = regions.salience + _INCUMBENCY * (old_rows >= 0) + (rows_of(regions.ids, named) >= 0)
        chosen = _without_duplicates(
            regions, _salient(regions, merit, trials, coherence), merit, settings, shape
        )
        _carry_records(regions, chosen, old, old_rows)
        chosen = _best_first(regions, chosen)[:MAX_PARTS]
    else:
        frequent = np.flatnonzero(regions.frequency >= _PAPER_FREQUENCY)
        limits = spread_over(_PAPER_LIMITS, settings.scales)
        chosen = _best_first(regions, _best_of_each_scale(frequent, scales, limits))
    regions.since[chosen] = np.append(old.since, images)[old_rows[chosen]]
    mapped = _best_of_each_scale(by_frequency, scales, [MAPPED] * settings.scales)
    return regions.take(np.concatenate([chosen, mapped[regions.since[mapped] < 0]]))


def _salient(regions: Catalogue, merit: np.ndarray, trials: np.ndarray, coherence: float) -> np.ndarray:
    """The rows that surely beat chance by enough."""
    bar = max(np.interp(coherence, _COHERENCES, _BARS), _OF_THE_BEST * regions.salience.max(initial=0) ** 2)
    sure = merit - _SAMPLING_MARGIN / np.sqrt(trials + 1) > bar
    return np.flatnonzero(
        sure & (abs(regions.middles[:, CONTRAST] - 0.5) > FAINT) & (trials >= _LEAST_TRIALS)
    )


def _without_duplicates(
    regions: Catalogue, rows: np.ndarray, merit: np.ndarray, settings: Settings, shape: Shape
) -> np.ndarray:
    """One row for a region that several scales show. The others' nodes become its finders."""
    suits = np.interp(-np.log(regions.middles[:, AREA] + 1e-9), -np.log(_SIZES), (0, settings.scales - 1))
    misplacement = abs(regions.networks % settings.scales - suits.round())
    rows = rows[np.argsort((_MISPLACED * misplacement - merit)[rows], kind="stable")]
    one = np.zeros(len(rows), np.int64)
    groups = consensus.group(regions.middles[rows], one, one, settings, shape, _ACROSS_SCALES)
    _join_duplicates(regions.finders, regions.frequency, regions.salience, rows, groups.leaders)
    return rows[groups.heads]


def _carry_records(regions: Catalogue, rows: np.ndarray, old: Catalogue, old_rows: np.ndarray) -> None:
    """Old parts keep their record, new ones start from their node's rate, and frequencies follow."""
    regions.record[:] = _LEAST_TRIALS * np.column_stack([np.ones(len(old_rows)), regions.frequency])
    regions.record[old_rows >= 0] = old.record[old_rows[old_rows >= 0]]
    counted = regions.record[rows, 1] / (regions.record[rows, 0] + 1e-9)
    regions.frequency[rows] = np.maximum(counted, regions.frequency[rows])


def _best_first(regions: Catalogue, rows: np.ndarray) -> np.ndarray:
    return rows[np.argsort(-regions.salience[rows], kind="stable")]


def _agreed(
    networks: list[Nodes], settings: Settings, shape: Shape, incumbents: np.ndarray
) -> tuple[Catalogue, np.ndarray]:
    """One row a group, best first, with its rates averaged over the starts; and how many images each saw."""
    rules = rules_of(settings)
    nodes = Nodes.joined(networks)
    numbers = np.repeat(np.arange(len(networks)), [len(network.ids) for network in networks])
    frequency, favour = nodes.frequency, _INCUMBENCY * (rows_of(nodes.ids, incumbents) >= 0)
    salience = nodes.salience if rules.against_chance else frequency
    order = np.argsort(-salience - favour, kind="stable")
    order = order[frequency[order] > 0]
    counts, middles = nodes.counts[order], art.network.centres(nodes.weights[order])
    owners, scales = np.divmod(numbers[order], settings.scales)
    # Recruiting has dropped a start's duplicates, so those of its nodes that remain are different regions.
    groups = consensus.group(
        middles, scales, owners, settings, shape, rules.agreement_reach, distinct=rules.recruits
    )
    rates = groups.total(np.column_stack([frequency[order], salience[order]])) / (owners.max(initial=0) + 1)
    rates = np.minimum(rates, 1)
    totals, heads = groups.total(counts), order[groups.heads]
    finders = np.full((len(heads), FINDERS), -1)
    finders[:, 0] = heads
    regions = Catalogue(
        *(nodes.ids[heads], numbers[heads], finders, groups.mean(middles, counts[:, WINS])),
        *(rates[:, 0], rates[:, 1], np.sqrt(totals[:, SCATTER] / totals[:, WINS])),
        np.maximum(1 - rules.size_penalty * totals[:, MISFIT] / (totals[:, SCATTER] + 1e-9), 0),
        *(np.zeros((len(heads), 2)), np.full(len(heads), -1)),
    )
    best = np.argsort(-regions.salience - favour[heads], kind="stable")
    return regions.take(best), nodes.counts[heads[best], TRIALS]


@kernel
def _join_duplicates(
    finders: np.ndarray, frequency: np.ndarray, salience: np.ndarray, chosen: np.ndarray, leaders: np.ndarray
) -> None:
    """A part is found by any of its duplicates, so it is at least as frequent and as salient as each."""
    counts = np.ones(len(chosen), np.int64)
    for index, leader in enumerate(leaders):
        part, duplicate = chosen[leader], chosen[index]
        if duplicate != part and counts[leader] < FINDERS:
            finders[part, counts[leader]] = finders[duplicate, 0]
            frequency[part], salience[part] = (
                max(frequency[part], frequency[duplicate]),
                max(salience[part], salience[duplicate]),
            )
            counts[leader] += 1


def _best_of_each_scale(order: np.ndarray, scales: np.ndarray, limits: list[int]) -> np.ndarray:
    return np.concatenate([order[scales[order] == scale][:limit] for scale, limit in enumerate(limits)])
