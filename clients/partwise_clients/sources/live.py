"""Cameras and network streams together: always the newest frame of each."""

import threading
from collections.abc import Iterator

from partwise_learner.images import LazyImage

from .addresses import public_name
from .channel import Channel
from .stored import Stored
from .tally import Tally

_CLOSING = 1.0  # seconds for a reader to hang up politely, which a silent camera adds to every exit


class Cameras:
    """Reads each stream on a thread of its own, and keeps only its newest frame."""

    def __init__(self, locations: list[str], fps: float | None, tally: Tally) -> None:
        self._tally = tally
        self._stop = threading.Event()
        names = [public_name(location) for location in locations]
        self._channels = [
            Channel(location, name if names.count(name) == 1 else f"{name} ({n + 1})", fps, tally, self._stop)
            for n, (location, name) in enumerate(zip(locations, names, strict=True))
        ]
        self._newest: dict[int, LazyImage] = {}  # the stream that has waited longest comes first
        self._reading = len(locations)
        self._turn = threading.Condition()

    def __iter__(self) -> Iterator[tuple[int, LazyImage]]:
        """Frames, each with the number of its stream."""
        streams = range(len(self._channels))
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
                thread.join(_CLOSING)

    def _read(self, stream: int) -> None:
        channel = self._channels[stream]
        try:
            for image in channel:
                self._offer(stream, image, wait=channel.is_recording)  # whose frames can wait their turn
        except Exception as error:
            self._offer(stream, Stored(channel.name).failure(error), wait=True)
        finally:
            with self._turn:
                self._reading -= 1
                self._turn.notify_all()

    def _offer(self, stream: int, image: LazyImage, *, wait: bool) -> None:
        with self._turn:
            if wait:
                self._turn.wait_for(lambda: stream not in self._newest or self._stop.is_set())
            elif stream in self._newest:
                self._tally.dropped += 1
            self._newest[stream] = image
            self._turn.notify_all()
