"""The folder of `--pictures`."""

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from partwise_learner.errors import BadSettings
from partwise_learner.wording import VERDICTS

from .plot_file import check_folder

if TYPE_CHECKING:
    from partwise_daemon.wire.replies import OddVerdict
    from partwise_learner.images import Frame, LazyImage


class Pictures:
    """Names start with the input's number or the verdict's id, since sources may share one."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise BadSettings(f"--pictures needs a new or empty folder, and {folder} is neither")
        check_folder(folder)
        self.folder, self.count = folder, 0

    def add(self, number: int, image: "LazyImage", matches: list[Any]) -> None:
        """An input, with its heat."""
        from partwise_learner.images import to_picture

        self._write(number, image.source, "png", _drawn(to_picture(image), matches))

    def add_kept(self, verdict: "OddVerdict", *, heat: bool) -> None:
        """A picture of the daemon's record: as it is kept or, for a part model, with its `heat`."""
        match, picture = verdict.match, verdict.picture
        if picture and heat and hasattr(match, "flaws"):
            frame = picture.frame()
            self._write(verdict.id, match.source, "png", _drawn(frame.pixels, [_within(frame, match)]))
        elif picture:
            self._write(verdict.id, match.source, "jpg", picture.jpeg)

    def _write(self, number: int, source: str | None, ending: str, content: bytes) -> None:
        from partwise_learner.storage import write_atomically

        name = re.sub(r"[^\w-]+", "_", Path(source or "").stem)[-50:]
        self.folder.mkdir(exist_ok=True)
        write_atomically(self.folder / f"{number:06}-{name}.{ending}", content)
        self.count += 1


def _drawn(pixels: Any, matches: list[Any]) -> bytes:
    from partwise_learner.figures.heat import heat_picture
    from partwise_learner.figures.palette import VERDICT_COLOURS

    tags = [(VERDICTS[match.typical], VERDICT_COLOURS[match.typical]) for match in matches]
    heat_picture(pixels, matches, tags).save(drawn := io.BytesIO(), "png", compress_level=1)
    return drawn.getvalue()


def _within(frame: "Frame", match: Any) -> Any:
    """What is drawn of a match, moved from the caller's pixels to the frame's."""
    (left, top, _, _), (across, down, _, _) = frame.box, frame.to_source

    def moved(thing: Any, **more: Any) -> Any:
        x, y, width, height = thing.box
        return replace(
            thing, box=((x - left) / across, (y - top) / down, width / across, height / down), **more
        )

    heat = match.anomaly_map and moved(match.anomaly_map, source_shape=frame.pixels.shape[:2])
    return moved(match, flaws=[moved(flaw) for flaw in match.flaws], anomaly_map=heat)
