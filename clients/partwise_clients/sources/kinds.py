"""Telling what a file holds, and which files to pass over."""

import re
from enum import Enum, auto
from functools import lru_cache

from partwise_learner.images.decoding import HEIF_SIGNATURE, TIFF_SIGNATURES

HEAD_BYTES = 128  # read from every file that is listed: enough for each signature, and little to unpack


class Kind(Enum):
    IMAGE = auto()
    TIFF = auto()
    ANIMATION = auto()
    STACK = auto()
    ZIP = auto()
    TAR = auto()
    VIDEO = auto()
    UNSUPPORTED = auto()
    OTHER = auto()


_SIGNATURES = {
    # A colour profile can push a PNG's mark of animation out of sight, so that only opening it tells.
    Kind.ANIMATION: rb"GIF8[79]a|\x89PNG(.*acTL|(?!.*IDAT))|RIFF....WEBPVP8X|....ftypavis",
    Kind.IMAGE: rb"\xff\xd8\xff|\x89PNG|P[1-6]\s+[#\d]|BM....\0{4}|RIFF....WEBP|....ftypavif|....jP  |qoif|"
    + HEIF_SIGNATURE,
    Kind.TIFF: b"|".join(map(re.escape, TIFF_SIGNATURES)),
    Kind.STACK: rb"\x93NUMPY",
    Kind.VIDEO: rb"....ftyp(isom|mp4|qt  )|\x1aE\xdf\xa3|RIFF....AVI ",
}
_PATTERNS = {kind: re.compile(pattern, re.DOTALL) for kind, pattern in _SIGNATURES.items()}

_ENDINGS = {
    Kind.IMAGE: "jpg jpeg jpe jfif png pbm pgm ppm pnm bmp gif tif tiff webp avif jp2 j2k qoi tga heic heif",
    Kind.STACK: "npy",
    Kind.ZIP: "zip npz",
    Kind.TAR: "tar tgz tbz2 txz tar.gz tar.bz2 tar.xz",
    Kind.VIDEO: "mp4 m4v mov mkv webm avi mpg mpeg ts mts m2ts wmv flv ogv 3gp mjpg mjpeg h264 h265 y4m",
    # Raw photographs look like TIFFs, but would give only their thumbnails.
    Kind.UNSUPPORTED: "cr2 cr3 nef arw dng orf raf rw2 pef psd svg eps exr hdr dcm fits jxl pcx ico",
}
_KIND_OF_ENDING = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings.split()}

_ENDING = re.compile(r"\.((?:tar\.)?(?:gz|bz2|xz)|\w+)$")
_DIGITS = re.compile(r"(\d+)")
_CLUTTER = re.compile(r"\..*|__MACOSX|@eaDir|Thumbs\.db|.*(\.tmp|\.part|\.partial|\.crdownload|~)", re.DOTALL)
_NOTE = re.compile(r"\._.*|(.*\.)?(readme|licen[sc]e|copying)(\.md|\.txt|\.rst)?", re.IGNORECASE)


def kind_of(name: str, head: bytes) -> Kind:
    """What a file holds, by its first bytes if they say, else by its ending."""
    ending = _ENDING.search(name.lower())
    named = _KIND_OF_ENDING.get(ending[1], Kind.OTHER) if ending else Kind.OTHER
    if named is Kind.UNSUPPORTED or name.lower().endswith((".mjpg", ".mjpeg")):
        return named
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.match(head)), named)


def is_clutter(name: str) -> bool:
    """Whether a file or folder is hidden, an operating system's own, or an unfinished download."""
    return _CLUTTER.fullmatch(name) is not None


def is_note(name: str) -> bool:
    """Whether a file is one that a shell's `*` picks up beside images, such as a README."""
    return name == "__MACOSX" or _NOTE.fullmatch(name) is not None


def natural_order(path: str) -> tuple[list[tuple[str | int, ...]], str]:
    """A sort key that puts 2.png before 10.png, and keeps a folder's files together."""
    return [_runs(part) for part in path.casefold().split("/")], path


@lru_cache(256)  # a folder's name comes again with each of its files
def _runs(name: str) -> tuple[str | int, ...]:
    return tuple([int(run) if n % 2 else run for n, run in enumerate(_DIGITS.split(name))])
