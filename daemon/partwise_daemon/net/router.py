"""The request socket: messages in as calls, outcomes out as replies."""

import contextlib
from collections.abc import Callable
from functools import partial

import zmq

from partwise_learner.errors import PartwiseError

from ..models.inbox import Call, Outcome
from ..wire.errors import BadRequest, InternalError, code_of
from ..wire.limits import MAX_UNREAD_BYTES
from ..wire.protocol import (
    Bundle,
    Import,
    OwnersQuery,
    PictureEdit,
    Reply,
    SampleRequest,
    check_model_size,
    decode_bundle,
    decode_request,
    encode,
    request_id,
)
from ..wire.sockets import receive_frames, send_now
from .owners import Origin, Owners

_LARGE_REPLY = 64 * 2**10


class Router:
    """Never blocks: a peer that does not read its replies loses them, and may ask again.

    `owners` is None where all who can connect count as the owner.
    """

    def __init__(
        self, socket: zmq.Socket, owners: Owners | None, rejected: Callable[[PartwiseError], None]
    ) -> None:
        self.socket = socket
        self._owners = owners
        self._rejected = rejected
        self._unread: list[tuple[bytes, int, zmq.MessageTracker]] = []

    def receive(self) -> list[Call]:
        """The calls of the next message, which must be waiting. A malformed one is answered here."""
        frames = receive_frames(self.socket)
        parts = [frame.bytes for frame in frames]
        envelope_size = 2 if len(parts) > 2 and not parts[1] else 1  # REQ sockets add an empty part
        envelope, (header, *payload) = parts[:envelope_size], parts[envelope_size:]
        try:
            request = decode_request(header)
            size = sum(map(len, payload))
            if isinstance(request, Import):
                check_model_size(size)
            elif len(payload) != (expected := int(isinstance(request, SampleRequest | PictureEdit | Bundle))):
                raise BadRequest(f"this request takes {expected} parts after its header, not {len(payload)}")
            if isinstance(request, Bundle):
                return self._unbundled(envelope, request, payload[0])
        except PartwiseError as error:
            self._reply(envelope, request_id(header), error, False)
            return []
        answer = partial(self._reply, envelope, request.id)
        call = Call(envelope[0], request, b"".join(payload), len(header) + size, answer)
        if self._owners and isinstance(request, OwnersQuery):
            _confine(call, self._owners, Origin.of(frames[-1]))
        return [call]

    def _unbundled(self, envelope: list[bytes], bundle: Bundle, payload: bytes) -> list[Call]:
        members, replies = decode_bundle(payload), []

        def answer(reply_id: int, outcome: Outcome, duplicate: bool) -> None:
            replies.append(self._encoded(reply_id, outcome, duplicate))
            if len(replies) == len(members):
                self._reply(envelope, bundle.id, replies, False)

        return [
            Call(envelope[0], request, data, size, partial(answer, request.id))
            for request, data, size in members
        ]

    def _reply(self, envelope: list[bytes], reply_id: int | None, outcome: Outcome, duplicate: bool) -> None:
        parts = [*envelope, *self._encoded(reply_id, outcome, duplicate)]
        if len(parts[-1]) >= _LARGE_REPLY:
            self._send_large(parts)
        else:
            send_now(self.socket, parts)

    def _encoded(self, reply_id: int | None, outcome: Outcome, duplicate: bool) -> list[bytes]:
        """A reply's header, and any body."""
        try:
            outcome = outcome if isinstance(outcome, PartwiseError | bytes | None) else encode(outcome)
        except TypeError as error:  # one faulty result must not stop the daemon
            outcome = InternalError(f"the result cannot be sent: {error}")
        if isinstance(outcome, PartwiseError):
            self._rejected(outcome)
            message = str(outcome).encode(errors="backslashreplace").decode()
            return [encode(Reply(reply_id, code_of(outcome), message, duplicate))]
        header = encode(Reply(reply_id, duplicate=duplicate))
        return [header] if outcome is None else [header, outcome]

    def _send_large(self, parts: list[bytes]) -> None:
        """ZeroMQ bounds a peer's queue in messages; this bounds it in bytes."""
        self._unread = [sent for sent in self._unread if not sent[2].done]
        if sum(size for peer, size, _ in self._unread if peer == parts[0]) < MAX_UNREAD_BYTES:
            with contextlib.suppress(zmq.ZMQError):  # as in `send_now`
                tracker = self.socket.send_multipart(parts, zmq.DONTWAIT, copy=False, track=True)
                assert tracker is not None
                self._unread.append((parts[0], len(parts[-1]), tracker))


def _confine(call: Call, owners: Owners, origin: Origin) -> None:
    """Answer only while the connection lasts: once it has ended, anyone may take its routing id."""
    answer = call.answer

    def answer_if_open(outcome: Outcome, duplicate: bool) -> None:
        if owners.is_open(origin):
            answer(outcome, duplicate)

    call.answer, call.is_owners = answer_if_open, partial(owners.is_ours, origin)
