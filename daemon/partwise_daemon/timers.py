"""What the daemon does by the clock. None of it changes a model."""

import time
from collections.abc import Callable

from partwise_learner.errors import PartwiseError

from .models.activity import Activity
from .models.registry import Registry
from .net.publisher import SNAPSHOT_INTERVAL, Publisher
from .store.commits import Committer
from .wire.errors import BadState, StorageError

TICK = SNAPSHOT_INTERVAL / 4
_RETRY_SECONDS = 5.0  # after a failed checkpoint


class Timers:
    """`run` is cheap when nothing is due."""

    def __init__(self, registry: Registry, publisher: Publisher, activity: Activity, disk: Committer) -> None:
        self._registry = registry
        self._activity = activity
        self._disk = disk
        self._storing = False
        self._chores: dict[Callable[[], None], float] = {
            publisher.publish_snapshots: TICK,
            self._checkpoint: TICK,
            activity.mark_second: 1.0,
            self._advise: 1.0,
            self._report: 10.0,
            self._shrink: 10.0,
            self._trim_fingerprints: 10.0,
            self._expire_clients: 600.0,
        }
        self._due = dict.fromkeys(self._chores, 0.0)
        self._next_tick = 0.0

    def run(self) -> None:
        now = time.monotonic()
        if now < self._next_tick:
            return
        self._next_tick = now + TICK
        for chore, interval in self._chores.items():
            if now >= self._due[chore]:
                self._due[chore] = now + interval
                self._attempt(chore)

    def save_all(self) -> bool:
        """Checkpoint every model. On failure the journal still holds what they lack."""
        registry = self._registry

        def save() -> None:
            for hosted in registry:
                if hosted.backlog:
                    registry.checkpoint(hosted)
            registry.database.shrink()

        return self._attempt(save)

    def _attempt(self, chore: Callable[[], None]) -> bool:
        try:
            chore()
        except (StorageError, BadState) as error:
            self._activity.stored(error)
            return False
        return True

    def _checkpoint(self) -> None:
        if self._storing or not any(hosted.checkpoint_due for hosted in self._registry):
            return
        self._disk.settle()
        checkpoint = self._registry.capture(next(it for it in self._registry if it.checkpoint_due))

        def done(error: PartwiseError | None) -> None:
            self._storing = False
            self._activity.stored(error)
            if error:
                self._due[self._checkpoint] = time.monotonic() + _RETRY_SECONDS
            else:
                checkpoint.saved()

        self._storing = True
        self._disk.start(checkpoint.write, done)

    def _expire_clients(self) -> None:
        self._disk.settle()
        self._registry.refusals.expire_clients()

    def _trim_fingerprints(self) -> None:
        for hosted in self._registry:
            if hosted.taught.overfull:
                self._disk.settle()
                self._registry.checkpoint(hosted)
                hosted.taught.trim()

    def _advise(self) -> None:
        for hosted in self._registry:
            self._activity.advise(hosted)

    def _report(self) -> None:
        for hosted in self._registry:
            self._activity.report(hosted)

    def _shrink(self) -> None:
        if self._activity.rate == 0 and not any(hosted.backlog for hosted in self._registry):
            self._registry.database.shrink()
