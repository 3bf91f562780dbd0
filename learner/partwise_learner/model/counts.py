"""How much a category has seen, how much the next image counts, and what work is due. All by count."""

import msgspec

from ..weighting import Weighting

_REPEAT_WEIGHT = 0.05
_LONGEST_PAUSE = 30  # repeats; what stays in view for longer is the new scene
_YOUNG_RATE = 2  # over the age: young means favour the later images, which are better aligned
# Up to how many images, a refresh comes every how many. Longer gaps save time, and leave the parts staler.
_REFRESH_GAPS, _LAST_GAP = ((10, 1), (100, 5), (400, 10)), 20
_GOLDEN = 0.6180339887498949  # steps that fill the unit interval evenly


class Counts(msgspec.Struct):
    """`age` sums the images' weights. `evidence` does so with fading, and `colour` for colour images alone.

    `repeats` is the current run of near-repeats.
    """

    images: int = 0
    age: float = 0.0
    evidence: float = 0.0
    colour: float = 0.0
    repeats: int = 0

    def weigh(self, fresh: bool, colour: bool, half_life: int | None) -> Weighting:
        """Add an image to the evidence."""
        self.repeats = 0 if fresh else self.repeats + 1
        weight = _REPEAT_WEIGHT if 0 < self.repeats <= _LONGEST_PAUSE else 1.0
        kept = 0.5 ** (weight / half_life) if half_life else 1.0
        self.age += weight
        self.evidence = self.evidence * kept + weight
        self.colour = self.colour * kept + weight * colour
        return Weighting(weight, kept, weight * max(_YOUNG_RATE / (self.age + weight), 1 / self.evidence))

    def stands_for(self, stride: int, from_age: int) -> int:
        """For work that a category of this age does on one image in `stride`: the stride, or 0 to skip it.

        The choice has no period, so it cannot fall in step with cameras that take turns.
        """
        if self.age <= from_age:
            return 1
        return stride * (self.images * _GOLDEN % 1 * stride < 1)

    @property
    def parts_due(self) -> bool:
        return self.images % self._gap == 0

    @property
    def appearance_due(self) -> bool:
        """Between two refreshes of the parts once those are far apart, so that no image waits for both."""
        return self.images % self._gap == (_LAST_GAP // 2 if self._gap == _LAST_GAP else 0)

    @property
    def _gap(self) -> int:
        return next((gap for last, gap in _REFRESH_GAPS if self.images <= last), _LAST_GAP)
