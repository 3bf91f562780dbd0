"""Times on the command line and in output. They are local unless they name an offset."""

import argparse
import contextlib
import datetime
import re
import time

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def moment(text: str) -> float:
    """An argument type: a while ago, a date or a time of today, or seconds since 1970 as JSON gives them."""
    if ago := re.fullmatch(r"(\d{1,9}(?:\.\d+)?)([smhd])", text):
        return time.time() - float(ago[1]) * _UNITS[ago[2]]
    if re.fullmatch(r"\d{9,11}(\.\d+)?", text):
        return float(text)
    today = f"{datetime.date.today()} " + "0" * (text[1:2] == ":") if re.match(r"\d\d?:", text) else ""
    with contextlib.suppress(ValueError, OverflowError, OSError):
        return datetime.datetime.fromisoformat(today + text).timestamp()
    raise argparse.ArgumentTypeError(
        f"{text!r} is not a time, such as 15m, 2h, 7d, 06:30 or 2027-01-31T06:30"
    )


def for_programs(seconds: float) -> str:
    """ISO 8601, with its offset."""
    return datetime.datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="milliseconds")


def duration(seconds: int) -> str:
    """In the largest unit that divides it."""
    unit = next(unit for unit in reversed(_UNITS) if seconds % _UNITS[unit] == 0)
    return f"{seconds // _UNITS[unit]}{unit}"
