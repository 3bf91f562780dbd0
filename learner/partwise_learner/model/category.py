"""All that is known of one kind of object, and how one image is read against it and changes it."""

from typing import NamedTuple

import numpy as np

from ..appearance.aligned import BRIGHTNESS, COLOUR, GRAY, Appearance
from ..appearance.modes import Comparison, Modes
from ..judging import runs
from ..judging.calibration import Calibration, cues_of
from ..judging.convergence import Convergence
from ..judging.lighting import Lighting
from ..judging.rescoring import MOST_KEPT, Kept
from ..parts import features
from ..parts.candidates import RegionGraph
from ..parts.finder import Findings, Ids, PartFinder
from ..parts.placing import locate
from ..parts.rules import rules_of
from ..piecewise import interpolated
from ..pose.detector import Placement
from ..settings import Settings
from ..weighting import Weighting
from .aligner import Aligner, Alignment
from .closing_up import Inspection
from .counts import Chores, Counts
from .inspector import Inspector
from .pixel_maps import PixelMaps, carry_with_wholes, places_in_image
from .prepared import Prepared, View
from .surveying import Surveyor

# Past a category's youth, some of its means need only a sample: one image in how many at most, and
# the images after each of which it is one more.
_CHANCE, _TEMPLATE, _POSES, _PIXEL_MAPS = (4, 50), (3, 200), (8, 100), (8, 25)
_LONG_MEMORY = 400  # the half-life from which a hundred images change little
_PIXEL_MEMORY = 10_000  # images; the pixel maps count in 16 bits
_RESCORED_AT = (8, 12, 16, 24, 32, 48, 64, 96, 128, MOST_KEPT)  # kept images; it costs about 0.2 ms for each

# At four usual edge correlations: the one that a member needs, and the one under which it is doubtful and
# teaches nothing. The fine search makes nearly 0.3 of any picture at best, a faulty item keeps half of its
# class's, and once a few pictures of another kind are learned, all of that kind pass. Higher loses members.
_USUAL_CORRELATIONS = (0.3, 0.48, 0.62, 0.85)
_VIGILANCES, _DOUBTS = (0.19, 0.275, 0.305, 0.36), (0.24, 0.335, 0.35, 0.58)
_STEADY = 0.7  # the usual correlation of a steady class, whose doubtful members do not even calibrate
_STILLBORN = 0.32  # the usual correlation under which a young category is dropped
_CLEARLY = 0.72  # of the usual correlation, from which no other pose or category is tried


class Sight(NamedTuple):
    """An image aligned with a category and compared with its modes, in `colour` or in gray."""

    alignment: Alignment
    appearance: Appearance
    colour: bool
    comparison: Comparison
    inspection: Inspection | None = None

    @property
    def correlation(self) -> float:
        return self.comparison.edge_correlation


class Category:
    """One layout: its frame, pose template, networks, appearance and calibration.

    Attributes
    ----------
    pictures : list of Prepared
        All that it has learned, until its frame is settled.
    scene : thumbnail or None
        Set for a still scene, whose members are the repeats of one picture.
    """

    def __init__(
        self, settings: Settings, aligner: Aligner, ids: Ids, feature_weights: np.ndarray | None = None
    ) -> None:
        self.settings, self.rules, self.aligner = settings, rules_of(settings), aligner
        self.id, self.shape, self.grid, self.counts = 0, aligner.shape, aligner.grid, Counts()
        weights = np.array(self.rules.feature_weights) if feature_weights is None else feature_weights
        self.finder = PartFinder(settings, self.shape, weights, ids)
        self.modes, self.pixel_maps = Modes.empty(self.grid), PixelMaps.empty(self.shape)
        self.in_gray, self.in_colour, self.kept = (
            Calibration.empty(),
            Calibration.empty(),
            Kept.empty(self.grid),
        )
        self.lighting, self.convergence = Lighting.empty(), Convergence.empty(settings.scales)
        self.surveyor = Surveyor(self.shape)
        self.inspector = Inspector(self.shape)
        self.pictures: list[Prepared] = []
        self.scene: np.ndarray | None = None

    @property
    def uses_colour(self) -> bool:
        return self.counts.colour > self.counts.evidence / 2

    @property
    def vigilance(self) -> float:
        """The edge correlation that a member needs. Until it is known what is usual, any will do."""
        usual = self._usual
        return interpolated(usual, _USUAL_CORRELATIONS, _VIGILANCES) if usual else -1.0

    @property
    def _usual(self) -> float:
        """A young category is held to the standard of a clear one: its own is low, and easily lowered."""
        return max(self.in_gray.usual_correlation, _USUAL_CORRELATIONS[1] * bool(self.pictures))

    @property
    def is_steady(self) -> bool:
        """Whether its objects are all but the same, as manufactured ones are."""
        return self._usual > _STEADY

    @property
    def _is_at_rest(self) -> bool:
        return self.convergence.converged and (self.settings.half_life or _LONG_MEMORY) >= _LONG_MEMORY

    @property
    def is_stillborn(self) -> bool:
        """Whether the founders were alike by chance: most of the pictures let in since are doubtful."""
        return bool(self.pictures) and self.in_gray.usual_correlation < _STILLBORN

    def is_doubtful(self, sight: Sight) -> bool:
        usual = self._usual
        return bool(usual) and sight.correlation < interpolated(usual, _USUAL_CORRELATIONS, _DOUBTS)

    def is_clear(self, sight: Sight) -> bool:
        return sight.correlation >= max(_CLEARLY * self.in_gray.usual_correlation, self.vigilance)

    def calibration(self, colour: bool) -> Calibration:
        """The gray one stands in for the other, which starts later where the stream was gray at first."""
        return self.in_colour if colour and self.in_colour.ready else self.in_gray

    @property
    def usual_calibration(self) -> Calibration:
        """The one that judges pictures like those learned."""
        fine = self.inspector.calibration
        return fine if self.inspector.detail and fine.ready else self.calibration(self.uses_colour)

    def see(self, picture: Prepared, placement: Placement | None) -> Sight:
        """Align a picture, or its part at a placement, and compare it. Changes nothing."""
        alignment = self.aligner.align(picture, placement)
        appearance = self.aligner.appearance(alignment).filled(self.modes.overall)
        colour = self.uses_colour and alignment.view.pixels.ndim == 3
        channels = COLOUR if colour else GRAY
        if len(ignored := self.inspector.ignored_cells):  # they look as the rest of the image would have them
            appearance.values[:, ignored] = self.modes.overall[:, ignored]
            nearest = self.modes.nearest(self.modes.distances(appearance, channels))
            appearance.values[:, ignored] = nearest[:, ignored]
        comparison = self.modes.compare(appearance, channels, self.aligner.relevance)
        return Sight(alignment, appearance, colour, comparison)

    def inspected(self, picture: Prepared, sight: Sight) -> Sight:
        """With a close look at the detail too, where there is one. Changes nothing."""
        return sight._replace(inspection=self.inspector.inspect(picture, sight.alignment, sight.colour))

    def wants_detail(self, sight: Sight) -> bool:
        """Whether it is time to start on the detail, if images are like this one."""
        settled = self.rules.selective and self.scene is None and not self.pictures
        return settled and self.inspector.is_wanted(self.in_gray, abs(sight.alignment.placement.zoom))

    def start_detail(self, seen: list[tuple[Prepared, Sight]]) -> None:
        """Start on it with pictures of which all else has been learned."""
        aligned = [(picture, sight.alignment) for picture, sight in seen]
        self.inspector.start(aligned, self.uses_colour, self.aligner.covered)
        for picture, sight in seen:
            self._learn_detail(picture, self.inspected(picture, sight))

    def find_parts(self, alignment: Alignment) -> Findings:
        """Find the wholes, and then match the regions from coarse to fine. Changes nothing."""
        (view, warp, _), wholes, measured = alignment, self.finder.wholes, self.aligner.features(alignment)
        located = locate(wholes, view.tones, warp, self._tone_channels(view))
        if len(wholes.ids):
            descriptors = view.regions.hypotheses.descriptors
            measured = features.carry_home(measured, descriptors, view.corner, self.shape, wholes, located)
        return self.finder.match(RegionGraph.of(view.regions), measured, located)

    def calibrate(self, sight: Sight, findings: Findings) -> None:
        """Count a member, before it is learned, toward what is typical. Gray images have their own count."""
        counts, comparison, share_found = self.counts, sight.comparison, findings.share_found
        unfamiliar = self.convergence.is_unfamiliar(comparison.coherence)
        counts.unfamiliar, in_a_run = runs.counted(counts.unfamiliar, unfamiliar)
        if in_a_run or (self.is_steady and self.is_doubtful(sight)):
            return
        if self.kept.images == self.in_gray.seen.item() < MOST_KEPT:
            colour = self._has_colour(sight.alignment.view)
            self.kept = self.kept.plus(
                sight.appearance, colour, share_found if len(self.finder.parts.ids) else -1
            )
        if sight.inspection:
            self.inspector.calibrate(sight.inspection, cues_of(comparison, share_found))
        if sight.colour:
            self.in_colour.add(cues_of(comparison, share_found))
            comparison = self.modes.compare(sight.appearance, GRAY, self.aligner.relevance)
        self.in_gray.add(cues_of(comparison, share_found))
        if self.kept.images in _RESCORED_AT:
            self.rescore()

    def learn(self, picture: Prepared, sight: Sight, findings: Findings) -> None:
        """Learn an image as it was read."""
        counts, aligner = self.counts, self.aligner
        rate, due = self._learn_object(picture, sight, findings)
        if stride := counts.stands_for(*_TEMPLATE):
            aligner.learn_template(sight.alignment, min(rate * stride, 1))
        if stride := counts.stands_for(*_POSES):
            aligner.learn_pose(picture, sight.alignment, min(rate * stride, 1))
        if due.appearance:
            aligner.refresh(counts.evidence)
            self._refresh_calibrations()
        if due.outline or (due.appearance and not aligner.glance.ready):  # as after a migration
            aligner.refresh_outline(counts.evidence)
            self.inspector.weigh(aligner.covered)
        self._learn_detail(picture, sight)
        if due.appearance and self.wants_detail(sight):
            self.start_detail([(picture, sight)])

    def replay(self, pictures: list[Prepared], placements: list[Placement | None]) -> None:
        """Learn the pictures from which the aligner was made."""
        for picture, placement in zip(pictures, placements, strict=True):
            sight = self.see(picture, placement)
            findings = self.find_parts(sight.alignment)
            self.calibrate(sight, findings)
            self._learn_object(picture, sight, findings)
        self.rescore()

    def adopt(self, sight: Sight, findings: Findings) -> bool:
        """Make an image the prototype of the next start, if it will do as one."""
        return self.finder.adopt(findings, sight.appearance.values[BRIGHTNESS])

    def count_pixels(self, alignment: Alignment, findings: Findings, rate: float) -> None:
        """Add an image to the mean picture at this rate, and its matched regions to their maps."""
        view, winners = alignment.view, findings.winners
        members = np.where(winners[:, None] < 0, -1, view.regions.hypotheses.members[winners])
        places = places_in_image(alignment.warp, self.shape, view.corner)
        carry_with_wholes(places, self.finder.wholes, findings.wholes, self.shape, view.corner)
        self.pixel_maps.learn((view.gray, view.regions.tree), places, members, rate)

    def rescore(self) -> None:
        """Calibrate anew from the kept images, if there are any."""
        if self.kept.images:
            in_gray, in_colour = self.kept.rescored(self.grid, self.aligner.relevance)
            self.in_gray.replace(in_gray)
            self.in_colour.replace(in_colour)
        if self.kept.images >= MOST_KEPT:
            self.kept = Kept.empty(self.grid)
        self._refresh_calibrations()

    def refresh(self) -> None:
        """Redo all that is too slow for every image."""
        self._refresh_parts()
        self.aligner.refresh(self.counts.evidence)
        self.aligner.refresh_outline(self.counts.evidence)
        self.inspector.weigh(self.aligner.covered)
        self._refresh_calibrations()

    def _learn_object(self, picture: Prepared, sight: Sight, findings: Findings) -> tuple[float, Chores]:
        """All but the pose. Returns the image's rate, and what was due after it."""
        counts, view = self.counts, sight.alignment.view
        colour = self._has_colour(view)
        weighting = counts.add(colour, self.settings.half_life)
        due = counts.due(self._is_at_rest)
        self.lighting.learn(picture.frame.exposure, view.gray)
        self.modes.learn(sight.appearance, sight.comparison.distances, COLOUR if colour else GRAY, weighting)
        if stride := counts.stands_for(*_PIXEL_MAPS) if self.rules.selective else 1:
            self.count_pixels(sight.alignment, findings, min(weighting.rate * stride, 1))
        self._learn_parts(sight, findings, weighting, due.recruits)
        if due.parts:
            self._refresh_parts()
        return weighting.rate, due

    def _learn_detail(self, picture: Prepared, sight: Sight) -> None:
        coarse = self.in_colour if sight.colour and self.in_colour.seen[0] else self.in_gray
        self.inspector.learn(picture, sight.alignment, sight.inspection, 1 / self.counts.evidence, coarse)

    def _learn_parts(self, sight: Sight, findings: Findings, weighting: Weighting, recruits: bool) -> None:
        finder, counts = self.finder, self.counts
        if self.rules.against_chance and (stride := counts.stands_for(*_CHANCE)):
            finder.try_chance(findings, counts.images, stride)
        movements = finder.learn(findings, weighting.kept)
        view, warp, _ = sight.alignment
        finder.wholes.learn(findings.wholes, warp, self._tone_channels(view), weighting.kept)
        coherence, scales = sight.comparison.coherence, finder.scales[: len(finder.parts.ids)]
        self.convergence.add(coherence, findings.winners, scales, movements, weighting.rate)
        if recruits:
            finder.recruit(findings, counts.images)
        if finder.started < self.settings.starts:
            self.adopt(sight, findings)
        if self.rules.wholes:
            self.surveyor.learn(sight.alignment, self._tone_channels(view) > 1, counts.images, finder)

    def _has_colour(self, view: View) -> bool:
        return self.settings.colour and view.pixels.ndim == 3

    def _tone_channels(self, view: View) -> int:
        return 3 if self.uses_colour and view.pixels.ndim == 3 else 1

    def _refresh_parts(self) -> None:
        listed, images = self.finder.catalogue.ids, self.counts.images
        self.convergence.measure_levels()
        self.finder.rank(images, self.convergence.coherence)
        memory = min(self.settings.half_life or _PIXEL_MEMORY, _PIXEL_MEMORY)
        self.pixel_maps = self.pixel_maps.relisted(listed, self.finder.catalogue.ids, memory)
        self.convergence.refresh(self.finder.parts, images)

    def _refresh_calibrations(self) -> None:
        self.in_gray.refresh()
        self.in_colour.refresh()
        self.inspector.refresh()
