"""How an image appears once it is aligned: edges, brightness and colour in the model's cells."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..pose.edges import EDGE_CHANNELS, SURROUND, TONE_CHANNELS, Map, smooth
from ..pose.sampling import sample, warped
from ..pose.window import Window, shows

GRAY, COLOUR = EDGE_CHANNELS + 1, EDGE_CHANNELS + TONE_CHANNELS  # how many channels each is judged on
BRIGHTNESS = EDGE_CHANNELS

_TONE_GAINS = (0.3, 0.6, 0.6)  # against edges; higher sees a wrong shade sooner, and a change of light too
_CENTRAL = 2  # how fast a cell's weight falls toward the edge, where the background is


class Appearance(NamedTuple):
    """An aligned image: (channels, cells) values, and 1 for each cell that lies inside the image."""

    values: np.ndarray
    inside: np.ndarray

    @classmethod
    def of(
        cls, maps: tuple[Map, Map], window: Window, warp: np.ndarray, basis: np.ndarray, fill: np.ndarray
    ) -> "Appearance":
        """Edges and tones through a warp. Cells outside the image take the values of `fill`."""
        return cls(*_aligned(*maps, window, warp, basis, fill))

    @property
    def edge_energy(self) -> float:
        return float(np.square(self.values[:EDGE_CHANNELS]).sum()) + 1e-9


@kernel
def _aligned(
    edge_map: Map, tone_map: Map, window: Window, warp: np.ndarray, basis: np.ndarray, fill: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    places, values = warped(warp, basis), np.empty_like(fill)
    (edges, inside), tones = sample(edge_map, places, warp[1]), sample(tone_map, places, warp[1])[0]
    for cell in range(len(inside)):
        inside[cell] *= shows(window, places[cell])
    for channel in range(EDGE_CHANNELS):
        for cell in range(len(inside)):
            values[channel, cell] = edges[cell, channel] if inside[cell] else fill[channel, cell]
    for tone in range(TONE_CHANNELS):
        channel, gain = EDGE_CHANNELS + tone, np.float32(_TONE_GAINS[tone])
        for cell in range(len(inside)):
            values[channel, cell] = tones[cell, tone] * gain if inside[cell] else fill[channel, cell]
    return values, inside


@kernel
def edge_correlation(appearance: Appearance, edges: np.ndarray) -> float:
    """The correlation with the fine detail of (rows, columns, channels) edges, the central above all."""
    (values, inside), blurred, (rows, columns) = appearance, smooth(edges, SURROUND), edges.shape[:2]
    across = np.empty(columns)
    for x in range(columns):
        across[x] = np.exp(-_CENTRAL * ((2 * x + 1) / columns - 1) ** 2)
    product = seen = wanted = 0.0
    for y in range(rows):
        down = np.exp(-_CENTRAL * ((2 * y + 1) / rows - 1) ** 2)
        for x in range(columns):
            both = first = second = np.float32(0)
            for channel in range(EDGE_CHANNELS):
                value, fine = values[channel, y * columns + x], edges[y, x, channel] - blurred[y, x, channel]
                both, first, second = both + value * fine, first + value * value, second + fine * fine
            weight = down * across[x]
            visible = weight * inside[y * columns + x]
            product, seen, wanted = product + visible * both, seen + visible * first, wanted + weight * second
    return product / np.sqrt(seen * wanted + 1e-9)
