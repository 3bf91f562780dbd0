"""From pixels to candidate regions: segmentation tree, moments, adjacency, merge test and hypotheses."""

from .borders import Borders, find_borders
from .hypotheses import Hypotheses, make_hypotheses
from .tree import RegionTree, region_tree

__all__ = ["Borders", "Hypotheses", "RegionTree", "find_borders", "make_hypotheses", "region_tree"]
