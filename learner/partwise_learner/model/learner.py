"""The part learner."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, Self

import msgspec
import numpy as np
from PIL.Image import Image

from ..ahead import ahead
from ..errors import BadInput, BadSettings
from ..images import Frame, ImageLike, Shape, frame_shape, whole_frame
from ..images.frame import SCENE_PIXELS
from ..judging.drift import Drift
from ..online import Failure, Mapped, OnlineModel, attempted, several
from ..parts.nodes import Nodes
from ..results import Match, Snapshot, checked_name
from ..settings import Settings, resolve
from . import correcting, finding, marking, stored
from .categories import Categories, is_unfamiliar
from .category import Category
from .describing import describe
from .locating import sighting
from .migrations import MIGRATIONS
from .patches import region_patch
from .prepared import Prepared
from .recognition import recognise
from .report import report
from .warming import warming_the_rest


class Learner(OnlineModel):
    """Learns what kinds of object a stream shows and what they are made of, from unlabelled images.

    Each image is aligned with the category that it resembles, and segmented into a tree of regions. The
    regions, alone and merged, are matched from coarse to fine against one Fuzzy ART network a scale. The
    nodes that are matched more often than chance are the parts. An image that departs further from its
    category than most have done is called odd.

    An image is a path, a file's bytes, an array or a PIL image. Colour arrays are RGB, unless a method is
    given `bgr=True`. Use a learner from one thread at a time.

    Parameters
    ----------
    preset : "default" or "paper"
        "paper" is the method as published. "default" adds what a live stream needs.
    prototypes : images, optional
        The pictures from which the networks start, one for each of the `starts`. By default, the first
        usable images that differ from each other.
    **settings
        Any fields of `Settings`, laid over the preset's.

    Raises
    ------
    BadSettings
        For an unknown setting, or a value out of range.

    Examples
    --------
    Learn from 90 small photographs of faces, and find the parts in another.

    >>> from skimage.data import lfw_subset
    >>> from partwise_learner import Learner
    >>> faces = lfw_subset()[:100]
    >>> learner = Learner()
    >>> learner.learn_many(faces[:90])
    90
    >>> match = learner.match_one(faces[95])
    >>> match.typical, any(part.found for part in match.parts)
    (True, True)

    A face that is upside down is odd.

    >>> learner.match_one(faces[95][::-1]).typical
    False

    References
    ----------
    B. Perrin, N. Ahuja and N. Srinivasa, "Learning Multiscale Image Models of 2D Object Classes".

    G. A. Carpenter, S. Grossberg and D. B. Rosen, "Fuzzy ART", Neural Networks, 1991.
    """

    kind = "parts"
    migrations = MIGRATIONS

    def __init__(
        self, preset: str = "default", *, prototypes: Iterable[ImageLike] | None = None, **settings: Any
    ) -> None:
        if prototypes is not None:
            prototypes = list(several(prototypes))
            settings.setdefault("starts", len(prototypes))
        self._model = Categories(resolve(preset, **settings))
        self.frozen = False
        self._frozen_drift: Drift | None = None  # kept apart, since watching must not change the model
        if prototypes is not None:
            self._adopt(prototypes)

    @property
    def settings(self) -> Settings:
        """Every setting, with the preset's values filled in."""
        return self._model.settings

    @property
    def shape(self) -> Shape | None:  # type: ignore[override]
        """The leading category's frame, as (height, width), or None if there is none yet."""
        return self._model.shape

    @property
    def images(self) -> int:  # type: ignore[override]
        """How many images were given to learn, whether or not they taught anything."""
        return self._model.tally.images

    @property
    def categories(self) -> list[Category]:
        """The model's own objects, largest share first. `snapshot` is the stable way to read them."""
        return self._model.by_share()

    @property
    def drifting(self) -> bool:
        """Whether the stream has changed of late. As a snapshot would say, at less cost."""
        return (self._frozen_drift or self._model.tally.drift).drifting

    def learn_one(
        self, image: ImageLike, *, bgr: bool = False, label_maps: Sequence[np.ndarray] | None = None
    ) -> Match:
        """Match an image, then learn it.

        Parameters
        ----------
        image : image
        bgr : bool
            A colour array is in OpenCV's channel order.
        label_maps : sequence of (height, width) integer arrays, optional
            Nested regions of the image, coarsest first, to use in place of the learner's own segmentation.

        Returns
        -------
        Match
            Against the model as it was before this image.
        """
        return self.learn(self._prepare(image, bgr, label_maps))

    def match_one(
        self,
        image: ImageLike,
        masks: bool = False,
        *,
        anomaly_map: bool = False,
        bgr: bool = False,
        label_maps: Sequence[np.ndarray] | None = None,
    ) -> Match:
        """Locate the parts in an image and judge it. Changes nothing.

        Parameters
        ----------
        image : image
        masks : bool
            Give each part that is found a `mask`.
        anomaly_map : bool
            Give the match an `anomaly_map`, which says where the image looks wrong.
        bgr, label_maps
            As `learn_one` takes them.
        """
        return self.match(self._prepare(image, bgr, label_maps), masks=masks, anomaly_map=anomaly_map)

    def learn_many(
        self,
        images: Iterable[ImageLike],
        *,
        bgr: bool = False,
        label_maps: Iterable[Sequence[np.ndarray]] | None = None,
    ) -> int:
        """Learn images in order, and return how many. A bad one raises once all before it are learned.

        `label_maps` has an entry for each image, as `learn_one` takes it.
        """
        before = self.images
        if label_maps is None:
            frame_of = partial(self.frame_of, bgr=bgr)
            for prepared in ahead(lambda image: self.prepare(frame_of(image)), _taken_in(frame_of, images)):
                self.absorb(prepared)
        else:
            for image, maps in zip_longest(several(images), label_maps):
                if image is None or maps is None:
                    raise BadInput("label_maps needs one entry for each image")
                self.absorb(self._prepare(image, bgr, maps))
        return self.images - before

    def match_many(
        self,
        images: Iterable[ImageLike],
        masks: bool = False,
        *,
        anomaly_map: bool = False,
        bgr: bool = False,
    ) -> list[Match | Failure]:
        """`match_one` of each image, with a `Failure` in place of one that cannot be used."""
        frame_of = partial(self.frame_of, bgr=bgr)
        taken = _taken_in(partial(attempted, frame_of), images)
        return [
            each if isinstance(each, Failure) else self.match(each, masks=masks, anomaly_map=anomaly_map)
            for each in ahead(partial(attempted, lambda image: self.prepare(frame_of(image))), taken)
        ]

    def find(
        self, image: ImageLike, masks: bool = False, *, anomaly_map: Mapped = False, bgr: bool = False
    ) -> list[Match]:
        """A match for every object in a scene, the most confident first. Changes nothing.

        Objects are looked for at half to three times the learned size, and at the angles that were learned.

        Examples
        --------
        >>> import numpy as np
        >>> from skimage.data import lfw_subset
        >>> from partwise_learner import Learner
        >>> faces = lfw_subset()[:100]
        >>> learner = Learner()
        >>> learner.learn_many(faces[:60])
        60
        >>> scene = np.full((80, 120), 0.5)
        >>> scene[30:55, 70:95] = faces[95]
        >>> x, y, width, height = learner.find(scene)[0].box
        >>> x < 82 < x + width and y < 42 < y + height
        True
        """
        return finding.find(
            self._model,
            Prepared(whole_frame(image, SCENE_PIXELS, bgr=bgr), self.settings),
            masks,
            anomaly_map,
        )

    def mark(
        self, image: ImageLike, points: Mapping[str, tuple[float, float] | None], *, bgr: bool = False
    ) -> None:
        """Name some (x, y) points of one picture. Every later match of its kind has them in `marks`.

        A name that is marked again moves, and None removes it. Allowed when frozen.

        Examples
        --------
        >>> from skimage.data import lfw_subset
        >>> from partwise_learner import Learner
        >>> faces = lfw_subset()[:100]
        >>> learner = Learner()
        >>> learner.learn_many(faces[:60])
        60
        >>> learner.mark(faces[0], {"left eye": (7, 8), "right eye": (17, 8)})
        >>> marks = learner.match_one(faces[95]).marks
        >>> marks["left eye"][0] < 12 < marks["right eye"][0]
        True
        """
        marking.mark(self._model, self._prepare(image, bgr), points)

    def name_part(self, part_id: int, name: str | None) -> None:
        """Give a part a name or, with None, take it away. Allowed when frozen."""
        text = None if name is None else checked_name(name)
        for category in self._model.all:
            if part_id in category.finder.graph.ids.tolist():
                category.finder.name(part_id, text)
                return
        raise BadInput(f"the model has no part {part_id!r:.40}")

    def ignore(self, image: ImageLike, polygon: Sequence[Sequence[float]], *, bgr: bool = False) -> None:
        """Leave a zone of the object out of every verdict, such as a printed date. Allowed when frozen.

        `polygon` holds three or more (x, y) corners on this image, and the zone moves with the object from
        then on. An empty one forgets all the ignored zones of this kind of object.
        """
        correcting.ignore(self._model, self._prepare(image, bgr), polygon)

    def accept(self, image: ImageLike, *, bgr: bool = False) -> None:
        """Call a false alarm good: it passes at once, as do images that are odd in the same way and place.

        Nothing else changes, so every other fault is caught as before. Allowed when frozen.

        Examples
        --------
        >>> from skimage.data import lfw_subset
        >>> from partwise_learner import Learner
        >>> faces = lfw_subset()[:100]
        >>> learner = Learner()
        >>> learner.learn_many(faces[:60])
        60
        >>> masked = faces[95].copy()
        >>> masked[13:] = 0
        >>> learner.match_one(masked).typical
        False
        >>> learner.accept(masked)
        >>> learner.match_one(masked).typical
        True
        """
        correcting.accept(self._model, self._prepare(image, bgr))

    def set_false_alarm_rate(self, rate: float) -> None:
        """Move every category's threshold, at once and with no relearning. Allowed when frozen."""
        settings: dict[str, Any] = msgspec.structs.asdict(self.settings)
        settings["false_alarm_rate"] = rate
        self._model.change_settings(resolve(**settings))

    def unfreeze(self) -> None:
        self.frozen, self._frozen_drift = False, None

    def nodes(self, scale: int, start: int = 0) -> Nodes:
        """A copy of the nodes of one of the leading category's networks.

        They have `ids`, `weights`, `wins`, `frequency` and `salience`.
        """
        if not (0 <= scale < self.settings.scales and 0 <= start < self.settings.starts):
            raise BadInput(f"there is no network at scale {scale} of start {start}; both count from 0")
        nodes = self.categories[0].finder.stacks[start].nodes[scale] if self.categories else Nodes.empty()
        return Nodes(*(column.copy() for column in nodes))

    def frame_of(self, image: ImageLike, *, bgr: bool = False) -> Frame:
        return whole_frame(image, bgr=bgr)

    def prepare(self, sample: Any, label: str | None = None) -> Prepared:
        if label is not None or not isinstance(sample, Frame):
            raise BadInput("a part model learns unlabelled images; labels and points need a views model")
        picture = Prepared(whole_frame(sample), self.settings)
        for category in self.categories[:1]:
            category.aligner.work_ahead(picture)
        return picture

    def learn(self, prepared: Prepared, *, anomaly_map: Mapped = False, brief: bool = False) -> Match:
        reading = self._to_learn().read(prepared)
        match = report(self._model, prepared, reading, masks=False, anomaly_map=anomaly_map, brief=brief)
        marking.learn_anchored(self._model, prepared, reading)
        return match

    def absorb(self, prepared: Prepared) -> None:
        marking.learn_anchored(self._model, prepared, self._to_learn().read(prepared))

    def match(self, prepared: Prepared, *, masks: bool = False, anomaly_map: Mapped = False) -> Match:
        reading = self._model.read(prepared)
        if self.frozen and reading and not reading.fault:
            self._frozen_drift = self._frozen_drift or copy.copy(self._model.tally.drift)
            self._frozen_drift.watch(is_unfamiliar(reading), adapt=False)
        return report(self._model, prepared, reading, masks, anomaly_map=anomaly_map)

    def snapshot(self) -> Snapshot:
        """The canonical model now. Taking a snapshot changes nothing."""
        return describe(self._model, self.drifting)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return stored.to_arrays(self._model, self.frozen)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        learner = cls()
        learner._model, learner.frozen = stored.from_arrays(arrays)
        return learner

    @classmethod
    def warm_up(cls) -> None:
        with warming_the_rest():
            cls._exercise()

    @classmethod
    def _exercise(cls) -> None:
        learner, rng = cls(shape=(32, 32)), np.random.default_rng(0)
        pattern = rng.random((8, 8))
        pictures = [np.kron(pattern + 0.3 * rng.random((8, 8)), np.ones((4, 4))) for _ in range(12)]
        learner.learn_many(pictures)
        learner.learn_one(np.dstack([pictures[0].T, *pictures[:2]]))
        learner.match_one(pictures[0], anomaly_map=True)
        learner.mark(pictures[0], {"point": (16, 16)})
        learner.find(pictures[0])
        learner.snapshot()
        # What only older categories, odd images and joining would reach.
        category, prepared = learner.categories[0], learner._prepare(pictures[0], False)
        category.aligner.poses.is_usual(1)
        category.in_gray.shortfalls(category.in_gray.cues[0])
        category.modes.add(category.modes.overall.copy(), 1.0)
        reading = learner._model.reading(prepared, recognise([category], prepared, True))
        sighting(reading, None, 0)
        region_patch(reading.sight.alignment.view, 0, category.shape)

    def _prepare(
        self, image: ImageLike, bgr: bool, label_maps: Sequence[np.ndarray] | None = None
    ) -> Prepared:
        picture = Prepared(whole_frame(image, bgr=bgr), self.settings, label_maps)
        if label_maps is not None:  # so that bad ones are refused before anything changes
            _ = picture.view(self.shape or frame_shape(picture.frame.shape)).regions
        elif len(self._model.all) == 1:  # one call of a kernel in place of six
            self._model.all[0].aligner.work_ahead(picture)
        return picture

    def _to_learn(self) -> Categories:
        if self.frozen:
            raise BadInput("the model is frozen: it only matches")
        return self._model

    def _adopt(self, prototypes: list[ImageLike]) -> None:
        if len(prototypes) != self.settings.starts:
            raise BadSettings(f"{len(prototypes)} prototypes are named for {self.settings.starts} starts")
        pictures = [self._prepare(image, bgr=False) for image in prototypes]
        category = self._model.start(pictures[0])
        for number, picture in enumerate(pictures, 1):
            sight = category.see(picture, None)
            if not category.adopt(sight, category.find_parts(sight.alignment)):
                raise BadInput(
                    f"prototype {picture.frame.source or number} is blank or repeats an earlier one"
                )


def _taken_in(frame_of: Callable[[Any], Any], images: Iterable[ImageLike]) -> Iterator[Any]:
    """A camera may refill one array for each image, so an array is framed before the next is asked for."""
    return (frame_of(each) if isinstance(each, np.ndarray | Image) else each for each in several(images))
