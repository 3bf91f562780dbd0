"""How much a category has seen, how much the next image counts, and what work is due. All by count."""

import msgspec

from ..weighting import Weighting, fading, young_rate

# Up to how many images, a refresh comes every how many. Longer gaps save time, and leave the parts staler.
_REFRESH_GAPS, _LAST_GAP = ((10, 1), (100, 5), (400, 10), (600, 20)), 40
_FAR_APART = 20
_OUTLINE_GAP = 256  # likewise for the detector and the extent, which take about 2 ms
_GOLDEN = 0.6180339887498949  # steps that fill the unit interval evenly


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

    @property
    def parts_due(self) -> bool:
        return self.images % self._gap == 0

    @property
    def recruits_due(self) -> bool:
        """Before the parts are: by one image once those are far apart, so that no image waits for both."""
        return (self.images + (self._gap >= _FAR_APART)) % self._gap == 0

    @property
    def appearance_due(self) -> bool:
        """Likewise, between two refreshes of the parts."""
        return self.images % self._gap == (_FAR_APART // 2 if self._gap >= _FAR_APART else 0)

    @property
    def outline_due(self) -> bool:
        """At powers of two, and then off the beat of the other refreshes."""
        return (
            self.images.bit_count() == 1 if self.images <= _OUTLINE_GAP else self.images % _OUTLINE_GAP == 3
        )

    @property
    def _gap(self) -> int:
        return next((gap for last, gap in _REFRESH_GAPS if self.images <= last), _LAST_GAP)
