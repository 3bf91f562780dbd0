"""What the networks see of a hypothesis: features in [0, 1], measured in the model's frame."""

from collections.abc import Sequence

import numpy as np

from ..images.frame import Shape
from ..jit import inlined, kernel, subkernel
from ..pose.grid import Layout
from ..pose.sampling import warped
from ..regions import hypotheses
from ..settings import FEATURES, Settings
from .wholes import Located, Wholes

X, Y, WIDTH, HEIGHT, TILT, CONTRAST, BRIGHTNESS, AREA, ECCENTRICITY = range(len(FEATURES))

# Width and height are logarithms of the spread: 0 is 1/256 of the frame's side, and 1 is half of it.
OCTAVES = 7
FAINT = 0.05  # a contrast feature this near 0.5 is too faint for a part; higher loses soft shadows
# The contrast and brightness, in deviations of the image, and the eccentricity that map half way to the end
# of their range. Smaller values tell weak regions apart better, and strong ones worse.
_HALF_CONTRAST, _HALF_BRIGHTNESS, _HALF_ECCENTRICITY = 0.4, 1.5, 0.25
PIXEL_VARIANCE = 1 / 12  # a pixel is a square, not a point
_HALF_EXTENT = 0.75  # of a region whose spread is half the frame's side, as a share of that side
_AT_THE_EDGE = 1.35  # half-extents from the frame's edge, within which the edge is taken to cut a region


def emphasis(weights: np.ndarray, used: Sequence[str], aspect: float) -> np.ndarray:
    """The float32 weights of the features in use, with a pixel counting the same across and down."""
    emphases = (weights * [name in used for name in FEATURES]).astype(np.float32)
    emphases[[X, Y]] *= aspect**0.5, 1 / aspect**0.5
    return emphases


def vigilance(rho: float, weights: np.ndarray, used: Sequence[str], aspect: float) -> float:
    """ρ, adjusted so that the tolerance is the same in a long frame as in a square one."""
    return float(1 - (1 - rho) * (emphasis(weights, used, 1).sum() / emphasis(weights, used, aspect).sum()))


@kernel
def measure(
    descriptors: np.ndarray,
    corner: complex,
    shape: tuple[int, int],
    warp: np.ndarray,
    layout: Layout,
) -> np.ndarray:
    """The (features, hypotheses) of `descriptors`, whose pixel (0, 0) is at `corner` from the centre."""
    height, width = shape
    unturn = 1 / complex(warp[1])
    basis, (rows, columns), cell = layout
    places = warped(warp, basis).reshape(rows, columns)
    bent = np.empty((rows, columns), np.complex64)
    for y in range(rows):
        for x in range(columns):
            bent[y, x] = (places[y, x] - warp[0]) * unturn - complex(
                x - (columns - 1) / 2, y - (rows - 1) / 2
            ) * cell
    out = np.empty((len(FEATURES), len(descriptors)), np.float32)
    for i in range(len(descriptors)):
        centroid = complex(descriptors[i, hypotheses.X], descriptors[i, hypotheses.Y])
        rigid = (centroid + corner - warp[0]) * unturn
        place = rigid - _bend_at(bent, rigid - _bend_at(bent, rigid, 1 / cell), 1 / cell)
        out[X, i], out[Y, i] = place.real * (1 / width) + 0.5, place.imag * (1 / height) + 0.5
    _measure_shapes(descriptors, unturn, width * height, out)
    values = out.ravel()
    for i in range(len(values)):
        values[i] = min(values[i], 1) if values[i] > 0 else 0
    return out


@subkernel
def _measure_shapes(descriptors: np.ndarray, unturn: complex, pixels: int, out: np.ndarray) -> None:
    """All features but the place. Logarithms would hold up the first loop, so they have their own."""
    cos, sin, share = unturn.real, unturn.imag, 1 / pixels
    for i in range(len(descriptors)):
        xx, yy = descriptors[i, hypotheses.VAR_X], descriptors[i, hypotheses.VAR_Y]
        xy = descriptors[i, hypotheses.COV_XY]
        var_x = cos * cos * xx - 2 * cos * sin * xy + sin * sin * yy + PIXEL_VARIANCE
        var_y = sin * sin * xx + 2 * cos * sin * xy + cos * cos * yy + PIXEL_VARIANCE
        cov = cos * sin * (xx - yy) + (cos * cos - sin * sin) * xy
        area = descriptors[i, hypotheses.SIZE] * (cos * cos + sin * sin)
        elongation = np.sqrt((var_x - var_y) ** 2 + 4 * cov * cov)
        contrast, brightness = descriptors[i, hypotheses.CONTRAST], descriptors[i, hypotheses.BRIGHTNESS]
        out[WIDTH, i], out[HEIGHT, i], out[AREA, i] = var_x * share, var_y * share, area * share
        out[TILT, i] = 0.5 + 0.5 * cov / np.sqrt(var_x * var_y)
        out[CONTRAST, i] = 0.5 + 0.5 * contrast / (abs(contrast) + _HALF_CONTRAST)
        out[BRIGHTNESS, i] = 0.5 + 0.5 * brightness / (abs(brightness) + _HALF_BRIGHTNESS)
        out[ECCENTRICITY, i] = elongation / (elongation + _HALF_ECCENTRICITY * area)
    for feature in (WIDTH, HEIGHT):
        for i in range(len(descriptors)):
            out[feature, i] = 1 + (np.log2(out[feature, i]) / 2 + 1) * (1 / OCTAVES)


def carry_home(
    measured: np.ndarray,
    descriptors: np.ndarray,
    corner: complex,
    shape: Shape,
    wholes: Wholes,
    located: Located,
) -> np.ndarray:
    """Give each hypothesis that lies on a loose whole the place that it would have with the whole at home."""
    if wholes.loose.any():
        measured = measured.copy()
        places = descriptors[:, hypotheses.X] + 1j * descriptors[:, hypotheses.Y] + corner
        rows = wholes.carrying(places, located)
        moved = np.flatnonzero(np.append(located.found, False)[rows])
        places = wholes.to_frame(places[moved], rows[moved], located)
        measured[X, moved] = (places.real / shape[1] + 0.5).clip(0, 1)
        measured[Y, moved] = (places.imag / shape[0] + 0.5).clip(0, 1)
    return measured


@inlined
def _bend_at(bent: np.ndarray, place: complex, per_pixel: float) -> complex:
    rows, columns = bent.shape
    x, y = place.real * per_pixel + (columns - 1) / 2, place.imag * per_pixel + (rows - 1) / 2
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
    moved = inputs.copy()
    stay = int(16 * shift.real) % 2 == 0  # a coin toss that hardly depends on how far the rest move
    for i in range(inputs.shape[1]):
        x, y = inputs[X, i], inputs[Y, i]
        across, down = _half_extent(inputs[WIDTH, i]) / stretch, _half_extent(inputs[HEIGHT, i]) * stretch
        is_cut = min(x, 1 - x) < _AT_THE_EDGE * across or min(y, 1 - y) < _AT_THE_EDGE * down
        if not (is_cut and stay):
            moved[X, i], moved[Y, i] = _wrapped(x, across, shift.real), _wrapped(y, down, shift.imag)
    return moved


@subkernel
def _half_extent(spread: float) -> float:
    return _HALF_EXTENT * np.exp2(np.float32(OCTAVES * (spread - 1)))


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


def with_geometry(features: np.ndarray, places: np.ndarray, moments: np.ndarray, shape: Shape) -> np.ndarray:
    """A copy of (n, features) rows whose `places_of` and `moments_of` are those given."""
    out, spreads = features.copy(), np.sqrt(moments[:, ::2])
    out[:, X], out[:, Y] = places.real / shape[1] + 0.5, places.imag / shape[0] + 0.5
    out[:, WIDTH : HEIGHT + 1] = 1 + np.log2(2 * spreads / (shape[0] * shape[1]) ** 0.5) / OCTAVES
    out[:, TILT] = 0.5 + 0.5 * moments[:, 1] / spreads.prod(axis=1)
    return out


def uses(settings: Settings, names: Sequence[str]) -> bool:
    """Whether any scale matches on any of these features."""
    return any(name in features for features in settings.features for name in names)
