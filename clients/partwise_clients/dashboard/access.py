"""What keeps the machine's other users from the page, unless they have been given its key."""

import hashlib
import hmac
import re
import secrets
from datetime import timedelta
from urllib.parse import urlencode

import platformdirs
from flask import redirect, render_template, request
from flask.typing import ResponseReturnValue

from partwise_daemon.net import peers
from partwise_learner.storage import write_atomically

_KEY_BYTES = 24
_COOKIE_LIFE = timedelta(days=365)


class Door:
    """Admits our own user's connections to `place`, and if `share` is set, those that bring the key.

    Where the system does not say whose a connection is, we need the key ourselves.
    """

    def __init__(self, place: peers.Place, *, share: bool) -> None:
        self._place = place
        knows_us, plain = peers.is_ours(place, peers.NOWHERE), f"http://{place[0]}:{place[1]}/"
        self._key = _kept_key() if share or not knows_us else None
        self.address = f"{plain}?key={self._key}" if self._key else plain
        self.own_address = plain if knows_us else self.address  # others can read a browser's command line

    def admit(self) -> ResponseReturnValue | None:
        """None lets the request through."""
        if request.endpoint == "static":  # the refusal needs its style
            return None
        if self._key:
            # Cookies know no ports, so two users' dashboards must not share a name.
            cookie = f"partwise-{hashlib.sha256(self._key.encode()).hexdigest()[:8]}"
            query = request.args.to_dict()
            if _same(query.pop("key", ""), self._key):
                response = redirect(f"./?{urlencode(query)}")
                response.set_cookie(cookie, self._key, _COOKIE_LIFE, httponly=True, samesite="Lax")
                return response
            if _same(request.cookies.get(cookie, ""), self._key):
                return None
        if peers.is_ours((request.environ["REMOTE_ADDR"], int(request.environ["REMOTE_PORT"])), self._place):
            return None
        return render_template("refused.html", keyed=bool(self._key), status=None, model=None), 403


def _kept_key() -> str:
    """It is kept in a file so that tabs and bookmarks outlive the dashboard."""
    path = platformdirs.user_state_path("partwise", ensure_exists=True) / "dashboard.key"
    if not (path.exists() and re.fullmatch(rb"[0-9a-f]{%d}\s*" % (2 * _KEY_BYTES), path.read_bytes())):
        path.unlink(missing_ok=True)  # its permissions would be kept
        write_atomically(path, f"{secrets.token_hex(_KEY_BYTES)}\n".encode())
    return path.read_text("ascii").strip()


def _same(given: str, key: str) -> bool:
    return hmac.compare_digest(given.encode(), key.encode())
