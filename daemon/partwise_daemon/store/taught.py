"""Which stored images a model has been taught, so that it learns none twice, whoever sends it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from partwise_learner.views.labels import standard_spelling

from ..wire.fingerprints import Fingerprints
from ..wire.limits import MAX_FINGERPRINTS
from ..wire.protocol import Marked
from .database import Database
from .sqlite_file import seal

_ROW_FINGERPRINTS = 8192  # the oldest are forgotten by whole rows; shorter ones would load more slowly
_KEPT_SHARE = 0.9  # of the limit, after trimming; nearer to 1, the pause for it would come more often
_NONE = np.empty(0, np.uint64)


class Taught:
    """A model's fingerprints, by label.

    Like the model, they reach the disk by checkpoints, and a replay of the journal adds those since. The
    table is a log that only grows at its end. Look-ups use a sorted copy, and so never wait for the disk.
    """

    def __init__(self, database: Database, model: str) -> None:
        self._database = database
        self._model = model
        self._sorted: Fingerprints = {}
        self._unsaved: dict[str, dict[int, None]] = {}  # sets that keep their order

    def load(self) -> None:
        """Become what the disk holds."""
        self._sorted = {label: np.sort(values) for label, values in self._read().items()}
        self._unsaved = {}

    def has(self, label: str | None, fingerprint: int) -> bool:
        label = _filed_under(label)
        if fingerprint in self._unsaved.get(label, ()):
            return True
        values = self._sorted.get(label, _NONE)
        place = values.searchsorted(np.uint64(fingerprint))
        return bool(place < len(values)) and int(values[place]) == fingerprint

    def add(self, label: str | None, fingerprint: int) -> None:
        """Note an image of the journal as learned."""
        if not self.has(label, fingerprint):
            self._unsaved.setdefault(_filed_under(label), {})[fingerprint] = None

    def lacking(self, images: Iterable[Marked]) -> Fingerprints:
        """Those of the (fingerprint, label) pairs that are new, for `write` and `saved`."""
        new = defaultdict(list)
        for fingerprint, label in dict.fromkeys(images):
            if not self.has(label, fingerprint):
                new[_filed_under(label)].append(fingerprint)
        return {label: np.array(values, np.uint64) for label, values in new.items()}

    def unsaved(self) -> Fingerprints:
        """A copy of what the disk lacks, for `write` within a transaction and `saved` after it."""
        return {label: np.fromiter(values, np.uint64) for label, values in self._unsaved.items() if values}

    def write(self, fingerprints: Fingerprints) -> None:
        rows = [
            (self._model, label, seal(values[start : start + _ROW_FINGERPRINTS].astype("<u8").tobytes()))
            for label, values in fingerprints.items()
            for start in range(0, len(values), _ROW_FINGERPRINTS)
        ]
        self._database.run_many("INSERT INTO taught (model, label, fingerprints) VALUES (?, ?, ?)", rows)

    def saved(self, fingerprints: Fingerprints) -> None:
        for label, values in fingerprints.items():
            old, new = self._sorted.get(label, _NONE), np.sort(values)
            self._sorted[label] = np.insert(old, old.searchsorted(new), new)
            if waiting := self._unsaved.get(label):
                for value in values.tolist():
                    waiting.pop(value, None)

    def everything(self) -> Fingerprints:
        """Call when no write is under way."""
        result = self._read()
        for label, values in self.unsaved().items():
            result[label] = np.concatenate([result.get(label, _NONE), values])
        return result

    @property
    def overfull(self) -> bool:
        return sum(map(len, self._sorted.values())) > MAX_FINGERPRINTS

    def trim(self) -> None:
        """Forget the oldest rows. Call when nothing is unsaved, or a replay could learn other images."""
        newest_first = """
            SELECT id, sum(length(fingerprints) / 8) OVER (ORDER BY id DESC) AS total
            FROM taught WHERE model = ?"""
        surplus = f"DELETE FROM taught WHERE id IN (SELECT id FROM ({newest_first}) WHERE total > ?)"
        self._database.run(surplus, self._model, _KEPT_SHARE * MAX_FINGERPRINTS)
        self.load()

    def relabel(self, changes: Mapping[str, str | None]) -> None:
        """Move labels' rows to other labels, or with None drop them. Within a transaction; `load` after."""
        run, model = self._database.run, self._model
        for old, new in changes.items():
            if new is None:
                run("DELETE FROM taught WHERE model = ? AND label = ?", model, _filed_under(old))
            else:
                run(
                    "UPDATE taught SET label = ? WHERE model = ? AND label = ?",
                    _filed_under(new),
                    model,
                    _filed_under(old),
                )

    def _read(self) -> Fingerprints:
        rows = defaultdict(list)
        query = "SELECT label, fingerprints FROM taught WHERE model = ? ORDER BY id"
        for label, sealed in self._database.run(query, self._model):
            rows[label].append(self._database.unseal(sealed))
        return {label: np.frombuffer(b"".join(parts), "<u8") for label, parts in rows.items()}


def _filed_under(label: str | None) -> str:
    return standard_spelling(label) if label else ""
