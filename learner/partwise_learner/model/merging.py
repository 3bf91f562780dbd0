"""Joining part models that were learned apart."""

from collections.abc import Sequence

import msgspec
import numpy as np
from scipy import ndimage

from .. import art
from ..appearance.aligned import COLOUR
from ..errors import BadModel
from ..judging.calibration import Calibration
from ..parts import consensus, features
from ..parts import recruiting as upkeep
from ..parts.nodes import WINS, Nodes
from ..pose.edges import EDGE_CHANNELS, Map, smooth
from ..pose.grid import MARGIN, basis_at, identity
from ..pose.sampling import warped
from ..pose.template import view
from .category import State
from .learner import Learner
from .pixel_maps import places_in_image

_SAME_CLASS = 0.45  # the correlation of two aligned templates' fine edges
_SETTLED = 50  # images before a template can show that a class is another
_SAME_NODE = 0.7  # of the reach within which regions count as one part


def merge(learners: Sequence[Learner], *, one_source: bool = False) -> Learner:
    """One model of everything that several have learned. They are left as they were.

    The model that has learned most gives its frame, its part ids and its seed; the others are aligned with
    it. Raises `BadModel`, with the reason, if they do not fit together. Shards of `one_source` belong
    together whatever they show, so their content is not checked.
    """
    if not learners:
        raise BadModel("there are no models to merge")
    if not all(isinstance(learner, Learner) for learner in learners):
        raise BadModel("only part models can be merged")
    first, *others = sorted(learners, key=_seniority, reverse=True)
    merged = Learner.from_arrays(first.to_arrays())
    merged.frozen = False
    for other in others:
        _check_settings(first, other)
        if merged.state and first.state and other.state and other.images:
            _check_state(first.state, other.state, one_source)
            _absorb(merged.state, other.state, one_source)
    return merged


def _seniority(learner: Learner) -> tuple[int, float]:
    """Having all its starts under way comes first, so that the leader has a network for every other."""
    return (learner.state.clock.started, learner.state.clock.age) if learner.state else (-1, 0.0)


def _check_settings(first: Learner, other: Learner) -> None:
    for name, value in msgspec.structs.asdict(first.settings).items():
        if name not in ("seed", "shape") and value != getattr(other.settings, name):
            raise BadModel(f"the models differ in {name}: {value} and {getattr(other.settings, name)}")


def _check_state(first: State, other: State, one_source: bool) -> None:
    if first.shape != other.shape:
        raise BadModel(f"the models' frames differ: {first.shape} and {other.shape}; set one shape for both")
    if first.uses_colour != other.uses_colour and not one_source:
        raise BadModel("one model uses colour and another does not; set colour=false for both")


def _absorb(state: State, other: State, one_source: bool) -> None:
    state.clock.images += other.clock.images
    if not other.clock.evidence:
        return
    warp, likeness = _reconcile(state, other)
    if likeness < _SAME_CLASS and min(state.clock.age, other.clock.age) >= _SETTLED and not one_source:
        raise BadModel(
            f"the models do not show the same kind of object: their edges correlate by {likeness:.2f}, "
            f"under {_SAME_CLASS}"
        )
    share = other.clock.evidence / (state.clock.evidence + other.clock.evidence)
    _absorb_appearance(state, other, warp, share)
    for calibration, more in ((state.in_gray, other.in_gray), (state.in_colour, other.in_colour)):
        _absorb_calibration(calibration, more)
    _absorb_nodes(state, other, warp)
    for name in ("age", "evidence", "colour"):
        setattr(state.clock, name, getattr(state.clock, name) + getattr(other.clock, name))
    # The nodes have moved rows, so the catalogue must be made anew before any match.
    state.refresh()


def _as_map(cells: np.ndarray, state: State) -> Map:
    return Map(np.ascontiguousarray(cells), complex(state.grid.places[MARGIN, MARGIN]), state.grid.cell)


def _reconcile(state: State, other: State) -> tuple[np.ndarray, float]:
    """The warp from this model's frame to the other's, and how alike the templates then are."""
    edges = _as_map(other.template.edges, other)
    warp = state.search.align(edges)[0] if state.settings.pose else identity()
    ours, theirs = (
        cells - smooth(cells, (1, 2, 2)) for cells in (state.template.edges, view(edges, state.grid, warp)[0])
    )
    likeness = np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-9)
    return warp, float(likeness)


def _absorb_appearance(state: State, other: State, warp: np.ndarray, share: float) -> None:
    def seen(cells: np.ndarray) -> np.ndarray:
        return view(_as_map(cells, other), state.grid, warp)[0]

    def seen_look(values: np.ndarray) -> np.ndarray:
        cells = values.T.reshape(*state.grid.cells, COLOUR)
        (edges, inside), tones = (
            view(_as_map(cells[..., :EDGE_CHANNELS], other), state.grid, warp),
            seen(cells[..., EDGE_CHANNELS:]),
        )
        return np.where(
            inside.ravel(), np.dstack([edges, tones]).reshape(-1, COLOUR).T, state.modes.overall
        ).copy()

    ours, theirs = state.template, other.template
    # The other's leading bend may point the opposite way, or be another bend altogether.
    agreement = np.vdot(ours.leading, theirs.leading).real / (
        np.linalg.norm(ours.leading) * np.linalg.norm(theirs.leading)
    )
    for mine, more in (
        (ours.edges, seen(theirs.edges)),
        (ours.slope, agreement * seen(theirs.slope)),
        (ours.unrest, theirs.unrest),
        (ours.warp, warp + theirs.warp - identity()),
        (ours.bends, theirs.bends),
        (ours.certainty, theirs.certainty),
        (state.modes.unrest, other.modes.unrest),
        (state.modes.overall, seen_look(other.modes.overall)),
        (state.pictures.mean, _resampled(other.pictures.mean, warp, state)),
    ):
        mine += (share * (more - mine)).astype(mine.dtype)
    for mode in np.flatnonzero(other.modes.counts):
        state.modes.absorb(seen_look(other.modes.means[mode]), other.modes.counts[mode])


def _resampled(picture: np.ndarray, warp: np.ndarray, state: State) -> np.ndarray:
    stride = state.shape[0] // len(picture)
    places = (
        places_in_image(warp, state.shape, 0j) / stride + complex(picture.shape[1] - 1, len(picture) - 1) / 2
    )
    return ndimage.map_coordinates(picture, [places.imag, places.real], order=1, mode="nearest")


def _absorb_calibration(calibration: Calibration, other: Calibration) -> None:
    for cues in other.recent():
        calibration.add(cues)


def _absorb_nodes(state: State, other: State, warp: np.ndarray) -> None:
    for number in range(other.clock.started):
        start, joined = state.starts[number], []
        for ours, theirs in zip(start.nodes, other.starts[number].nodes, strict=True):
            ids = state.clock.next_id + np.arange(len(theirs.ids))
            state.clock.next_id += len(ids)
            joined.append(
                _joined(ours, Nodes.untied(_carried(theirs.weights, warp, state), theirs.counts, ids), state)
            )
        start.replace(upkeep.tie_by_geometry(joined, state.shape) if state.settings.adaptive else joined)


def _carried(weights: np.ndarray, warp: np.ndarray, state: State) -> np.ndarray:
    """The other model's boxes, moved and resized into this model's frame."""
    middles = art.network.centres(weights)
    places = target = features.places_of(middles, state.shape)
    for _ in range(5):
        places = places + (target - warped(warp, basis_at(places, state.shape))) / warp[1]
    moves = np.zeros_like(middles)
    moves[:, features.X], moves[:, features.Y] = (
        (places - target).real / state.shape[1],
        (places - target).imag / state.shape[0],
    )
    moves[:, [features.WIDTH, features.HEIGHT]] = -np.log2(abs(warp[1])) / features.OCTAVES
    moves[:, features.AREA] = middles[:, features.AREA] * (abs(warp[1]) ** -2 - 1)
    return np.clip(weights + np.hstack([moves, -moves]), 0, 1)


def _joined(ours: Nodes, theirs: Nodes, state: State) -> Nodes:
    """Pool the nodes that the consensus pairs, and keep the best of all."""
    both = Nodes(*(np.concatenate(columns) for columns in zip(ours, theirs, strict=True)))
    owners = np.repeat([0, 1], [len(ours.ids), len(theirs.ids)])
    order = np.lexsort((-both.counts[:, WINS], owners))
    middles = art.network.centres(both.weights[order])
    groups = consensus.group(
        middles,
        0 * owners,
        owners,
        state.settings,
        state.shape,
        _SAME_NODE if state.settings.adaptive else 1.0,
        distinct=True,
    )
    rows, counts = order[groups.heads], groups.total(both.counts[order])
    weights = groups.mean(both.weights[order], both.counts[order, WINS])
    if not state.settings.adaptive:
        # The paper's networks hold their prototype's regions and no others.
        back = np.argsort(rows)[: len(ours.ids)]
        return ours._replace(weights=weights[back].astype(np.float32), counts=counts[back])
    pooled = Nodes.untied(weights, counts, both.ids[rows])
    best = np.argsort(-pooled.salience, kind="stable")[: state.settings.max_nodes]
    return Nodes.untied(weights[best], counts[best], pooled.ids[best])
