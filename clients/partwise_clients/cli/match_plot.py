"""The figure of `match --plot`."""

import io
import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from partwise_learner.images import LazyImage

PLOTTED = 12


class Oddest:
    """The pictures whose matches lie lowest against their thresholds, in the order in which they came."""

    def __init__(self) -> None:
        self._pictures: dict[int, tuple[LazyImage, list[Any]]] = {}

    def __bool__(self) -> bool:
        return bool(self._pictures)

    def add(self, image: "LazyImage", matches: list[Any]) -> None:
        picture = id(image.content)  # which the crops of one picture share
        if picture not in self._pictures:
            self._trim()
        self._pictures.setdefault(picture, (image, []))[1].extend(matches)

    def draw(self) -> "Figure":
        from partwise_learner.figures.matches import Scene, draw_scenes
        from partwise_learner.images import to_picture

        self._trim()
        pictures = self._pictures.values()
        views = [(one, image) for image, matches in pictures for one in matches if hasattr(one, "label")]
        if views:
            return _draw_views(views[:PLOTTED])
        return draw_scenes([Scene(image.source, to_picture(image), matches) for image, matches in pictures])

    def _trim(self) -> None:
        if len(self._pictures) > PLOTTED:
            del self._pictures[max(reversed(self._pictures), key=self._rank)]

    def _rank(self, picture: int) -> tuple[bool, float]:
        matches = self._pictures[picture][1]
        margins = (match.score - (getattr(match, "threshold", None) or 0) for match in matches)
        passes = all(getattr(match, "typical", None) is not False for match in matches)
        return passes, min(margins, default=math.inf)


def _draw_views(matches: list[tuple[Any, "LazyImage"]]) -> "Figure":
    from matplotlib.image import imread

    from partwise_learner.figures.canvas import panels, to_png
    from partwise_learner.figures.views import draw_view_match

    figures = [draw_view_match(match, image) for match, image in matches]
    if len(figures) == 1:
        return figures[0]
    sheet, axes = panels(len(figures), 2, (7.2, 2.8))
    for panel, figure in zip(axes, figures, strict=True):
        panel.imshow(imread(io.BytesIO(to_png(figure))))
    return sheet
