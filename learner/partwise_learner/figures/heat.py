"""A match's anomaly map over its picture. Colour starts near a flaw's level, so a good item stays calm."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps, patches
from matplotlib.axes import Axes
from PIL import Image, ImageDraw

from ..results import Match

FLAW_COLOUR = "#00e5ff"
_LEVELS, _OPACITIES, _SHADES = (0.7, 1.0, 3.0), (0.0, 0.45, 0.6), (0.3, 0.45, 0.95)
_LEAST_SIDE = 400  # pixels; a smaller picture is enlarged, so that its verdict can be read


def heat_colours(heat: np.ndarray) -> np.ndarray:
    """RGBA bytes, on one scale for all images."""
    colours = colormaps["plasma"](np.interp(heat, _LEVELS, _SHADES), bytes=True)
    colours[..., 3] = 255 * np.interp(heat, _LEVELS, _OPACITIES)
    return colours


def show_heat(panel: Axes, match: Match) -> None:
    """The heat, if the match has its map, and each flaw's box, on axes that count the caller's pixels."""
    if heat := match.anomaly_map:
        (left, top, width, height), limits = heat.box, {"xlim": panel.get_xlim(), "ylim": panel.get_ylim()}
        extent = left - 0.5, left + width - 0.5, top + height - 0.5, top - 0.5
        panel.imshow(heat_colours(heat.cells), extent=extent, interpolation="bilinear")
        panel.set(**limits)
    for flaw in match.flaws:
        x, y, width, height = flaw.box
        box = patches.Rectangle((x - 0.5, y - 0.5), width, height, fill=False, color=FLAW_COLOUR, zorder=3)
        panel.add_patch(box)


def heat_picture(image: np.ndarray, matches: Sequence[Match], tags: Sequence[tuple[str, str]]) -> Image.Image:
    """The caller's whole picture with its matches' heat and flaws, and a (text, colour) at each one's box."""
    picture = Image.fromarray(image).convert("RGBA")
    if maps := [np.asarray(match.anomaly_map) for match in matches if match.anomaly_map]:
        picture.alpha_composite(Image.fromarray(heat_colours(np.max(maps, axis=0))).resize(picture.size))
    zoom = max(_LEAST_SIDE // max(picture.size), 1)
    picture = picture.convert("RGB").resize((zoom * picture.width, zoom * picture.height))
    draw, line = ImageDraw.Draw(picture), max(max(picture.size) // 400, 1)
    for match, (text, colour) in zip(matches, tags, strict=True):
        for x, y, width, height in (np.multiply(flaw.box, zoom).tolist() for flaw in match.flaws):
            draw.rectangle((x, y, x + width, y + height), outline=FLAW_COLOUR, width=line)
        corner = max(zoom * match.box[0], 0) + 2 * line, max(zoom * match.box[1], 0) + 2 * line
        draw.text(corner, text, "white", font_size=14 * line, stroke_width=2 * line, stroke_fill=colour)
    return picture
