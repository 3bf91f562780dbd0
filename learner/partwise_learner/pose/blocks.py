"""How well each block of the template matches an image at each shift."""

import numpy as np

from ..jit import kernel, summing
from ..sums import dot
from .edges import EDGE_CHANNELS
from .grid import BLOCK


@kernel
def strong_blocks(template: np.ndarray, share: float) -> np.ndarray:
    """The blocks that hold at least this share of the mean block's energy."""
    rows, columns, channels = template.shape
    energy, values = np.zeros(rows * columns // BLOCK**2, np.float32), template.reshape(template.size)
    whole = 0.0
    for run in range(rows * columns // BLOCK):
        line = values[run * BLOCK * channels : (run + 1) * BLOCK * channels]
        total = dot(line, line)
        energy[run // columns * (columns // BLOCK) + run % (columns // BLOCK)] += total
        whole += float(total)
    blocks, count = np.empty(len(energy), np.int64), 0
    for block in range(len(energy)):
        blocks[count] = block
        count += energy[block] * len(energy) >= share * whole
    return blocks[:count]


@kernel
def respond(template: np.ndarray, cells: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Each block's correlation with `cells` at every shift that their margin allows."""
    rows, columns = template.shape[:2]
    responses = np.empty((len(blocks), cells.shape[0] - rows + 1, cells.shape[1] - columns + 1), np.float32)
    wanted, seen = template.reshape(template.size), cells.reshape(cells.size)
    pitch, seen_pitch = np.uint64(columns * EDGE_CHANNELS), np.uint64(cells.shape[1] * EDGE_CHANNELS)
    for index, block in enumerate(blocks):
        top, left = block // (columns // BLOCK) * BLOCK, block % (columns // BLOCK) * BLOCK
        start = np.uint64((top * columns + left) * EDGE_CHANNELS)
        for dy in range(responses.shape[1]):
            for dx in range(responses.shape[2]):
                at = np.uint64(((top + dy) * cells.shape[1] + left + dx) * EDGE_CHANNELS)
                responses[index, dy, dx] = _block_product(wanted, start, pitch, seen, at, seen_pitch)
    return responses


@summing
def _block_product(
    wanted: np.ndarray,
    start: np.uint64,
    pitch: np.uint64,
    seen: np.ndarray,
    at: np.uint64,
    seen_pitch: np.uint64,
) -> np.float32:
    total = np.float32(0)
    for i in range(np.uint64(BLOCK * EDGE_CHANNELS)):
        for line in range(np.uint64(BLOCK)):
            total += wanted[start + line * pitch + i] * seen[at + line * seen_pitch + i]
    return total
