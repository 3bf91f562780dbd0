"""Transactions on a thread of their own, so that learning and queries go on while the disk works."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from partwise_learner.errors import PartwiseError

from ..wire.errors import BadState, StorageError
from .database import Database

Done = Callable[[PartwiseError | None], None]


class Committer:
    """One transaction at a time. `write` may use only what was copied for it; `done` runs in `settle`."""

    def __init__(self, database: Database, wake: Callable[[], None]) -> None:
        self._database = database
        self._wake = wake
        self._thread = ThreadPoolExecutor(1, "disk")
        self._pending: tuple[Future[PartwiseError | None], Done] | None = None

    @property
    def busy(self) -> bool:
        return self._pending is not None

    @property
    def finished(self) -> bool:
        """Whether `settle` has something to do and would not block."""
        return self._pending is not None and self._pending[0].done()

    def start(self, write: Callable[[], None], done: Done, *, here: bool = False) -> None:
        """Call only when not busy. `here` saves the hand-over when there is nothing else to do."""
        assert not self.busy
        if here:
            done(self._commit(write))
            return
        future = self._thread.submit(self._commit, write)
        future.add_done_callback(lambda _: self._wake())
        self._pending = future, done

    def settle(self) -> None:
        """Wait for the transaction, if any, and report its end. Call before any other write."""
        if self._pending:
            (future, done), self._pending = self._pending, None
            done(future.result())

    def close(self) -> None:
        self._thread.shutdown()

    def _commit(self, write: Callable[[], None]) -> PartwiseError | None:
        try:
            with self._database.transaction():
                write()
        except (StorageError, BadState) as error:
            return error
        return None
