"""Maps of oriented edges and of tones, at half the resolution of the frame."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from ..jit import kernel, lean, subkernel
from ..lanes import LANES, filled, load, root, store
from ..sums import dot, total

EDGE_CHANNELS = 8  # edge strength, spots, and the first three harmonics of the edge's direction
TONE_CHANNELS = 3  # brightness, red against green, yellow against blue

# Each channel's weight against the second harmonic, which says how an edge runs and varies least with light.
_STRENGTH_GAIN, _SPOT_GAIN, _FIRST_GAIN, _THIRD_GAIN = 0.8, 0.3, 0.5, 0.5
_USUAL_STRENGTH = 0.7  # taken off the normalised strength, so that a calm place matches a calm place
_QUIET = (
    0.3  # the share of the mean edge strength under which a place is not amplified; less shows more noise
)
_FLAT_STRENGTH, _FLAT_VARIANCE = 0.05, 16.0  # floors, in summed gray levels, that keep a flat image at zero
SURROUND = (1, 2, 2)  # the blur that gives a place's surroundings; wider evens out light less, and edges less


class Map(NamedTuple):
    """Values (rows, columns, channels) whose first lies at `origin`, x + iy from the frame's centre."""

    values: np.ndarray
    origin: complex
    stride: float


class Source(NamedTuple):
    """(h, w) gray and (h, w, 1 or 3) pixels, with the origin and the stride of their maps."""

    gray: np.ndarray
    pixels: np.ndarray
    origin: complex
    stride: float

    @classmethod
    def of(cls, pixels: np.ndarray, gray: np.ndarray, corner: complex, shrink: int = 1) -> "Source":
        """For pixels whose first lies at `corner`."""
        if shrink > 1:
            gray, pixels = (np.array(Image.fromarray(array).reduce(shrink)) for array in (gray, pixels))
        if min(gray.shape) < 4:
            gray = pixels = np.zeros((4, 4), np.uint8)  # a sliver has no edges to speak of
        return cls(
            gray, pixels.reshape(*gray.shape, -1), complex(corner) + (shrink - 0.5) * (1 + 1j), 2.0 * shrink
        )

    def maps(self, values: tuple[np.ndarray, np.ndarray] | None = None) -> tuple[Map, Map]:
        """The edge map and the tone map. Give their `values` if they have been worked out."""
        edges, tones = values or edges_and_tones(self.gray, self.pixels)
        return Map(edges, self.origin, self.stride), Map(tones, self.origin, self.stride)


@kernel
def edges_and_tones(gray: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values of a source's two maps. Gray tones have no chroma."""
    planes = _halved_harmonics(gray)
    tones = _tones(planes[1].copy(), pixels)
    return smooth(_edges(planes), (1, 1, 0)), tones


@kernel
def coarse_edges(gray: np.ndarray) -> np.ndarray:
    """The edge map's values alone, blurred enough for cells of two of its places. No side may be under 4."""
    return smooth(_edges(_halved_harmonics(gray)), (1, 1, 1))


@subkernel
def _edges(planes: np.ndarray) -> np.ndarray:
    _normalise(planes)
    edges, source = np.empty((planes.shape[1], planes.shape[2], EDGE_CHANNELS), np.float32), planes.ravel()
    values, size = edges.ravel(), np.uint64(planes[0].size)
    for i in range(size):
        for channel in range(np.uint64(EDGE_CHANNELS)):
            values[i * np.uint64(EDGE_CHANNELS) + channel] = source[channel * size + i]
    return edges


@kernel
def _halved_harmonics(gray: np.ndarray) -> np.ndarray:
    """Planes of gradient size, brightness, and size × (cos, sin) of 1, 2 and 3 times its direction."""
    rows, columns = gray.shape[0] // 2, gray.shape[1] // 2
    planes, pitch = np.empty((EDGE_CHANNELS, rows, columns, 1), np.float32), columns + LANES
    # A ring of four rows of pixels, each split into its even and odd columns so that loads are contiguous.
    ring, sums = np.zeros(8 * pitch, np.float32), np.empty(EDGE_CHANNELS * pitch, np.float32)
    for row in range(-1, rows):
        for y in range(2 * row + 1, 2 * row + 3):
            source, at = gray[min(max(y, 0), len(gray) - 1)], np.uint64(_place(y, -1, pitch))
            ring[at], ring[_place(y, 2 * columns, pitch)] = (
                source[0],
                source[min(2 * columns, len(source) - 1)],
            )
            for x in range(np.uint64(columns)):
                ring[at + np.uint64(pitch) + x], ring[at + np.uint64(1) + x] = (
                    source[x + x],
                    source[x + x + np.uint64(1)],
                )
        for column in range(0, columns if row >= 0 else 0, LANES):
            _sum_harmonics(ring, 2 * row, column, pitch, sums)
        for channel in range(EDGE_CHANNELS if row >= 0 else 0):
            for x in range(np.uint64(columns)):
                planes[channel, row, x, 0] = sums[np.uint64(channel * pitch) + x]
    return planes


@lean
def _place(y: int, x: int, pitch: int) -> int:
    """In the ring."""
    return (2 * (y & 3) + ((x + 1) & 1)) * pitch + ((x + 1) >> 1)


@lean
def _sum_harmonics(ring: np.ndarray, top: int, column: int, pitch: int, sums: np.ndarray) -> None:
    """For eight squares of four pixels."""
    strength = brightness = cos1 = sin1 = cos2 = sin2 = cos3 = sin3 = filled(0)
    for y in range(top, top + 2):
        for x in range(2 * column, 2 * column + 2):
            dx = load(ring, _place(y, x + 1, pitch)) - load(ring, _place(y, x - 1, pitch))
            dy = load(ring, _place(y + 1, x, pitch)) - load(ring, _place(y - 1, x, pitch))
            size = root(dx * dx + dy * dy)
            inverse = filled(1) / (size + filled(1e-6))
            cos, sin = dx * inverse, dy * inverse
            real, imaginary = dx * cos - dy * sin, dx * sin + dy * cos
            strength, brightness = strength + size, brightness + load(ring, _place(y, x, pitch))
            cos1, sin1, cos2, sin2 = cos1 + dx, sin1 + dy, cos2 + real, sin2 + imaginary
            cos3, sin3 = cos3 + (real * cos - imaginary * sin), sin3 + (real * sin + imaginary * cos)
    for channel, lanes in enumerate((strength, brightness, cos1, sin1, cos2, sin2, cos3, sin3)):
        store(sums, channel * pitch + column, lanes)


@subkernel
def _normalise(planes: np.ndarray) -> None:
    """Measure each plane against its surroundings, which takes out exposure and uneven light."""
    strength, spots = planes[0].ravel(), planes[1].ravel()
    surround = smooth(planes[1], SURROUND).ravel()
    spread = np.empty_like(planes[1])
    spot_size = spread.ravel()
    for i in range(len(spots)):
        spots[i] -= surround[i]
        spot_size[i] = abs(spots[i])
    spot_gain, edge_gain = _local_gain(spread), _local_gain(planes[0])
    for i in range(len(spots)):
        spots[i] *= spot_gain[i] * np.float32(_SPOT_GAIN)
        strength[i] = (strength[i] * edge_gain[i] - np.float32(_USUAL_STRENGTH)) * np.float32(_STRENGTH_GAIN)
    for channel in range(2, EDGE_CHANNELS):
        plane, gain = planes[channel].ravel(), np.float32((_FIRST_GAIN, 1.0, _THIRD_GAIN)[channel // 2 - 1])
        for i in range(len(plane)):
            plane[i] *= edge_gain[i] * gain


@subkernel
def _local_gain(plane: np.ndarray) -> np.ndarray:
    gain = smooth(plane, SURROUND).ravel()
    floor = np.float32(_QUIET * total(gain) / len(gain) + _FLAT_STRENGTH)
    for i in range(len(gain)):
        gain[i] = np.float32(1) / (gain[i] + floor)
    return gain


@subkernel
def _tones(brightness: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Brightness and chroma in units of the brightness's deviation."""
    rows, columns = brightness.shape[:2]
    level = brightness.ravel()
    mean = np.float32(total(level) / len(level))
    for i in range(len(level)):
        level[i] -= mean
    gain = np.float32(1 / np.sqrt(max(float(dot(level, level)) / len(level), _FLAT_VARIANCE)))
    for i in range(len(level)):
        level[i] *= gain
    tones = np.zeros((rows, columns, TONE_CHANNELS), np.float32)
    _interleave(smooth(brightness, (1, 0, 0)), tones, 0)
    if pixels.shape[2] == 3:
        chroma = np.zeros((2, rows, columns, 1), np.float32)
        for y in range(2 * rows):
            for x in range(2 * columns):
                red, green, blue = float(pixels[y, x, 0]), float(pixels[y, x, 1]), float(pixels[y, x, 2])
                chroma[0, y >> 1, x >> 1, 0] += (red - green) * gain
                chroma[1, y >> 1, x >> 1, 0] += ((red + green) / 2 - blue) * gain
        for channel in range(2):
            _interleave(smooth(chroma[channel], (1, 0, 0)), tones, channel + 1)
    return tones


@subkernel
def _interleave(plane: np.ndarray, values: np.ndarray, channel: int) -> None:
    source, target = plane.ravel(), values.reshape(-1, values.shape[2])
    for i in range(len(source)):
        target[i, channel] = source[i]


@kernel
def smooth(values: np.ndarray, reaches: tuple[int, int, int]) -> np.ndarray:
    """Blur (rows, columns, channels) by [1 2 1] with its taps each reach apart; a reach of 0 is skipped.

    A tap that falls outside takes the centre's value.
    """
    rows, columns, channels = values.shape
    source, across, out = values.ravel(), np.empty(values.size, np.float32), np.empty(values.size, np.float32)
    for reach in reaches:
        if reach:
            _blur_lines(source, across, columns * channels, min(reach, columns // 2) * channels)
            _blur_lines(across, out, values.size, min(reach, rows // 2) * columns * channels)
            source = out
    return out.reshape(values.shape)


@subkernel
def _blur_lines(source: np.ndarray, out: np.ndarray, length: int, step: int) -> None:
    """One flat pass, which vectorises, then the ends of each line again."""
    quarter = np.float32(0.25)
    middle, after, inner = source[step:], source[2 * step :], out[step:]
    for i in range(len(after)):
        inner[i] = (source[i] + middle[i] + middle[i] + after[i]) * quarter
    for start in range(0, len(source), length):
        for i in range(step):
            first, last = np.uint64(start + i), np.uint64(start + length - step + i)
            out[first] = (np.float32(3) * source[first] + source[first + np.uint64(step)]) * quarter
            out[last] = (np.float32(3) * source[last] + source[last - np.uint64(step)]) * quarter
