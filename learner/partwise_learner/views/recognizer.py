"""The online recogniser of 3-D objects."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from ..errors import BadInput
from ..images import Frame, LazyImage, to_frame
from ..online import Failure, Mapped, OnlineModel, attempted, several
from ..results import Picture
from . import scoring
from .batches import labelled
from .encoding import THUMBNAIL_SIDE, View, encode
from .joining import group_by_label, regroup
from .labels import check_label
from .memory import Memory
from .migrations import MIGRATIONS
from .points import Points, as_points
from .results import KnownObject, ViewMatch, ViewSnapshot
from .settings import parse_settings
from .state import State
from .stored import read_state, write_state

_STALE_SHARE = 1 / 6  # of the stored views, after which to calibrate again; less is fresher, and pauses more
_FROZEN = "the model is frozen: it only matches"


class ViewRecognizer(OnlineModel):
    """Tells which object is in view, from any side, or that it knows none like it.

    An object is a few of its views: each labelled view is kept only if it is far from those kept already.
    Radial basis functions interpolate between the views. A view is an image, or the places of k features
    as `Points` or a (k, 2) array; one model takes one or the other.

    Parameters
    ----------
    method : "rbf" or "nearest", default "rbf"
        Interpolate between stored views, or score by the nearest one.
    correspondence : bool, default True
        Whether points come in the same order in every view. If not, they are blurred onto a retina.
    threshold : float, optional
        The least score that names an object. By default the model sets it from its own views.
    max_labels, max_views : int, default 500 and 40
        The most labels, and the most kept views of each.
    reservoir : int, default 24
        How many of each label's other views are sampled to support the fit.
    shape : (height, width), default (112, 112)
        The frame into which images are fitted.
    seed : int, default 0
        Seeds the reservoir.

    Examples
    --------
    >>> from partwise_learner import ViewRecognizer
    >>> recognizer = ViewRecognizer()
    >>> _ = recognizer.learn_one([(0, 0), (4, 0), (4, 1), (0, 1)], "brick")
    >>> _ = recognizer.learn_one([(0, 0), (1, 2), (0, 3), (-1, 2)], "kite")
    >>> recognizer.predict_one([(10, 10), (50, 11), (49, 22), (10, 20)])
    'brick'

    References
    ----------
    S. Edelman, "On Learning to Recognize 3-D Objects from Examples", IEEE Trans. PAMI, 1993.
    """

    kind = "views"
    migrations = MIGRATIONS

    def __init__(self, **settings: Any) -> None:
        self._adopt(State(Memory(parse_settings(settings), 0)))

    def _adopt(self, state: State) -> None:
        self._state, self.settings = state, state.memory.settings
        self._owners = {label: owner for owner, label in enumerate(state.labels)}
        self.shape, self.frozen, self.images = self.settings.shape, state.frozen, state.images

    def learn_one(self, image: Any, label: str | None = None, *, bgr: bool = False) -> ViewMatch:
        """Learn a view of the object called `label`. Returns the match made before learning."""
        if label is None and isinstance(image, LazyImage):
            label = image.label
        return self.learn(self.prepare(self._sample(image, bgr), label))

    def match_one(self, image: Any, *, bgr: bool = False) -> ViewMatch:
        """Match a view without learning it."""
        return self.match(self.prepare(self._sample(image, bgr)))

    def score_one(self, image: Any, *, bgr: bool = False) -> dict[str, float]:
        """Every label's score from 0 to 1, best first."""
        return self.match_one(image, bgr=bgr).scores

    def predict_one(self, image: Any, *, bgr: bool = False) -> str | None:
        """The object's label, or None if it is unknown."""
        return self.match_one(image, bgr=bgr).label

    def learn_many(
        self, images: Iterable[Any], labels: Iterable[str] | str | None = None, *, bgr: bool = False
    ) -> int:
        """Learn (image, label) pairs in order, or images with one label each or for all. Returns how many.

        A bad one raises its error once all before it are learned.
        """
        before = self.images
        for image, label in labelled(images, labels):
            self.learn_one(image, label, bgr=bgr)
        return self.images - before

    def match_many(self, images: Iterable[Any], *, bgr: bool = False) -> list[ViewMatch | Failure]:
        """A match, or a `Failure`, for each view."""
        return [attempted(partial(self.match_one, bgr=bgr), image) for image in several(images)]

    def score_many(self, images: Iterable[Any], *, bgr: bool = False) -> list[dict[str, float]]:
        """`score_one` of each view."""
        return [self.score_one(image, bgr=bgr) for image in several(images)]

    def predict_many(self, images: Iterable[Any], *, bgr: bool = False) -> list[str | None]:
        """`predict_one` of each view."""
        return [self.predict_one(image, bgr=bgr) for image in several(images)]

    def rename_label(self, old: str, new: str) -> None:
        """Call an object by another label. If the model has that label already, the two become one object."""
        self._relabel(old, check_label(new))

    def forget_label(self, label: str) -> None:
        """Delete an object with all its views. `images` goes on counting them."""
        self._relabel(label, None)

    def _relabel(self, old: str, new: str | None) -> None:
        state, old = self._state, check_label(old)
        if self.frozen:
            raise BadInput(f"{_FROZEN}; unfreeze it to change its labels")
        if old not in self._owners:
            hint = "".join(
                f"; did you mean {near!r}?" for near in difflib.get_close_matches(old, state.labels, 1)
            )
            raise BadInput(f"the model has no label {old!r}{hint}")
        groups = group_by_label([new if label == old else label for label in state.labels])
        state = replace(state, labels=list(groups), images=self.images, frozen=False)
        if not groups:
            state = State(Memory(self.settings, 0), self.images)
        elif len(groups) < len(self._owners):
            owners, settled = list(groups.values()), state.trend.settled
            state.memory = Memory.from_table(
                regroup(state.memory.to_table(), owners, self.settings), self.settings
            )
            state.calibration, state.stale = scoring.calibrate(state.memory), 0
            state.trend = replace(state.trend, settled=[any(settled[i] for i in group) for group in owners])
        self._adopt(state)

    def _sample(self, image: Any, bgr: bool) -> Frame | Points:
        return as_points(image) or to_frame(image, self.shape, bgr=bgr)

    def prepare(self, sample: Frame | Points, label: str | None = None) -> View:
        return encode(sample, label, self.settings.correspondence)

    def learn(self, prepared: View, *, anomaly_map: Mapped = False, brief: bool = False) -> ViewMatch:
        label = self._label_to_learn(prepared)
        match = self.match(prepared)
        state = self._state
        if state.form is None:
            state.form, state.memory = prepared.form, Memory(self.settings, len(prepared.vector))
        if label not in self._owners:
            self._owners[label] = len(state.labels)
            state.labels.append(label)
        memory, owner = state.memory, self._owners[label]

        writes = memory.writes
        kept = memory.offer(prepared, owner, state.calibration.spacing)
        state.stale += memory.writes - writes
        if state.stale >= _STALE_SHARE * len(memory.owners):
            state.calibration, state.stale = scoring.calibrate(memory), 0
        state.trend.record(owner, memory.shelves[owner].seen, match.label == label, kept)
        self.images += 1
        return match

    def _label_to_learn(self, view: View) -> str:
        if self.frozen:
            raise view.refusal(_FROZEN)
        if view.label is None:
            raise view.refusal("a views model needs a label with every view that it learns")
        if view.label not in self._owners and len(self._owners) >= self.settings.max_labels:
            raise view.refusal(f"no room for {view.label!r}: max_labels is {self.settings.max_labels}")
        if not view.vector.any():
            raise view.refusal("the image is blank: there is no object to learn")
        return view.label

    def match(self, prepared: View, *, masks: bool = False, anomaly_map: Mapped = False) -> ViewMatch:
        state, source = self._state, prepared.sample.source
        if state.form is None:
            return ViewMatch(source, self.images, None, 0.0, {}, self.threshold)
        self._check_form(prepared)
        raw = np.zeros(len(state.labels))
        if prepared.vector.any():
            near = scoring.neighbourhood(state.memory, prepared.vector)
            raw = scoring.score(state.memory, near, state.calibration.width)
        order = np.argsort(-raw, kind="stable")
        labels, scores = [state.labels[owner] for owner in order.tolist()], raw[order].clip(0, 1).tolist()
        label = labels[0] if scores[0] >= self.threshold else None
        by_label = dict(zip(labels, scores, strict=True))
        return ViewMatch(source, self.images, label, scores[0], by_label, self.threshold)

    def _check_form(self, view: View) -> None:
        if view.form != self._state.form:
            raise view.refusal(f"this model has learned {self._state.form}, and cannot take {view.form}")
        length = self._state.memory.vectors.shape[1]
        if len(view.vector) != length:
            raise view.refusal(
                f"this model's views have {length // 2} points, not {len(view.vector) // 2}; "
                "a model made with correspondence=False takes any number"
            )

    @property
    def threshold(self) -> float:
        """The least score that names an object."""
        fixed = self.settings.threshold
        return self._state.calibration.threshold if fixed is None else fixed

    @property
    def converged(self) -> bool:
        """As a snapshot would say, at less cost."""
        return self._state.trend.converged

    def snapshot(self, thumbnails: int = 240) -> ViewSnapshot:
        """Describe the model. The labels share so many `thumbnails`, since a daemon stores many snapshots."""
        state, memory, trend = self._state, self._state.memory, self._state.trend
        each = max(thumbnails // max(len(state.labels), 1), 1)
        square = (THUMBNAIL_SIDE, THUMBNAIL_SIDE)
        objects = [
            KnownObject(
                label,
                shelf.seen,
                len(shelf.kept),
                [Picture(square, memory.thumbnails[row]) for row in scoring.spread(shelf.kept, each)],
            )
            for label, shelf in zip(state.labels, memory.shelves, strict=True)
        ]
        return ViewSnapshot(
            images=self.images,
            shape=self.shape,
            objects=objects,
            status=trend.status,
            converged=trend.converged,
            drifting=trend.drifting,
            match_rate=trend.match_rate,
            keep_rate=trend.keep_rate,
            threshold=self.threshold,
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        return write_state(replace(self._state, images=self.images, frozen=self.frozen))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        recognizer = cls()
        recognizer._adopt(read_state(arrays))
        return recognizer

    @classmethod
    def warm_up(cls) -> None:
        pictures = np.random.default_rng(0).integers(0, 256, (2, 32, 32, 3), np.uint8)
        cls().learn_many(pictures, ["first", "second"])
