"""Where a part model's regions have been matched, pixel by pixel (section 8 of Perrin et al.)."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .errors import BadInput
from .model.learner import Learner
from .model.outlines import LEAST_SAMPLES, SHAPE_THRESHOLD
from .parts.catalogue import MAPPED
from .pose.grid import lattice


class MatchMaps(NamedTuple):
    """Maps of the model's frame. Parts are in the snapshot's order.

    Attributes
    ----------
    scales : (scales, height, width)
        How many of a scale's 25 most frequent regions cover each pixel, on average over the images.
        Regions that have only just become so frequent are left out.
    parts : (parts, height, width)
        The share of images in which each pixel lies in the region matched to each part. It is all zero
        for a new part that has not been matched since it was listed.
    """

    scales: np.ndarray
    parts: np.ndarray

    @property
    def shapes(self) -> np.ndarray:
        """Each part's mask, (parts, height, width): where its map reaches 60 % of its maximum."""
        peaks = self.parts.max(axis=(1, 2), keepdims=True)
        return (self.parts >= SHAPE_THRESHOLD * peaks) & (peaks > 0)


def match_maps(learner: Learner) -> MatchMaps:
    """The leading category's match-frequency maps, counted at half its frame's resolution.

    Examples
    --------
    >>> from skimage.data import lfw_subset
    >>> from partwise_learner import Learner
    >>> from partwise_learner.maps import match_maps
    >>> learner = Learner(shape=(64, 64))
    >>> learner.learn_many(lfw_subset()[:60])
    60
    >>> match_maps(learner).scales.shape
    (4, 64, 64)

    References
    ----------
    B. Perrin, N. Ahuja and N. Srinivasa, "Learning Multiscale Image Models of 2D Object Classes".
    """
    if not learner.categories or not (category := learner.categories[0]).counts.images:
        raise BadInput("the model is empty: it has matched no regions yet")
    frequency, (_, hits, samples) = category.finder.catalogue.frequency, category.pixel_maps
    # Counting starts when a region is first listed, so the counts give its shape but not its frequency.
    shares = hits * (frequency / np.maximum(samples, 1))[:, None, None]
    order = np.argsort(-frequency, kind="stable")
    order = order[samples[order] >= min(LEAST_SAMPLES, samples.max(initial=0) // 4)]
    totals = [
        shares[order[category.finder.scales[order] == scale][:MAPPED]].sum(axis=0)
        for scale in range(learner.settings.scales)
    ]
    finder, frame = category.finder, lattice(*category.shape, 1)
    first, stride = category.pixel_maps.lattice_of_hits(category.shape)
    places = [(frame - first).imag / stride, (frame - first).real / stride]
    holders = finder.wholes.holding(frame.ravel()).reshape(frame.shape)
    wholes = [(holders == row) * np.float32(share) for row, share in enumerate(finder.wholes.frequency)]

    def enlarged(maps: list[np.ndarray]) -> np.ndarray:
        full = [ndimage.map_coordinates(one, places, np.float32, order=1, mode="nearest") for one in maps]
        return np.array(full, np.float32).reshape(-1, *category.shape)

    details = enlarged(list(shares[finder.graph.details]))
    return MatchMaps(enlarged(totals), np.array([*wholes, *details], np.float32).reshape(-1, *category.shape))
