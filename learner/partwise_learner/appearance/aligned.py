"""How an image appears once it is aligned: edges, brightness and colour in the model's cells."""

from typing import NamedTuple

import numpy as np

from ..jit import brief, kernel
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

    def filled(self, usual: np.ndarray) -> "Appearance":
        """With the `usual` values in the cells outside the image."""
        return Appearance(_filled(self.values, self.inside, usual), self.inside)

    @property
    def edge_energy(self) -> float:
        return float(np.square(self.values[:EDGE_CHANNELS]).sum()) + 1e-9


@kernel
def aligned(
    edge_map: Map, tone_map: Map, window: Window, warp: np.ndarray, basis: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The fields of an `Appearance`: edges and tones through a warp, and zeros outside the image."""
    places, values = warped(warp, basis), np.empty((COLOUR, basis.shape[1]), np.float32)
    (edges, inside), tones = sample(edge_map, places, warp[1]), sample(tone_map, places, warp[1])[0]
    for cell in range(len(inside)):
        inside[cell] *= shows(window, places[cell])
    for channel in range(EDGE_CHANNELS):
        for cell in range(len(inside)):
            values[channel, cell] = edges[cell, channel] * inside[cell]
    for tone in range(TONE_CHANNELS):
        for cell in range(len(inside)):
            values[EDGE_CHANNELS + tone, cell] = (
                tones[cell, tone] * np.float32(_TONE_GAINS[tone]) * inside[cell]
            )
    return values, inside


@brief
def _filled(values: np.ndarray, inside: np.ndarray, usual: np.ndarray) -> np.ndarray:
    out = np.empty_like(values)
    for channel in range(len(values)):
        for cell in range(len(inside)):
            seen, wanted = values[channel, cell], usual[channel, cell]
            out[channel, cell] = seen if inside[cell] else wanted
    return out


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
