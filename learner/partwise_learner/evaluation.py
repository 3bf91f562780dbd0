"""How well a model's verdicts part good images from odd ones. Nothing here needs Numba."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest

import numpy as np

from .errors import BadInput
from .results import Match, Result

RATES = (0.01, 0.02, 0.05, 0.1, 0.2)
BEST_RATE = 0.05
NEAR = 0.03  # of a picture's width, within which its hottest pixel points at the fault
WORST = 6  # mistakes of each sort; a row of them fits a figure


class Group(Result, frozen=True):
    """The good images, or those with one kind of fault.

    `flagged` of its `images` are called odd, and `unjudged` have no verdict. `margins` holds each image's
    score less its threshold, in order, or None where it has no verdict. `auroc` is against the good images.
    """

    images: int
    flagged: int
    unjudged: int
    auroc: float | None
    margins: list[float | None]


class OperatingPoint(Result, frozen=True):
    """What would come of moving every threshold by `shift`, to call at most `rate` of the good images odd."""

    rate: float
    shift: float
    false_alarms: float
    hits: float


class Mistake(Result, frozen=True):
    """A wrong verdict on image number `index` of a kind of `fault`, or of the good ones if that is None."""

    fault: str | None
    index: int
    margin: float
    match: Match


class PixelFigures(Result, frozen=True):
    """How well the anomaly maps of so many odd `images` agree with their masks.

    `auroc` is how often a faulty pixel is hotter than a sound one, among all of theirs. `pointed` is the
    share of them whose hottest pixel lies within 3 % of the picture's width of the fault.
    """

    images: int
    auroc: float
    pointed: float


class Evaluation(Result, frozen=True):
    """`hits` and `false_alarms` are the shares of all odd and of all good images that are called odd.

    An image with no verdict is therefore neither a hit nor a false alarm. It has no rank either, so `auroc`
    is of the others, and None if no good or no odd image has a verdict; `rates` is then empty.
    `no_verdict` counts such images by reason. The worst mistakes come first. `pixels` needs masks.
    """

    auroc: float | None
    hits: float
    false_alarms: float
    good: Group
    faults: dict[str, Group]
    rates: list[OperatingPoint]
    no_verdict: dict[str, int]
    worst_misses: list[Mistake]
    worst_false_alarms: list[Mistake]
    pixels: PixelFigures | None = None

    @property
    def best_hits(self) -> float | None:
        """The hits of the threshold that calls 5 % of these good images odd."""
        return next((point.hits for point in self.rates if point.rate == BEST_RATE), None)


def evaluate(
    good: Iterable[Match],
    odd: Mapping[str, Iterable[Match]],
    masks: Mapping[str, Iterable[np.ndarray | None]] | None = None,
) -> Evaluation:
    """Judge a model by its matches of good images, and of odd ones by kind of fault.

    Each category has its own threshold, so images are ranked by their margin over it, not by their score.

    Parameters
    ----------
    good : matches
        Of good images that the model has not learned.
    odd : dict of str to matches
        Of odd images, by kind of fault.
    masks : dict of str to arrays, optional
        For each match of a kind of fault, None or a (height, width) array that is true where the fault is.
        Those matches need their `anomaly_map`.

    Examples
    --------
    >>> from skimage.data import lfw_subset
    >>> from partwise_learner import Learner
    >>> from partwise_learner.evaluation import evaluate
    >>> faces = lfw_subset()[:100]
    >>> learner = Learner()
    >>> learner.learn_many(faces[:60])
    60
    >>> good, turned = learner.match_many(faces[80:]), learner.match_many(faces[80:, ::-1])
    >>> evaluation = evaluate(good, {"upside down": turned})
    >>> evaluation.auroc > 0.9, evaluation.faults["upside down"].images
    (True, 20)
    """
    matches: dict[str | None, list[Match]] = {None: list(good)}
    matches.update((fault, list(group)) for fault, group in odd.items())
    every = [match for group in matches.values() for match in group]
    if not 0 < len(matches[None]) < len(every):
        raise BadInput("an evaluation needs at least one good image and one odd one")
    for match in every:
        if not isinstance(match, Match):
            raise BadInput(f"only a part model's matches can be evaluated, not {match!r:.200}")

    # A picture can be odd with no threshold to go by, as a blank one is. It ranks under all others.
    floor = min([0.0, *(match.score - match.threshold for match in every if match.threshold is not None)]) - 1
    margins = {fault: np.array([_margin(each, floor) for each in group]) for fault, group in matches.items()}
    of_good, of_odd = margins[None], np.concatenate([margins[fault] for fault in odd])
    overall = auroc(of_good, of_odd)
    reasons = [str(match.reason) for match in every if match.typical is None]
    mistakes = [
        Mistake(fault, index, float(margins[fault][index]), match)
        for fault, group in matches.items()
        for index, match in enumerate(group)
        if match.typical is (fault is not None)
    ]
    mistakes.sort(key=lambda mistake: -abs(mistake.margin))
    return Evaluation(
        auroc=overall,
        hits=float(np.mean(of_odd < 0)),
        false_alarms=float(np.mean(of_good < 0)),
        good=_group(of_good, None),
        faults={fault: _group(margins[fault], auroc(of_good, margins[fault])) for fault in odd},
        rates=[] if overall is None else [_at_rate(of_good, of_odd, rate) for rate in RATES],
        no_verdict={reason: reasons.count(reason) for reason in dict.fromkeys(reasons)},
        worst_misses=[mistake for mistake in mistakes if mistake.fault is not None][:WORST],
        worst_false_alarms=[mistake for mistake in mistakes if mistake.fault is None][:WORST],
        pixels=pixel_figures(
            pair for fault in masks or {} for pair in _with_masks(matches.get(fault, []), masks[fault])
        )
        if masks
        else None,
    )


def pixel_figures(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> PixelFigures | None:
    """Of (heat, mask) pairs, where no heat is negative. None without both faulty and sound pixels."""
    counts, pointed = np.zeros((2, 2**15)), []
    for heat, mask in pairs:
        if mask.any():
            levels = heat.astype(np.float16).view(np.int16)  # which rank as the heat does, in bounded memory
            counts += [np.bincount(levels[cells], minlength=2**15) for cells in (~mask, mask)]
            (y, x), (rows, columns) = np.unravel_index(heat.argmax(), heat.shape), np.nonzero(mask)
            pointed.append(np.hypot(rows - y, columns - x).min() <= NEAR * heat.shape[1])
    sound, faulty = counts
    if not (sound.any() and faulty.any()):
        return None
    area = faulty @ (sound.cumsum() - sound / 2) / (faulty.sum() * sound.sum())
    return PixelFigures(len(pointed), float(area), float(np.mean(pointed)))


def _with_masks(
    matches: list[Match], masks: Iterable[np.ndarray | None]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for match, mask in zip_longest(matches, masks, fillvalue=...):
        if not isinstance(match, Match) or mask is ...:
            raise BadInput("masks needs one entry for each match of its kind of fault")
        if mask is None:
            continue
        if not match.anomaly_map:
            raise BadInput("pixel figures need matches made with anomaly_map=True")
        if np.shape(mask) != match.source_shape:
            raise BadInput(
                f"{match.source or 'an image'} is {match.source_shape}, but its mask is {np.shape(mask)}"
            )
        yield np.asarray(match.anomaly_map), np.asarray(mask) > 0


def auroc(good: np.ndarray, odd: np.ndarray) -> float | None:
    """How often a good score is above an odd one. A tie counts half, and NaN is left out."""
    good, odd = _ranked(good), _ranked(odd)
    if not (len(good) and len(odd)):
        return None
    return float(np.mean(odd.searchsorted(good, "left") + odd.searchsorted(good, "right")) / (2 * len(odd)))


def _ranked(scores: np.ndarray) -> np.ndarray:
    return np.sort(scores[~np.isnan(scores)])


def _margin(match: Match, floor: float) -> float:
    if match.typical is None:
        return math.nan
    return floor if match.threshold is None else match.score - match.threshold


def _group(margins: np.ndarray, area: float | None) -> Group:
    listed = [None if math.isnan(margin) else margin for margin in margins.tolist()]
    return Group(len(listed), int(np.sum(margins < 0)), listed.count(None), area, listed)


def _at_rate(good: np.ndarray, odd: np.ndarray, rate: float) -> OperatingPoint:
    ranked = _ranked(good)
    shift = float(ranked[int(rate * len(ranked))])
    return OperatingPoint(rate, shift, float(np.mean(good < shift)), float(np.mean(odd < shift)))
