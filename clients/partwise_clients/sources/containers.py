"""Opening video files, streams and cameras through PyAV, and reading their packets."""

import errno
import time
from collections.abc import Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any

from partwise_learner.errors import PartwiseError

if TYPE_CHECKING:
    from av import Packet
    from av.container import InputContainer

# Seconds without video after which a stream counts as broken: sooner back, or fewer slow cameras cut off.
SILENCE = 10.0
_EMPTY_CAMERA_PAUSE = 0.005  # seconds before asking a camera again: delay against idle work
# How far to look for video that starts after the sound, against the memory that holds what was passed.
_LONG_SEARCH = {"scan_all_pmts": "1", "analyzeduration": str(600 * 10**6), "probesize": str(64 * 2**20)}
# Recordings joined end to end may number their video differently, and then look like several videos.
_FOLLOW_RENUMBERING = {"merge_pmt_versions": "1"}


def import_av() -> ModuleType:
    try:
        import av
    except ImportError:
        raise PartwiseError(
            "video needs the video extra; in the project's folder, run: pip install '.[video]'"
        ) from None
    return av


def open_container(location: str, options: dict[str, str], **settings: Any) -> "InputContainer":
    """`av.open`, with FFmpeg's `options`."""
    av = import_av()
    # Older versions refuse a file whose title is not UTF-8 without this; newer ones refuse the keyword.
    if int(av.__version__.partition(".")[0]) < 19:
        settings["metadata_errors"] = "replace"
    container = av.open(location, container_options=options, **settings)
    videos = len(container.streams.video)
    if container.format.name == "mpegts" and container.duration and videos != 1:
        container.close()
        remedy = _FOLLOW_RENUMBERING if videos else _LONG_SEARCH
        container = av.open(location, container_options=options | remedy, **settings)
    return container


def packets(container: "InputContainer") -> Iterator["Packet"]:
    """The packets of all streams, but for the empty ones, which would tell a decoder to finish."""
    last_video = time.monotonic()
    for packet in _polled(container):
        if packet is not None and packet.size:
            yield packet
            if packet.stream and packet.stream.type == "video":
                last_video = time.monotonic()
        if time.monotonic() > last_video + SILENCE and not container.duration:
            raise TimeoutError(errno.ETIMEDOUT, f"no video for {SILENCE:g} s")


def _polled(container: "InputContainer") -> Iterator["Packet | None"]:
    """Packets, and None whenever a camera has none ready, as those of macOS say between frames."""
    while True:
        try:
            yield from container.demux()
            return
        except BlockingIOError:
            time.sleep(_EMPTY_CAMERA_PAUSE)
            yield None
        except IndexError:  # after the last packet, PyAV looks up streams that began too late for its list
            return
