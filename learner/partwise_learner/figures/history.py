"""Convergence curves."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .canvas import Figure, panels

_SHADES = {"converged": "#dff0df", "drifting": "#f9dcdc"}
_SCALE_COLOURS = ["tab:blue", "tab:orange", "tab:purple", "tab:cyan", "tab:brown", "tab:pink", "tab:olive"]


def draw_history(rows: Sequence[Mapping[str, float]]) -> Figure:
    """A panel for each measure in `Client.history()`, with a thin line for each scale.

    A model that has had several categories gets a panel of their shares.
    Stretches in which the model had converged, or was drifting, are shaded.
    """
    images = np.array([row["images"] for row in rows])
    names = dict.fromkeys(name for row in reversed(rows) for name in row)
    columns = {name: np.array([row.get(name, np.nan) for row in rows], float) for name in names}
    measures = [
        name for name in columns if name not in ("images", "categories", *_SHADES) and not name[-1].isdigit()
    ]
    shares = {name.removeprefix("share_"): columns[name] for name in names if name.startswith("share_")}
    measures += ["share of each category"] * (len(shares) > 1)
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
        if measure in columns:
            [handles["overall"]] = panel.plot(images, columns[measure], color="black", linewidth=1.8)
        else:
            _show_shares(panel, images, shares)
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


def _show_shares(panel: Axes, images: np.ndarray, shares: Mapping[str, np.ndarray]) -> None:
    """Stacked, with each category's id where it was last seen."""
    ids = sorted(shares, key=int)
    bands = np.nan_to_num([shares[id_] for id_ in ids])
    panel.stackplot(
        images, bands, colors=colormaps["Set3"](range(12)), edgecolor="gray", linewidth=0.4, zorder=2
    )
    for id_, band, top in zip(ids, bands, bands.cumsum(axis=0), strict=True):
        last = np.flatnonzero(np.isfinite(shares[id_]))[-1]
        panel.text(images[last], top[last] - band[last] / 2, f"{id_} ", ha="right", va="center", fontsize=9)
