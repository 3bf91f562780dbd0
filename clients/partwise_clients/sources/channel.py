"""Reading one camera or stream through its outages."""

import errno
import logging
import threading
import time
from collections.abc import Iterator

from partwise_learner.errors import BadImage
from partwise_learner.images import LazyImage
from partwise_learner.images.framing import named_error

from .addresses import connect, is_url
from .containers import import_av
from .playback import Playback
from .tally import Tally

log = logging.getLogger(__name__)

# Seconds before connecting again, doubling: a quick return against load on a camera that is struggling.
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 5.0
_SNAPSHOT_PERIOD = 0.25  # seconds between requests for a picture, without `fps`: freshness against load
# A camera that is starting may answer with nothing, or with nonsense. More tries delay the news of a typo.
_TRIES_WITH_NONSENSE = 3


class Channel:
    """The whole frames at one live location, until `stop` is set or a recording there ends.

    Once it has given a frame, every failure is taken to pass.
    """

    def __init__(
        self, location: str, name: str, fps: float | None, tally: Tally, stop: threading.Event
    ) -> None:
        self._av = import_av()
        self._location, self.name, self._fps, self._tally, self._stop = location, name, fps, tally, stop
        self._frames = self._nonsense = 0  # frames of earlier connections, and answers that held none
        self._due = 0.0
        self.is_recording = False

    def __iter__(self) -> Iterator[LazyImage]:
        wait, reported = _FIRST_WAIT, None
        while not self._stop.is_set():
            playback, cause = None, None
            try:
                with connect(self._location) as container:
                    if container.format.name == "mpegts" and not (
                        container.streams.video or container.duration
                    ):
                        raise BlockingIOError(errno.EAGAIN, "there is no video in it yet")
                    playback = Playback(container, self._tally)
                    self.is_recording = playback.is_recording and not self._frames
                    yield from self._play(playback)
            except (self._av.FFmpegError, OSError, BadImage) as error:
                has_worked = self._frames or (playback and playback.frames)
                if self.is_recording or not (has_worked or self._may_pass(error)):
                    raise
                cause = str(named_error(None, error))
            if self.is_recording or self._stop.is_set():
                return
            frames, whole = (playback.frames, playback.whole) if playback else (0, 0)
            self._frames += frames
            wait = _FIRST_WAIT if whole else min(2 * wait, _LONGEST_WAIT)
            if frames == whole == 1:  # a snapshot, even if the server ended it by hanging up
                reported = None
                self._stop.wait(self._due - time.monotonic() if self._fps else _SNAPSHOT_PERIOD)
                continue
            cause = cause or "the stream ended"
            if cause != reported or whole:
                log.warning("%s: %s; connecting again", self.name, cause)
            reported = cause
            self._stop.wait(wait)

    def _play(self, playback: Playback) -> Iterator[LazyImage]:
        for shot in playback.thinned(self._fps if self.is_recording else None):
            if self._stop.is_set():
                return
            if self.is_recording or self._is_due():
                yield LazyImage(f"{self.name}#{self._frames + shot.number}", shot.pixels)

    def _is_due(self) -> bool:
        """Whether `fps` allows a frame now. One that comes late does not put off the next."""
        period, now = 1 / self._fps if self._fps else 0.0, time.monotonic()
        if now < self._due:
            return False
        self._due = max(self._due, now - period / 2) + period
        return True

    def _may_pass(self, error: Exception) -> bool:
        """Waiting cures a camera that is off, busy or starting, but not a wrong password, path or device."""
        av = self._av
        if not is_url(self._location):
            return isinstance(error, BlockingIOError | TimeoutError)
        if isinstance(error, av.InvalidDataError | BadImage):
            self._nonsense += 1
            return self._nonsense < _TRIES_WITH_NONSENSE
        # FFmpeg does not tell "408 Request Timeout" and RTSP's "453 Not Enough Bandwidth" from other 4xx.
        busy = av.HTTPServerError | av.error.HTTPTooManyRequestsError | av.HTTPOtherClientError
        return isinstance(error, OSError | av.ExitError | av.EOFError | busy)
