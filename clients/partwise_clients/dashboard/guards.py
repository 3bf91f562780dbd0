"""What keeps other sites, open in the same browser, from reading or using the page."""

import re

from flask import Response, abort, request

# Any port will do, since an SSH tunnel may end on another.
_OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1)(:\d+)?", re.IGNORECASE)
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",  # another site's <img> sends no Origin
    "X-Content-Type-Options": "nosniff",
}


def refuse_strangers() -> None:
    """Another site's script gives itself away by its Origin, or after DNS rebinding by its Host."""
    host = request.headers.get("Host", "")
    own = f"http://{host}"
    if not _OWN_HOST.fullmatch(host) or request.headers.get("Origin", own) != own:
        abort(403, "The dashboard answers only its own pages, at localhost or 127.0.0.1.")


def confine(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
