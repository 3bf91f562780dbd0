"""CURVE keys in small TOML files.

A key folder holds `daemon.key`, one `NAME.key` to hand to each client, and the allow-list `allowed/NAME.pub`.
"""

import logging
import os
from pathlib import Path
from typing import Annotated

import msgspec
import zmq

from partwise_learner.errors import BadSettings

from .paths import expanded
from .protocol import check_model_name
from .toml_file import read_toml

log = logging.getLogger(__name__)

Key = Annotated[str, msgspec.Meta(min_length=40, max_length=40)]  # Z85


class _Secret(msgspec.Struct, forbid_unknown_fields=True):
    secret: Key

    def __post_init__(self) -> None:
        try:
            self.public()
        except zmq.ZMQError:
            raise ValueError("the secret is not a CURVE key") from None

    def public(self) -> str:
        return zmq.curve_public(self.secret.encode()).decode()


class ClientKey(_Secret):
    """A client's secret, and the public key of the daemon that it may talk to."""

    daemon: Key

    def apply(self, socket: zmq.Socket) -> None:
        socket.curve_secretkey = self.secret.encode()
        socket.curve_publickey = self.public().encode()
        try:
            socket.curve_serverkey = self.daemon.encode()
        except zmq.ZMQError:
            raise BadSettings("the key file's `daemon` is not a CURVE key") from None


class _Public(msgspec.Struct, forbid_unknown_fields=True):
    public: Key


def read_client_key(path: str | os.PathLike[str]) -> ClientKey:
    try:
        return read_toml(path, ClientKey)
    except BadSettings as error:
        raise BadSettings(f"{error}; a client needs its NAME.key from `partwise keys`") from None


class KeyFolder:
    """The daemon's key and its allow-list."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = expanded(folder)
        self._daemon_file = self.folder / "daemon.key"
        self._allowed_folder = self.folder / "allowed"

    def add_clients(self, names: list[str]) -> list[Path]:
        """Make and allow a key for each name, and the daemon's if need be. No key is ever overwritten."""
        files = {name: self.folder / f"{check_model_name(name)}.key" for name in names}
        for name, file in files.items():
            if name.lower() == "daemon" or file.exists() or (self._allowed_folder / f"{name}.pub").exists():
                raise BadSettings(f"the name {name!r} is taken in {self.folder}; choose another")
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self._allowed_folder.mkdir(0o700, exist_ok=True)
        if not self._daemon_file.exists():
            _write(self._daemon_file, "The Partwise daemon's key. It stays here.", secret=_new_key().secret)
        daemon = self.daemon_key().public()
        for name, file in files.items():
            key = _new_key()
            _write(file, "A Partwise client's key. Keep it secret.", secret=key.secret, daemon=daemon)
            _write(self._allowed_folder / f"{name}.pub", "Delete this file to revoke.", public=key.public())
        return list(files.values())

    def daemon_key(self) -> _Secret:
        if not self._daemon_file.is_file():
            raise BadSettings(f"no daemon.key in {self.folder}; make keys with `partwise keys`")
        return read_toml(self._daemon_file, _Secret)

    def allowed(self) -> dict[str, str]:
        """The names of the allowed clients, by public key. A damaged file admits nobody, and is logged."""
        names = {}
        for file in sorted(self._allowed_folder.glob("[!.]*.pub")):
            try:
                names[read_toml(file, _Public).public] = file.stem
            except (BadSettings, OSError) as error:
                log.warning("ignoring an allowed key: %s", error)
        return names


def _new_key() -> _Secret:
    return _Secret(zmq.curve_keypair()[1].decode())


def _write(path: Path, comment: str, **keys: str) -> None:
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f"# {comment}\n" + "".join(f'{name} = "{key}"\n' for name, key in keys.items()))
