"""How an image appearances once it is aligned: edges, brightness and colour in the model's cells."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..pose.edges import EDGE_CHANNELS, SURROUND, TONE_CHANNELS, smooth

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
        cls, edges: np.ndarray, tones: np.ndarray, inside: np.ndarray, overall: np.ndarray
    ) -> "Appearance":
        """Join aligned (cells, channels) maps. Cells outside the image take the `overall` values."""
        return cls(_join(edges, tones, inside, overall), inside)

    def edge_correlation(self, edges: np.ndarray) -> float:
        """The correlation with the fine detail of (rows, columns, channels) edges, the central above all."""
        return _edge_correlation(*self, edges, smooth(edges, SURROUND))


@kernel
def _join(edges: np.ndarray, tones: np.ndarray, inside: np.ndarray, overall: np.ndarray) -> np.ndarray:
    values = overall.copy()
    for cell in range(len(inside)):
        if inside[cell]:
            for channel in range(EDGE_CHANNELS):
                values[channel, cell] = edges[cell, channel]
            for channel in range(TONE_CHANNELS):
                values[EDGE_CHANNELS + channel, cell] = tones[cell, channel] * _TONE_GAINS[channel]
    return values


@kernel
def _edge_correlation(
    values: np.ndarray, inside: np.ndarray, edges: np.ndarray, blurred: np.ndarray
) -> float:
    rows, columns = edges.shape[:2]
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
