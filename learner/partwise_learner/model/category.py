"""All that is known of one kind of object, and how one image is read against it and changes it."""

import math
from typing import NamedTuple

import numpy as np

from ..appearance.aligned import BRIGHTNESS, COLOUR, GRAY, Appearance
from ..appearance.modes import Comparison, Modes
from ..images.frame import Shape
from ..judging.calibration import PARTS_FOUND, Calibration
from ..judging.convergence import Convergence
from ..parts import features
from ..parts.finder import Findings, PartFinder
from ..parts.rules import rules_of
from ..pose.grid import grid_for, identity
from ..pose.sampling import sample, warped
from ..pose.search import Search
from ..pose.template import Template
from ..settings import Settings
from ..weighting import Weighting
from .counts import Counts
from .pixel_maps import PixelMaps, places_in_image
from .prepared import Prepared

# Past a category's youth, some of its means need only a sample: one image in how many, and from what age.
_CHANCE, _TEMPLATE, _PIXEL_MAPS = (3, 50), (3, 300), (7, 50)
_PIXEL_MEMORY = 10_000  # images; the pixel maps count in 16 bits
_LEAST_SURPRISE = 0.1  # keeps the logarithm of a perfect fit finite


class Reading(NamedTuple):
    """One image against a category. `information` is the precision with which the image fixes its warp."""

    warp: np.ndarray
    information: np.ndarray
    findings: Findings
    appearance: Appearance
    colour: bool
    comparison: Comparison
    cues: np.ndarray


class Category:
    """One layout: its frame, pose template, networks, appearance and calibration."""

    def __init__(self, settings: Settings, shape: Shape, feature_weights: np.ndarray | None = None) -> None:
        self.settings, self.rules, self.shape, self.grid = (
            settings,
            rules_of(settings),
            shape,
            grid_for(shape),
        )
        self.counts = Counts()
        self.template, self.modes = Template.empty(self.grid), Modes.empty(self.grid)
        self.search = Search(self.template, self.grid)
        weights = np.array(self.rules.feature_weights) if feature_weights is None else feature_weights
        self.finder = PartFinder(settings, shape, weights, math.prod(self.grid.cells))
        self.pixel_maps = PixelMaps.empty(shape)
        self.in_gray, self.in_colour = Calibration.empty(), Calibration.empty()
        self.convergence = Convergence.empty(settings.scales)

    @property
    def uses_colour(self) -> bool:
        return self.counts.colour > self.counts.evidence / 2

    def read(self, image: Prepared) -> Reading:
        """Pose, then the match from coarse to fine, then appearance. Changes nothing."""
        grid = self.grid
        if self.settings.pose and self.search.ready and not image.blank:
            warp, information = self.search.align(image.edges)
        else:
            warp, information = identity(), self.template.information
        places = warped(warp, grid.inner_basis)
        measured = features.measure(
            image.hypotheses.descriptors,
            image.corner,
            self.shape,
            warp,
            places.reshape(grid.cells),
            grid.cell,
        )
        findings = self.finder.match(image.regions, measured)
        edges, inside = sample(*image.edges, places, warp[1])
        appearance = Appearance.of(
            edges, sample(*image.tones, places, warp[1])[0], inside, self.modes.overall
        )
        colour = self.uses_colour and image.frame.pixels.ndim == 3
        comparison, cues = self._compare(appearance, colour, findings.share_found)
        return Reading(warp, information, findings, appearance, colour, comparison, cues)

    def learn(self, image: Prepared, reading: Reading) -> None:
        """Learn an image as it was read. A blank one is counted and teaches nothing."""
        counts, appearance, distances = self.counts, reading.appearance, reading.comparison.distances
        counts.images += 1
        if not image.blank:
            fresh, likeness = self.modes.novelty(appearance, distances)
            colour = self.settings.colour and image.frame.pixels.ndim == 3
            weighting = counts.weigh(fresh, colour, self.settings.half_life)
            self._watch(reading, likeness, fresh)
            if fresh:
                self.modes.latest[:] = appearance.values
            self.modes.learn(appearance, distances, COLOUR if colour else GRAY, weighting)
            if stride := counts.stands_for(*_TEMPLATE):
                rate = min(weighting.rate * stride, 1)
                self.template.learn(image.edges, self.grid, reading.warp, reading.information, rate)
            if stride := counts.stands_for(*_PIXEL_MAPS) if self.rules.economises else 1:
                self.count_pixels(image, reading, min(weighting.rate * stride, 1))
            self._learn_parts(
                image, reading, weighting if self.rules.economises else weighting._replace(weight=1.0)
            )
        if counts.parts_due:
            self._refresh_parts()
        if counts.appearance_due:
            self._refresh_appearance()

    def adopt(self, image: Prepared, reading: Reading) -> bool:
        """Make an image the prototype of the next start, if it will do as one."""
        return self.finder.adopt(image.regions, reading.findings, reading.appearance.values[BRIGHTNESS])

    def count_pixels(self, image: Prepared, reading: Reading, rate: float) -> None:
        """Add an image to the mean picture at this rate, and its matched regions to their maps."""
        winners = reading.findings.winners
        members = np.where(winners[:, None] < 0, -1, image.hypotheses.members[winners])
        places = places_in_image(reading.warp, self.shape, image.corner)
        self.pixel_maps.learn((image.gray, image.tree), places, members, rate)

    def refresh(self) -> None:
        """Redo all that is too slow for every image."""
        self._refresh_parts()
        self._refresh_appearance()

    def _refresh_parts(self) -> None:
        listed, images = self.finder.catalogue.ids, self.counts.images
        self.convergence.measure_levels()
        self.finder.rank(images, self.convergence.coherence)
        memory = min(self.settings.half_life or _PIXEL_MEMORY, _PIXEL_MEMORY)
        self.pixel_maps = self.pixel_maps.relisted(listed, self.finder.catalogue.ids, memory)
        self.convergence.refresh(self.finder.parts, images)

    def _refresh_appearance(self) -> None:
        self.template.refresh(self.grid, self.counts.evidence)
        self.search = Search(self.template, self.grid)
        self.in_gray.refresh(self.settings.false_alarm_rate)
        self.in_colour.refresh(self.settings.false_alarm_rate)

    def _compare(
        self, appearance: Appearance, colour: bool, share_found: float
    ) -> tuple[Comparison, np.ndarray]:
        comparison = self.modes.compare(appearance, COLOUR if colour else GRAY, self.grid)
        local_fit = -math.log(comparison.surprise.max() + _LEAST_SURPRISE)
        return comparison, np.array(
            [comparison.edge_correlation, local_fit, share_found, comparison.correlation]
        )

    def _watch(self, reading: Reading, likeness: float, fresh: bool) -> None:
        """Look out for drift, and calibrate when there is none: strangers must not set what is typical."""
        was_drifting = self.convergence.is_drifting(self.counts.images)
        self.convergence.watch(likeness, fresh, self.counts.images)
        if was_drifting:
            return
        if self.convergence.is_drifting(self.counts.images):
            self.in_gray.retract()
            self.in_colour.retract()
        elif fresh and reading.colour:
            self.in_colour.add(reading.cues)
            self.in_gray.add(self._compare(reading.appearance, False, reading.cues[PARTS_FOUND])[1])
        elif fresh:
            self.in_gray.add(reading.cues)

    def _learn_parts(self, image: Prepared, reading: Reading, weighting: Weighting) -> None:
        finder, findings, counts = self.finder, reading.findings, self.counts
        if self.rules.against_chance and (stride := counts.stands_for(*_CHANCE)):
            finder.try_chance(findings, counts.images, weighting.weight * stride)
        movements = finder.learn(findings, weighting)
        found = findings.winners[: len(finder.parts.ids)] >= 0
        self.convergence.add(found, finder.scales, movements, weighting.rate)
        if counts.parts_due:
            finder.recruit(findings, counts.images)
        if finder.started < self.settings.starts:
            self.adopt(image, reading)
