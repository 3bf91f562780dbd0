"""Cameras and network streams: always the newest frame, and only if something has changed."""

import logging
import re
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from partwise_learner.errors import BadImage
from partwise_learner.images import Box, LazyImage
from partwise_learner.images.framing import named_error

from .stored import Stored
from .video import decoded_frames, import_av, open_container, recorded_frames, upright_pixels

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

log = logging.getLogger(__name__)

_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+]+)://(.*)", re.DOTALL)
_CAMERA = re.compile(r"camera:(.+)|(/dev/(?:video\d+|v4l/.+))")
_TIMEOUT = 10.0  # seconds of silence after which a stream counts as broken
_RETRY = (0.25, 5.0)  # the first and the longest wait before connecting again
_CHANGE_LEVELS, _CHANGE_SHARE = 8, 0.003  # a change is this many levels, in this share of the picture


@dataclass
class Tally:
    """Pictures left out: `dropped` for a newer one, `unchanged` since the last, or `faceless`."""

    dropped: int = 0
    unchanged: int = 0
    faceless: int = 0
    repeated: int = 0  # reached by a second path


def is_live(location: str) -> bool:
    return bool(_URL.fullmatch(location) or _CAMERA.fullmatch(location))


def public_name(location: str) -> str:
    """A stream's scheme, host and port. Cameras take passwords in every other part of a URL."""
    if not (url := _URL.fullmatch(location)):
        return location
    authority, *rest = re.split(r"[/?#]", url[2], maxsplit=1)
    if rest and "@" in rest[0]:  # a password with a slash in it: the "host" would be its first half
        return f"{url[1]}://…"
    return f"{url[1]}://{authority.rpartition('@')[2]}"


class ChangeGate:
    """Lets through a picture that differs from the last one let through by more than noise."""

    def __init__(self, region: Box | None) -> None:
        self._region = region
        self._last: np.ndarray | None = None

    def admits(self, picture: np.ndarray) -> bool:
        if self._region:
            left, top, width, height = self._region
            picture = picture[top : top + height, left : left + width]
            if picture.size == 0:
                return True  # to be reported as a crop outside the picture
        cells = np.asarray(Image.fromarray(picture).reduce(max(max(picture.shape) // 64, 4)), np.int16)
        if self._last is not None and self._last.shape == cells.shape:
            changed = (np.abs(cells - self._last) > _CHANGE_LEVELS).any(axis=2)
            if changed.mean() < _CHANGE_SHARE:
                return False
        self._last = cells
        return True


class Cameras:
    """Reads each stream on a thread of its own, and keeps only its newest frame."""

    def __init__(self, locations: list[str], fps: float | None, tally: Tally) -> None:
        self._av = import_av()
        self._locations, self._fps, self._tally = locations, fps, tally
        names = [public_name(location) for location in locations]
        self._names = [
            name if names.count(name) == 1 else f"{name} ({n + 1})" for n, name in enumerate(names)
        ]
        self._newest: dict[int, LazyImage] = {}  # the stream that has waited longest comes first
        self._reading = len(locations)
        self._turn = threading.Condition()
        self._stop = threading.Event()

    def __iter__(self) -> Iterator[tuple[int, LazyImage]]:
        """Frames, each with the number of its stream."""
        streams = range(len(self._locations))
        threads = [threading.Thread(target=self._read, args=(n,), daemon=True) for n in streams]
        for thread in threads:
            thread.start()
        try:
            while True:
                with self._turn:
                    self._turn.wait_for(lambda: self._newest or not self._reading)
                    if not self._newest:
                        return
                    stream = next(iter(self._newest))
                    image = self._newest.pop(stream)
                    self._turn.notify_all()
                yield stream, image
        finally:
            self._stop.set()
            with self._turn:
                self._turn.notify_all()
            for thread in threads:
                thread.join(1)

    def _read(self, stream: int) -> None:
        try:
            self._stay_connected(stream)
        except Exception as error:
            self._offer(stream, Stored(self._names[stream]).failure(error), wait=True)
        finally:
            with self._turn:
                self._reading -= 1
                self._turn.notify_all()

    def _stay_connected(self, stream: int) -> None:
        name, location = self._names[stream], self._locations[stream]
        period = 1 / self._fps if self._fps else 0.0
        number, delay, due, reported = 0, _RETRY[0], 0.0, None
        while not self._stop.is_set():
            cause, is_recording, first = "the stream ended", False, number
            try:
                with self._connect(location) as container:
                    if is_recording := bool(container.duration) and number == 0:
                        self._play(stream, container)
                        return
                    for frame in decoded_frames(container):
                        if self._stop.is_set():
                            return
                        now = time.monotonic()
                        if now >= due:
                            due = max(due, now - period / 2) + period
                            self._offer(stream, self._image(stream, number, frame), wait=False)
                        number += 1
            except (self._av.FFmpegError, BadImage) as error:
                # Waiting cures a camera that is off, but not a wrong password or path.
                is_passing = isinstance(error, OSError | self._av.ExitError | self._av.EOFError)
                if is_recording or (number == 0 and not (is_passing and _URL.fullmatch(location))):
                    raise
                cause = str(named_error(None, error))
            delay = _RETRY[0] if number > first else min(2 * delay, _RETRY[1])
            if cause != reported or number > first + 1:  # a URL of one picture ends every time
                log.warning("%s: %s; connecting again", name, cause)
            reported = cause
            self._stop.wait(delay)

    def _play(self, stream: int, container: "InputContainer") -> None:
        """A URL with a duration is a file, whose frames can wait their turn."""
        for number, frame in recorded_frames(container, self._fps):
            if self._stop.is_set():
                return
            self._offer(stream, self._image(stream, number, frame), wait=True)

    def _connect(self, location: str) -> "InputContainer":
        device, driver, options = location, None, {"rtsp_transport": "tcp", "analyzeduration": "500000"}
        if camera := _CAMERA.fullmatch(location):
            device = camera[1] or camera[2]
            device, driver, options = {
                "darwin": (device, "avfoundation", {"framerate": "30"}),
                "win32": (f"video={device}", "dshow", {}),
            }.get(sys.platform, (f"/dev/video{device}" if device.isdigit() else device, "v4l2", {}))
        return open_container(device, format=driver, options=options, timeout=_TIMEOUT)

    def _image(self, stream: int, number: int, frame: "VideoFrame") -> LazyImage:
        return LazyImage(f"{self._names[stream]}#{number}", partial(upright_pixels, frame))

    def _offer(self, stream: int, image: LazyImage, *, wait: bool) -> None:
        with self._turn:
            if wait:
                self._turn.wait_for(lambda: stream not in self._newest or self._stop.is_set())
            elif stream in self._newest:
                self._tally.dropped += 1
            self._newest[stream] = image
            self._turn.notify_all()
