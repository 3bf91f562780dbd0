"""Video files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from partwise_learner.images import LazyImage

from .containers import open_container
from .playback import Playback
from .stored import Stored
from .tally import Tally


@dataclass(frozen=True)
class Clip:
    """A video file. Its frames depend on each other, so they come in order."""

    file: Stored

    def images(self, fps: float | None, tally: Tally) -> Iterator[LazyImage]:
        try:
            # An absolute path cannot be mistaken for a URL, as "a:b.mp4" would be.
            with open_container(str(Path(self.file.name).absolute()), {}) as container:
                for shot in Playback(container, tally).thinned(fps):
                    yield self.file.part(shot.number, shot.pixels)
        except Exception as error:
            yield self.file.failure(error)
