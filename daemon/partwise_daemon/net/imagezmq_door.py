"""A second socket, at which an unmodified imagezmq sender can feed one model."""

import contextlib
import logging
import math
import socket
import threading
import time
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self

import msgspec
import numpy as np
import zmq

from partwise_learner.errors import BadImage, PartwiseError
from partwise_learner.images import Cropper, Cropping, LazyImage

from ..wire.endpoints import Endpoint
from ..wire.limits import MAX_HEADER_BYTES
from ..wire.sockets import borrowed, keep_alive, send_now
from .allow_list import admit_only

log = logging.getLogger(__name__)

MAX_IMAGE_BYTES = 256 * 2**20
MAX_CAMERAS = 64  # whose backgrounds are remembered
_MAX_NAME_LENGTH = 200
_IDLE_SECONDS = 30.0  # after which an item held back for a better view is taken as it is
_QUIET_SECONDS = 0.25  # with no request, before closing; more lets slow uploads end, and delays the exit
_CLOSING_SECONDS = 5.0  # at most, for senders that do not wait for their replies

Submit = Callable[[str, LazyImage, str], object]


class _Header(msgspec.Struct):
    """imagezmq's description of an image. A JPEG has only `msg`."""

    msg: Any = None
    dtype: Annotated[str, msgspec.Meta(pattern=r"^(bool|(u?int|float)\d\d?|[<>][uif][248])$")] | None = None
    shape: Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(max_length=4)] | None = None


class ImagezmqDoor:
    """Listens once made, and serves on a thread of its own while used as a context manager.

    Each image is answered, after it is learned, with `OK`; or with `ERROR: ` and the cause.

    Parameters
    ----------
    submit : function
        `Daemon.submit`.
    bind : str
        Where to listen.
    model : str
        The model that learns the images, or matches them while it is frozen.
    allow : addresses or networks
        Who may connect. Required beyond loopback, as imagezmq has neither keys nor encryption.
    closed : function, optional
        Called once the door has closed, and needs `submit` no more.
    """

    def __init__(
        self,
        submit: Submit,
        bind: str,
        model: str,
        cropping: Cropping,
        allow: Sequence[str] = (),
        closed: Callable[[], None] = lambda: None,
    ) -> None:
        endpoint = Endpoint.parse(bind)
        self._submit, self._model, self._cropping = submit, model, cropping
        self._cameras: dict[bytes, tuple[Cropper, float]] = {}  # by connection, the longest idle first
        self._last_complaint = ""
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, args=[closed], name="imagezmq", daemon=True)
        with contextlib.ExitStack() as stack:
            self._socket = stack.enter_context(stack.enter_context(zmq.Context()).socket(zmq.ROUTER))
            self._socket.linger = 500
            self._socket.rcvhwm = 1
            self._socket.maxmsgsize = MAX_IMAGE_BYTES
            self._socket.zap_domain = b"imagezmq"  # turns away ZMTP 1.0, which a web page could imitate
            keep_alive(self._socket)
            admit_only(self._socket, endpoint, allow)
            self.endpoint = str(endpoint.bind(self._socket))
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        self._thread.join(2 * _CLOSING_SECONDS)

    def stop(self) -> None:
        """Begin to close: take what has been sent, and answer it. Safe in a signal handler."""
        self._stopping = True

    def _serve(self, closed: Callable[[], None]) -> None:
        try:
            with self._resources:
                while not self._stopping:
                    if self._socket.poll(100):
                        send_now(self._socket, self._reply_to(self._socket.recv_multipart(copy=False)))
                    self._take_held_items(idle=_IDLE_SECONDS)
                self._answer_last_requests()
            self._take_held_items(idle=-math.inf)
        finally:
            closed()

    def _answer_last_requests(self) -> None:
        """A sender waits for ever if its request goes down a connection that then closes.

        Each reply brings its next request, so the last ones are held back until all senders wait or rest.
        """
        replies = []
        deadline = time.monotonic() + _CLOSING_SECONDS
        while time.monotonic() < deadline and self._socket.poll(round(1000 * _QUIET_SECONDS)):
            request = self._socket.recv_multipart(copy=False)
            replies.append(self._reply_to(request))
            _cork(request[-1])
        for reply in replies:
            send_now(self._socket, reply)

    def _reply_to(self, request: list[zmq.Frame]) -> list[bytes]:
        peer, *message = request
        envelope = [b""] if len(message[0]) == 0 else []  # a REQ socket's empty part, which it expects back
        return [peer.bytes, *envelope, self._attempt(self._take, peer.bytes, message[len(envelope) :])]

    def _take_held_items(self, idle: float) -> None:
        for cropper, heard in self._cameras.values():
            if time.monotonic() - heard > idle:
                self._attempt(self._submit_all, cropper.finish())

    def _attempt(self, action: Callable[..., None], *arguments: object) -> bytes:
        try:
            action(*arguments)
        except Exception as error:  # a sender that got no reply would wait for ever
            if str(error) != self._last_complaint:  # a camera repeats its fault many times a second
                log.warning("imagezmq: %r", str(error), exc_info=not isinstance(error, PartwiseError))
            self._last_complaint = str(error)
            return f"ERROR: {error}".encode(errors="replace")
        return b"OK"

    def _take(self, peer: bytes, parts: list[zmq.Frame]) -> None:
        image = _read_image([part.buffer for part in parts])
        cropper, _ = self._cameras.pop(peer, None) or (Cropper(self._cropping, numbered=False), 0)
        self._cameras[peer] = cropper, time.monotonic()
        if len(self._cameras) > MAX_CAMERAS:
            self._submit_all(self._cameras.pop(next(iter(self._cameras)))[0].finish())
        self._submit_all(cropper.crops(image))

    def _submit_all(self, images: list[LazyImage]) -> None:
        for image in images:
            self._submit(self._model, image, image.source or "")


def _cork(received: zmq.Frame) -> None:
    """Send the next reply in one packet with the connection's end, so that no new request comes between."""
    with (
        contextlib.suppress(AttributeError, OSError, zmq.ZMQError),  # not Linux, not TCP, or gone already
        borrowed(int(received.get(zmq.SRCFD))) as connection,
    ):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)


def _read_image(parts: list[memoryview]) -> LazyImage:
    if len(parts) != 2 or len(parts[0]) > MAX_HEADER_BYTES:
        raise BadImage("an imagezmq message is a short JSON header and an image")
    try:
        header = msgspec.json.decode(parts[0], type=_Header)
        dtype = np.dtype(header.dtype or "uint8")
    except (ValueError, TypeError, RecursionError, msgspec.DecodeError) as error:
        raise BadImage(f"the imagezmq header is not valid: {error}") from None
    name = "imagezmq" if header.msg in (None, "") else str(header.msg)[:_MAX_NAME_LENGTH]
    if header.shape is None:
        return LazyImage(name, bytes(parts[1]))
    if (
        math.prod(header.shape) * dtype.itemsize != len(parts[1])
        or max(header.shape, default=0) > MAX_IMAGE_BYTES
    ):
        raise BadImage(f"{name}: {len(parts[1])} bytes are not an array of {dtype} with shape {header.shape}")
    array = np.frombuffer(parts[1], dtype).reshape(header.shape)
    return LazyImage(name, array, bgr=True)
