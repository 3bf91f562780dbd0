"""Who may connect."""

import logging
from os import PathLike

import zmq

from partwise_learner.errors import BadSettings

from ..wire.endpoints import Endpoint
from ..wire.keys import KeyFolder

log = logging.getLogger(__name__)

_DOMAIN = "partwise"


class Guard:
    """With keys, admits only the allowed ones, encrypted; without, lets the daemon listen only locally."""

    def __init__(self, context: zmq.Context, endpoint: Endpoint, keys: str | PathLike[str] | None) -> None:
        self._authenticator = None
        if keys is None:
            if not endpoint.local:
                raise BadSettings(
                    f"other machines could reach {endpoint}, so it needs keys: "
                    "run `partwise keys FOLDER CLIENT...`, then serve with `--keys FOLDER`"
                )
            return
        self._keys = KeyFolder(keys)
        self._secret = self._keys.daemon_key().secret.encode()
        if not self._keys.allowed():
            raise BadSettings(f"no client is allowed in {keys}; add one with `partwise keys {keys} NAME`")

        from zmq.auth.thread import ThreadAuthenticator

        self._authenticator = ThreadAuthenticator(context)
        self._authenticator.configure_curve_callback(_DOMAIN, self)
        self._authenticator.start()

    def protect(self, socket: zmq.Socket) -> None:
        """Call before binding."""
        # A domain also turns away ZMTP 1.0, which a web page could imitate with a POST to loopback.
        socket.zap_domain = _DOMAIN.encode()
        if self._authenticator:
            socket.curve_secretkey = self._secret
            socket.curve_server = True

    def callback(self, domain: str, key: bytes) -> bool:
        """Asked at each handshake, so the allow-list can change while the daemon runs."""
        name = self._keys.allowed().get(key.decode())
        if name is None:
            log.warning("refused a client whose key is not allowed")
        return name is not None

    def close(self) -> None:
        if self._authenticator:
            self._authenticator.stop()
