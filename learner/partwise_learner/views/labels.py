"""Labels, in the one spelling that all their look-alikes share. Nothing here needs Numba."""

import re
import unicodedata

from ..errors import BadInput

MAX_LABEL_LENGTH = 200

# Soft hyphen, zero-width space, word joiner, byte-order mark and direction marks: pasted text has them.
# The zero-width joiner and non-joiner stay, since they change how Persian and emoji are written.
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def standard_spelling(text: str) -> str:
    """The text in NFC, without invisible marks, and with white space only as one space between words."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))


def check_label(label: object) -> str:
    """A label in its standard spelling, or `BadInput`."""
    if not isinstance(label, str):
        raise BadInput(f"a label is text, not {type(label).__name__}; pass str(label)")
    spelled = standard_spelling(label)
    if not 0 < len(spelled) <= MAX_LABEL_LENGTH:
        raise BadInput(
            f"a label has 1 to {MAX_LABEL_LENGTH} characters, white space aside, not {len(spelled)}"
        )
    try:
        return spelled.encode().decode()
    except UnicodeEncodeError:
        raise BadInput(f"the label {label!a} is not valid Unicode") from None
