"""The errors that a client raises, beside the learner's."""

from partwise_daemon.wire.errors import (
    AccessDenied,
    Conflict,
    Frozen,
    NoSuchModel,
    NoSuchVerdict,
    StorageError,
)
from partwise_learner.errors import PartwiseError

__all__ = ["AccessDenied", "Conflict", "Frozen", "NoDaemon", "NoSuchModel", "NoSuchVerdict", "StorageError"]


class NoDaemon(PartwiseError, ConnectionError):
    """No daemon answers. Images that were sent but not acknowledged may or may not have been learned."""
