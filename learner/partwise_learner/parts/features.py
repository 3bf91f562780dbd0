"""What the networks see of a hypothesis: features in [0, 1], measured in the model's frame."""

from collections.abc import Sequence

import numpy as np

from ..images.frame import Shape
from ..jit import inlined, kernel, subkernel
from ..regions import hypotheses
from ..settings import FEATURES, Settings

X, Y, WIDTH, HEIGHT, TILT, CONTRAST, BRIGHTNESS, AREA, ECCENTRICITY = range(len(FEATURES))

# Width and height are logarithms of the spread: 0 is 1/256 of the frame's side, and 1 is half of it.
OCTAVES = 7
FAINT = 0.05  # a contrast feature this near 0.5 is too faint for a part
_AT_THE_EDGE = 1.35
_EMPHASIS = {
    "x": 2.5,
    "y": 2.5,
    "width": 0.45,
    "height": 0.45,
    "tilt": 0.1,
    "contrast": 0.8,
    "brightness": 0.1,
}


def emphasis(settings: Settings, scale: int, shape: Shape) -> np.ndarray:
    """Each feature's weight in the norm. The paper weighs all alike."""
    weights = np.array([name in settings.features[scale] for name in FEATURES], np.float32)
    if settings.adaptive:
        weights *= [_EMPHASIS.get(name, 0.5) for name in FEATURES]
        # A pixel counts the same across and down, and the sum, which the vigilance is a share of, stays.
        stretch = (shape[1] / shape[0]) ** 0.5
        weights[[X, Y]] *= stretch, 1 / stretch
    return weights


def vigilance(settings: Settings, scale: int, shape: Shape) -> float:
    """ρ, adjusted so that the tolerance is the same in a long frame as in a square one."""
    ratio = emphasis(settings, scale, (1, 1)).sum() / emphasis(settings, scale, shape).sum()
    return float(1 - (1 - settings.rho[scale]) * ratio)


@kernel
def measure(
    looks: np.ndarray,
    corner: complex,
    shape: tuple[int, int],
    warp: np.ndarray,
    warped: np.ndarray,
    cell: float,
) -> np.ndarray:
    """The (features, hypotheses) of `looks`, whose pixel (0, 0) is at `corner` from the frame's centre.

    `warped` is where the warp puts each of the grid's (rows, columns) cells.
    """
    height, width = shape
    unturn = 1 / complex(warp[1])
    cos, sin = unturn.real, unturn.imag
    rows, columns = warped.shape
    bent = np.empty((rows, columns), np.complex64)
    for y in range(rows):
        for x in range(columns):
            bent[y, x] = (warped[y, x] - warp[0]) * unturn - complex(
                x - (columns - 1) / 2, y - (rows - 1) / 2
            ) * cell
    out = np.empty((len(FEATURES), len(looks)), np.float32)
    for i in range(len(looks)):
        rigid = (complex(looks[i, hypotheses.X], looks[i, hypotheses.Y]) + corner - warp[0]) * unturn
        place = rigid - _bend_at(bent, rigid - _bend_at(bent, rigid, cell), cell)
        xx, xy, yy = looks[i, hypotheses.VAR_X], looks[i, hypotheses.COV_XY], looks[i, hypotheses.VAR_Y]
        var_x = cos * cos * xx - 2 * cos * sin * xy + sin * sin * yy + 1 / 12
        var_y = sin * sin * xx + 2 * cos * sin * xy + cos * cos * yy + 1 / 12
        cov = cos * sin * (xx - yy) + (cos * cos - sin * sin) * xy
        area = looks[i, hypotheses.SIZE] * (cos * cos + sin * sin)
        eta = np.sqrt((var_x - var_y) ** 2 + 4 * cov * cov) / area
        contrast, brightness = looks[i, hypotheses.CONTRAST], looks[i, hypotheses.BRIGHTNESS]
        out[X, i], out[Y, i] = place.real / width + 0.5, place.imag / height + 0.5
        out[WIDTH, i] = 1 + (np.log2(np.float32(var_x / (width * height))) / 2 + 1) / OCTAVES
        out[HEIGHT, i] = 1 + (np.log2(np.float32(var_y / (width * height))) / 2 + 1) / OCTAVES
        out[TILT, i] = 0.5 + 0.5 * cov / np.sqrt(var_x * var_y)
        out[CONTRAST, i] = 0.5 + 0.5 * contrast / (abs(contrast) + 0.4)
        out[BRIGHTNESS, i] = 0.5 + 0.5 * brightness / (abs(brightness) + 1.5)
        out[AREA, i], out[ECCENTRICITY, i] = area / (width * height), eta / (eta + 0.25)
    values = out.ravel()
    for i in range(len(values)):
        values[i] = min(values[i], 1) if values[i] > 0 else 0
    return out


@inlined
def _bend_at(bent: np.ndarray, place: complex, cell: float) -> complex:
    rows, columns = bent.shape
    x, y = place.real / cell + (columns - 1) / 2, place.imag / cell + (rows - 1) / 2
    x, y = (min(x, columns - 1.001) if x > 0 else 0.0), (min(y, rows - 1.001) if y > 0 else 0.0)
    column, row = np.uint32(x), np.uint32(y)
    x, y = x - column, y - row
    a, b, c, d = bent[row, column], bent[row, column + 1], bent[row + 1, column], bent[row + 1, column + 1]
    real = (a.real + (b.real - a.real) * x) * (1 - y) + (c.real + (d.real - c.real) * x) * y
    return complex(real, (a.imag + (b.imag - a.imag) * x) * (1 - y) + (c.imag + (d.imag - c.imag) * x) * y)


@kernel
def scatter(inputs: np.ndarray, shift: complex, stretch: float) -> np.ndarray:
    """The inputs moved, with wrapping, within the room that the frame leaves each: a stand-in for chance.

    The frame, and not the object, shapes a region that reaches its edge, so half the time such a one stays.
    """
    moved, stay = inputs.copy(), int(16 * shift.real) % 2 == 0
    for i in range(inputs.shape[1]):
        x, y = inputs[X, i], inputs[Y, i]
        across, down = _half_extent(inputs[WIDTH, i]) / stretch, _half_extent(inputs[HEIGHT, i]) * stretch
        is_cut = min(x, 1 - x) < _AT_THE_EDGE * across or min(y, 1 - y) < _AT_THE_EDGE * down
        if not (is_cut and stay):
            moved[X, i], moved[Y, i] = _wrapped(x, across, shift.real), _wrapped(y, down, shift.imag)
    return moved


@subkernel
def _half_extent(spread: float) -> float:
    return 0.75 * np.exp2(np.float32(OCTAVES * (spread - 1)))


@subkernel
def _wrapped(place: float, margin: float, step: float) -> float:
    margin = min(margin, 0.49)
    share = (place - margin) / (1 - 2 * margin) + step
    return margin + (share - np.floor(share)) * (1 - 2 * margin)


def places_of(features: np.ndarray, shape: Shape) -> np.ndarray:
    """The x + iy from the frame's centre of (n, features) rows."""
    return (features[:, X] - 0.5) * shape[1] + 1j * (features[:, Y] - 0.5) * shape[0]


def spreads_of(features: np.ndarray, shape: Shape) -> np.ndarray:
    """The standard deviations in x and y, in pixels, of (n, features) rows."""
    return (shape[0] * shape[1]) ** 0.5 / 2 * np.exp2(OCTAVES * (features[:, WIDTH : HEIGHT + 1] - 1))


def moments_of(features: np.ndarray, shape: Shape) -> np.ndarray:
    """The central second moments (xx, xy, yy) of (n, features) rows."""
    x, y = spreads_of(features, shape).T
    return np.stack([x * x, (2 * features[:, TILT] - 1) * x * y, y * y], axis=1)


def uses(settings: Settings, names: Sequence[str]) -> bool:
    """Whether any scale matches on any of these features."""
    return any(name in features for features in settings.features for name in names)
