"""Parts' labels on a picture, kept clear of each other."""

from collections.abc import Iterable
from typing import NamedTuple

_HEIGHT, _LETTER, _PADDING = 14, 6.7, 5  # screen pixels, for the font that page.css gives a label
# Where a label may go, in its own heights from its part. Just above is best, where it hides none of it.
_STEPS = sorted((complex(x, y) for x in range(-6, 7) for y in range(-6, 7)), key=abs)
_SPOTS = [(step - 0.5j) * _HEIGHT for step in _STEPS]


class Label(NamedTuple):
    """Its `centre` and the `target` that it names are x + iy, as shares of the drawing's sides."""

    kind: str
    text: str
    colour: str
    target: complex
    centre: complex = 0j

    @property
    def width(self) -> float:
        """In screen pixels. Chinese, Japanese and Korean letters are twice as wide as others."""
        return _PADDING + _LETTER * sum(2 if letter >= "\u2e80" else 1 for letter in self.text)


def spaced(labels: Iterable[Label], width: float, height: float) -> list[Label]:
    """Each in turn takes the nearest free spot of a drawing of at least so many screen pixels."""
    taken: list[tuple[complex, Label]] = []

    def is_free(spot: complex, room: float) -> bool:
        inside = (
            room <= 2 * spot.real <= 2 * width - room and _HEIGHT <= 2 * spot.imag <= 2 * height - _HEIGHT
        )
        return inside and all(
            abs((spot - at).imag) >= _HEIGHT or 2 * abs((spot - at).real) >= room + other.width
            for at, other in taken
        )

    for label in labels:
        target, room = complex(label.target.real * width, label.target.imag * height), label.width
        taken.append(
            (next((target + step for step in _SPOTS if is_free(target + step, room)), target), label)
        )
    return [label._replace(centre=complex(at.real / width, at.imag / height)) for at, label in taken]
