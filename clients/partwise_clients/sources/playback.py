"""Decoding a container's video into the frames that are whole."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from partwise_learner.errors import BadImage
from partwise_learner.images.values import check_size
from partwise_learner.wording import plural

from .containers import import_av, packets
from .display import displayed_pixels
from .tally import Tally

if TYPE_CHECKING:
    from av import Packet, VideoFrame
    from av.container import InputContainer

# A recording may end this much before its stated length, which is often an estimate. More would hide cuts.
_LENGTH_SLACK_SHARE, _LENGTH_SLACK_SECONDS = 0.02, 0.5
_CLOCK_ROUNDING = 0.001  # seconds; some formats keep times in milliseconds
_DEFAULT_RATE = 25  # frames a second that FFmpeg assumes where a stream does not say
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_UNFILLED = bytes(64)  # so many zeros end a buffer that was not filled; fewer could be a picture's own


class Shot(NamedTuple):
    """A whole frame. Its number counts the frames left out too."""

    number: int
    seconds: float
    pixels: Callable[[], np.ndarray]


class Playback:
    """One pass over the main video stream.

    A decoder paints over what it lacks, and later frames inherit the paint. So frames are left out, and
    counted in `tally`, until the first keyframe, and from any damage until the next.
    """

    def __init__(self, container: "InputContainer", tally: Tally) -> None:
        best = container.streams.best("video")
        stream = next((stream for stream in container.streams.video if stream is best), None)
        if stream is None:
            raise BadImage("there is no video in it")
        if stream.codec_context is None:
            raise BadImage("FFmpeg has no decoder for its video")
        self._container, self._stream, self._tally = container, stream, tally
        self._decoder = stream.codec_context
        check_size(self._decoder.width or 1, self._decoder.height or 1)
        if self._decoder.name == "mjpeg":  # otherwise it shows half a picture and does not say so
            self._decoder.options = {"err_detect": "explode"}
        # The container's word overrides the codec's, which may change along the way.
        aspect = self._stream.sample_aspect_ratio
        self._fixed_aspect = aspect if aspect != self._decoder.sample_aspect_ratio else None
        self._rate = float(self._stream.guessed_rate or _DEFAULT_RATE)
        self._is_sound = False
        self._flags = False, False  # whether the container called the last two packets corrupt
        self._damaged = 0
        self.whole = self.frames = 0

    @property
    def is_recording(self) -> bool:
        """Whether it has a known length, other than the one frame's time that FFmpeg gives a picture."""
        is_picture = self._container.format.name == "image2" or self._stream.frames == 1
        return bool(self._container.duration) and not is_picture

    def shots(self) -> Iterator[Shot]:
        """Every whole frame. Damage is raised at the end."""
        end, position = 0.0, 0
        for packet in packets(self._container):
            if packet.pts is not None and packet.time_base:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not self._stream:
                continue
            # Where an MPEG-TS renumbers its video, the frame before comes last, when nothing fits it.
            if self._container.format.name == "mpegts" and (packet.pos or position) < position:
                self._tally.incomplete += 1
                continue
            position = packet.pos or position
            yield from self._decode(packet)
        yield from self._decode(None)
        length = (self._container.duration or 0) / 1e6
        if end and end < (1 - _LENGTH_SLACK_SHARE) * length - _LENGTH_SLACK_SECONDS:
            raise BadImage(f"cut short: it ends after {end:.1f} s of {length:.1f} s")
        if self._damaged:
            raise BadImage(f"{plural(self._damaged, 'frame')} lost to damage")
        if not self.whole:
            raise BadImage("there is no whole frame in it")

    def thinned(self, fps: float | None) -> Iterator[Shot]:
        """All whole frames, or the first of each 1 / `fps` seconds of the recording."""
        start, last_slot = None, None
        for shot in self.shots():
            if fps:
                start = shot.seconds if start is None else start
                slot = math.floor((shot.seconds - start + _CLOCK_ROUNDING) * fps)
                # AVI gives times a little out of order. A long step back is a clock that was reset.
                if last_slot is not None and 0 <= last_slot - slot <= math.ceil(fps):
                    continue
                last_slot = slot
            yield shot

    def _decode(self, packet: "Packet | None") -> Iterator[Shot]:
        """The whole frames that a packet releases; for None, those that the decoder still holds."""
        if packet is not None and packet.is_keyframe and not self._is_sound:
            if self._decoder.is_open:
                self._decoder.flush_buffers()
            self._is_sound = True
        is_damaged = packet is not None and self._is_cut(packet)
        try:
            frames = self._decoder.decode(packet)
        except import_av().FFmpegError:
            frames, is_damaged = [], True
        if is_damaged:
            self._is_sound = False
        if packet is not None and not frames and not self._is_sound:
            self._leave_out()
        for frame in frames:
            if frame.is_corrupt:
                self._is_sound = False
            elif frame.key_frame and not is_damaged:
                self._is_sound = True
            if self._is_sound:
                yield self._shot(frame)
            else:
                self._leave_out()

    def _is_cut(self, packet: "Packet") -> bool:
        """Damage that a decoder may not notice."""
        if self._decoder.name == "mjpeg":
            data = bytes(packet)
            return data.endswith(_UNFILLED) and data.rfind(_JPEG_END) < data.rfind(_JPEG_SCAN)
        # An MPEG-TS flags the packet before the one in which a gap opens. That one is whole where two
        # recordings were joined, so the decoder judges it, unless it is H.265's, which never complains.
        follows_gap, has_gap = self._flags
        self._flags = has_gap, packet.is_corrupt
        return (follows_gap and not packet.is_keyframe) or (has_gap and self._decoder.name == "hevc")

    def _shot(self, frame: "VideoFrame") -> Shot:
        number, unit = self.frames, self._stream.time_base
        self.frames += 1
        self.whole += 1
        seconds = float(frame.pts * unit) if frame.pts is not None and unit else number / self._rate
        aspect = float(self._fixed_aspect or self._decoder.sample_aspect_ratio or 1)
        return Shot(number, seconds, partial(displayed_pixels, frame, aspect))

    def _leave_out(self) -> None:
        self.frames += 1
        self._tally.incomplete += 1
        self._damaged += self.whole > 0  # to begin between keyframes is no fault
