"""Everything that a part model has learned, and how one image is read against it and changes it."""

import math
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from ..images.frame import Shape
from ..jit import kernel
from . import features, modes, upkeep
from .calibration import PRESENCE, Calibration
from .catalogue import Catalogue, compile_catalogue, note_found
from .convergence import BEST, Convergence
from .graph import Graph
from .modes import Comparison, Look, Modes
from .nodes import Nodes
from .pictures import Pictures, places_in_image
from .pose.grid import grid_for, identity
from .pose.sampling import sample, warped
from .pose.search import Search
from .pose.template import Template
from .prepared import Prepared
from .settings import Settings
from .start import Resonance, Start

_REPEAT_WEIGHT = 0.05
_LONGEST_PAUSE = 30  # repeats; what stays in view for longer is the new scene
# Past a model's youth, some of its means need only a sample. Odd strides suit two cameras taking turns.
_YOUNG, _MATURE = 50, 300
_CHANCE_STRIDE, _TEMPLATE_STRIDE, _PICTURE_STRIDE = 3, 3, 7
_STAGGER = 10  # images between the two halves of a refresh, so that no one image waits for both
_GOLDEN = complex(0.7548776662466927, 0.5698402909980532)  # steps that fill the unit square evenly


class Clock(msgspec.Struct, forbid_unknown_fields=True):
    """How much has been seen.

    `age` sums the images' weights. `evidence` does so with fading, and `colour` for colour images alone.
    """

    images: int = 0
    age: float = 0.0
    evidence: float = 0.0
    colour: float = 0.0
    repeats: int = 0
    started: int = 0
    next_id: int = 1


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
        look = self.modes.look(edges, sample(*image.tones, places, warp[1])[0], inside)
        colour = self.uses_colour and image.frame.pixels.ndim == 3
        comparison, cues = self._compare(look, colour, presence)
        return Reading(warp, certainty, inputs, answers, winners, look, colour, comparison, cues)

    def learn(self, image: Prepared, reading: Reading) -> None:
        """Learn an image as it was read. A blank one is counted and teaches nothing."""
        self.clock.images += 1
        due = _is_refresh(self.clock.images)
        if not image.blank:
            fresh, likeness = self.modes.novelty(reading.look, reading.comparison.distances)
            self.clock.repeats = 0 if fresh else self.clock.repeats + 1
            weight = _REPEAT_WEIGHT if 0 < self.clock.repeats <= _LONGEST_PAUSE else 1.0
            kept = 0.5 ** (weight / self.settings.half_life) if self.settings.half_life else 1.0
            self.clock.evidence = self.clock.evidence * kept + weight
            self.clock.age += weight
            # Young means favour the later images, which are better aligned.
            rate = weight * max(2 / (self.clock.age + weight), 1 / self.clock.evidence)
            if fresh:
                self.modes.latest[:] = reading.look.values
                self._calibrate(reading)
            self.convergence.watch(likeness, fresh, self.clock.images)
            self._learn_appearance(image, reading, (weight, kept), rate)
            self._learn_regions(image, reading, (weight if self.settings.adaptive else 1.0, kept), rate, due)
        if due:
            self._refresh_parts()
        if _is_refresh(self.clock.images - _STAGGER * (self.clock.images > 400)):
            self._refresh_appearance()

    def adopt(self, image: Prepared, reading: Reading) -> bool:
        """Make an image the prototype of the next start, if it has regions and differs from the others."""
        number, brightness = self.clock.started, reading.look.values[modes.GRAY - 1]
        if (
            len(image.tree.ancestors[0]) < 3
            or (abs(self.prototypes[:number] - brightness).mean(axis=1) < 0.03).any()
        ):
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
        self.pictures = self.pictures.relisted(
            self.catalogue.ids, catalogue.ids, min(settings.half_life or 10**4, 10**4)
        )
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

    def _turn(self, stride: int) -> int:
        """For work done on one image in `stride`: how many images this one stands for, or 0 if it is skipped."""
        stride = stride if self.clock.age > _YOUNG else 1
        return stride * (self.clock.images % stride == 0)

    def _compare(self, look: Look, colour: bool, presence: float) -> tuple[Comparison, np.ndarray]:
        comparison = self.modes.compare(look, modes.COLOUR if colour else modes.GRAY, self.grid)
        calm = -math.log(comparison.surprise.max() + 0.1)
        return comparison, np.array([comparison.likeness, calm, presence, comparison.closeness])

    def _calibrate(self, reading: Reading) -> None:
        if reading.colour:
            self.in_colour.add(reading.cues)
            self.in_gray.add(self._compare(reading.look, False, reading.cues[PRESENCE])[1])
        else:
            self.in_gray.add(reading.cues)

    def _learn_appearance(
        self, image: Prepared, reading: Reading, pace: tuple[float, float], rate: float
    ) -> None:
        colour = self.settings.colour and image.frame.pixels.ndim == 3
        self.clock.colour = self.clock.colour * pace[1] + pace[0] * colour
        if stride := self._turn(_TEMPLATE_STRIDE if self.clock.age > _MATURE else 1):
            self.template.learn(
                image.edges, self.grid, reading.warp, reading.certainty, min(rate * stride, 1)
            )
        self.modes.learn(
            reading.look, reading.comparison.distances, modes.COLOUR if colour else modes.GRAY, pace, rate
        )
        if stride := self._turn(_PICTURE_STRIDE if self.settings.adaptive else 1):
            members = np.where(reading.winners[:, None] < 0, -1, image.hypotheses.members[reading.winners])
            places = places_in_image(reading.warp, self.shape, image.corner)
            self.pictures.learn((image.gray, image.tree), places, members, min(rate * stride, 1))

    def _learn_regions(
        self, image: Prepared, reading: Reading, pace: tuple[float, float], rate: float, due: bool
    ) -> None:
        settings, clock = self.settings, self.clock
        running = list(zip(self.starts[: clock.started], reading.answers, strict=False))
        if settings.adaptive and (stride := self._turn(_CHANCE_STRIDE)):
            step = (clock.images // stride + settings.seed % 1009 * 1013) * _GOLDEN
            shift = complex(0.1 + 0.8 * (step.real % 1), 0.1 + 0.8 * (step.imag % 1))
            for start, _ in running:
                start.try_chance(reading.inputs, shift, pace[0] * stride)
        movements = np.zeros(settings.scales)
        for start, answers in running:
            movements += start.learn(reading.inputs, answers, pace)
        note_found(self.catalogue.record, reading.winners, pace)
        found = reading.winners[: len(self.parts.ids)] >= 0
        self.convergence.count(found, self.scales, movements / max(len(running), 1), rate)
        if due and settings.adaptive:
            rng = np.random.default_rng([settings.seed, clock.images])
            for start, answers in running:
                clock.next_id = start.renew(reading.inputs, answers, clock.next_id, rng)
        if clock.started < settings.starts:
            self.adopt(image, reading)


def _is_refresh(images: int) -> bool:
    return images <= 10 or images % (5 if images <= 100 else 10 if images <= 400 else 20) == 0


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
