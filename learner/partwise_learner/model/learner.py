"""The part learner."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Self

import numpy as np
from PIL.Image import Image

from ..ahead import ahead
from ..errors import BadInput, BadSettings
from ..images import Frame, ImageLike, Shape, to_frame
from ..online import Failure, OnlineModel, match_each, several
from ..parts.nodes import Nodes
from ..results import Match, Picture, Progress, Snapshot
from ..settings import Settings, resolve
from . import stored
from .category import Category
from .migrations import MIGRATIONS
from .prepared import Prepared, prepare
from .report import report


class Learner(OnlineModel):
    """Learns which parts a kind of object is made of, from unlabelled images of it, one at a time.

    Each image is segmented into a tree of regions and aligned with the model. The regions, alone and merged,
    are matched from coarse to fine against one Fuzzy ART network a scale. The nodes that are matched more
    often than chance are the parts.

    Parameters
    ----------
    preset : "default" or "paper"
        "paper" is the method as published. "default" adds what a live stream needs.
    seed : int
        The same images, order and seed give the same model, bit for bit.
    starts : int
        How many prototypes to learn from at once. The model is their consensus.
    prototypes : images, optional
        One for each start. By default, the first usable images that differ from each other.
    **settings
        See docs/library.md.

    Examples
    --------
    >>> from skimage.data import lfw_subset
    >>> faces = lfw_subset()[:100]
    >>> learner = Learner()
    >>> learner.learn_many(faces)
    100
    >>> len(learner.match_one(faces[0]).parts) == len(learner.snapshot().parts) > 0
    True

    References
    ----------
    B. Perrin, N. Ahuja and N. Srinivasa, "Learning Multiscale Image Models of 2D Object Classes".
    """

    kind = "parts"
    migrations = MIGRATIONS
    settings: Settings

    def __init__(
        self, preset: str = "default", *, prototypes: Iterable[ImageLike] | None = None, **settings: Any
    ) -> None:
        if prototypes is not None:
            prototypes = list(several(prototypes))
            settings.setdefault("starts", len(prototypes))
        self.settings = resolve(preset, **settings)
        self.frozen = False
        self.category: Category | None = None
        if prototypes is not None:
            self._adopt(prototypes)

    @property
    def shape(self) -> Shape | None:  # type: ignore[override]
        return self.category.shape if self.category else self.settings.shape

    @property
    def images(self) -> int:  # type: ignore[override]
        return self.category.counts.images if self.category else 0

    def learn_one(
        self, image: ImageLike, *, bgr: bool = False, label_maps: Sequence[np.ndarray] | None = None
    ) -> Match:
        """Match an image, then learn it. Nested `label_maps`, coarsest first, replace our segmentation."""
        return self.learn(self._prepare(image, bgr, label_maps))

    def match_one(
        self,
        image: ImageLike,
        masks: bool = False,
        *,
        bgr: bool = False,
        label_maps: Sequence[np.ndarray] | None = None,
    ) -> Match:
        """Locate the parts in an image and score it. Changes nothing."""
        return self.match(self._prepare(image, bgr, label_maps), masks=masks)

    def learn_many(self, images: Iterable[ImageLike], *, bgr: bool = False) -> int:
        """Learn images in order, and return how many. A bad one raises once all before it are learned."""
        before = self.images
        for prepared in self._prepared_ahead(several(images), bgr):
            self.absorb(prepared)
        return self.images - before

    def match_many(
        self, images: Iterable[ImageLike], masks: bool = False, *, bgr: bool = False
    ) -> list[Match | Failure]:
        """A match, or a `Failure`, for each image."""
        return match_each(lambda image: self.match_one(image, masks, bgr=bgr), images)

    def nodes(self, scale: int, start: int = 0) -> Nodes:
        """A copy of one network's nodes, with their `ids`, `weights`, `wins`, `frequency` and `salience`."""
        if not (0 <= scale < self.settings.scales and 0 <= start < self.settings.starts):
            raise BadInput(f"there is no network at scale {scale} of start {start}; both count from 0")
        nodes = self.category.finder.stacks[start].nodes[scale] if self.category else Nodes.empty()
        return Nodes(*(column.copy() for column in nodes))

    def prepare(self, sample: Any, label: str | None = None) -> Prepared:
        if label is not None or not isinstance(sample, Frame):
            raise BadInput("a part model learns unlabelled images; labels and points need a views model")
        return prepare(sample, self.settings)

    def learn(self, prepared: Prepared) -> Match:
        category = self._category_to_learn(prepared)
        reading = category.read(prepared)
        match = report(category, prepared, reading, masks=False)
        category.learn(prepared, reading)
        return match

    def absorb(self, prepared: Prepared) -> None:
        category = self._category_to_learn(prepared)
        category.learn(prepared, category.read(prepared))

    def match(self, prepared: Prepared, *, masks: bool = False) -> Match:
        category = self._category_for(prepared)
        return report(category, prepared, category.read(prepared), masks)

    def snapshot(self) -> Snapshot:
        """The canonical model now. Taking a snapshot changes nothing."""
        category, scales = self.category, range(self.settings.scales)
        if not category or not self.images:
            still = Progress(0.0, 0.0, 0.0, 0)
            return Snapshot(
                0, self.shape, [], "empty", False, False, False, still, [still for _ in scales], None
            )
        sizes = [sum(len(stack.nodes[scale].ids) for stack in category.finder.stacks) for scale in scales]
        *by_scale, overall = category.convergence.progress(category.finder.parts, sizes, self.images)
        status = category.convergence.status(category.finder.parts, self.images)
        mean = category.pixel_maps.mean.clip(0, 255).astype(np.uint8)
        return Snapshot(
            images=self.images,
            shape=category.shape,
            parts=category.finder.graph.describe(category.finder.parts, self.settings, category.shape),
            status=status,
            converged=status == "converged",
            drifting=status == "drifting",
            colour=category.uses_colour,
            progress=overall,
            scales=by_scale,
            mean_image=Picture(mean.shape, mean.tobytes()),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        return stored.to_arrays(self.settings, self.category, self.frozen)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        learner = cls()
        learner.settings, learner.category, learner.frozen = stored.from_arrays(arrays)
        return learner

    @classmethod
    def warm_up(cls) -> None:
        learner, rng = cls(shape=(32, 32)), np.random.default_rng(0)
        learner.learn_many(rng.random((3, 8, 8)))
        learner.learn_one(rng.random((8, 8)))

    def _prepare(
        self, image: ImageLike, bgr: bool, label_maps: Sequence[np.ndarray] | None = None
    ) -> Prepared:
        return prepare(to_frame(image, self.shape, bgr=bgr), self.settings, label_maps)

    def _prepared_ahead(self, images: Iterable[ImageLike], bgr: bool) -> Iterator[Prepared]:
        """The first image goes alone, since it may fix the frame."""
        rest = iter(images)
        yield from (self._prepare(image, bgr) for image in islice(rest, 1))
        # A camera may refill one array for each image, so an array is taken in before the next is asked for.
        taken = (
            to_frame(each, self.shape, bgr=bgr) if isinstance(each, np.ndarray | Image) else each
            for each in rest
        )
        yield from ahead(lambda image: self._prepare(image, bgr), taken)

    def _category_for(self, prepared: Prepared) -> Category:
        if self.shape not in (None, prepared.frame.shape):
            raise BadInput(f"the frame is {prepared.frame.shape}, but the model's is {self.shape}")
        return self.category or Category(self.settings, prepared.frame.shape)

    def _category_to_learn(self, prepared: Prepared) -> Category:
        if self.frozen:
            raise BadInput("the model is frozen: it only matches")
        self.category = self._category_for(prepared)
        return self.category

    def _adopt(self, prototypes: list[ImageLike]) -> None:
        if len(prototypes) != self.settings.starts:
            raise BadSettings(f"{len(prototypes)} prototypes are named for {self.settings.starts} starts")
        for number, image in enumerate(prototypes, 1):
            prepared = self._prepare(image, bgr=False)
            category = self._category_to_learn(prepared)
            if not category.adopt(prepared, category.read(prepared)):
                raise BadInput(
                    f"prototype {prepared.frame.source or number} is blank or repeats an earlier one"
                )
