"""The folder of `match --pictures`."""

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partwise_learner.errors import BadSettings

from .match_output import VERDICTS
from .plot_file import check_folder

if TYPE_CHECKING:
    from partwise_learner.images import LazyImage


class Pictures:
    """Writes each input with its heat. Names start with the input's number, since sources may share one."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise BadSettings(f"--pictures needs a new or empty folder, and {folder} is neither")
        check_folder(folder)
        self.folder, self.count = folder, 0

    def add(self, number: int, image: "LazyImage", matches: list[Any]) -> None:
        from partwise_learner.figures.heat import heat_picture
        from partwise_learner.figures.parts import VERDICT_COLOURS
        from partwise_learner.images import to_picture
        from partwise_learner.storage import write_atomically

        tags = [(VERDICTS[match.typical], VERDICT_COLOURS[match.typical]) for match in matches]
        heat_picture(to_picture(image), matches, tags).save(drawn := io.BytesIO(), "png", compress_level=1)
        name = re.sub(r"[^\w-]+", "_", Path(image.source or "").stem)[-50:]
        self.folder.mkdir(exist_ok=True)
        write_atomically(self.folder / f"{number:06}-{name}.png", drawn.getvalue())
        self.count += 1
