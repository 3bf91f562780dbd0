"""The Python client of a Partwise daemon."""

import socket
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence, Sized
from datetime import datetime
from os import PathLike
from typing import Any, Self

from partwise_daemon.wire import protocol
from partwise_daemon.wire import replies as reports
from partwise_daemon.wire.defaults import DEFAULT_ENDPOINT, DEFAULT_MODEL
from partwise_daemon.wire.replies import (
    Feed,
    HistoryRow,
    ModelInfo,
    OddPage,
    OddVerdict,
    Status,
    Verdict,
    VerdictCounts,
)
from partwise_daemon.wire.samples import as_text, pack_sample
from partwise_learner.errors import BadInput
from partwise_learner.images import whole_frame
from partwise_learner.images.frame import Shape
from partwise_learner.online import Failure, model_class, several
from partwise_learner.results import Match
from partwise_learner.views.batches import labelled
from partwise_learner.views.results import ViewMatch

from .connection import Connection
from .pipeline import WINDOW, Mode, Pipeline
from .subscription import SnapshotSubscription, Subscription, VerdictSubscription


class Client:
    """One model in a daemon, with the verbs of `Learner` and `ViewRecognizer`.

    Images are decoded and shrunk here, and sent ahead of their replies; the daemon learns them in order.
    An acknowledged image is on the daemon's disk, and is learned exactly once: after a broken connection
    the client sends again what was not acknowledged. Use a client from one thread at a time.
    Colour arrays are RGB, or in OpenCV's order with `bgr=True`.

    Parameters
    ----------
    endpoint : str
        Where the daemon is.
    model : str
        Which model. Learning makes it if need be; any other use of an unknown name raises `NoSuchModel`.
    key : path, optional
        This client's file from `partwise keys`.
    sender : str, optional
        The name published with this client's verdicts. By default the host's name.
    patience : float
        How many seconds to keep trying once a daemon has gone quiet, before `NoDaemon` is raised. A daemon
        that has never answered gets 3 seconds. With `math.inf`, as a live feeder wants, the client waits
        for ever: for the first answer too, and for room on a full disk.

    Examples
    --------
    The daemon is usually `partwise serve`. Here it runs on a thread, in a temporary folder.

    >>> import tempfile, threading
    >>> import numpy as np
    >>> from skimage.data import lfw_subset
    >>> from partwise_clients import Client
    >>> from partwise_daemon.server import Daemon
    >>> state = tempfile.TemporaryDirectory()
    >>> daemon = Daemon(state.name, "tcp://127.0.0.1:*")
    >>> serving = threading.Thread(target=daemon.run, daemon=True)
    >>> serving.start()

    >>> client = Client(daemon.endpoint, "faces")
    >>> client.learn_many(lfw_subset()[:100])
    100
    >>> client.match_one(np.zeros((25, 25))).typical
    False

    The daemon remembers what it rejected:

    >>> [verdict.reason for verdict in client.odd_verdicts(learned=False).verdicts]
    ['the picture is blank']

    >>> client.close()
    >>> daemon.stop()
    >>> serving.join()
    >>> daemon.close()
    >>> state.cleanup()
    """

    def __init__(
        self,
        endpoint: str = DEFAULT_ENDPOINT,
        model: str = DEFAULT_MODEL,
        *,
        key: str | PathLike[str] | None = None,
        sender: str | None = None,
        patience: float = 120.0,
    ) -> None:
        self.model = protocol.check_model_name(model)
        self._connection = Connection(endpoint, key, patience)
        self._pipeline = Pipeline(self._connection, model, sender or socket.gethostname())

    def learn_one(self, image: Any, label: str | None = None, *, bgr: bool = False) -> Any:
        """Learn an array, path, PIL image, `Frame` or `Points`. Returns the match made before learning."""
        [match] = self._pipeline.run([(image, label)], Mode(learn=True, strict=True, bgr=bgr))
        return match

    def match_one(
        self, image: Any, masks: bool = False, *, anomaly_map: bool = False, bgr: bool = False
    ) -> Any:
        """Match an image without learning it."""
        mode = Mode(learn=False, masks=masks, anomaly_map=anomaly_map, strict=True, bgr=bgr)
        [match] = self._pipeline.run([(image, None)], mode)
        return match

    def find(
        self, image: Any, masks: bool = False, *, anomaly_map: bool = False, bgr: bool = False
    ) -> list[Match]:
        """A match for every object in a scene, the most confident first."""
        mode = Mode(learn=False, find=True, masks=masks, anomaly_map=anomaly_map, strict=True, bgr=bgr)
        [matches] = self._pipeline.run([(image, None)], mode)
        return matches

    def score_one(self, image: Any, *, bgr: bool = False) -> dict[str, float]:
        """A views model's score for every label, from 0 to 1, best first."""
        return self._view_matches([image], bgr)[0].scores

    def predict_one(self, image: Any, *, bgr: bool = False) -> str | None:
        """A views model's label for the object, or None if it is unknown."""
        return self._view_matches([image], bgr)[0].label

    def learn_many(
        self, images: Iterable[Any], labels: Iterable[str] | str | None = None, *, bgr: bool = False
    ) -> int:
        """Learn images in order, and return how many. Views come as (image, label) pairs, or with `labels`.

        A bad one raises its error once all before it are learned; none after it is.
        """
        mode = Mode(learn=True, strict=True, results=False, bgr=bgr, at_hand=isinstance(images, Sized))
        return sum(1 for _ in self._pipeline.run(labelled(images, labels), mode))

    def match_many(
        self, images: Iterable[Any], masks: bool = False, *, anomaly_map: bool = False, bgr: bool = False
    ) -> list[Any]:
        """A match, or a `Failure`, for each image."""
        return list(self.stream(images, learn=False, masks=masks, anomaly_map=anomaly_map, bgr=bgr))

    def score_many(self, images: Iterable[Any], *, bgr: bool = False) -> list[dict[str, float]]:
        """`score_one` of each view."""
        return [match.scores for match in self._view_matches(images, bgr)]

    def predict_many(self, images: Iterable[Any], *, bgr: bool = False) -> list[str | None]:
        """`predict_one` of each view."""
        return [match.label for match in self._view_matches(images, bgr)]

    def stream(
        self,
        inputs: Iterable[Any],
        *,
        learn: bool = True,
        find: bool = False,
        masks: bool = False,
        anomaly_map: bool = False,
        results: bool = True,
        feed: Feed | None = None,
        fingerprints: Iterable[int | None] | None = None,
        again: bool = False,
        window: int = WINDOW,
        bgr: bool = False,
    ) -> Generator[Any | Failure, None, None]:
        """Send inputs ahead of their replies, and yield a match or a `Failure` for each, in order.

        Parameters
        ----------
        inputs : iterable
            Images or (image, label) pairs. A `Failure` among them is passed through in its place.
        learn : bool
            False only matches.
        find : bool
            Learns nothing, and yields in place of each match the list that `find` gives.
        masks, anomaly_map : bool
            Whether matches carry their parts' masks, and their maps, when only matching.
        results : bool
            False yields None in place of each match, which is faster.
        feed : Feed, optional
            From `open_feed`. `inputs` must then be the source without its first `feed.position` inputs.
            The daemon records how far it has got, and that it is finished when `inputs` runs out.
        fingerprints : iterable, optional
            For each input, a number from 0 to 2**64 - 1 that stands for it, or None. An input that the model
            has been taught under the same number and label gives `AlreadyLearned`, unless `again`.
        window : int
            How many inputs may await their replies. Give 1 for a source that blocks, such as a camera,
            so that each result comes at once and each frame is fresh.
        """
        marks = None if fingerprints is None else iter(fingerprints)
        mode = Mode(
            learn and not find,
            masks,
            results,
            find=find,
            anomaly_map=anomaly_map,
            feed=feed,
            window=window,
            bgr=bgr,
            fingerprints=marks,
            again=again,
            at_hand=isinstance(inputs, Sized),
        )
        yield from self._pipeline.run(several(inputs), mode)
        if feed:
            self._connection.call(protocol.FinishFeed(model=self.model, name=feed.name))

    def open_feed(self, name: str, *, again: bool = False) -> Feed:
        """Find how far the feed of this name has got, or start it. `again` starts it from the beginning."""
        self._pipeline.prepare_to_learn()
        return self._connection.call(protocol.OpenFeed(model=self.model, name=name, again=again), Feed)

    def feeds(self) -> list[Feed]:
        """The model's named feeds."""
        return self._connection.call(protocol.GetFeeds(model=self.model), list[Feed])

    def known(self, images: Iterable[protocol.Marked]) -> list[bool]:
        """For each (fingerprint, label or None), whether the model has been taught that image."""
        requests = (protocol.AskKnown(model=self.model, images=some) for some in protocol.in_headers(images))
        return [known for request in requests for known in self._connection.call(request, list[bool])]

    def remember(self, images: Iterable[protocol.Marked]) -> None:
        """Count each (fingerprint, label or None) as taught, without learning anything."""
        for some in protocol.in_headers(images):
            self._connection.call(protocol.Remember(model=self.model, images=some))

    @property
    def shape(self) -> Shape | None:
        """The model's frame as (height, width): a part model's leading category's, or None before any."""
        return self.info().shape

    def info(self) -> ModelInfo:
        """The model's kind, settings, frame and state."""
        return self._connection.call(protocol.Describe(model=self.model), ModelInfo)

    def snapshot(self, at: int | None = None) -> Any:
        """The model now, or the latest kept snapshot at or before image `at`; its `images` says which."""
        return self._connection.call(protocol.GetSnapshot(model=self.model, at=at), reports.AnySnapshot)

    def history(self) -> list[HistoryRow]:
        """A row for each kept snapshot and for now: `images`, `converged`, `drifting` and the measures."""
        return self._connection.call(protocol.GetHistory(model=self.model), list[HistoryRow])

    def subscribe(self) -> Subscription[Any]:
        """The current snapshot, then the newest one whenever the model has changed."""
        return SnapshotSubscription(self._connection.twin(), self.model)

    def verdicts(self, *, frames: bool = False) -> Subscription[Verdict]:
        """Each image's match from now on, whoever sent it; with `frames`, its picture too."""
        return VerdictSubscription(self._connection.twin(), self.model, frames)

    def verdict_counts(
        self,
        *,
        since: float | datetime | None = None,
        until: float | datetime | None = None,
        at: int | None = None,
        learned: bool | None = None,
        spans: int = 300,
    ) -> VerdictCounts:
        """The record's counts and scores over time, in at most so many `spans`.

        They are selected as in `odd_verdicts`, but a span is taken whole if it reaches into the time.
        """
        request = protocol.GetVerdictCounts(
            model=self.model,
            since=_seconds(since),
            until=_seconds(until),
            at=at,
            learned=learned,
            spans=spans,
        )
        return self._connection.call(request, VerdictCounts)

    def odd_verdicts(
        self,
        *,
        since: float | datetime | None = None,
        until: float | datetime | None = None,
        at: int | None = None,
        learned: bool | None = None,
        source: str | None = None,
        sender: str | None = None,
        reason: str | None = None,
        before: int | None = None,
        offset: int = 0,
        limit: int = 50,
    ) -> OddPage:
        """A page of the record's odd verdicts, newest first. `odd_verdict` gives the picture of one.

        Parameters
        ----------
        since, until : datetime, or seconds since 1970
            Only those of `since <= time < until`.
        at : int
            Only those given while the model had at most so many images.
        learned : bool
            Only images that were being learned or, if False, only those that were matched.
        source, sender, reason : str
            Text that the field must contain.
        before : int
            Only those with a lower id. A page's `next` gives the following page, whatever has come since.
        offset, limit : int
            How many to skip, and to give: at most 200.
        """
        request = protocol.GetOddVerdicts(
            model=self.model,
            since=_seconds(since),
            until=_seconds(until),
            at=at,
            learned=learned,
            source=_as_kept(source),
            sender=_as_kept(sender),
            reason=_as_kept(reason),
            before=before,
            offset=offset,
            limit=limit,
        )
        return self._connection.call(request, OddPage)

    def odd_verdict(self, id: int) -> OddVerdict:
        """One verdict of the record, with its picture and anomaly map, or `NoSuchVerdict` if it has gone."""
        return self._connection.call(protocol.GetOddVerdict(model=self.model, verdict=id), OddVerdict)

    def create(self, kind: str | None = None, **settings: Any) -> ModelInfo:
        """Make the model: of "parts" (the default) or "views".

        If it exists, it is left as it is; a kind or a setting that it never had raises `Conflict`.
        Named `prototypes` are read here, since the daemon opens no files, and make only a new model.
        """
        if "prototypes" in settings:
            return self.import_model(model_class(kind or "parts")(**settings).to_bytes())
        return self._change(protocol.Create(model=self.model, kind=kind, settings=settings), ModelInfo)

    def freeze(self) -> ModelInfo:
        """Let the model only match."""
        return self._connection.call(protocol.Freeze(model=self.model, frozen=True), ModelInfo)

    def unfreeze(self) -> ModelInfo:
        """Let the model learn again."""
        return self._connection.call(protocol.Freeze(model=self.model, frozen=False), ModelInfo)

    def set_false_alarm_rate(self, rate: float) -> ModelInfo:
        """Move a part model's thresholds, at once and with no relearning. Allowed when frozen."""
        return self._connection.call(protocol.SetFalseAlarmRate(model=self.model, rate=rate), ModelInfo)

    def mark(
        self, image: Any, points: Mapping[str, tuple[float, float] | None], *, bgr: bool = False
    ) -> ModelInfo:
        """Name some (x, y) points of one picture, for every later match to give. None removes one."""
        return self._edit_with(protocol.Mark, image, bgr, points=points)

    def ignore(self, image: Any, polygon: Sequence[Sequence[float]], *, bgr: bool = False) -> ModelInfo:
        """Leave out of every verdict the zone within these (x, y) corners. With none, all counts again."""
        return self._edit_with(protocol.Ignore, image, bgr, polygon=polygon)

    def accept(self, image: Any, *, bgr: bool = False) -> ModelInfo:
        """Call a false alarm good: it passes at once, as do images that are odd in the same way and place."""
        return self._edit_with(protocol.Accept, image, bgr)

    def name_part(self, part_id: int, name: str | None) -> ModelInfo:
        """Give a part a name or, with None, take it away."""
        return self._connection.call(
            protocol.NamePart(model=self.model, part_id=part_id, name=name), ModelInfo
        )

    def rename_label(self, old: str, new: str) -> ModelInfo:
        """Call a views model's object by another label. If it has that label, the two become one object."""
        return self._connection.call(protocol.RenameLabel(model=self.model, old=old, new=new), ModelInfo)

    def forget_label(self, label: str) -> ModelInfo:
        """Delete a views model's object, with all its views."""
        return self._connection.call(protocol.ForgetLabel(model=self.model, label=label), ModelInfo)

    def export(self) -> bytes:
        """The model as the bytes of a model file, which `Learner.load` and `from_bytes` read."""
        return self._connection.call(protocol.Export(model=self.model))

    def import_model(self, data: bytes, *, replace: bool = False) -> ModelInfo:
        """Store a model file's bytes under this client's model name. Only `replace` overwrites a model."""
        request = protocol.Import(model=self.model, replace=replace)
        return self._change(request, ModelInfo, protocol.split_model(data))

    def delete(self, *, confirm: bool = False) -> None:
        """Delete the model, its history, feeds and record, if `confirm`. The default model is emptied."""
        self._change(protocol.Delete(model=self.model, confirm=confirm))

    def models(self) -> list[ModelInfo]:
        """Every model in the daemon."""
        return self.status().models

    def status(self) -> Status:
        """How the daemon is doing."""
        return self._connection.call(protocol.GetStatus(), Status)

    def close(self) -> None:
        """Drop the connection. Subscriptions have their own."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _view_matches(self, images: Iterable[Any], bgr: bool) -> list[ViewMatch]:
        matches = list(self._pipeline.run(several(images), Mode(learn=False, strict=True, bgr=bgr)))
        if not all(isinstance(match, ViewMatch) for match in matches):
            raise BadInput(f"the model {self.model!r} learns parts, not labels; use match_one or match_many")
        return matches

    def _edit_with(
        self, edit: Callable[..., protocol.PictureEdit], image: Any, bgr: bool, **fields: Any
    ) -> ModelInfo:
        layout, data = pack_sample(whole_frame(image, bgr=bgr))
        return self._connection.call(edit(model=self.model, sample=layout, **fields), ModelInfo, [data])

    def _change(self, request: protocol.Request, *more: Any) -> Any:
        self._pipeline.info = None
        return self._connection.call(request, *more)


def _as_kept(text: str | None) -> str | None:
    """A name that is not UTF-8 is kept with escapes. What is no text at all is for the daemon to refuse."""
    return as_text(text) if isinstance(text, str) else text


def _seconds(time: float | datetime | None) -> float | None:
    return time.timestamp() if isinstance(time, datetime) else time
