"""What a user could run instead of our learning step. Each peer takes a (h, w) uint8 image."""

from functools import cache

import higra
import numpy as np
from artlib import FuzzyART
from skimage import measure, segmentation

_pixel_graph = cache(higra.get_4_adjacency_graph)


def _four_cuts(hierarchy, image, levels):
    graph = _pixel_graph(image.shape)
    tree, altitudes = hierarchy(
        graph, higra.weight_graph(graph, image.astype(float), higra.WeightFunction.L1)
    )
    return [higra.labelisation_horizontal_cut_from_threshold(tree, altitudes, level) for level in levels]


def quasi_flat_zones(image):
    return _four_cuts(higra.quasi_flat_zone_hierarchy, image, (2, 4, 8, 16))


def watershed(image):
    return _four_cuts(higra.watershed_hierarchy_by_area, image, image.size // np.array([500, 200, 80, 30]))


class Assembled:
    """At each of four scales: scikit-image's segmentation and region properties, and an artlib network."""

    def __init__(self):
        self.networks = {scale: FuzzyART(rho=0.9, alpha=0.001, beta=0.1) for scale in (400, 150, 60, 20)}

    def __call__(self, image):
        for scale, network in self.networks.items():
            regions = measure.regionprops(segmentation.felzenszwalb(image, scale=scale, min_size=10) + 1)
            rows = np.array(
                [
                    (each.area / image.size, *np.divide(each.centroid, image.shape), each.eccentricity)
                    for each in regions
                ]
            )
            network.partial_fit(np.hstack([rows, 1 - rows]))
