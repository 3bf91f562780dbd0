"""Figures of a view recogniser: its contact sheet, and one view's scores."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ..images import ImageLike, to_picture
from ..views.results import KnownObject, ViewMatch, ViewSnapshot
from ..wording import plural
from .canvas import Figure, panels

_GAP = 2  # pixels between thumbnails
_TILE_INCHES = 0.42
_CAPTION_TILES = 4.5
_BEST_SCORES = 6


def draw_view_snapshot(snapshot: ViewSnapshot) -> Figure:
    """The contact sheet: a row of kept views for each label, in several columns if there are many."""
    objects = snapshot.objects
    tiles = max((len(known.views) for known in objects), default=1)
    across = tiles + _CAPTION_TILES
    columns = max(round((len(objects) / across) ** 0.5), 1)
    rows = max(-(-len(objects) // columns), 1)
    width, height = max(columns * across * _TILE_INCHES, 5), rows * _TILE_INCHES + 0.5
    figure = Figure(figsize=(width, height))
    summary = f"{plural(len(objects), 'object')} after {plural(snapshot.images, 'view')}: {snapshot.status}"
    figure.suptitle(summary if objects else "No objects yet", y=1 - 0.12 / height)
    panel = figure.add_axes((0, 0.05 / height, 1 - 0.05 / width, 1 - 0.5 / height))
    panel.set_axis_off()
    for index, known in enumerate(objects):
        column, row = divmod(index, rows)
        left = column * across + _CAPTION_TILES
        extent = (left, left + len(known.views), row + 1, row)
        panel.imshow(view_strip(known), cmap="gray", vmin=0, vmax=255, extent=extent)
        panel.text(left - 0.15, row + 0.45, _short(known.label), ha="right", size=9, parse_math=False)
        note = f"{known.kept:,} kept of {known.seen:,}"
        panel.text(left - 0.15, row + 0.82, note, ha="right", size=7, color="dimgray")
    panel.set(xlim=(0, columns * across), ylim=(rows, 0))
    return figure


def draw_view_match(match: ViewMatch, image: ImageLike | None = None) -> Figure:
    """The best scores against the threshold, beside the image if it is given."""
    figure, axes = panels(1 if image is None else 2, 2, (3.6, 2.8))
    if image is not None:
        axes[0].imshow(to_picture(image), cmap="gray", vmin=0, vmax=255)
    _draw_scores(axes[-1], match)
    verdict = "unknown" if match.label is None else _short(match.label, 40)
    figure.suptitle(f"{verdict} (score {match.score:.2f})", parse_math=False)
    return figure


def view_strip(known: KnownObject) -> NDArray[np.uint8]:
    """A label's thumbnails side by side, on white."""
    return np.hstack([np.pad(np.asarray(view), _GAP // 2, constant_values=255) for view in known.views])


def _draw_scores(panel: Axes, match: ViewMatch) -> None:
    best = dict(list(match.scores.items())[:_BEST_SCORES])
    places = range(len(best))
    panel.set_axis_on()
    panel.barh(
        places,
        list(best.values()),
        color=["tab:green" if label == match.label else "silver" for label in best],
    )
    panel.set_yticks(places, [_short(label) for label in best], parse_math=False)
    panel.axvline(match.threshold, color="black", linestyle="--", linewidth=1)
    panel.set(xlim=(0, 1), ylim=(_BEST_SCORES - 0.5, -0.5), xlabel="score (dashed: threshold)")
    panel.spines[["top", "right"]].set_visible(False)


def _short(label: str, length: int = 22) -> str:
    """One printable line. Names often differ only at the end, so the middle goes."""
    line = "".join(letter if letter.isprintable() else " " for letter in label)
    return line if len(line) <= length else f"{line[: length // 2]}…{line[1 - length // 2 :]}"
