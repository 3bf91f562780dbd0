"""Video files, through PyAV."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from partwise_learner.errors import BadImage, PartwiseError
from partwise_learner.images import LazyImage
from partwise_learner.images.values import check_size

from .stored import Stored

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer


@dataclass(frozen=True)
class Clip:
    """A video file. Its frames depend on each other, so they come in order."""

    file: Stored

    def images(self, fps: float | None) -> Iterator[LazyImage]:
        try:
            # An absolute path cannot be mistaken for a URL, as "a:b.mp4" would be.
            with open_container(str(Path(self.file.name).absolute())) as container:
                for number, frame in recorded_frames(container, fps):
                    yield self.file.part(number, partial(upright_pixels, frame))
        except Exception as error:
            yield self.file.failure(error)


def import_av() -> ModuleType:
    try:
        import av
    except ImportError:
        raise PartwiseError(
            "video needs the video extra; in the project's folder, run: pip install '.[video]'"
        ) from None
    return av


def open_container(location: str, **settings: Any) -> "InputContainer":
    av = import_av()
    # Older versions refuse a file whose title is not UTF-8 without this; newer ones refuse the keyword.
    if int(av.__version__.partition(".")[0]) < 19:
        settings["metadata_errors"] = "replace"
    return av.open(location, **settings)


def decoded_frames(container: "InputContainer") -> Iterator["VideoFrame"]:
    """Every frame of the main video stream. Damage costs the frames it touches, and is raised at the end."""
    stream = container.streams.best("video")
    if stream is None:
        raise BadImage("there is no video in it")
    check_size(stream.codec_context.width or 1, stream.codec_context.height or 1)  # type: ignore[attr-defined]
    damaged, end = 0, 0.0
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is stream:
            try:
                yield from packet.decode()  # type: ignore[misc]
            except import_av().InvalidDataError:
                damaged += 1
    if damaged:
        raise BadImage(f"{damaged} damaged frames could not be decoded")
    if container.duration and end and end < 0.98 * container.duration / 1e6 - 0.5:
        raise BadImage(f"cut short: it ends after {end:.1f} s of {container.duration / 1e6:.1f} s")


def recorded_frames(container: "InputContainer", fps: float | None) -> Iterator[tuple[int, "VideoFrame"]]:
    """Numbered frames: all, or the first of each 1 / `fps` seconds of the recording."""
    start, last_slot = None, None
    for number, frame in enumerate(decoded_frames(container)):
        if fps:
            time = frame.time
            if time is None:  # a bare stream has no clock
                time = number / float(container.streams.video[0].guessed_rate or 25)
            start = time if start is None else start
            slot = math.floor((time - start + 0.001) * fps)  # some formats round times to milliseconds
            # AVI gives times a little out of order. A long step back is a clock that was reset.
            if last_slot is not None and 0 <= last_slot - slot <= math.ceil(fps):
                continue
            last_slot = slot
        yield number, frame


def upright_pixels(frame: "VideoFrame") -> np.ndarray:
    """A frame as RGB, turned as a player would turn it."""
    return np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
