"""The first paper's procedure: a model from each prototype, each in its own order, and their consensus."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from benchmarks.measures import shuffled
from partwise_learner import Learner
from partwise_learner.images import to_frame
from partwise_learner.model.pixel_maps import places_in_image
from partwise_learner.parts.catalogue import MAPPED, Catalogue


class Experiment(NamedTuple):
    images: list[np.ndarray]
    prototypes: list[np.ndarray]
    settings: dict[str, Any]
    starts: list[Learner]
    consensus: Learner

    @property
    def ranked(self) -> list[Catalogue]:
        """For each scale, the consensus's 25 most frequent regions, parts or not, the most frequent first."""
        state = self.consensus.state
        order = np.argsort(-state.catalogue.frequency, kind="stable")
        return [
            state.catalogue.take(order[state.scales[order] == scale][:MAPPED])
            for scale in range(state.settings.scales)
        ]


def experiment(images: list[np.ndarray], prototypes: list[np.ndarray], **settings: Any) -> Experiment:
    starts = one_start_each(images, prototypes, **settings)
    consensus = joined(starts)
    count_pixels(consensus, images)
    return Experiment(images, prototypes, settings, starts, consensus)


def one_start_each(images: list[np.ndarray], prototypes: list[np.ndarray], **settings: Any) -> list[Learner]:
    starts = [Learner(prototypes=[image], seed=seed, **settings) for seed, image in enumerate(prototypes)]
    prepared = [starts[0].prepare(to_frame(image, starts[0].shape)) for image in images]
    for seed, start in enumerate(starts):
        for image in shuffled(prepared, seed):
            start.state.learn(image, start.state.read(image))
        start.state.refresh()
    return starts


def joined(learners: list[Learner]) -> Learner:
    """One model whose starts are copies of these one-start models. The first lends it all but the nodes."""
    whole, *others = (Learner.from_arrays(learner.to_arrays()) for learner in learners)
    state = whole.state
    whole.settings = state.settings = msgspec.structs.replace(whole.settings, starts=len(learners))
    for other in others:
        [start] = other.state.starts
        used = state.clock.next_id - 1
        start.replace([nodes._replace(ids=nodes.ids + used) for nodes in start.nodes])
        state.starts.append(start)
        state.clock.next_id = used + other.state.clock.next_id
    state.clock.started = len(learners)
    state.prototypes = np.concatenate([learner.state.prototypes for learner in learners])
    state.publish(Catalogue.empty())  # so that the first start's parts have no head start
    state.refresh()
    return whole


def count_pixels(learner: Learner, images: list[np.ndarray]) -> None:
    """Fill the maps of a joined model's regions by matching the images once more. No node changes."""
    state = learner.state
    for image in images:
        seen = learner.prepare(to_frame(image, learner.shape))
        reading = state.read(seen)
        members = np.where(reading.winners[:, None] < 0, -1, seen.hypotheses.members[reading.winners])
        places = places_in_image(reading.warp, state.shape, seen.corner)
        state.pictures.learn((seen.gray, seen.tree), places, members, 0.0)
