"""From a file to the images in it, without decoding them."""

import os
import stat
from collections.abc import Container, Iterator
from pathlib import Path

from partwise_learner.images import LazyImage

from .kinds import HEAD_BYTES, Kind, kind_of, natural_order
from .stacks import animation_frames, array_images, tiff_pages
from .stored import Spool, Stored, tar_members, zip_members
from .video import Clip
from .walking import Listed

Entry = tuple[Stored, LazyImage | Clip]


def contents(listed: Listed, spool: Spool, only: Container[str] | None = None) -> list[Entry]:
    """Each image or video of a file, with the file or member that holds it. Faults become failing images.

    Of an archive, `only` names the members that are wanted.
    """
    file = Stored(listed.path)
    try:
        status = os.stat(listed.path)  # noqa: PTH116 (this runs for every file of a data set)
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
            return [(file, file.failure("not a regular file"))]
        with open(listed.path, "rb", buffering=0) as stream:  # noqa: PTH123
            kind = kind_of(listed.path, stream.read(HEAD_BYTES))
    except OSError as error:
        return [(file, file.failure(error))]
    file = Stored.on_disk(listed.path, status)
    if kind is Kind.VIDEO:
        return [(file, Clip(file))]
    if kind in (Kind.ZIP, Kind.TAR):
        members = zip_members(file) if kind is Kind.ZIP else tar_members(file, spool)
        wanted = (member for member in members if only is None or member.name in only)
        return _archive_contents(file, wanted, listed.named, spool)
    if kind is Kind.OTHER and listed.named:
        kind = Kind.IMAGE
    return [(file, image) for image in _images(file, kind, spool)]


def _archive_contents(archive: Stored, members: Iterator[Stored], named: bool, spool: Spool) -> list[Entry]:
    listed: list[Stored] = []
    faults: list[Entry] = []
    try:
        listed.extend(members)
    except Exception as error:  # each compression has its own errors
        faults.append(
            (archive, archive.failure(f"damaged archive ({str(error).splitlines()[0].rstrip(':')})"))
        )
    entries: list[Entry] = []
    for member in sorted(listed, key=lambda member: natural_order(member.name)):
        try:
            kind = kind_of(member.name, member.read(HEAD_BYTES) if member.read else b"")
        except Exception as error:
            if kind_of(member.name, b"") is not Kind.OTHER:
                entries.append((member, member.failure(error)))
            continue
        entries += [(member, image) for image in _images(member, kind, spool)]
    if named and not entries and not faults:
        faults.append((archive, archive.failure("no images in this archive")))
    return entries + faults


def _images(file: Stored, kind: Kind, spool: Spool) -> list[LazyImage]:
    try:
        match kind:
            case Kind.IMAGE:
                return [file.image()]
            case Kind.TIFF:
                return tiff_pages(file)
            case Kind.ANIMATION:
                return animation_frames(file, spool)
            case Kind.STACK:
                return array_images(file)
            case Kind.UNSUPPORTED:
                ending = Path(file.name).suffix
                return [
                    file.failure(f"Partwise does not read {ending} files; convert it to PNG, JPEG or TIFF")
                ]
            case Kind.ZIP | Kind.TAR | Kind.VIDEO:
                return [file.failure("a video or an archive inside an archive must be unpacked first")]
            case _:
                return []
    except Exception as error:  # decoders raise many types for a damaged file
        return [file.failure(error)]
