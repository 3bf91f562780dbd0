"""The outline of a mask, or of a blurred one."""

import numpy as np

from ..jit import brief, lean


def ring_at(values: np.ndarray, level: float) -> np.ndarray:
    """The x + iy of the longest closed line at a level between 0 and a map's maximum. Beyond the map is 0."""
    return _longest_ring(np.ascontiguousarray(values, np.float32), float(level))


@brief
def thinned(ring: np.ndarray, most: int, tolerance: float) -> np.ndarray:
    """At most so many of its corners, by Douglas and Peucker: each is the farthest from the sides so far."""
    kept, gaps = np.zeros(len(ring) + 1, np.bool_), np.zeros(len(ring))
    kept[0] = kept[-1] = True
    low, high = 0, len(ring)
    for count in range(1, min(most, len(ring))):
        _measure_gaps(ring, kept, low, high, gaps)
        corner = 0
        for i in range(len(gaps)):
            corner = i if gaps[i] > gaps[corner] else corner
        if gaps[corner] <= tolerance**2 and count > 2:
            break
        kept[corner], gaps[corner], low, high = True, 0, max(corner - 1, 0), corner + 1
        while not kept[low]:
            low -= 1
        while not kept[high]:
            high += 1
    corners, count = np.empty_like(ring), 0
    for i in range(len(ring)):
        corners[count] = ring[i]
        count += kept[i]
    return corners[:count]


@lean
def _measure_gaps(ring: np.ndarray, kept: np.ndarray, low: int, high: int, gaps: np.ndarray) -> None:
    """The squared distance of each corner between two kept ones from the side that cuts it off."""
    start = low
    for end in range(low + 1, high + 1):
        if kept[end]:
            side = ring[end % len(ring)] - ring[start]
            inverse = 1 / (side.real**2 + side.imag**2 + 1e-12)
            for i in range(start + 1, end):
                offset = ring[i] - ring[start]
                offset -= side * min(max((offset * side.conjugate()).real * inverse, 0.0), 1.0)
                gaps[i] = offset.real**2 + offset.imag**2
            start = end


@brief
def _longest_ring(values: np.ndarray, level: float) -> np.ndarray:
    passed, ring = np.zeros(values.shape, np.bool_), np.empty(4 * values.size, np.complex64)
    longest, start = 0, (0, 0)
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            if values[y, x] > level and not passed[y, x] and _at(values, x - 1, y) <= level:
                length = _walk(values, level, (x, y), passed, ring)
                longest, start = (length, (x, y)) if length > longest else (longest, start)
    return ring[: _walk(values, level, start, passed, ring) if longest else 0].copy()


@lean
def _walk(
    values: np.ndarray, level: float, start: tuple[int, int], passed: np.ndarray, ring: np.ndarray
) -> int:
    """Round a patch, from the left side of one of its pixels. (dx, dy) points outward. Returns the length."""
    (x, y), dx, dy, length = start, -1, 0, 0
    while not (length and (x, y) == start and dx == -1):
        passed[y, x] |= dx == -1
        share = (values[y, x] - level) / (values[y, x] - _at(values, x + dx, y + dy))
        ring[length], length = complex(x + share * dx, y + share * dy), length + 1
        if _at(values, x - dy, y + dx) <= level:
            dx, dy = -dy, dx
        elif _at(values, x - dy + dx, y + dx + dy) > level:
            x, y, dx, dy = x - dy + dx, y + dx + dy, dy, -dx
        else:
            x, y = x - dy, y + dx
    return length


@lean
def _at(values: np.ndarray, x: int, y: int) -> float:
    return float(values[y, x]) if 0 <= x < values.shape[1] and 0 <= y < values.shape[0] else 0.0
