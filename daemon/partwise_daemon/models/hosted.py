"""A model with what the daemon keeps beside it."""

import itertools
import time
from functools import cached_property
from typing import Any

import msgspec

from partwise_learner.errors import BadInput
from partwise_learner.images import Frame
from partwise_learner.online import Mapped, OnlineModel
from partwise_learner.results import Match

from ..store.database import Database
from ..store.history import History, history_row, is_due
from ..store.taught import Taught
from ..wire.errors import Known
from ..wire.protocol import Learn, encode
from ..wire.replies import HistoryRow, ModelInfo
from ..wire.samples import Sample

# A checkpoint is due at the first of these, which bound the journal and the replay after a crash.
CHECKPOINT_IMAGES = 2000
CHECKPOINT_BYTES = 64 * 2**20
CHECKPOINT_SECONDS = 60.0

_revisions = itertools.count(1)


class HostedModel:
    """`revision` rises with every change; `backlog` holds the journal entries since the last checkpoint."""

    def __init__(self, name: str, model_id: str, model: OnlineModel, database: Database) -> None:
        self.name = name
        self.id = model_id
        self.model = model
        self.history = History(database, name)
        self.taught = Taught(database, name)
        self.revision = next(_revisions)
        self.learned = self.matched = self.odd = 0
        self.backlog: list[int] = []
        self._backlog_bytes = 0
        self._backlog_since = 0.0

    def learn(self, request: Learn, prepared: Any, *, answer: bool, recorded: bool = False) -> Any:
        """Learn a request's sample, and give its match only as far as an answer or the record needs it.

        Every image passes here, one at a time and in a replay too, so this is where repeats are refused.
        """
        fingerprint = request.fingerprint
        if fingerprint is not None and not request.again and self.taught.has(request.label, fingerprint):
            raise Known("the model has learned this image already")
        match = None
        if answer or recorded:
            match = self.model.learn(prepared, anomaly_map="odd" if recorded else False, brief=not answer)
        else:
            self.model.absorb(prepared)
        if fingerprint is not None:
            self.taught.add(request.label, fingerprint)
        self.changed()
        return match

    def keep_history(self) -> None:
        """Call after each image that is learned. It is apart from `learn` so that no reply waits for it."""
        if is_due(self.model.images):
            self.history.add(self.snapshot, self.encoded_snapshot)

    def match(self, prepared: Any, *, masks: bool, anomaly_map: Mapped) -> msgspec.Struct:
        """A frozen part model watches what it matches for drift, which changes its snapshot alone."""
        was_drifting = getattr(self.model, "drifting", None)
        match = self.model.match(prepared, masks=masks, anomaly_map=anomaly_map)
        if getattr(self.model, "drifting", None) != was_drifting:
            self.changed()
        return match

    def find(self, scene: Sample, *, masks: bool, anomaly_map: Mapped) -> list[msgspec.Struct]:
        if not (hasattr(self.model, "find") and isinstance(scene, Frame)):
            raise BadInput("only a part model finds objects, and only in an image")
        return self.model.find(scene, masks=masks, anomaly_map=anomaly_map)

    def is_typical(self, match: Any, *, learned: bool) -> bool | None:
        """A view is odd if it is unknown. That is no news while a model is still being taught its objects."""
        if isinstance(match, Match):
            return match.typical
        if not match.scores or (learned and not getattr(self.model, "converged", False)):
            return None
        return match.label is not None

    def changed(self) -> None:
        self.revision = next(_revisions)
        vars(self).pop("snapshot", None)
        vars(self).pop("encoded_snapshot", None)

    def add_to_backlog(self, entry_id: int, size: int) -> None:
        """Note that a journal entry has been learned or refused, so that the next checkpoint covers it."""
        if not self.backlog:
            self._backlog_since, self._backlog_bytes = time.monotonic(), 0
        self.backlog.append(entry_id)
        self._backlog_bytes += size

    def trim_backlog(self, count: int) -> None:
        """Note that a checkpoint holds the first `count` entries of the backlog."""
        del self.backlog[:count]
        self._backlog_since, self._backlog_bytes = time.monotonic(), 0

    @property
    def checkpoint_due(self) -> bool:
        return bool(self.backlog) and (
            len(self.backlog) >= CHECKPOINT_IMAGES
            or self._backlog_bytes >= CHECKPOINT_BYTES
            or time.monotonic() - self._backlog_since >= CHECKPOINT_SECONDS
        )

    @cached_property
    def snapshot(self) -> Any:
        return self.model.snapshot()

    @cached_property
    def encoded_snapshot(self) -> bytes:
        return encode(self.snapshot)

    @property
    def advice(self) -> str | None:
        """None for a frozen model, which is not meant to learn."""
        return None if self.model.frozen else getattr(self.snapshot, "advice", None)

    def snapshot_at(self, images: int | None) -> bytes:
        if images is None or images >= self.model.images:
            return self.encoded_snapshot
        if (kept := self.history.snapshot_at(images)) is None:
            first = self.history.first
            raise BadInput(f"the model {self.name!r} was imported at image {first}, and has no earlier past")
        return kept

    def history_rows(self) -> list[HistoryRow]:
        past = [row for row in self.history.rows() if row["images"] < self.model.images]
        return [*past, history_row(self.snapshot)]

    def info(self) -> ModelInfo:
        model, snapshot = self.model, self.snapshot
        return ModelInfo(
            name=self.name,
            kind=model.kind,
            images=model.images,
            shape=model.shape,
            frozen=model.frozen,
            status=snapshot.status,
            converged=snapshot.converged,
            drifting=snapshot.drifting,
            measures=snapshot.measures(),
            settings=msgspec.to_builtins(model.settings),
            learned=self.learned,
            matched=self.matched,
            advice=self.advice,
            odd=self.odd,
            id=self.id,
            first_image=self.history.first,
            calibrated=_gives_verdicts(snapshot),
        )


def _gives_verdicts(snapshot: Any) -> bool:
    if hasattr(snapshot, "objects"):
        return bool(snapshot.objects)
    return any(category.threshold is not None for category in snapshot.categories)
