"""What a view recogniser tells its user: snapshots and matches. Nothing here needs Numba."""

from ..notebook import png
from ..results import Picture, Result, Status


class KnownObject(Result, frozen=True):
    """One label: how many views of it were `seen`, how many are `kept`, and thumbnails of the kept ones.

    A large model's snapshot has fewer `views` than `kept`, to stay small; every label has at least one.
    """

    label: str
    seen: int
    kept: int
    views: list[Picture]


class ViewSnapshot(Result, frozen=True, tag="views", tag_field="kind"):
    """The recogniser after `images` views. `objects` are in the order in which they were first seen.

    Over recent views, `match_rate` is the share named rightly before learning and `keep_rate` the share
    kept. A score under `threshold` means "unknown".
    """

    images: int
    shape: tuple[int, int] | None
    objects: list[KnownObject]
    status: Status
    converged: bool
    drifting: bool
    match_rate: float
    keep_rate: float
    threshold: float

    def measures(self) -> dict[str, float]:
        """The convergence figures as one flat row, for a history."""
        return {
            "labels": len(self.objects),
            "views": sum(known.kept for known in self.objects),
            "match_rate": self.match_rate,
            "keep_rate": self.keep_rate,
            "threshold": self.threshold,
        }

    def _repr_png_(self) -> bytes:
        return png(self)


class ViewMatch(Result, frozen=True, tag="views", tag_field="kind"):
    """One view against a recogniser. It draws itself in a notebook.

    Attributes
    ----------
    source : str or None
        The view's name, such as its path.
    images : int
        How many views the recogniser had learned.
    label : str or None
        The object, or None, for "unknown", when `score` is under `threshold`.
    score : float
        The best of the scores.
    scores : dict of str to float
        From 0 to 1 for every label, best first.
    threshold : float
        The least score that names an object.

    Examples
    --------
    >>> from partwise_learner import ViewRecognizer
    >>> recognizer = ViewRecognizer()
    >>> brick, kite = [(0, 0), (4, 0), (4, 1), (0, 1)], [(0, 0), (1, 2), (0, 3), (-1, 2)]
    >>> recognizer.learn_many([brick, kite], ["brick", "kite"])
    2
    >>> match = recognizer.match_one(kite)
    >>> match.label, list(match.scores)
    ('kite', ['kite', 'brick'])
    """

    source: str | None
    images: int
    label: str | None
    score: float
    scores: dict[str, float]
    threshold: float

    def _repr_png_(self) -> bytes:
        return png(self)
