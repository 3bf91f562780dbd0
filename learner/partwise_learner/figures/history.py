"""Convergence curves."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .canvas import panels

_SHADES = {"converged": "#dff0df", "drifting": "#f9dcdc"}
_SCALE_COLOURS = ["tab:blue", "tab:orange", "tab:purple", "tab:cyan", "tab:brown", "tab:pink", "tab:olive"]


def draw_history(rows: Sequence[Mapping[str, float]]) -> Figure:
    """A panel for each measure in `Client.history()`, with a thin line for each scale.

    Stretches in which the model had converged, or was drifting, are shaded.
    """
    images = np.array([row["images"] for row in rows])
    columns = {name: np.array([row.get(name, np.nan) for row in rows], float) for name in rows[-1]}
    measures = [name for name in columns if name not in ("images", *_SHADES) and not name[-1].isdigit()]
    figure, axes = panels(len(measures), 3, (4.0, 2.8))
    handles: dict[str, Artist] = {}
    for measure, panel in zip(measures, axes, strict=True):
        panel.set_axis_on()
        panel.spines[["top", "right"]].set_visible(False)
        panel.set(title=measure.replace("_", " "), xlabel="images")
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        for name in columns:
            if (scale := name.removeprefix(f"{measure}_")).isdigit():
                colour = _SCALE_COLOURS[int(scale) % len(_SCALE_COLOURS)]
                [handles[f"scale {scale}"]] = panel.plot(images, columns[name], color=colour, linewidth=0.8)
        [handles["overall"]] = panel.plot(images, columns[measure], color="black", linewidth=1.8)
        for flag, colour in _SHADES.items():
            spans = [
                (images[i - 1], images[i] - images[i - 1]) for i in np.flatnonzero(columns[flag][1:]) + 1
            ]
            if spans:
                whole_height = panel.get_xaxis_transform()
                handles[flag] = panel.broken_barh(spans, (0, 1), transform=whole_height, facecolor=colour)
        panel.set_xlim(images[0], max(images[-1], images[0] + 1))
        panel.set_ylim(bottom=0)
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=len(handles), frameon=False)
    return figure
