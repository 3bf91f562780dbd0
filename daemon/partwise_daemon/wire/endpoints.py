"""ZeroMQ endpoints: reading them, telling which stay on this machine, and binding them."""

import contextlib
import ipaddress
import re
import socket
from dataclasses import dataclass, replace
from pathlib import Path

import zmq

from partwise_learner.errors import BadSettings

from .paths import expanded

_TCP = re.compile(r"(?:tcp://)?(\[[0-9a-fA-F:.]+\]|[\w.*-]+):(\d{1,5}|\*)")


@dataclass(frozen=True)
class Endpoint:
    """A host and a TCP port (0: any free one), or, where `port` is None, the path of a Unix socket."""

    host: str
    port: int | None

    @classmethod
    def parse(cls, text: str) -> "Endpoint":
        if text.startswith("ipc://") and text != "ipc://":
            return cls(str(expanded(text.removeprefix("ipc://")).absolute()), None)
        parts = _TCP.fullmatch(text)
        if not parts or (port := 0 if parts[2] == "*" else int(parts[2])) > 65535:
            raise BadSettings(f"{text!r} is not an endpoint such as tcp://127.0.0.1:5570 or ipc://PATH")
        return cls("127.0.0.1" if parts[1] == "localhost" else parts[1], port)

    def __str__(self) -> str:
        return f"ipc://{self.host}" if self.port is None else f"tcp://{self.host}:{self.port or '*'}"

    @property
    def local(self) -> bool:
        """Whether only this machine can reach it."""
        try:
            address = ipaddress.ip_address(self.host.strip("[]"))
        except ValueError:
            return self.port is None
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback  # older Pythons do not unmap

    @property
    def ipv6(self) -> bool:
        return self.host.startswith("[")

    def stream(self, port: int | None) -> "Endpoint":
        """Where a daemon at this endpoint publishes."""
        if not 0 <= (port or 0) <= 65535:  # ZeroMQ would wrap it round
            raise BadSettings(f"a port is a number up to 65535, not {port}")
        return Endpoint(f"{self.host}.pub", None) if self.port is None else replace(self, port=port or 0)

    def bind(self, listener: zmq.Socket) -> "Endpoint":
        """Bind a socket here, and return the endpoint with any free port filled in."""
        if self.port is None:
            self._refuse_taken_path()
        listener.ipv6 = self.ipv6
        try:
            listener.bind(str(self))
        except zmq.ZMQError as error:
            hint = "; is a daemon running already?" if error.errno == zmq.EADDRINUSE else ""
            raise BadSettings(f"cannot listen on {self}: {zmq.strerror(error.errno or 0)}{hint}") from None
        if self.port is None:
            Path(self.host).chmod(0o600)
        return Endpoint.parse(listener.getsockopt_string(zmq.LAST_ENDPOINT))

    def _refuse_taken_path(self) -> None:
        """ZeroMQ would delete whatever is at the path, be it a live daemon's socket or a document."""
        path = Path(self.host)
        if path.exists() and not path.is_socket():
            raise BadSettings(f"cannot listen on {self}: a file is in the way")
        with socket.socket(socket.AF_UNIX) as probe, contextlib.suppress(OSError):
            probe.connect(self.host)
            raise BadSettings(f"cannot listen on {self}: it is in use; is a daemon running already?")
