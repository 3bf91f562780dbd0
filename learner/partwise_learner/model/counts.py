"""How much a model has seen, how much the next image counts, and what work is due. All by count, not time."""

from typing import NamedTuple

import msgspec

_REPEAT_WEIGHT = 0.05
_LONGEST_PAUSE = 30  # repeats; what stays in view for longer is the new scene
_STAGGER = 10  # images between the two halves of a refresh, so that no one image waits for both
_GOLDEN = 0.6180339887498949  # steps that fill the unit interval evenly, and the square:
_GOLDEN_PAIR = complex(0.7548776662466927, 0.5698402909980532)


class Pace(NamedTuple):
    """An image's `weight` in the counts, the share of them that is `kept`, and its `rate` in the means."""

    weight: float
    kept: float
    rate: float


class Clock(msgspec.Struct, forbid_unknown_fields=True):
    """`age` sums the images' weights. `evidence` does so with fading, and `colour` for colour images alone.

    `repeats` is the current run of near-repeats, and `started` the number of starts that have a prototype.
    """

    images: int = 0
    age: float = 0.0
    evidence: float = 0.0
    colour: float = 0.0
    repeats: int = 0
    started: int = 0
    next_id: int = 1

    def weigh(self, fresh: bool, colour: bool, half_life: int | None) -> Pace:
        """Add an image to the evidence."""
        self.repeats = 0 if fresh else self.repeats + 1
        weight = _REPEAT_WEIGHT if 0 < self.repeats <= _LONGEST_PAUSE else 1.0
        kept = 0.5 ** (weight / half_life) if half_life else 1.0
        self.age += weight
        self.evidence = self.evidence * kept + weight
        self.colour = self.colour * kept + weight * colour
        # Young means favour the later images, which are better aligned.
        return Pace(weight, kept, weight * max(2 / (self.age + weight), 1 / self.evidence))

    def stands_for(self, stride: int, from_age: int) -> int:
        """For work that a model of this age does on one image in `stride`: the stride, or 0 to skip it.

        The choice has no period, so it cannot fall in step with cameras that take turns.
        """
        if self.age <= from_age:
            return 1
        return stride * (self.images * _GOLDEN % 1 * stride < 1)

    def random_shift(self, seed: int) -> complex:
        """A shift across and down, as shares of the frame, that is never near 0."""
        step = (self.images + seed % 1009 * 1013) * _GOLDEN_PAIR
        return complex(0.1 + 0.8 * (step.real % 1), 0.1 + 0.8 * (step.imag % 1))

    @property
    def parts_due(self) -> bool:
        return _is_due(self.images)

    @property
    def appearance_due(self) -> bool:
        return _is_due(self.images - _STAGGER * (self.images > 400))


def _is_due(images: int) -> bool:
    return images <= 10 or images % (5 if images <= 100 else 10 if images <= 400 else 20) == 0
