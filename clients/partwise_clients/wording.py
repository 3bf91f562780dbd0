"""Phrases that the command and the dashboard share."""

from datetime import datetime


def model_state(status: str, frozen: bool) -> str:
    """A frozen model keeps the status that it had, but is not learning."""
    if not frozen:
        return status
    return "frozen" if status == "learning" else f"{status}, frozen"


def clock(seconds: float) -> str:
    """A moment for people to read, in this machine's time zone."""
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M:%S}"
