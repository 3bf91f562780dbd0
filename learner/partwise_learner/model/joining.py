"""Whether two categories show one kind of object, and making one of them."""

import numpy as np

from ..images import whole_frame
from ..judging.calibration import WINDOW, Calibration
from ..judging.rescoring import Kept
from ..parts.pooling import pool
from ..pose.carrying import Carry
from ..pose.detector import Placement, best
from ..pose.edges import Map
from ..pose.grid import MARGIN, identity, shrink_for
from ..pose.sampling import sample
from ..pose.search import align
from ..pose.usual import SIZE_STEP, TURNS
from .category import Category
from .prepared import Prepared

# The correlation of two aligned templates' fine edges, for a varied and a steady class by its usual one.
# Lower joins the halves of a class that has split, and two products of like outline.
_USUAL_CORRELATIONS, _ONE_KIND = (0.55, 0.85), (0.55, 0.72)


def most_alike(category: Category, others: list[Category]) -> tuple[Category, Carry] | None:
    """The other category that shows the same kind of object, if any, and the way from its frame."""
    best_pair, highest = None, 0.0
    for other in others:
        if (
            other is not category
            and (other.scene is None) == (category.scene is None)
            and other.counts.images
        ):
            carry = carry_between(other, category)
            likeness = other.aligner.template.correlation(category.aligner.template, carry)
            usual = max(each.in_gray.usual_correlation for each in (category, other))
            if likeness > max(highest, np.interp(usual, _USUAL_CORRELATIONS, _ONE_KIND)):
                best_pair, highest = (other, carry), likeness
    return best_pair


def carry_between(category: Category, other: Category) -> Carry:
    """The warp from a category's frame to that of another, found by aligning the other's template."""
    aligner, grid, theirs = category.aligner, other.grid, other.aligner.template
    if not category.settings.pose:
        warp = identity()
        warp[1] = max(other.shape[0] / category.shape[0], other.shape[1] / category.shape[1])
        return Carry(category.grid, grid, warp)
    edges, carries = Map(theirs.edges.copy(), complex(grid.places[MARGIN, MARGIN]), grid.cell), []
    for centre, zoom in _guesses(category, other):
        warp = align(aligner.search, _moved(edges, centre, zoom, category))[0] * np.complex64(zoom)
        warp[0] += centre
        carries.append(Carry(category.grid, grid, warp))
    return max(carries, key=lambda carry: aligner.template.correlation(theirs, carry))


def absorb(category: Category, other: Category, carry: Carry) -> None:
    """Add all that `other` has learned to a category, whose frame `carry` leads from.

    Call `finish` after the last.
    """
    counts, more = category.counts, other.counts
    share = more.evidence / (counts.evidence + more.evidence)
    category.aligner.absorb(other.aligner, carry, share)
    category.modes.absorb(other.modes, carry, share)
    category.pixel_maps.absorb(other.pixel_maps, (category.shape, other.shape), carry.warp, share)
    pool(category.finder, other.finder, carry.warp)
    for name in ("images", "evidence", "colour", "presence"):
        setattr(counts, name, getattr(counts, name) + getattr(more, name))
    counts.peak, category.pictures = max(counts.peak, more.peak), []
    _absorb_calibrations(category, other, carry, share)
    category.inspector.absorb(other.inspector, carry.warp)
    category.refresh()


def finish(category: Category) -> None:
    """Where the joined categories still had their images, learn the modes and the threshold from those."""
    if category.kept.images:
        category.modes = category.kept.modes(category.grid, range(category.kept.images))
        category.rescore()


def _absorb_calibrations(category: Category, other: Category, carry: Carry, share: float) -> None:
    """Kept images are scored anew if they are all that there is. Otherwise each has its share of the ring."""
    if all(each.kept.images == each.in_gray.seen[0] for each in (category, other)):
        kept = Kept.empty(category.grid)
        for row in range(other.kept.images):
            seen = other.kept.appearance(row)
            inside = carry.cells(seen.inside.reshape(other.grid.cells), np.zeros(kept.inside.shape[1]))
            carried = seen._replace(values=category.modes.carried(seen.values, carry), inside=inside > 0.5)
            kept = kept.plus(carried, bool(other.kept.colour[row]), float(other.kept.found[row]))
        both = Kept(*map(np.concatenate, zip(category.kept, kept, strict=True)))
        category.kept = both.take(_mixed(category.kept.images, kept.images, share))
        category.in_gray.seen[0] = category.kept.images
    else:
        category.kept = Kept.empty(category.grid)
        _interleave(category.in_gray, other.in_gray, share)
        _interleave(category.in_colour, other.in_colour, share)


def _interleave(calibration: Calibration, other: Calibration, share: float) -> None:
    ours, theirs = calibration.recent(), other.recent()
    calibration.replace(np.concatenate([ours, theirs])[_mixed(len(ours), len(theirs), share)])


def _mixed(ours: int, theirs: int, share: float) -> np.ndarray:
    """Rows of two lists laid end to end: a ring's worth at most, with `share` of that open to the second.

    They alternate evenly, so that neither list leaves the ring before the other.
    """
    room = theirs if ours + theirs <= WINDOW else int(share * WINDOW)
    counts = min(ours, WINDOW - min(room, theirs)), min(room, theirs)
    places = [np.linspace(0, 1, count, endpoint=False) for count in counts]
    rows = np.concatenate([places[0] * ours, ours + places[1] * theirs]).round().astype(int)
    return rows[np.argsort(np.concatenate(places), kind="stable")]


def _guesses(category: Category, other: Category) -> list[Placement]:
    """Where this frame may lie in the other: as it is and, if either moves about, where the detector says."""
    aligner, guesses = category.aligner, [Placement(0j, 1 + 0j)]
    if aligner.detector.ready and (
        aligner.searches or other.aligner.searches or category.shape != other.shape
    ):
        mean = Prepared(whole_frame(other.pixel_maps.mean), other.settings)
        scale = shrink_for(other.shape)
        side = aligner.coarse_side / scale
        turns = TURNS if aligner.poses.turning or other.aligner.poses.turning else TURNS[:1]
        found = [
            best(mean.coarse(side * size), aligner.detector.filter, 0j, side * size * turns, (4, 4))
            for size in SIZE_STEP ** np.arange(-5, 6)
        ]
        _, centre, step = max(found, key=lambda each: each[0])
        guesses.append(Placement(centre * scale, step / side))
    return guesses


def _moved(edges: Map, centre: complex, zoom: complex, category: Category) -> Map:
    """A map as it looks from a frame at this placement."""
    if (centre, zoom) == (0, 1):
        return edges
    places = category.grid.places
    values = sample(edges, (centre + zoom * places.ravel()).astype(np.complex64), np.complex64(zoom))[0]
    return Map(values.reshape(*places.shape, -1), complex(places[0, 0]), category.grid.cell)
