"""Where all the wholes are in one view: each in its place, or elsewhere, or nowhere."""

import numpy as np

from ..jit import kernel, subkernel
from ..pose.edges import TONE_CHANNELS, Map
from .tracking import COARSE, SIDE, seek
from .wholes import FIT, FIT_VARIANCE, LOOKS, X_VARIANCE, Y_VARIANCE, Located, Wholes, blend, value_at

_PLAY, _LEAST_PLAY = 3.5, 3.0  # deviations of its place, and pixels more, within which a whole belongs
# A whole is absent under this share of its usual fit, less so many deviations. Higher notices a whole that
# is only damaged, and misses more that are there.
_ABSENT, _DEVIATIONS = 0.91, 3.0
_BODY_ABSENT = 0.72  # likewise for a piece of the silhouette, whose look changes with all that lies on it
_BLOTTED, _MOSTLY = 0.4, 0.6  # but one that fits this well, and agrees in this share of it, is only blotted
_DOUBT = 0.06  # this far under its usual fit, it is sought more carefully; less does so more often
_NOWHERE = Located._make(
    [*(np.zeros(0, kind) for kind in (complex, complex, float, int, float, bool)), np.zeros((0, 2))]
)


def locate(wholes: Wholes, tones: Map, warp: np.ndarray, channels: int) -> Located:
    """Seek each within its play, round the place that the object's pose gives it."""
    if not len(wholes.ids):
        return _NOWHERE
    located = _locate(wholes, tones, complex(warp[0]), complex(warp[1]), channels)
    if np.count_nonzero(~located.found) > 1:  # their absence may have misled the search for the pose
        return max(located, _locate(wholes, tones, 0j, 1 + 0j, channels), key=lambda each: each.fits.sum())
    return located


@kernel
def _locate(wholes: Wholes, tones: Map, shift: complex, turn: complex, channels: int) -> Located:
    count = len(wholes.ids)
    located = Located(
        np.empty(count, np.complex128),
        np.empty(count, np.complex128),
        np.empty(count),
        np.empty(count, np.int64),
        np.empty((count, TONE_CHANNELS, SIDE, SIDE), np.float32),
        np.empty(count, np.bool_),
        np.zeros((count, 2), np.complex128),
    )
    centres, turns, fits, looks, patches, found, _ = located
    for row in range(count):
        record, pose = wholes.record[row], (shift + turn * wholes.homes[row], turn)
        for skip in range(COARSE, 0, -1):  # the fine search is only for one of which the coarse is unsure
            centres[row], turns[row], fits[row], looks[row], seen = _seek(
                wholes, row, tones, pose, _play(record), skip, channels
            )
            blotted = (
                not wholes.movable[row]
                and fits[row] > _BLOTTED
                and _agreement(wholes, row, looks[row], seen, channels) > _MOSTLY
            )
            near = _is_within((centres[row] - pose[0]) / turn, _play(record))
            found[row] = near and (fits[row] > _least_fit(wholes, row) or blotted)
            if not _is_doubtful(wholes, located, row):
                break
        blend(patches[row], seen, 1.0)
    for round_ in range(2):  # one that has strayed may turn out to lie in the place of another
        for row in range(count if round_ == 0 or located.strays.any() else 0):
            found[row] &= not _has_lost_its_place(wholes, located, row, shift, turn)
            if wholes.movable[row] and _is_doubtful(wholes, located, row) and not located.strays[row, 1]:
                _seek_elsewhere(wholes, located, row, tones, (shift, turn), channels)
    for row in range(count):
        found[row] &= not _has_lost_its_place(wholes, located, row, shift, turn)
    for row in range(count):
        if not found[row]:
            centres[row], turns[row] = shift + turn * wholes.homes[row], turn
    return located


@subkernel
def _seek_elsewhere(
    wholes: Wholes, located: Located, row: int, tones: Map, pose: tuple[complex, complex], channels: int
) -> None:
    """In the whole view and then, since a look-alike may win there, in the places of other doubtful ones."""
    (shift, turn), record, strays = pose, wholes.record[row], located.strays
    for other in range(-1, len(wholes.ids)):
        middle, reach = 0j, complex(tones.values.shape[1], len(tones.values)) * (tones.stride / 2 / abs(turn))
        if other >= 0:
            if other == row or not _is_doubtful(wholes, located, other):
                continue
            middle, reach = shift + turn * wholes.homes[other], _play(wholes.record[other]) + _play(record)
        centre, own, fit, _, _ = _seek(wholes, row, tones, (middle, turn), reach, COARSE, channels)
        rival, least = _rival(wholes, located, row, centre), _least_fit(wholes, row)
        # Something is bound to be a little like it, but two that have changed places are likely enough.
        if (
            fit > (least - _DOUBT if other >= 0 and strays[other, 1] else (least + record[FIT]) / 2)
            and not ((located.found[row] or strays[row, 1]) and fit < located.fits[row])
            and not _is_within((centre - shift) / turn - wholes.homes[row], _play(record))
            and (rival < 0 or located.fits[rival] < fit - _DOUBT / 2)
        ):
            located.found[row], located.fits[row], strays[row, 0], strays[row, 1] = False, fit, centre, own


@subkernel
def _agreement(wholes: Wholes, row: int, look: int, seen: np.ndarray, channels: int) -> float:
    """The share of a whole's places that miss its look by less than half of that look's own contrast."""
    weights, wanted = wholes.weights[row], wholes.looks[row, look]
    misses, energy, share = np.zeros((SIDE, SIDE)), 0.0, 0.0
    for channel, y, x in np.ndindex(min(channels, wholes.channels[row]), SIDE, SIDE):
        misses[y, x] += (seen[channel, y, x] - wanted[channel, y, x]) ** 2
        energy += weights[y, x] * wanted[channel, y, x] ** 2
    for y, x in np.ndindex(SIDE, SIDE):
        share += weights[y, x] * (misses[y, x] < energy / 4)
    return share


@subkernel
def _is_doubtful(wholes: Wholes, located: Located, row: int) -> bool:
    return not located.found[row] or located.fits[row] < wholes.record[row, FIT] - _DOUBT


@subkernel
def _has_lost_its_place(wholes: Wholes, located: Located, row: int, shift: complex, turn: complex) -> bool:
    """One thing cannot be two parts. It is the one that has strayed there, or whose home is nearer."""
    rival = _rival(wholes, located, row, located.centres[row]) if wholes.movable[row] else -1
    if rival < 0:
        return False
    ours, theirs = (
        located.centres[row] - turn * wholes.homes[row],
        located.centres[rival] - turn * wholes.homes[rival],
    )
    return located.strays[rival, 1] != 0 or abs(ours - shift) > abs(theirs - shift)


@subkernel
def _seek(
    wholes: Wholes,
    row: int,
    tones: Map,
    pose: tuple[complex, complex],
    reach: complex,
    skip: int,
    channels: int,
) -> tuple[complex, complex, float, int, np.ndarray]:
    used, channels = 1, min(channels, wholes.channels[row])
    while used < LOOKS and wholes.wins[row, used]:
        used += 1
    return seek(
        tones,
        wholes.looks[row, :used],
        wholes.weights[row],
        complex(wholes.steps[row]),
        pose,
        reach,
        skip,
        channels,
    )


@subkernel
def _least_fit(wholes: Wholes, row: int) -> float:
    record = wholes.record[row]
    return (_ABSENT if wholes.movable[row] else _BODY_ABSENT) * record[FIT] - _DEVIATIONS * np.sqrt(
        record[FIT_VARIANCE]
    )


@subkernel
def _play(record: np.ndarray) -> complex:
    return complex(np.sqrt(record[X_VARIANCE]), np.sqrt(record[Y_VARIANCE])) * _PLAY + _LEAST_PLAY * (1 + 1j)


@subkernel
def _is_within(offset: complex, reach: complex) -> bool:
    return abs(offset.real) < reach.real and abs(offset.imag) < reach.imag


@subkernel
def _rival(wholes: Wholes, located: Located, row: int, place: complex) -> int:
    """Another whole that is seen to cover this place, and on which this one does not belong; or -1."""
    for other in range(len(wholes.ids)):
        centre, turn = located.strays[other, 0], located.strays[other, 1]
        if located.found[other]:
            centre, turn = located.centres[other], located.turns[other]
        mask, step = wholes.masks[other], wholes.steps[other]
        if other == row or not turn or not wholes.movable[other]:
            continue
        if (
            value_at(mask, step, (place - centre) / turn)
            > 127
            >= value_at(mask, step, wholes.homes[row] - wholes.homes[other])
        ):
            return other
    return -1
