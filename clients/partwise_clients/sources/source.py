"""`Source`: files, folders, archives, videos and cameras as one stream of images."""

import itertools
import os
import random
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from partwise_daemon.wire.paths import expanded
from partwise_learner.errors import BadImage, BadSettings
from partwise_learner.images import Box, Cropper, Cropping, LazyImage, to_picture
from partwise_learner.images.framing import path_text
from partwise_learner.views.labels import standard_spelling

from .addresses import is_live
from .change import ChangeGate
from .contents import Entry
from .following import arrivals
from .kinds import is_note
from .listing import Place, listing
from .live import Cameras
from .stored import Spool, Stored
from .tally import Tally
from .video import Clip
from .walking import is_pattern

Location = str | os.PathLike[str]
Item = TypeVar("Item")
Note = Callable[[Stored, LazyImage], None]


@dataclass(eq=False)
class Source:
    """The images at some locations, each as a `LazyImage`, for `learn_many` or `match_many`.

    A file that is reached by several paths comes once. Nothing is decoded until it is used.
    A file that cannot be read takes its turn like any other, and raises `BadImage` when used.

    Parameters
    ----------
    locations : one or a list of
        Files, folders, patterns, zip and tar archives, .npy stacks, videos, URLs and "camera:0".
    shuffle : bool
        Mix stored images by `seed`, since folders are usually sorted by kind. A video's frames, and all
        pictures when `objects` is set, keep their order.
    limit : int, optional
        Stop after this many images, counted after shuffling and cropping.
    fps : float, optional
        Take at most this many frames a second from videos and cameras.
    follow : bool
        Go on for ever, taking files as they are completed.
    crop : (x, y, width, height), optional
        Use this rectangle of each picture.
    faces, objects : bool
        Take a crop of each face, or of each item that comes before a fixed camera. See `Cropping`.
    label : str, optional
        The label of every image; or, with `label_from_folder`, the name of the folder that it is in.

    Attributes
    ----------
    tally : Tally
        What was left out so far.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage.data import lfw_subset
    >>> from partwise_clients.sources import Source
    >>> from partwise_learner import Learner
    >>> np.save("faces.npy", lfw_subset()[:100])
    >>> [image.source for image in Source("faces.npy", shuffle=False, limit=2)]
    ['faces.npy#0', 'faces.npy#1']
    >>> Learner().learn_many(Source("faces.npy", limit=50))
    50
    """

    locations: Location | Sequence[Location] = field(repr=False)  # a URL may hold a password
    _: KW_ONLY
    shuffle: bool = True
    seed: int = 0
    limit: int | None = None
    fps: float | None = None
    follow: bool = False
    crop: Box | None = None
    faces: bool = False
    objects: bool = False
    label: str | None = None
    label_from_folder: bool = False

    def __post_init__(self) -> None:
        given = [self.locations] if isinstance(self.locations, str | os.PathLike) else self.locations
        names = [os.fspath(location) for location in given]
        self._streams = [name for name in names if is_live(name)]
        self.paths = [name for name in names if not is_live(name)]
        self.cropping = Cropping(self.crop, self.faces, self.objects)
        self.tally = Tally()
        self._check()

    @property
    def live(self) -> bool:
        """Whether it may wait for images, and may never end."""
        return self.follow or bool(self._streams)

    @property
    def stored(self) -> bool:
        """Whether any of it is read from files."""
        return bool(self.paths)

    @property
    def labelled(self) -> bool:
        return self.label is not None or self.label_from_folder

    @property
    def total(self) -> int | None:
        """How many images there are, if that is known without decoding."""
        if self.live or self.cropping.searches or any(isinstance(it, Clip) for _, it in self.entries):
            return None
        return len(self.entries[: self.limit])

    @cached_property
    def listing(self) -> list[tuple[Place, Entry]]:
        """The stored images and videos as they are now, each once, in the order of reading."""
        spool = Spool()
        locations = [path for path in self.paths if len(self.paths) == 1 or not is_note(Path(path).name)]
        found = [pair for location in locations for pair in listing(location, spool)]
        distinct: dict[Hashable, tuple[Place, Entry]] = {}
        for pair in found:
            distinct.setdefault(self._identity(pair[1]), pair)
        self.tally.repeated = len(found) - len(distinct)
        return self._arranged(list(distinct.values()))

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for _, entry in self.listing]

    def __iter__(self) -> Iterator[LazyImage]:
        return self.images()

    def images(self, note: Note | None = None) -> Iterator[LazyImage]:
        """As iterating does. `note` hears of each stored picture and its file, before any cropping."""
        entries = self.entries if not self.follow else arrivals(self.paths, self._arranged, self._identity)
        return self.images_of(entries, note)

    def images_of(self, entries: Iterable[Entry], note: Note | None = None) -> Iterator[LazyImage]:
        """These entries in place of its own, with its labels, crops and limit."""
        return itertools.islice(self._images(entries, note), self.limit)

    def _check(self) -> None:
        if not self.paths and not self._streams:
            raise BadSettings("a source needs at least one location")
        if self.limit is not None and self.limit < 0:
            raise BadSettings(f"the limit is a number of images, not {self.limit}")
        if self.fps is not None and not 0 < self.fps < float("inf"):
            raise BadSettings(f"fps must be above 0, not {self.fps}")
        if self.label is not None and (self.label_from_folder or not standard_spelling(self.label)):
            raise BadSettings("give either a label that is not empty, or labels from folders")
        if self._streams and (self.follow or self.label_from_folder):
            raise BadSettings("a camera or a stream has no folder to follow or to take labels from")
        for path in self.paths if self.follow else ():
            if not (is_pattern(path) or expanded(path).exists()):
                raise BadSettings(f"{path_text(path)}: there is no such folder to follow")

    def _identity(self, entry: Entry) -> Hashable:
        """Equal for one image reached by several paths, unless they label it differently."""
        file, content = entry
        return getattr(content, "key", None) or file.key or file.name, standard_spelling(
            self._label(file) or ""
        )

    def _arranged(self, items: list[Item]) -> list[Item]:
        if self.shuffle and not self.objects:
            random.Random(self.seed).shuffle(items)
        return items

    def _images(self, entries: Iterable[Entry], note: Note | None) -> Iterator[LazyImage]:
        def labelled(file: Stored, image: LazyImage) -> LazyImage:
            if note:
                note(file, image)
            return image if (label := self._label(file)) is None else replace(image, label=label)

        stills = Cropper(self.cropping)
        for file, content in entries:
            if isinstance(content, Clip):
                cropper = Cropper(self.cropping)
                for image in content.images(self.fps, self.tally):
                    yield from self._crops(cropper, labelled(file, image))
                yield from cropper.finish()
            else:
                yield from self._crops(stills, labelled(file, content))
        yield from stills.finish()
        if self._streams:
            yield from self._live_images()

    def _live_images(self) -> Iterator[LazyImage]:
        croppers = [Cropper(self.cropping) for _ in self._streams]
        gates = [ChangeGate(self.crop) for _ in self._streams]
        for stream, image in Cameras(self._streams, self.fps, self.tally):
            try:
                picture = to_picture(image)
            except BadImage:
                yield image
                continue
            # Items are taken once anyway, and one that has come to rest must be seen to keep still.
            if self.objects or gates[stream].admits(picture):
                yield from self._crops(croppers[stream], replace(image, content=picture, label=self.label))
            else:
                self.tally.unchanged += 1
        for cropper in croppers:
            yield from cropper.finish()

    def _crops(self, cropper: Cropper, image: LazyImage) -> list[LazyImage]:
        crops = cropper.crops(image)
        self.tally.faceless += self.faces and not crops
        return crops

    def _label(self, file: Stored) -> str | None:
        if self.label_from_folder:
            return path_text(Path(os.path.abspath(file.name)).parent.name)  # noqa: PTH100
        return self.label
