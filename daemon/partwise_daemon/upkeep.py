"""What the daemon does by the clock. None of it changes what a model learns."""

import time
from collections.abc import Callable

from .activity import Activity
from .errors import BadState, StorageError
from .publisher import SNAPSHOT_INTERVAL, Publisher
from .registry import Registry

TICK = SNAPSHOT_INTERVAL / 4
_RETRY_SECONDS = 5.0  # after a failed write


class Upkeep:
    """`run` is cheap when nothing is due, and stores at most one model, so queries stay quick."""

    def __init__(self, registry: Registry, publisher: Publisher, activity: Activity) -> None:
        self._registry = registry
        self._activity = activity
        self._chores: dict[Callable[[], None], float] = {
            publisher.publish_snapshots: TICK,
            self._checkpoint: TICK,
            activity.mark_second: 1.0,
            self._report: 10.0,
            self._shrink: 10.0,
            registry.refusals.expire_clients: 600.0,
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
                self._due[chore] = now + (interval if self._attempt(chore) else max(interval, _RETRY_SECONDS))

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
            self._activity.storage_failed(error)
            return False
        return True

    def _checkpoint(self) -> None:
        if hosted := next((hosted for hosted in self._registry if hosted.checkpoint_due), None):
            self._registry.checkpoint(hosted)
            self._activity.storage_worked()

    def _report(self) -> None:
        for hosted in self._registry:
            self._activity.report(hosted)

    def _shrink(self) -> None:
        if self._activity.rate == 0 and not any(hosted.backlog for hosted in self._registry):
            self._registry.database.shrink()
