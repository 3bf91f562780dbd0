"""Linear interpolation of one number. NumPy's takes ten times as long, and every image needs several."""

from bisect import bisect
from collections.abc import Sequence


def interpolated(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """Through points with rising `xs`, and level beyond them."""
    after = bisect(xs, x, 1, len(xs) - 1)
    share = min(max((x - xs[after - 1]) / (xs[after] - xs[after - 1]), 0), 1)
    return (1 - share) * ys[after - 1] + share * ys[after]
