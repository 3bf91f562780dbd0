"""The model file: named arrays with a version and a checksum. docs/model-file.md is the specification."""

import errno
import os
import struct
import tempfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeVar

import msgpack
import msgspec
import numpy as np

from .errors import BadModel

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 256 * 2**20

_MAGIC = b"PARTWISE"
_PREFIX = struct.Struct("<8sII")  # magic, format version, CRC-32 of the rest

_MOST_ENTRIES = 100_000  # of a map or a list; msgpack reserves room for what a header claims

Record = TypeVar("Record")
Arrays = dict[str, np.ndarray]


class Unpacked(NamedTuple):
    """A model file's content, in the format in which it was written."""

    kind: str
    version: int
    arrays: Arrays


class _Array(msgspec.Struct, forbid_unknown_fields=True):
    dtype: Literal["|b1", "|i1", "|u1", "<u2", "<i4", "<i8", "<u8", "<f4", "<f8"]
    shape: Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(max_length=8)]
    data: bytes


class _Body(msgspec.Struct, forbid_unknown_fields=True):
    kind: str
    arrays: dict[str, _Array]


def pack(kind: str, arrays: Mapping[str, np.ndarray]) -> bytes:
    """Serialise a model's arrays. Equal arrays give equal bytes."""
    fields = {
        name: {"dtype": array.dtype.str, "shape": array.shape, "data": array.tobytes()}
        for name, array in sorted(arrays.items())
    }
    body = msgpack.packb({"kind": kind, "arrays": fields})
    return _PREFIX.pack(_MAGIC, FORMAT_VERSION, zlib.crc32(body)) + body


def unpack(data: bytes) -> Unpacked:
    """Undo `pack`. The arrays are writable."""
    if len(data) < _PREFIX.size or data[: len(_MAGIC)] != _MAGIC:
        raise BadModel("not a Partwise model")
    _, version, checksum = _PREFIX.unpack_from(data)
    if version > FORMAT_VERSION:
        raise BadModel(
            f"model format {version} is newer than this release's {FORMAT_VERSION}; upgrade Partwise"
        )
    packed = memoryview(data)[_PREFIX.size :]
    if version < 1 or zlib.crc32(packed) != checksum:
        raise BadModel("the model is damaged or cut short (wrong checksum)")
    try:
        content = msgpack.unpackb(packed, max_array_len=_MOST_ENTRIES, max_map_len=_MOST_ENTRIES)
        body = msgspec.convert(content, _Body, builtin_types=[bytes])
        arrays = {
            name: np.frombuffer(a.data, a.dtype).reshape(a.shape).copy() for name, a in body.arrays.items()
        }
    except (msgspec.ValidationError, ValueError, OverflowError) as error:
        raise BadModel(f"the model is damaged: {error}") from None
    return Unpacked(body.kind, version, arrays)


def record_to_array(record: object) -> np.ndarray:
    """Settings, counts or labels as an array of JSON bytes."""
    return np.frombuffer(msgspec.json.encode(record), np.uint8)


def take_record(arrays: Mapping[str, np.ndarray], name: str, record_type: type[Record]) -> Record:
    """Undo `record_to_array`, checking every field."""
    try:
        return msgspec.json.decode(take_array(arrays, name, np.uint8, (None,)).tobytes(), type=record_type)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadModel(f"the model's {name} is damaged: {error}") from None


def take_array(
    arrays: Mapping[str, np.ndarray], name: str, dtype: np.typing.DTypeLike, shape: tuple[int | None, ...]
) -> np.ndarray:
    """A copy of a stored array that has this type and shape (None: any length) and finite values."""
    if name not in arrays:
        raise BadModel(f"the model lacks its {name}")
    array = arrays[name]
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if array.dtype != dtype or not fits:
        raise BadModel(f"the model's {name} has the wrong type or shape: {array.dtype} {array.shape}")
    if not np.isfinite(array).all():
        raise BadModel(f"the model's {name} holds values that are not finite")
    return array.copy()


def read_limited(path: str | os.PathLike[str]) -> bytes:
    """A model file's bytes, unless there are too many."""
    if Path(path).stat().st_size > MAX_MODEL_BYTES:
        raise BadModel(f"larger than the limit of {MAX_MODEL_BYTES // 2**20} MB for a model")
    return Path(path).read_bytes()


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file so that a crash leaves either the old content or the new.

    A new file is for its owner alone, since a model holds pictures. An old one keeps its permissions.
    """
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "There is no such folder", os.fspath(Path(path).parent))
    if target.exists() and not target.is_file():  # the rename would destroy a device or a pipe
        raise FileExistsError(errno.EEXIST, "Only a regular file can be replaced", os.fspath(path))
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partwise-") as folder:
        draft = Path(folder, target.name)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(target.stat().st_mode if target.exists() else 0o600)
        draft.replace(target)
