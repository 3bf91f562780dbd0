"""The published stream: snapshots, verdicts and pictures, made only while someone subscribes."""

import math
import secrets
import time
from typing import Any

import zmq

from partwise_learner.images import Frame, whole_frame

from ..models.registry import Registry
from ..wire.protocol import Learn, SampleRequest, SnapshotHeader, VerdictHeader, encode, topic
from ..wire.samples import Sample, pack_sample

SNAPSHOT_INTERVAL = 0.1  # seconds between snapshots of a model that is learning
_REPEAT_INTERVAL = 2.0  # an unchanged one is repeated, for a subscriber whose queue was full
_PICTURE_PIXELS = 256 * 256  # more show finer detail, and a stalled subscriber's queue holds more


class Publisher:
    """Owns the XPUB socket, which drops messages for a subscriber that falls behind."""

    def __init__(self, socket: zmq.Socket, registry: Registry) -> None:
        self.socket = socket
        self._registry = registry
        self._run = secrets.token_hex(8)
        self._prefixes: tuple[bytes, ...] = ()
        self._sent: dict[str, tuple[int, float]] = {}  # a model's last published revision, and when

    @property
    def active(self) -> bool:
        return bool(self._prefixes)

    def read_subscription(self) -> None:
        """Take note of one subscriber's arrival or departure, and greet a new one."""
        message = self.socket.recv()
        action, prefix = message[:1], message[1:]
        if action == b"\x00":
            self._prefixes = tuple(other for other in self._prefixes if other != prefix)
        elif action == b"\x01":
            self._prefixes = tuple({*self._prefixes, prefix})
            for name in [name for name in self._sent if topic("snapshot", name).startswith(prefix)]:
                del self._sent[name]
            self.socket.send(prefix)  # tells the subscriber that it will miss nothing from here on
            self.publish_snapshots(0.0)

    def publish_snapshots(self, interval: float = SNAPSHOT_INTERVAL) -> None:
        now = time.monotonic()
        sent = {}
        for hosted in self._registry:
            subject = topic("snapshot", hosted.name)
            if not subject.startswith(self._prefixes):
                continue
            revision, then = sent[hosted.name] = self._sent.get(hosted.name, (0, -math.inf))
            if now - then >= (_REPEAT_INTERVAL if revision == hosted.revision else interval):
                header = encode(SnapshotHeader(hosted.name, self._run, hosted.revision))
                self.socket.send_multipart([subject, header, hosted.encoded_snapshot], copy=False)
                sent[hosted.name] = hosted.revision, now
        self._sent = sent

    def wants_verdicts(self, model: str) -> bool:
        return any(topic(kind, model).startswith(self._prefixes) for kind in ("verdict", "picture"))

    def publish_verdicts(
        self, request: SampleRequest, sample: Sample, when: float, matches: list[Any]
    ) -> None:
        """A message for each match, of which a scene may have several."""
        if not self._prefixes or not matches:
            return
        header = VerdictHeader(request.model, request.sender, when, isinstance(request, Learn))
        if (subject := topic("verdict", request.model)).startswith(self._prefixes):
            for match in matches:
                self.socket.send_multipart([subject, encode(header), encode(match)])
        if (subject := topic("picture", request.model)).startswith(self._prefixes):
            pixels = b""
            if isinstance(sample, Frame):
                header.sample, pixels = pack_sample(whole_frame(sample, _PICTURE_PIXELS))
            for match in matches:
                self.socket.send_multipart([subject, encode(header), encode(match), pixels])
