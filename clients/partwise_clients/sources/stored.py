"""Reaching the bytes of files and of archives' members, in any order and from any thread."""

import io
import os
import tarfile
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, BinaryIO, NoReturn, Protocol

import numpy as np

from partwise_learner.errors import BadImage
from partwise_learner.images import LazyImage
from partwise_learner.images.framing import named_error, path_text

from .kinds import is_clutter

MAX_MEMBER_BYTES = 2**30
OPEN_FILES = 32  # of each kind; a shuffled source may draw on thousands
# Bytes from the middle of a tar's member that tell its versions apart, as many tools give all members one
# time. More would slow the listing of a large archive.
_TAR_SAMPLE = 16 * 2**10


class Reader(Protocol):
    def __call__(self, limit: int = ..., /) -> bytes:
        """All the bytes, or the first `limit`."""


@dataclass(frozen=True, eq=False)
class Stored:
    """A file, or a member of an archive, which has `read` in place of a path of its own.

    `key` is the same by whatever path it is reached, until its content changes. Fingerprints are made from
    it, so it must keep its form. `former_key` is what release 0.1.0 knew it by.
    """

    name: str
    key: str | None = None
    read: Reader | None = None
    former_key: str | None = None
    real_path: str | None = None

    @classmethod
    def on_disk(cls, path: str, status: os.stat_result) -> "Stored":
        folder, name = os.path.split(path if path.startswith(os.sep) else Path(path).absolute())
        place = f"{_real_folder(folder, os.stat(folder).st_ino)}/{name}"  # noqa: PTH116 (once a file)
        real = os.path.realpath(place) if os.path.islink(place) else place  # noqa: PTH114
        version = f"|{status.st_size}|{status.st_mtime_ns}"
        return cls(path, real + version, former_key=place + version, real_path=real)

    def open(self) -> BinaryIO:
        return io.BytesIO(self.read()) if self.read else Path(self.name).open("rb")

    def image(self) -> LazyImage:
        return LazyImage(path_text(self.name), self.read or self.name, key=self.key)

    def part(self, number: int, content: Callable[[], np.ndarray]) -> LazyImage:
        """One of the several images that the file holds."""
        return LazyImage(f"{path_text(self.name)}#{number}", content, key=f"{self.key}#{number}")

    def failure(self, error: Exception | str) -> LazyImage:
        """An image that fails in its turn, so that it is reported and the others go on."""
        cause = error if isinstance(error, str) else str(named_error(None, error))
        return LazyImage(path_text(self.name), partial(_refuse, cause))


class Spool:
    """A temporary file for what can only be unpacked from the start, so that it can be read shuffled."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def keep(self, data: bytes) -> Reader:
        """Store bytes, and return the function that fetches them."""
        with self._lock:
            if self._file is None:
                self._file = tempfile.TemporaryFile(prefix="partwise-")  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(data)
        return partial(self._fetch, self._file, offset, len(data))

    def _fetch(self, file: IO[bytes], offset: int, size: int, limit: int = MAX_MEMBER_BYTES) -> bytes:
        with self._lock:
            file.seek(offset)
            return file.read(min(size, limit))


def zip_members(archive: Stored) -> Iterator[Stored]:
    for info in _open_zip(archive).infolist():
        if not info.is_dir() and (member := _member(archive, info.filename, info.file_size)):
            read = member.read or partial(_read_zipped, archive, info)
            yield replace(member, key=f"{member.key}|{info.CRC}", read=read)


def tar_members(archive: Stored, spool: Spool) -> Iterator[Stored]:
    with tarfile.open(archive.name) as tar:
        is_plain = isinstance(tar.fileobj, io.BufferedReader)
        readers: dict[str, tuple[Reader, int]] = {}  # with the checksums
        for info in tar:
            is_file = info.isfile() or (info.islnk() and info.linkname in readers)
            if not is_file or not (member := _member(archive, info.name, info.size)):
                continue
            start, length = max(info.size - _TAR_SAMPLE, 0) // 2, min(info.size, _TAR_SAMPLE)
            if member.read:
                read, checksum = member.read, 0
            elif info.islnk():
                read, checksum = readers[info.linkname]
            elif is_plain and not info.issparse():
                read = partial(_read_span, archive.name, info.offset_data, info.size)
                checksum = zlib.crc32(_read_span(archive.name, info.offset_data + start, length))
            else:
                data = tar.extractfile(info).read()  # type: ignore[union-attr]
                read, checksum = spool.keep(data), zlib.crc32(data[start : start + length])
            readers[info.name] = read, checksum
            yield replace(member, key=f"{member.key}|{int(info.mtime)}|{checksum}", read=read)
        # tarfile takes a cut between or within headers for the end, which a whole archive marks with zeros.
        if tar.fileobj.tell() < tar.offset + tarfile.BLOCKSIZE:
            raise BadImage("the archive is cut short")


def _member(archive: Stored, name: str, size: int) -> Stored | None:
    """None for clutter. Its key still lacks a checksum, and outlasts changes to the rest of the archive.

    Only a member that is too large has its `read` yet, which refuses.
    """
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    if any(map(is_clutter, parts)):
        return None
    inner = "/".join(parts)
    refusal = partial(_refuse, f"over the limit of {MAX_MEMBER_BYTES // 2**20} MB for a file in an archive")
    return Stored(
        f"{archive.name}/{inner}",
        f"{archive.real_path}/{inner}|{size}",
        refusal if size > MAX_MEMBER_BYTES else None,
        former_key=f"{archive.former_key}/{inner}",
    )


@lru_cache(1024)
def _real_folder(folder: str, inode: int) -> str:
    """With the inode, the cache notices a link that has been pointed elsewhere."""
    return os.path.realpath(folder)


@lru_cache(OPEN_FILES)
def _open_zip(archive: Stored) -> zipfile.ZipFile:
    return zipfile.ZipFile(archive.name)


def _read_zipped(archive: Stored, info: zipfile.ZipInfo, limit: int = MAX_MEMBER_BYTES) -> bytes:
    if info.flag_bits & 1:
        raise BadImage("the archive is encrypted; unpack it first")
    with _open_zip(archive).open(info) as member:
        return member.read(min(info.file_size, limit))


def _read_span(path: str, offset: int, size: int, limit: int = MAX_MEMBER_BYTES) -> bytes:
    with Path(path).open("rb") as file:
        file.seek(offset)
        return file.read(min(size, limit))


def _refuse(cause: str, limit: int = 0) -> NoReturn:
    raise BadImage(cause)
