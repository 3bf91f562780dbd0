"""How results show themselves in Jupyter.

Figures are drawn from results, so results cannot import them; nor should a client pay for Matplotlib.
"""

from pkgutil import resolve_name

_DRAWINGS = {
    "Snapshot": "parts:draw_snapshot",
    "Match": "matches:draw_match",
    "ViewSnapshot": "views:draw_view_snapshot",
    "ViewMatch": "views:draw_view_match",
}


def png(result: object) -> bytes:
    """A snapshot or a match, drawn."""
    draw = resolve_name(f"{__package__}.figures.{_DRAWINGS[type(result).__name__]}")
    return resolve_name(f"{__package__}.figures.canvas:to_png")(draw(result))
