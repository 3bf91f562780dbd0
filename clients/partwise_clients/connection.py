"""Requests and their replies, across broken connections."""

import copy
import itertools
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from os import PathLike
from typing import Any

import msgspec
import zmq

from partwise_daemon.wire import protocol
from partwise_daemon.wire.endpoints import Endpoint
from partwise_daemon.wire.errors import error_from
from partwise_daemon.wire.keys import read_client_key
from partwise_daemon.wire.limits import WINDOW
from partwise_daemon.wire.sockets import readable, receive_now, send_now
from partwise_learner.errors import PartwiseError

from .errors import AccessDenied, NoDaemon
from .link import Link

log = logging.getLogger(__name__)

FIRST_CONTACT_SECONDS = 3.0
REDIAL_SECONDS = 0.1
_SILENCE_SECONDS = 30.0  # after which a link counts as broken; doubled each time, for slow networks
_BUNDLE, _SMALL_BYTES = WINDOW // 4, 64 * 2**10  # a message costs a tenth as much as learning a small image
_BUNDLE_ID = 0  # no other request has it
_BUNDLE_HEADER = protocol.encode(protocol.Bundle(id=_BUNDLE_ID))


@dataclass(slots=True, eq=False)
class Ticket:
    """A request in flight. `reply` and `body` are filled in when they come."""

    request: protocol.Request
    parts: list[bytes]
    reply: protocol.Reply | None = None
    body: bytes | None = None

    @property
    def error(self) -> PartwiseError | None:
        if self.reply is None or self.reply.status == "ok":
            return None
        return error_from(self.reply.status, self.reply.error or self.reply.status)


class Connection:
    """Sends every unanswered request again, in order, whenever it has to dial anew."""

    def __init__(self, endpoint: str, key: str | PathLike[str] | None, patience: float) -> None:
        self.endpoint = Endpoint.parse(endpoint)
        self.key = read_client_key(key) if key else None
        self.patience = patience
        self._ids = itertools.count(1)
        self._unanswered: dict[int, Ticket] = {}
        self._held: list[Ticket] = []
        self._link: Link | None = None
        self._ever_opened = False
        self._mismatched = False

    def twin(self) -> "Connection":
        """A connection to the same daemon, for another thread."""
        twin = copy.copy(self)
        twin._ids, twin._unanswered, twin._held, twin._link = itertools.count(1), {}, [], None
        return twin

    def call(self, request: protocol.Request, body_type: Any = None, payload: Sequence[bytes] = ()) -> Any:
        """The reply's body, decoded if a type is given. A refusal is raised."""
        ticket = self.send(request, payload)
        try:
            self.wait(ticket)
        finally:
            self.forget(ticket)
        if error := ticket.error:
            raise error
        return ticket.body if body_type is None else decode(ticket.body, body_type)

    def send(self, request: protocol.Request, payload: Sequence[bytes], *, hold: bool = False) -> Ticket:
        """With `hold`, a small sample request waits for more, or for `wait`, and they go as one bundle."""
        request.id = next(self._ids)
        header = protocol.encode_request(request)
        if self._link and not self._unanswered:
            self._link.update()
            if self._link.broken:
                self.close()
        ticket = self._unanswered[request.id] = Ticket(request, [header, *payload])
        if not self._link:
            self._dial()
        elif hold and sum(map(len, ticket.parts)) <= _SMALL_BYTES:
            self._held.append(ticket)
            if len(self._held) == _BUNDLE:
                self._send_held()
        else:
            self._send_held()
            send_now(self._link.socket, ticket.parts)
        return ticket

    def forget(self, ticket: Ticket) -> None:
        """Send the request no more, and ignore its reply."""
        self._unanswered.pop(ticket.request.id, None)

    def has_reply(self, ticket: Ticket) -> bool:
        """Whether the reply is here, without waiting for it."""
        while ticket.reply is None and self._link and readable(self._link.socket):
            self._file(receive_now(self._link.socket))
        return ticket.reply is not None

    def wait(self, ticket: Ticket) -> None:
        """Block until the ticket has its reply, or raise `NoDaemon`."""
        self._send_held()
        heard = dialled = time.monotonic()
        silence = _SILENCE_SECONDS
        lost = False
        while ticket.reply is None:
            link = self._link or self._dial()
            message = link.receive(0.25)
            now = time.monotonic()
            self._ever_opened |= link.opened
            if message:
                self._file(message)
                heard = dialled = now
                continue
            self._mismatched = not link.opened and (self._mismatched or link.mismatched)
            self._check_hope(link, ticket, now - heard)
            if link.broken or (ticket.request.repeatable and now - dialled > silence):
                if not lost:
                    log.info("waiting for the daemon at %s", self.endpoint)
                lost = True
                silence *= 1 if link.broken else 2
                self.close()
                time.sleep(REDIAL_SECONDS)
                dialled = now

    def close(self) -> None:
        if self._link:
            self._link.close()
            self._link = None

    def _dial(self) -> Link:
        self._link = link = Link(zmq.DEALER, self.endpoint, self.key)
        self._held = []
        for ticket in self._unanswered.values():
            send_now(link.socket, ticket.parts)
        return link

    def _send_held(self) -> None:
        held = [ticket.parts for ticket in self._held if ticket.request.id in self._unanswered]
        self._held = []
        if held and self._link:
            send_now(self._link.socket, [_BUNDLE_HEADER, protocol.encode(held)])

    def _file(self, message: list[bytes]) -> None:
        reply = decode(message[0], protocol.Reply)
        self._ever_opened = True
        if reply.id == _BUNDLE_ID and reply.status != "ok":
            self.close()  # a new link sends the requests singly, and the one at fault gets its own answer
        elif reply.id == _BUNDLE_ID:
            for member in decode(message[-1], list[list[bytes]]):
                self._file(member)
        elif ticket := self._unanswered.pop(reply.id, None):
            ticket.reply, ticket.body = reply, message[1] if len(message) > 1 else None

    def _check_hope(self, link: Link, ticket: Ticket, quiet: float) -> None:
        """Raise if there is no point in waiting longer. Closing keeps unsent requests from arriving later."""
        where = self.endpoint
        error: PartwiseError
        if link.refused:
            error = AccessDenied(f"the daemon at {where} does not allow this key")
        elif link.broken and link.opened and not ticket.request.repeatable:
            error = NoDaemon(f"lost the daemon at {where} in mid-request; check whether the change was made")
        elif self._ever_opened or math.isinf(self.patience):
            if quiet <= self.patience:
                return
            error = NoDaemon(f"the daemon at {where} has not answered for {self.patience:g} seconds")
        elif quiet <= min(FIRST_CONTACT_SECONDS, self.patience):
            return
        elif link.unresolved:
            error = NoDaemon(f"no daemon answers at {where}: the name {where.host} cannot be looked up")
        elif self._mismatched:
            cause = "this key file is not for it" if self.key else "it needs a key (--key FILE)"
            error = AccessDenied(f"{where} turned the connection down: {cause}, or it is no Partwise daemon")
        else:
            error = NoDaemon(f"no daemon answers at {where}; start one with `partwise serve`")
        self.close()
        raise error


def decode(data: bytes | None, body_type: Any) -> Any:
    try:
        return _decoder(body_type).decode(data or b"")
    except msgspec.DecodeError as error:
        raise PartwiseError(f"cannot read the daemon's answer ({error}); is it the same release?") from None


@cache
def _decoder(body_type: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(body_type)
