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
    Import,
    PictureEdit,
    Reply,
    SampleRequest,
    check_model_size,
    decode_request,
    encode,
    request_id,
)
from ..wire.sockets import receive_now, send_now

_LARGE_REPLY = 64 * 2**10


class Router:
    """Never blocks: a peer that does not read its replies loses them, and may ask again."""

    def __init__(self, socket: zmq.Socket, rejected: Callable[[PartwiseError], None]) -> None:
        self.socket = socket
        self._rejected = rejected
        self._unread: list[tuple[bytes, int, zmq.MessageTracker]] = []

    def receive(self) -> Call | None:
        """The next message, which must be waiting. A malformed one is answered here, and gives None."""
        parts = receive_now(self.socket)
        envelope_size = 2 if len(parts) > 2 and not parts[1] else 1  # REQ sockets add an empty part
        envelope, (header, *payload) = parts[:envelope_size], parts[envelope_size:]
        try:
            request = decode_request(header)
            size = sum(map(len, payload))
            if isinstance(request, Import):
                check_model_size(size)
            elif len(payload) != (expected := int(isinstance(request, SampleRequest | PictureEdit))):
                raise BadRequest(f"this request takes {expected} parts after its header, not {len(payload)}")
        except PartwiseError as error:
            self._reply(envelope, request_id(header), error, False)
            return None
        answer = partial(self._reply, envelope, request.id)
        return Call(envelope[0], request, b"".join(payload), len(header) + size, answer)

    def _reply(self, envelope: list[bytes], reply_id: int | None, outcome: Outcome, duplicate: bool) -> None:
        try:
            outcome = outcome if isinstance(outcome, PartwiseError | bytes | None) else encode(outcome)
        except TypeError as error:  # one faulty result must not stop the daemon
            outcome = InternalError(f"the result cannot be sent: {error}")
        body = []
        if isinstance(outcome, PartwiseError):
            self._rejected(outcome)
            message = str(outcome).encode(errors="backslashreplace").decode()
            header = Reply(reply_id, code_of(outcome), message, duplicate)
        else:
            header = Reply(reply_id, duplicate=duplicate)
            if outcome is not None:
                body = [outcome]
        parts = [*envelope, encode(header), *body]
        if body and len(body[0]) >= _LARGE_REPLY:
            self._send_large(parts)
        else:
            send_now(self.socket, parts)

    def _send_large(self, parts: list[bytes]) -> None:
        """ZeroMQ bounds a peer's queue in messages; this bounds it in bytes."""
        self._unread = [sent for sent in self._unread if not sent[2].done]
        if sum(size for peer, size, _ in self._unread if peer == parts[0]) < MAX_UNREAD_BYTES:
            with contextlib.suppress(zmq.ZMQError):  # as in `send_now`
                tracker = self.socket.send_multipart(parts, zmq.DONTWAIT, copy=False, track=True)
                assert tracker is not None
                self._unread.append((parts[0], len(parts[-1]), tracker))
