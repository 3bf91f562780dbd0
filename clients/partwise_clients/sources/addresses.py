"""Where cameras and streams are, and how each kind is opened."""

import re
import sys
from typing import TYPE_CHECKING

from .containers import SILENCE, open_container

if TYPE_CHECKING:
    from av.container import InputContainer

_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+]+)://(.*)", re.DOTALL)
_CAMERA = re.compile(r"camera:(.+)|(/dev/(?:video\d+|v4l/.+))")
_ANALYSIS = 500_000  # microseconds spent finding a stream's tracks, which delay its first picture
_MACOS_RATE = 30  # FFmpeg would ask for 29.97 frames a second, which few cameras offer


def is_url(location: str) -> bool:
    return bool(_URL.fullmatch(location))


def is_live(location: str) -> bool:
    return is_url(location) or bool(_CAMERA.fullmatch(location))


def public_name(location: str) -> str:
    """A stream's scheme, host and port. Cameras take passwords in every other part of a URL."""
    if not (url := _URL.fullmatch(location)):
        return location
    authority, *rest = re.split(r"[/?#]", url[2], maxsplit=1)
    if rest and "@" in rest[0]:  # a password with a slash in it: the "host" would be its first half
        return f"{url[1]}://…"
    return f"{url[1]}://{authority.rpartition('@')[2]}"


def connect(location: str) -> "InputContainer":
    device, driver, options = location, None, {"analyzeduration": str(_ANALYSIS)}
    if camera := _CAMERA.fullmatch(location):
        device = camera[1] or camera[2]
        device, driver, options = {
            "darwin": (device, "avfoundation", {"framerate": str(_MACOS_RATE)}),
            "win32": (f"video={device}", "dshow", {}),
        }.get(sys.platform, (f"/dev/video{device}" if device.isdigit() else device, "v4l2", {}))
    elif location.startswith("rtsp"):
        options["rtsp_transport"] = "tcp"  # UDP loses packets, and each loss spoils frames up to a keyframe
    elif location.startswith(("http:", "https:")):
        # Never sent. It keeps FFmpeg from taking "….jpg" for a numbered series of files, or for a recording.
        device += "#"
    return open_container(device, options, format=driver, timeout=SILENCE)
