"""Perrin et al.'s procedure: a model from each prototype, each in its own order, and their consensus."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from benchmarks.measures import shuffled
from partwise_learner import Learner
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
        category = self.consensus.categories[0]
        order = np.argsort(-category.finder.catalogue.frequency, kind="stable")
        return [
            category.finder.catalogue.take(order[category.finder.scales[order] == scale][:MAPPED])
            for scale in range(category.settings.scales)
        ]


def experiment(images: list[np.ndarray], prototypes: list[np.ndarray], **settings: Any) -> Experiment:
    starts = one_start_each(images, prototypes, **settings)
    consensus = joined(starts)
    count_pixels(consensus, images)
    return Experiment(images, prototypes, settings, starts, consensus)


def one_start_each(images: list[np.ndarray], prototypes: list[np.ndarray], **settings: Any) -> list[Learner]:
    starts = [Learner(prototypes=[image], seed=seed, **settings) for seed, image in enumerate(prototypes)]
    prepared = [starts[0].prepare(starts[0].frame_of(image)) for image in images]
    for seed, start in enumerate(starts):
        category = start.categories[0]  # taught directly, since the paper's learner turns no image away
        for picture in shuffled(prepared, seed):
            sight = category.see(picture, None)
            category.learn(picture, sight, category.find_parts(sight.alignment))
        category.refresh()
    return starts


def joined(learners: list[Learner]) -> Learner:
    """One model whose starts are copies of these one-start models. The first lends it all but the nodes."""
    whole, *others = (Learner.from_arrays(learner.to_arrays()) for learner in learners)
    category = whole.categories[0]
    category.settings = category.finder.settings = msgspec.structs.replace(
        whole.settings, starts=len(learners)
    )
    whole._model.change_settings(category.settings)
    for other in others:
        finder, used = other.categories[0].finder, category.finder.ids.next - 1
        [start] = finder.stacks
        start.replace([nodes._replace(ids=nodes.ids + used) for nodes in start.nodes])
        category.finder.stacks.append(start)
        category.finder.ids.next = used + finder.ids.next
    category.finder.started = len(learners)
    category.finder.prototypes = np.concatenate([each.categories[0].finder.prototypes for each in learners])
    category.finder.publish(Catalogue.empty())  # so that the first start's parts have no head start
    category.refresh()
    return whole


def count_pixels(learner: Learner, images: list[np.ndarray]) -> None:
    """Fill the maps of a joined model's regions by matching the images once more. No node changes."""
    category = learner.categories[0]
    for image in images:
        alignment = category.see(learner.prepare(learner.frame_of(image)), None).alignment
        category.count_pixels(alignment, category.find_parts(alignment), 0.0)
