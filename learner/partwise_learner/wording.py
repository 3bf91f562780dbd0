"""Phrases that figures, the command and the dashboard share."""

VERDICTS = {True: "typical", False: "odd", None: "no verdict"}


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tail(text: str, length: int) -> str:
    """The end of a name that is too long, where names mostly differ."""
    return text if len(text) <= length else f"…{text[1 - length :]}"
