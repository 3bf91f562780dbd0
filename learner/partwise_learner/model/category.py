"""Everything that a part model has learned, and how one image is read against it and changes it."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..appearance.aligned import BRIGHTNESS, COLOUR, GRAY, Look
from ..appearance.modes import Comparison, Modes
from ..images.frame import Shape
from ..jit import kernel
from ..judging.calibration import PRESENCE, Calibration
from ..judging.convergence import BEST, Convergence
from ..parts import features
from ..parts import recruiting as upkeep
from ..parts.catalogue import Catalogue, compile_catalogue, note_found
from ..parts.graph import Graph
from ..parts.nodes import Nodes
from ..parts.stack import Resonance, Start
from ..pose.grid import grid_for, identity
from ..pose.sampling import sample, warped
from ..pose.search import Search
from ..pose.template import Template
from ..settings import Settings
from .counts import Clock, Pace
from .pixel_maps import Pictures, places_in_image
from .prepared import Prepared

# Past a model's youth, some of its means need only a sample: one image in how many, and from what age.
_CHANCE, _TEMPLATE, _PICTURES = (3, 50), (3, 300), (7, 50)
_DISTINCT = 0.03  # the mean difference in brightness between two prototypes
_PICTURE_MEMORY = 10_000


class Reading(NamedTuple):
    """One image against the model.

    `inputs` and `answers` are by scale, and `answers` by start before that. `winners` gives the hypothesis,
    counted through all scales, of each row of the catalogue, or -1.
    """

    warp: np.ndarray
    certainty: np.ndarray
    inputs: list[np.ndarray]
    answers: list[list[Resonance]]
    winners: np.ndarray
    look: Look
    colour: bool
    comparison: Comparison
    cues: np.ndarray


class State:
    """A part model whose frame is known."""

    def __init__(self, settings: Settings, shape: Shape) -> None:
        self.settings, self.shape, self.grid = settings, shape, grid_for(shape)
        self.clock = Clock()
        self.starts = [Start(settings, shape) for _ in range(settings.starts)]
        self.template, self.modes = Template.empty(self.grid), Modes.empty(self.grid)
        self.in_gray, self.in_colour = Calibration.empty(), Calibration.empty()
        self.convergence = Convergence.empty(settings.scales)
        self.pictures = Pictures.empty(shape)
        self.prototypes = np.zeros((settings.starts, self.modes.overall[0].size), np.float32)
        self.search = Search(self.template, self.grid)
        self.publish(Catalogue.empty())

    @property
    def uses_colour(self) -> bool:
        return self.clock.colour > self.clock.evidence / 2

    @property
    def networks(self) -> list[Nodes]:
        return [nodes for start in self.starts for nodes in start.nodes]

    def read(self, image: Prepared) -> Reading:
        """Pose, then the match from coarse to fine, then appearance. Changes nothing."""
        grid = self.grid
        if self.settings.pose and self.search.ready and not image.blank:
            warp, certainty = self.search.align(image.edges)
        else:
            warp, certainty = identity(), self.template.certainty
        places = warped(warp, grid.inner_basis)
        bounds = image.hypotheses.first.take(image.tree.first)
        every = features.measure(
            image.hypotheses.looks, image.corner, self.shape, warp, places.reshape(grid.cells), grid.cell
        )
        inputs = [every[:, low:high].copy() for low, high in pairwise(bounds.tolist())]
        layout = image.layout
        answers = [start.match(layout, inputs) for start in self.starts[: max(self.clock.started, 1)]]
        by_node = np.concatenate([answer.winners for scales in answers for answer in scales])
        sizes = np.array([len(answer.winners) for scales in answers for answer in scales])
        winners, presence = _gather(by_node, sizes, bounds, self.catalogue.twins, self.parts.salience)
        edges, inside = sample(*image.edges, places, warp[1])
        look = Look.of(edges, sample(*image.tones, places, warp[1])[0], inside, self.modes.overall)
        colour = self.uses_colour and image.frame.pixels.ndim == 3
        comparison, cues = self._compare(look, colour, presence)
        return Reading(warp, certainty, inputs, answers, winners, look, colour, comparison, cues)

    def learn(self, image: Prepared, reading: Reading) -> None:
        """Learn an image as it was read. A blank one is counted and teaches nothing."""
        clock = self.clock
        clock.images += 1
        if not image.blank:
            fresh, likeness = self.modes.novelty(reading.look, reading.comparison.distances)
            colour = self.settings.colour and image.frame.pixels.ndim == 3
            pace = clock.weigh(fresh, colour, self.settings.half_life)
            self._watch(reading, likeness, fresh)
            if fresh:
                self.modes.latest[:] = reading.look.values
            self.modes.learn(reading.look, reading.comparison.distances, COLOUR if colour else GRAY, pace)
            self._learn_means(image, reading, pace.rate)
            self._learn_regions(image, reading, pace if self.settings.adaptive else pace._replace(weight=1.0))
        if clock.parts_due:
            self._refresh_parts()
        if clock.appearance_due:
            self._refresh_appearance()

    def adopt(self, image: Prepared, reading: Reading) -> bool:
        """Make an image the prototype of the next start, if it has regions and differs from the others."""
        number, brightness = self.clock.started, reading.look.values[BRIGHTNESS]
        differences = abs(self.prototypes[:number] - brightness).mean(axis=1)
        if image.tree.ancestors.shape[1] < 3 or (differences < _DISTINCT).any():
            return False
        self.prototypes[number] = brightness
        nodes = upkeep.from_prototype(
            image.layout, reading.inputs, self.settings.max_nodes, self.clock.next_id
        )
        self.starts[number].replace(nodes)
        self.clock.next_id += sum(len(scale.ids) for scale in nodes)
        self.clock.started += 1
        return True

    def refresh(self) -> None:
        """Redo all that is too slow for every image."""
        self._refresh_parts()
        self._refresh_appearance()

    def _refresh_parts(self) -> None:
        settings, images = self.settings, self.clock.images
        self.convergence.measure_levels()
        coherence = self.convergence.coherence
        catalogue = compile_catalogue(self.networks, settings, self.shape, self.catalogue, images, coherence)
        memory = min(settings.half_life or _PICTURE_MEMORY, _PICTURE_MEMORY)
        self.pictures = self.pictures.relisted(self.catalogue.ids, catalogue.ids, memory)
        self.publish(catalogue)
        self.convergence.refresh(self.parts, images)

    def _refresh_appearance(self) -> None:
        self.template.refresh(self.grid, self.clock.evidence)
        self.search = Search(self.template, self.grid)
        self.in_gray.refresh(self.settings.false_alarm_rate)
        self.in_colour.refresh(self.settings.false_alarm_rate)

    def publish(self, catalogue: Catalogue) -> None:
        """Take a catalogue, and work out what every match needs of it."""
        self.catalogue, self.parts = catalogue, catalogue.parts()
        self.scales = catalogue.networks % self.settings.scales
        self.graph = Graph.of(self.parts, self.settings, self.shape)

    def _compare(self, look: Look, colour: bool, presence: float) -> tuple[Comparison, np.ndarray]:
        comparison = self.modes.compare(look, COLOUR if colour else GRAY, self.grid)
        calm = -math.log(comparison.surprise.max() + 0.1)
        return comparison, np.array([comparison.likeness, calm, presence, comparison.closeness])

    def _watch(self, reading: Reading, likeness: float, fresh: bool) -> None:
        """Look out for drift, and calibrate when there is none: strangers must not set what is typical."""
        was_drifting = self.convergence.is_drifting(self.clock.images)
        self.convergence.watch(likeness, fresh, self.clock.images)
        if was_drifting:
            return
        if self.convergence.is_drifting(self.clock.images):
            self.in_gray.retract()
            self.in_colour.retract()
        elif fresh and reading.colour:
            self.in_colour.add(reading.cues)
            self.in_gray.add(self._compare(reading.look, False, reading.cues[PRESENCE])[1])
        elif fresh:
            self.in_gray.add(reading.cues)

    def _learn_means(self, image: Prepared, reading: Reading, rate: float) -> None:
        if stride := self.clock.stands_for(*_TEMPLATE):
            step = min(rate * stride, 1)
            self.template.learn(image.edges, self.grid, reading.warp, reading.certainty, step)
        if stride := self.clock.stands_for(*_PICTURES) if self.settings.adaptive else 1:
            members = np.where(reading.winners[:, None] < 0, -1, image.hypotheses.members[reading.winners])
            places = places_in_image(reading.warp, self.shape, image.corner)
            self.pictures.learn((image.gray, image.tree), places, members, min(rate * stride, 1))

    def _learn_regions(self, image: Prepared, reading: Reading, pace: Pace) -> None:
        settings, clock = self.settings, self.clock
        running = list(zip(self.starts[: clock.started], reading.answers, strict=False))
        if settings.adaptive and (stride := clock.stands_for(*_CHANCE)):
            for start, _ in running:
                start.try_chance(reading.inputs, clock.random_shift(settings.seed), pace.weight * stride)
        movements = np.zeros(settings.scales)
        for start, answers in running:
            movements += start.learn(reading.inputs, answers, pace[:2])
        note_found(self.catalogue.record, reading.winners, pace[:2])
        found = reading.winners[: len(self.parts.ids)] >= 0
        self.convergence.add(found, self.scales, movements / max(len(running), 1), pace.rate)
        if clock.parts_due and settings.adaptive:
            rng = np.random.default_rng([settings.seed, clock.images])
            for start, answers in running:
                clock.next_id = start.renew(reading.inputs, answers, clock.next_id, rng)
        if clock.started < settings.starts:
            self.adopt(image, reading)


@kernel
def _gather(
    by_node: np.ndarray, sizes: np.ndarray, bounds: np.ndarray, twins: np.ndarray, salience: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each listed region's hypothesis, and the share of the best parts' salience that is found."""
    first = 0
    for network, size in enumerate(sizes):
        for node in range(first, first + size):
            by_node[node] += bounds[network % (len(bounds) - 1)] * (by_node[node] >= 0)
        first += size
    winners = np.empty(len(twins), np.int64)
    found, sought = 0.0, 1e-9
    for row in range(len(twins)):
        winners[row] = -1
        for node in twins[row]:
            winners[row] = by_node[node] if winners[row] < 0 and node >= 0 else winners[row]
        if row < min(len(salience), 2 * BEST):
            found += salience[row] * (winners[row] >= 0)
            sought += salience[row]
    return winners, found / sought
