"""A model's categories and its pool of strangers: which of them a picture belongs to, and what it teaches."""

import math
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from ..images import Shape, frame_shape
from ..judging.calibration import LEAST_IMAGES
from ..judging.drift import RECENT, REPEAT, STRANGER, Drift
from ..judging.usable import THUMBNAIL, same_picture
from ..parts.finder import Findings, Ids
from ..parts.pooling import take_names
from ..parts.rules import rules_of
from ..settings import Settings
from ..weighting import fading
from . import founding, joining
from .aligner import Aligner
from .category import Category, Sight
from .marks import Marked
from .prepared import Prepared
from .recognition import Recognition, recognise

POOL = 64  # strangers that wait; more find a rarer kind, and make the model larger
REMEMBERED = 8  # different pictures of which a repeat is known, for cameras that take turns
SETTLED = LEAST_IMAGES  # the images at which a category's frame is chosen for good
ENOUGH = 36  # different images before the model gives verdicts: any 40, of which a few may be near-repeats

_POOL_MEMORY = 1000  # images after which a stranger is forgotten
# Strangers between searches of the pool, which take 0.1 s or more: at first, and growing with each failure.
_FIRST_WAIT, _WAIT_GROWTH = 3, 1.4
# Repeats that make a still scene: the first one, and another, which may only be something in the way.
_FIRST_SCENE, _LATER_SCENE = 2, 100
_A_WHILE = 5  # pictures for which a still scene must be away, and then stay, to have come back
# By how much founders must correlate better with each other than with any category: those that belong to
# none, and those that are doubtful members of one. Lower splits a varied class.
_NOVEL_STRANGERS, _NOVEL_MEMBERS = 0.15, 0.27
_NEARLY = 0.85  # of the vigilance, from which founders count as members
_COMMON = 0.12  # of the recent stream, which such founders must be; rarer ones stay where they are, as odd
_SCENE_RATE = 0.05  # at which a still scene follows the light
_COMPARED_EVERY = 100  # of a category's images, it is compared with the others

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class Tally(msgspec.Struct, forbid_unknown_fields=True):
    """What a model counts of its stream.

    Attributes
    ----------
    images, different : int
        All images, and those that were usable and new.
    repeats : int
        The present run of repeats.
    wasted : list of str
        Why each of the latest images, since one taught, did not.
    arrivals : list of int
        The image count at which each stranger entered the pool.
    waited, wait : int
        Strangers since the pool was last searched, and how many make it worth another search.
    away, stayed, returned : int, int and bool
        Different pictures since a still scene was last in view, its frames since the last of those, and
        whether it has ever come back, which a stopped line does not.
    """

    images: _Count = 0
    different: _Count = 0
    repeats: _Count = 0
    next_category: _Count = 1
    wasted: Annotated[list[str], msgspec.Meta(max_length=RECENT)] = []
    arrivals: list[_Count] = []
    waited: _Count = 0
    wait: _Count = founding.FEWEST
    away: _Count = 0
    stayed: _Count = 0
    returned: bool = False
    drift: Drift = msgspec.field(default_factory=Drift)


class Reading(NamedTuple):
    """A picture against its category or, if it is no `member`, the nearest.

    `fault` says what is wrong with the picture itself, and `useless` that it would be for any model.
    """

    category: Category
    sight: Sight
    member: bool
    findings: Findings
    fault: str | None
    useless: bool


class Categories:
    """Everything that a part model has learned."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._selective = settings, rules_of(settings).selective
        self.all: list[Category] = []
        self.pool: list[Prepared] = []
        self.marked: list[Marked] = []
        self.tally, self.ids = Tally(), Ids()
        self.latest = np.zeros((REMEMBERED, THUMBNAIL, THUMBNAIL), np.float32)

    def change_settings(self, settings: Settings) -> None:
        """Only for those that nothing learned depends on."""
        self.settings = settings

    def by_share(self) -> list[Category]:
        return sorted(self.all, key=lambda category: -category.counts.presence)

    def share_of(self, category: Category) -> float:
        total = sum(each.counts.presence for each in self.all)
        return category.counts.presence / total if total else 1 / len(self.all)

    @property
    def shape(self) -> Shape | None:
        """The leading category's frame or, before there is one, the likely frame of the first."""
        if self.all:
            return self.by_share()[0].shape
        return self.settings.shape or (frame_shape(self.pool[0].gray.shape) if self.pool else None)

    def read(self, picture: Prepared) -> Reading | None:
        """Changes nothing. None if there is no category."""
        if not self.all:
            return None
        return self.reading(picture, recognise(self.by_share(), picture, self._takes_all(picture)))

    def reading(self, picture: Prepared, recognition: Recognition) -> Reading:
        category, sight, member = recognition
        fault = category.lighting.fault(picture.frame.exposure, sight.alignment.view.gray, category.is_steady)
        findings = category.find_parts(sight.alignment)
        return Reading(
            category,
            category.inspected(picture, sight),
            member,
            findings,
            picture.useless or fault,
            bool(picture.useless),
        )

    def learn(self, picture: Prepared, reading: Reading | None) -> None:
        """Count a picture, and learn it as it was read if it has anything to teach."""
        tally = self.tally
        tally.images += 1
        wasted = picture.useless or self._teach(picture, reading)
        tally.wasted = [*tally.wasted[1 - RECENT :], wasted] if wasted else []
        if tally.arrivals and tally.arrivals[0] < tally.images - _POOL_MEMORY:
            self._leave_pool([self.pool[0]])

    def start(self, picture: Prepared) -> Category:
        """A new category with nothing in it, whose frame holds the whole of this picture."""
        shape = self.settings.shape or frame_shape(picture.frame.shape)
        return self.admit(Category(self.settings, Aligner(shape, moves=self.settings.pose), self.ids))

    def admit(self, category: Category) -> Category:
        """Give a category its id. At the limit, the one that has been seen least of late makes room."""
        if len(self.all) >= self.settings.max_categories:
            self.all.remove(self.by_share()[-1])
        category.id, self.tally.next_category = self.tally.next_category, self.tally.next_category + 1
        self.all.append(category)
        return category

    def offer(self, picture: Prepared, *, calibrate: bool) -> None:
        """Take a picture that another model has counted, at some time in its stream."""
        self._take(
            picture, self.read(picture), calibrate=calibrate, age=min(self.tally.images, _POOL_MEMORY) // 2
        )

    def _search_pool(self) -> None:
        """Found every category that the pool holds."""
        tally = self.tally
        self.all = [category for category in self.all if not category.is_stillborn]
        tally.waited, tally.wait = 0, min(math.ceil(_WAIT_GROWTH * tally.wait), POOL)
        if len(self.pool) == founding.FEWEST:
            tally.wait = _FIRST_WAIT
        while self._has_room() and (founders := founding.discover(self.pool, self.settings)):
            if not self._is_novel(founders):
                return
            self._leave_pool(founders.pictures)
            self._found(founders)
            tally.wait = _FIRST_WAIT

    def _takes_all(self, picture: Prepared) -> bool:
        """Unaligned pictures are too unlike to be sorted; a user's own segmentation is of a curated one."""
        return not (self._selective and self.settings.pose) or picture.label_maps is not None

    def _teach(self, picture: Prepared, reading: Reading | None) -> str | None:
        """Returns why the picture taught nothing, if it did not."""
        tally, repeat = self.tally, same_picture(picture.thumbnail, self.latest) >= 0
        if reading and reading.member and reading.category.scene is not None:
            if not reading.fault:
                self._add_to_scene(picture, reading)
            return reading.fault
        tally.repeats = tally.repeats + 1 if repeat else 0
        if not repeat:
            tally.different, tally.away, tally.stayed = tally.different + 1, tally.away + 1, 0
            self.latest[tally.different % REMEMBERED] = picture.thumbnail
        if self._takes_all(picture):
            reading = reading or self.reading(picture, recognise([self.start(picture)], picture, True))
        elif repeat or (reading and reading.member and not self._is_fresh(reading)):
            self._notice_scene(picture)
            return REPEAT
        elif reading and reading.member and reading.fault:
            return reading.fault
        if reading and reading.category.counts.images >= LEAST_IMAGES:
            tally.drift.watch(is_unfamiliar(reading), adapt=True)
        self._take(picture, reading, calibrate=not repeat)
        return STRANGER if picture in self.pool else None

    def _take(self, picture: Prepared, reading: Reading | None, *, calibrate: bool, age: int = 0) -> None:
        """Let a member calibrate. Teach it if there is no doubt of it; let any other picture wait."""
        for category in self.all:
            category.counts.presence *= fading(self.settings.half_life)
        teaches = reading and reading.member and (self._takes_all(picture) or self._is_sure(reading))
        if reading and reading.member and calibrate:
            reading.category.calibrate(reading.sight, reading.findings)
        if reading and teaches:
            self._add(picture, reading)
        else:
            self._join_pool(picture, age)
        if self.tally.waited >= self.tally.wait:
            self._search_pool()

    def _is_sure(self, reading: Reading) -> bool:
        category, is_scene = reading.category, reading.category.scene is not None
        return reading.member and not reading.fault and (is_scene or not category.is_doubtful(reading.sight))

    def _is_fresh(self, reading: Reading) -> bool:
        return reading.category.modes.is_fresh(reading.sight.appearance, reading.sight.comparison.distances)

    def _add(self, picture: Prepared, reading: Reading) -> None:
        category, counts = reading.category, reading.category.counts
        category.learn(picture, reading.sight, reading.findings)
        counts.presence += 1
        if counts.images >= ENOUGH:
            counts.peak = max(counts.peak, self.share_of(category))
        if category.pictures:
            category.pictures.append(picture)
            picture.forget_views()
            if len(category.pictures) >= SETTLED:
                self._settle(category)
        elif counts.images % _COMPARED_EVERY == 0:
            self._join_alike(category)
        if counts.images == ENOUGH and category.scene is None and not self.tally.returned:
            self.all = [each for each in self.all if each.scene is None]

    def _add_to_scene(self, picture: Prepared, reading: Reading) -> None:
        scene, tally = reading.category.scene, self.tally
        assert scene is not None
        tally.different, tally.repeats, tally.stayed = tally.different + 1, 0, tally.stayed + 1
        if tally.stayed >= _A_WHILE:
            tally.returned, tally.away = tally.returned or tally.away >= _A_WHILE, 0
        tally.drift.watch(False, adapt=True)
        scene += np.float32(_SCENE_RATE) * (picture.thumbnail - scene)
        self._take(picture, reading, calibrate=True)

    def _notice_scene(self, picture: Prepared) -> None:
        """Where there is nothing else to learn, the repeats of one picture are the class."""
        needed = _LATER_SCENE if self.all else _FIRST_SCENE
        if self.tally.repeats >= needed and all(category.scene is not None for category in self.all):
            if self.all:
                self.tally.drift.report()
            self.start(picture).scene, self.tally.away = picture.thumbnail.copy(), 0

    def _join_pool(self, picture: Prepared, age: int = 0) -> None:
        picture.forget_views()
        self.pool = [*self.pool[1 - POOL :], picture]
        self.tally.arrivals = [*self.tally.arrivals[1 - POOL :], self.tally.images - age]
        self.tally.waited += 1

    def _leave_pool(self, pictures: list[Prepared]) -> None:
        rows = [row for row, picture in enumerate(self.pool) if picture not in pictures]
        self.pool, self.tally.arrivals = (
            [self.pool[row] for row in rows],
            [self.tally.arrivals[row] for row in rows],
        )

    def _is_novel(self, founders: founding.Arrangement) -> bool:
        """The least usual members of a category are a little alike too, and a few may be one photograph."""
        if not (categories := [category for category in self.by_share() if category.scene is None]):
            return True
        known = [recognise(categories, picture, False) for picture in founders.pictures]
        gain = founders.likeness - np.median([each.sight.correlation for each in known])
        nearness = np.median([each.sight.correlation / max(each.category.vigilance, 0.1) for each in known])
        if nearness < _NEARLY:
            return bool(gain > _NOVEL_STRANGERS)
        arrivals = [self.tally.arrivals[self.pool.index(each)] for each in founders.pictures]
        is_common = len(known) / 2 > _COMMON * (self.tally.images - np.median(arrivals))
        return bool(gain > _NOVEL_MEMBERS and is_common)

    def _has_room(self) -> bool:
        """At the limit, a newcomer must have a better claim than the category that it would replace."""
        if len(self.all) < self.settings.max_categories:
            return True
        weakest = self.by_share()[-1]
        return weakest.scene is not None or weakest.counts.presence < len(self.pool)

    def _found(self, founders: founding.Arrangement) -> None:
        category = self._built(founders)
        category.pictures, category.counts.presence = list(founders.pictures), len(founders.pictures)
        alike = joining.most_alike(category, self.all)
        if alike and alike[0].counts.images >= _COMPARED_EVERY:
            return  # a batch of that category's faulty items, which are odd there
        if alike:
            unsettled = alike[0].pictures and alike[0].pictures + category.pictures
            joining.absorb(alike[0], category, alike[1])
            joining.finish(alike[0])
            alike[0].pictures = unsettled[1 - SETTLED :]  # it has yet to choose its frame
        else:
            if any(each.counts.images >= ENOUGH and each.scene is None for each in self.all):
                self.tally.drift.report()
            self.admit(category)
        self.offer_pool(None if alike else category)

    def offer_pool(self, newcomer: Category | None = None) -> None:
        """A category that has grown may know its own among the strangers. They calibrate only a new one."""
        for picture in list(self.pool):
            if picture in self.pool and (reading := self.read(picture)):
                if reading.member and not reading.fault and newcomer and reading.category.id == newcomer.id:
                    reading.category.calibrate(reading.sight, reading.findings)
                if self._is_sure(reading):
                    self._leave_pool([picture])
                    self._add(picture, reading)
            picture.forget_views()

    def _built(self, arrangement: founding.Arrangement) -> Category:
        category = Category(self.settings, arrangement.aligner, self.ids)
        category.replay(arrangement.pictures, arrangement.placements)
        return category

    def _settle(self, category: Category) -> None:
        """Choose a young category's frame for good, and let its pictures go."""
        pictures, category.pictures = category.pictures, []
        if arrangement := founding.rearranged(pictures, category.aligner, self.settings):
            rebuilt = self._built(arrangement)
            rebuilt.id, rebuilt.counts.presence = category.id, category.counts.presence
            if category.finder.names:
                take_names(rebuilt.finder, category.finder, joining.carry_between(rebuilt, category).warp)
                rebuilt.finder.publish(rebuilt.finder.catalogue)
            self.all[self.all.index(category)] = category = rebuilt
            for stray in (picture for picture in pictures if picture not in arrangement.pictures):
                self._join_pool(stray)
        self._start_detail(category, arrangement.pictures if arrangement else pictures)
        self._join_alike(category)
        self.offer_pool()

    def _start_detail(self, category: Category, pictures: list[Prepared]) -> None:
        seen = ((each, recognise([category], each, self._takes_all(each)).sight) for each in pictures)
        if category.wants_detail((first := next(seen))[1]):
            category.start_detail([first, *seen])

    def _join_alike(self, category: Category) -> None:
        """Categories that have grown alike become one, under the id of the one that has learned more."""
        if alike := joining.most_alike(category, self.all):
            larger, smaller = sorted((alike[0], category), key=lambda each: -each.counts.images)
            joining.absorb(larger, smaller, joining.carry_between(larger, smaller))
            joining.finish(larger)
            self.all.remove(smaller)


def is_unfamiliar(reading: Reading) -> bool:
    """Whether a picture, with enough others like it, would show that the stream has changed."""
    return not reading.member or reading.category.convergence.is_unfamiliar(
        reading.sight.comparison.coherence
    )
