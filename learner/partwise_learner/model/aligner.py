"""Laying a category's frame on a picture: first coarsely, by the detector, then finely, by the template."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..appearance.aligned import Appearance, aligned
from ..images import Shape
from ..parts.features import measure
from ..pose import detector
from ..pose.carrying import Carry
from ..pose.coarse import CELLS, GLANCE_CELLS, coarse_grid
from ..pose.detector import Detector, Placement
from ..pose.extent import Way, carried_bounds, object_cells, relevance_of
from ..pose.grid import grid_for, identity, lattice
from ..pose.sampling import warped
from ..pose.search import Search, align
from ..pose.template import Template
from ..pose.usual import SIZE_STEP, TURNS, UsualPoses
from ..results import Box
from .prepared import Prepared, View

_SLACK, _WIDE_SLACK = 2, 4  # coarse cells that are searched round the usual places, and when that has failed
_ONE_SIZE, _WIDE_SIZES = (SIZE_STEP ** np.arange(-steps, steps + 1) for steps in (0, 3))


class Alignment(NamedTuple):
    """A view, and the warp that lays the template on it. `information` is the warp's precision."""

    view: View
    warp: np.ndarray
    information: np.ndarray

    @property
    def placement(self) -> Placement:
        """Of the frame on the picture, with the warp's shift, size and tilt."""
        centre, zoom = self.view.placement
        return Placement(centre + zoom * self.warp.item(0), zoom * self.warp.item(1))

    def in_source(self, basis: np.ndarray) -> np.ndarray:
        """The caller's x + iy for the frame's places that have this basis."""
        return self.view.in_source(warped(self.warp, basis) - self.view.corner)


class Aligner:
    """A frame, and all that is known of where its object lies.

    A frame that is `cropped` holds the object and a margin. Any other holds the whole picture.
    `glance` is a detector with a quarter of the cells, for a first pass over a scene.
    """

    def __init__(self, shape: Shape, *, cropped: bool = False, moves: bool = True) -> None:
        self.shape, self.grid, self.cropped, self._moves = shape, grid_for(shape), cropped, moves
        self.template, self.detector = Template.empty(self.grid), Detector.empty(shape)
        self.glance, self.poses = Detector.empty(shape, GLANCE_CELLS), UsualPoses.empty()
        self.coarse_side, self.glance_side = (coarse_grid(shape, cells)[1] for cells in (CELLS, GLANCE_CELLS))
        self.cover(np.ones(self.grid.cells, bool))
        self.prepare()

    def prepare(self) -> None:
        """Work out what every picture needs of the template."""
        self.search = Search.of(self.template, self.grid)
        self._aligns = self._moves and bool(self.template.filters[1].any())

    def cover(self, covered: np.ndarray) -> None:
        """Take these cells of the grid to be the object's. Its `extent` is the places of the outer ones."""
        self.covered, self.relevance = covered, relevance_of(covered)
        self.extent = lattice(*self.grid.cells, self.grid.cell)[covered & ~ndimage.binary_erosion(covered)]

    def box(self, way: Way) -> Box:
        """Round the object, where the frame's x + iy is the pixel centre origin + x across + y down."""
        (low, high), margin = carried_bounds(self.extent, way), abs(way[1]) * self.grid.cell / 2
        size = high - low + 2 * margin * (1 + 1j)
        return low.real - margin + 0.5, low.imag - margin + 0.5, size.real, size.imag

    @property
    def searches(self) -> bool:
        """Whether the object is usually elsewhere than where the whole picture puts it."""
        return self.cropped or self.poses.turning

    def scan(self, picture: Prepared, *, widely: bool = False) -> tuple[float, Placement]:
        """The detector's best response among the usual poses or, `widely`, among all."""
        poses, (height, width) = self.poses, picture.gray.shape
        centre, zoom = poses.placement(picture.side) if self.cropped else picture.fitted(self.shape)
        if not (self._moves and self.detector.ready):
            return 0.0, Placement(centre, zoom)
        turns, sizes, reach = poses.turns, _ONE_SIZE, 0j
        if self.cropped:
            sizes, reach = (
                (_WIDE_SIZES, complex(width, height) / 2)
                if widely
                else (poses.sizes, poses.reach(picture.side))
            )
        if widely and not self.cropped:
            turns = TURNS
        side = self.coarse_side * abs(zoom)
        cells = [
            math.ceil(min(far, max(height, width) / 2) / side) + (_WIDE_SLACK if widely else _SLACK)
            for far in (reach.imag, reach.real)
        ]
        down, across = cells if len(turns) == 1 else (max(cells),) * 2
        steps = np.outer(side * sizes, turns).ravel()
        response, place, step = detector.best(
            picture.coarse(side), self.detector.filter, centre, steps, (down, across)
        )
        return response, Placement(place, step / self.coarse_side)

    def align(self, picture: Prepared, placement: Placement | None) -> Alignment:
        """The fine search, from a placement or on the whole picture."""
        view = picture.view(self.shape, placement)
        if picture.useless or not self._aligns:
            return Alignment(view, identity(), self.template.information)
        if (ahead := view.foresight) and ahead.search is self.search:
            return Alignment(view, ahead.warp, ahead.information)
        return Alignment(view, *align(self.search, view.edges))

    def work_ahead(self, picture: Prepared) -> None:
        """Do what can be done before a picture's turn. It is only a guess, so the model may be changing."""
        if self.searches:
            return
        if self._aligns:
            picture.work_ahead(self.shape, self.search)
        else:
            _ = picture.view(self.shape).regions

    def appearance(self, alignment: Alignment) -> Appearance:
        """The aligned image, with zeros in the cells that lie outside it."""
        view, warp, _ = alignment
        if ahead := view.foreseen(warp):
            return ahead.appearance
        return Appearance(*aligned(view.edges, view.tones, view.window, warp, self.grid.inner_basis))

    def features(self, alignment: Alignment) -> np.ndarray:
        """The (features, hypotheses) of its regions, in the frame."""
        view, warp, _ = alignment
        if ahead := view.foreseen(warp):
            return ahead.measured
        return measure(view.regions.hypotheses.descriptors, view.corner, self.shape, warp, self.grid.layout)

    def learn_template(self, alignment: Alignment, rate: float) -> None:
        self.template.learn(alignment.view.edges, self.grid, alignment.warp, alignment.information, rate)

    def learn_pose(self, picture: Prepared, alignment: Alignment, rate: float) -> None:
        """Teach the detectors, and add to the usual poses."""
        centre, zoom = placement = alignment.placement
        for each, side in ((self.detector, self.coarse_side), (self.glance, self.glance_side)):
            edges = picture.coarse(side * abs(zoom))
            each.learn(detector.patch(edges, each.mean.shape[:2], centre, side * zoom), rate)
        self.poses.learn(placement, picture.side, picture.frame.to_source[0], rate)

    def refresh(self, evidence: float) -> None:
        self.template.refresh(self.grid, evidence)
        self.prepare()

    def refresh_outline(self, evidence: float) -> None:
        """Redo the detectors' filters and the object's extent, which change more slowly than the template."""
        self.detector.refresh()
        self.glance.refresh()
        self.cover(object_cells(self.template, evidence, "steady" if self.cropped else "generous"))

    def absorb(self, other: "Aligner", carry: Carry, share: float) -> None:
        """The detectors stay this one's: their cells are too coarse to be carried between frames."""
        self.template.absorb(other.template, carry, share)
        self.poses.absorb(other.poses, complex(carry.warp[1]), share)
