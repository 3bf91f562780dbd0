"""The canonical model: the consensus of the starts, ranked, with near-duplicates removed."""

from typing import NamedTuple

import numpy as np

from .. import art
from ..images.frame import Shape
from . import consensus
from .nodes import MISFIT, SCATTER, TRIALS, WINS, Nodes
from .settings import FEATURES, Settings, spread_over

MAX_PARTS = 64
MAPPED = 25  # the most frequent regions of each scale, whose pixels are counted for the paper's figures

_PAPER_LIMITS = [8, 10, 10, 15]
_PAPER_FREQUENCY = 0.5
_COHERENCES, _BARS = (0.36, 0.46), (0.65, 0.22)
_LEAST_TRIALS = 8
_DOUBT = 8  # how much a region's changes of size discredit its changes of place
_INCUMBENCY = 0.05  # keeps a part's id from passing between twins on noise
_ACROSS_SCALES = 1.5
_FINENESS = 0.06  # of two twins, the finer must be this much more salient a scale


class Catalogue(NamedTuple):
    """Rows for the parts, best first, and then for the other frequent regions.

    Attributes
    ----------
    networks, rows : (n,)
        The leading node, whose match is the part's. A network's number is start × scales + scale.
    middles : (n, features)
    variation : (n,)
        The root-mean-square error of the matched regions' places, in pixels.
    trust : (n,)
        The share of that error which is the part's own movement, and not the segmentation's.
    since : (n,)
        The image count at which it became a part; -1 for a region that is not one.
    """

    ids: np.ndarray
    networks: np.ndarray
    rows: np.ndarray
    middles: np.ndarray
    frequency: np.ndarray
    salience: np.ndarray
    variation: np.ndarray
    trust: np.ndarray
    since: np.ndarray

    @classmethod
    def empty(cls) -> "Catalogue":
        whole, real = np.zeros(0, np.int64), np.zeros(0)
        return cls(whole, whole, whole, np.zeros((0, len(FEATURES))), real, real, real, real, whole)

    def take(self, index: np.ndarray | slice) -> "Catalogue":
        return Catalogue(*(column[index] for column in self))

    def parts(self) -> "Catalogue":
        return self.take(slice(int((self.since >= 0).sum())))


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
    incumbents = dict(zip(previous.ids.tolist(), previous.since.tolist(), strict=True))
    regions, trials = _agreed(networks, settings, shape, previous.parts().ids)
    since = np.array([incumbents.get(id_, -1) for id_ in regions.ids.tolist()], np.int64)
    scales = regions.networks % settings.scales
    if settings.adaptive:
        bar = np.interp(coherence, _COHERENCES, _BARS)
        # The margin for sampling error keeps a lucky young node out.
        sure = regions.salience - 0.7 / np.sqrt(trials + 1) > bar - _INCUMBENCY * (since >= 0)
        chosen = np.flatnonzero(sure & (trials >= _LEAST_TRIALS))
        chosen = chosen[
            np.argsort(
                _FINENESS * scales[chosen] - regions.salience[chosen] - _INCUMBENCY * (since[chosen] >= 0),
                kind="stable",
            )
        ]
        one = np.zeros(len(chosen), np.int64)
        chosen = chosen[
            consensus.group(regions.middles[chosen], one, one, settings, shape, _ACROSS_SCALES).heads
        ]
        chosen = chosen[:MAX_PARTS]
    else:
        frequent = np.flatnonzero(regions.frequency >= _PAPER_FREQUENCY)
        chosen = _best_of_each_scale(frequent, scales, spread_over(_PAPER_LIMITS, settings.scales))
    chosen = chosen[np.argsort(-regions.salience[chosen], kind="stable")]
    regions.since[chosen] = np.where(since[chosen] < 0, images, since[chosen])
    by_frequency = np.argsort(-regions.frequency * (trials >= min(_LEAST_TRIALS, images - 1)), kind="stable")
    mapped = _best_of_each_scale(by_frequency, scales, [MAPPED] * settings.scales)
    return regions.take(np.concatenate([chosen, mapped[regions.since[mapped] < 0]]))


def _agreed(
    networks: list[Nodes], settings: Settings, shape: Shape, incumbents: np.ndarray
) -> tuple[Catalogue, np.ndarray]:
    """One row a group, best first, with its rates averaged over the starts; and how many images each saw."""
    nodes = Nodes(*(np.concatenate(column) for column in zip(*networks, strict=True)))
    sizes = [len(network.ids) for network in networks]
    numbers = np.repeat(np.arange(len(networks)), sizes)
    rows = np.arange(len(numbers)) - (np.cumsum(sizes) - sizes)[numbers]
    salience = nodes.salience if settings.adaptive else nodes.frequency
    order = np.argsort(-salience - _INCUMBENCY * np.isin(nodes.ids, incumbents, kind="sort"), kind="stable")
    order = order[nodes.counts[order, WINS] > 0]
    counts, middles = nodes.counts[order], art.network.centres(nodes.weights[order])
    owners, scales = np.divmod(numbers[order], settings.scales)
    groups = consensus.group(middles, scales, owners, settings, shape)
    rates = groups.total(np.column_stack([nodes.frequency[order], salience[order]])) / (
        owners.max(initial=0) + 1
    )
    totals, heads = groups.total(counts), order[groups.heads]
    regions = Catalogue(
        *(nodes.ids[heads], numbers[heads], rows[heads], groups.mean(middles, counts[:, WINS])),
        *(rates[:, 0], rates[:, 1], np.sqrt(totals[:, SCATTER] / totals[:, WINS])),
        np.clip(1 - _DOUBT * totals[:, MISFIT] / (totals[:, SCATTER] + 1e-9), 0, 1),
        np.full(len(heads), -1),
    )
    best = np.argsort(
        -regions.salience - _INCUMBENCY * np.isin(regions.ids, incumbents, kind="sort"), kind="stable"
    )
    return regions.take(best), nodes.counts[heads[best], TRIALS]


def _best_of_each_scale(order: np.ndarray, scales: np.ndarray, limits: list[int]) -> np.ndarray:
    return np.concatenate([order[scales[order] == scale][:limit] for scale, limit in enumerate(limits)])
