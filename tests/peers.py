"""Bare sockets that speak the protocol from its specification, well or badly."""

import contextlib

import msgpack
import numpy as np
import zmq

from partwise_learner.images import whole_frame


class Peer:
    def __init__(self, socket):
        self.socket = socket

    def send(self, header, *parts):
        self.socket.send_multipart([header if isinstance(header, bytes) else msgpack.packb(header), *parts])

    def receive(self):
        header, *body = self.socket.recv_multipart()
        return msgpack.unpackb(header) | {"body": msgpack.unpackb(body[0]) if body else None}

    def ask(self, header, *parts):
        self.send(header, *parts)
        return self.receive()


@contextlib.contextmanager
def peer(endpoint, kind=zmq.DEALER, **options):
    with zmq.Context() as context, context.socket(kind) as socket:
        for name, value in {"linger": 0, "rcvtimeo": 30_000, "sndtimeo": 30_000, **options}.items():
            setattr(socket, name, value)
        socket.connect(endpoint)
        yield Peer(socket)


def learning(image, **fields):
    """The header and pixels of a request to learn an image."""
    frame = whole_frame(image)
    sample = {"type": "frame", "size": frame.pixels.shape, "shape": frame.shape, "exposure": frame.exposure}
    return {"op": "learn", "sample": sample, **fields}, np.ascontiguousarray(frame.pixels).tobytes()
