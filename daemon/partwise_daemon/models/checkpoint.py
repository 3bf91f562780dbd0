"""A model on its way to the disk."""

from ..store.database import Database
from ..store.journal import Journal
from ..store.model_files import write_checkpoint
from ..store.refusals import Refusals
from .hosted import HostedModel


class Checkpoint:
    """Copies what it will write, so the model may go on learning meanwhile."""

    def __init__(self, hosted: HostedModel, database: Database, journal: Journal, refusals: Refusals) -> None:
        self._hosted, self._database, self._journal, self._refusals = hosted, database, journal, refusals
        self._model = hosted.model.to_bytes()
        self._images = hosted.model.images
        self._covered = list(hosted.backlog)
        self._snapshots = hosted.history.unsaved()
        self._fingerprints = hosted.taught.unsaved()
        self._refused = refusals.unsaved()  # with their entries gone, no replay would find them again

    def write(self) -> None:
        """Store the model, and delete the journal entries that it covers. Call within a transaction."""
        self._journal.discard(self._covered)
        write_checkpoint(self._database, self._hosted.name, self._model)
        self._hosted.history.write(self._snapshots, self._images)
        self._hosted.taught.write(self._fingerprints)
        self._refusals.write(self._refused)

    def saved(self) -> None:
        self._hosted.trim_backlog(len(self._covered))
        self._hosted.history.saved(self._snapshots)
        self._hosted.taught.saved(self._fingerprints)
        self._refusals.saved(self._refused)
