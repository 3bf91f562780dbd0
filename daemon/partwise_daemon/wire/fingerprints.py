"""The fingerprints of the images that a model has been taught, as they travel in its file."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from partwise_learner import storage
from partwise_learner.errors import BadModel
from partwise_learner.online import OnlineModel

Fingerprints = dict[str, NDArray[np.uint64]]  # by label ("" for none), oldest first

_VALUES, _LABELS = "fingerprints", "fingerprint_labels"


class _Labels(msgspec.Struct):
    counts: dict[str, int]


def pack_model(model: OnlineModel, fingerprints: Fingerprints) -> bytes:
    """A model file with two more arrays, which the learners pass over."""
    arrays = model.to_arrays()
    if counts := {label: len(fingerprints[label]) for label in sorted(fingerprints)}:
        arrays[_VALUES] = np.concatenate([fingerprints[label] for label in counts])
        arrays[_LABELS] = storage.record_to_array(_Labels(counts))
    return storage.pack(model.kind, arrays)


def unpack_fingerprints(model_file: bytes) -> Fingerprints:
    """Those that `pack_model` put into an untrusted file, or `BadModel`."""
    arrays = storage.unpack(model_file).arrays
    if _VALUES not in arrays:
        return {}
    values = storage.take_array(arrays, _VALUES, np.uint64, (None,))
    counts = storage.take_record(arrays, _LABELS, _Labels).counts
    if min(counts.values(), default=0) < 1 or sum(counts.values()) != len(values):
        raise BadModel("the model's fingerprints do not match their labels")
    return dict(zip(counts, np.split(values, np.cumsum(list(counts.values()))[:-1]), strict=True))
