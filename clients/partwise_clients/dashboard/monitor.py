"""Threads that listen to the daemon on behalf of all open pages, so that a page never waits for it."""

import heapq
import math
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from partwise_daemon.wire.replies import AnySnapshot, HistoryRow, Status, Verdict
from partwise_learner.errors import PartwiseError
from partwise_learner.results import Match

from ..client import Client

RECENT_IMAGES = 500

_ODDEST = 8
_REFRESH_SECONDS = 0.4
_PAST_SNAPSHOTS = 8  # enough for several pages, each at its own time

Connect = Callable[[str], Client]


class Scene(NamedTuple):
    """One model as last heard of. It is replaced whole, so that pages can read it without a lock."""

    snapshot: AnySnapshot | None = None
    history: tuple[HistoryRow, ...] = ()
    latest: Verdict | None = None
    oddest: tuple[Verdict, ...] = ()


class _Listener(threading.Thread, ABC):
    """Listens until stopped, and starts over whenever the daemon fails it. `problem` then says why."""

    def __init__(self, connect: Connect, model: str) -> None:
        super().__init__(daemon=True)
        self.problem: str | None = None
        self.stopped = threading.Event()
        self._connect, self._model = connect, model

    def run(self) -> None:
        while not self.stopped.is_set():
            try:
                with self._connect(self._model) as client:
                    self._listen(client)
            except PartwiseError as error:
                self.problem = str(error)
                self.stopped.wait(_REFRESH_SECONDS)

    @abstractmethod
    def _listen(self, client: Client) -> None: ...


class Follower(_Listener):
    """Keeps one model's `scene` up to date."""

    def __init__(self, connect: Connect, model: str) -> None:
        super().__init__(connect, model)
        self.scene = Scene()
        self._recent: deque[Verdict] = deque(maxlen=RECENT_IMAGES)
        self._wanted: deque[int] = deque(maxlen=_PAST_SNAPSHOTS)
        self._past: dict[int, AnySnapshot] = {}

    def past(self, images: int) -> AnySnapshot | None:
        """The latest snapshot kept by that image, or None while it is being fetched."""
        snapshot = self._past.get(images)
        if snapshot is None:
            self._wanted.append(images)
        return snapshot

    def _listen(self, client: Client) -> None:
        with client.verdicts(frames=True) as verdicts, client.subscribe() as snapshots:
            while not self.stopped.is_set():
                scene = self.scene
                if snapshot := snapshots.receive(0):
                    self._forget_stale(snapshot)
                    scene = scene._replace(snapshot=snapshot, history=tuple(client.history()))
                self.scene, self.problem = self._with_verdicts(scene), None
                deadline = time.monotonic() + _REFRESH_SECONDS
                while time.monotonic() < deadline:
                    self._fetch_past(client)
                    if verdict := verdicts.receive(0.03):
                        self._recent.append(verdict)

    def _forget_stale(self, new: AnySnapshot) -> None:
        old = self.scene.snapshot
        self._past = {}  # an import may have replaced the history
        if old and old.images and (type(old) is not type(new) or new.images < old.images):
            self._recent.clear()

    def _with_verdicts(self, scene: Scene) -> Scene:
        converged = next((row["images"] for row in scene.history if row["converged"]), math.inf)
        judged = (verdict for verdict in self._recent if _is_judged(verdict, converged))
        oddest = heapq.nsmallest(_ODDEST, judged, key=_margin)
        return scene._replace(latest=self._recent[-1] if self._recent else None, oddest=tuple(oddest))

    def _fetch_past(self, client: Client) -> None:
        if self._wanted and (images := self._wanted.pop()) not in self._past:
            self._past = dict([*self._past.items(), (images, client.snapshot(at=images))][-_PAST_SNAPSHOTS:])


def _is_judged(verdict: Verdict, converged: float) -> bool:
    """A young model finds everything odd. `converged` is the image count at which it first converged."""
    if isinstance(verdict.match, Match):
        return verdict.match.typical is not None
    return not verdict.learned or verdict.match.images >= converged


def _margin(verdict: Verdict) -> float:
    """Each category has its own threshold. A picture that is odd with none, as a blank one is, is oddest."""
    match = verdict.match
    if not isinstance(match, Match):
        return match.score
    return -math.inf if match.threshold is None else match.score - match.threshold


class Monitor(_Listener):
    """Keeps the daemon's `status` up to date, and a follower for each model that has been looked at."""

    def __init__(self, connect: Connect, model: str) -> None:
        super().__init__(connect, model)
        self.first_model = model
        self._followers: dict[str, Follower] = {}
        with connect(model) as client:
            client.info()  # a mistyped name is refused now
            self.status: Status = client.status()
        self.follow(model)

    def follow(self, model: str) -> Follower:
        """The model's follower, started if need be."""
        follower = self._followers.get(model)
        if follower is None:
            follower = self._followers[model] = Follower(self._connect, model)
            follower.start()
        return follower

    def close(self) -> None:
        listeners = [self, *self._followers.values()]
        for listener in listeners:
            listener.stopped.set()
        for listener in listeners:
            listener.join()

    def _listen(self, client: Client) -> None:
        while not self.stopped.wait(_REFRESH_SECONDS):
            self.status, self.problem = client.status(), None
            for deleted in set(self._followers) - {model.name for model in self.status.models}:
                self._followers.pop(deleted).stopped.set()
