"""How much a category has seen, how much the next image counts, and what work is due. All by count."""

from typing import NamedTuple

import msgspec

from ..weighting import Weighting, fading, young_rate

# Up to how many images, a refresh comes every how many. Longer gaps save time, and leave the parts staler.
_REFRESH_GAPS = (10, 1), (100, 5), (400, 10), (600, 20)
_LAST_GAPS = 40, 120  # from then on, and at rest
_FAR_APART = 20
_OUTLINE_GAPS = 256, 768  # likewise for the detector and the extent, which take about 2 ms
_GOLDEN = 0.6180339887498949  # steps that fill the unit interval evenly


class Chores(NamedTuple):
    """The work that is too slow for every image, in the order in which it is done."""

    recruits: bool
    parts: bool
    appearance: bool
    outline: bool


class Counts(msgspec.Struct):
    """The images that have taught: all of them, then with fading (`evidence`), then those in `colour`.

    `unfamiliar` counts the unfamiliar ones among the last few. `presence` counts the category's images too,
    but fades with every new picture; `peak` is the largest share of the stream that this has come to.
    """

    images: int = 0
    evidence: float = 0.0
    colour: float = 0.0
    unfamiliar: float = 0.0
    presence: float = 0.0
    peak: float = 0.0

    def add(self, colour: bool, half_life: int | None) -> Weighting:
        kept = fading(half_life)
        self.images += 1
        self.evidence = self.evidence * kept + 1
        self.colour = self.colour * kept + colour
        return Weighting(kept, max(young_rate(self.images), 1 / self.evidence))

    def stands_for(self, most: int, every: int) -> int:
        """For work that is done on a sample: how many images this one stands for, or 0 to skip it.

        That grows by one `every` so many images, up to the `most`.
        The choice has no period, so it cannot fall in step with cameras that take turns.
        """
        stride = min(1 + self.images // every, most)
        return stride * (self.images * _GOLDEN % 1 * stride < 1)

    def due(self, at_rest: bool) -> Chores:
        """What follows the latest image. A category that is `at_rest` has converged, and forgets slowly."""
        images = self.images
        gap = next((gap for last, gap in _REFRESH_GAPS if images <= last), _LAST_GAPS[at_rest])
        apart = gap >= _FAR_APART  # then no image waits for two
        return Chores(
            recruits=(images + apart) % gap == 0,
            parts=images % gap == 0,
            appearance=images % gap == apart * _FAR_APART // 2,
            outline=images.bit_count() == 1
            if images <= _OUTLINE_GAPS[0]
            else images % _OUTLINE_GAPS[at_rest] == 3,
        )
