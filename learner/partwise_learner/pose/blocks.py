"""How well a template, or each block of one, matches an edge map at each shift."""

import numpy as np

from ..jit import kernel, lean
from ..lanes import LANES, filled, load, summed
from ..sums import dot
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
    for index, block in enumerate(blocks):
        top, left = block // (columns // BLOCK) * BLOCK, block % (columns // BLOCK) * BLOCK
        slide(wanted, columns, (top, left, BLOCK, BLOCK), seen, cells.shape[1], responses, index)
    return responses


@lean
def slide(
    wanted: np.ndarray,
    width: int,
    box: tuple[int, int, int, int],
    seen: np.ndarray,
    seen_width: int,
    out: np.ndarray,
    index: int,
) -> None:
    """Fill `out[index]` with the products of a box of one flat edge map and another, at each shift.

    `box` is its top, left, rows and columns. Five shifts share each cell that is loaded.
    """
    (top, left, rows, columns), last = box, out.shape[2] - 1
    for y in range(out.shape[1]):
        for x in range(0, last + 1, 5):
            shifts = 0, min(1, last - x), min(2, last - x), min(3, last - x), min(4, last - x)
            a = b = c = d = e = filled(0)
            for row in range(top, top + rows):
                for column in range(left, left + columns):
                    cell = load(wanted, (row * width + column) * LANES)
                    at = (row + y) * seen_width + column + x
                    a += cell * load(seen, at * LANES)
                    b += cell * load(seen, (at + shifts[1]) * LANES)
                    c += cell * load(seen, (at + shifts[2]) * LANES)
                    d += cell * load(seen, (at + shifts[3]) * LANES)
                    e += cell * load(seen, (at + shifts[4]) * LANES)
            totals = summed(a), summed(b), summed(c), summed(d), summed(e)
            for shift in range(5):
                out[index, y, np.uint64(x + shifts[shift])] = totals[shift]
