"""What a part model tells its user: snapshots and matches. Nothing here needs Numba."""

from collections.abc import Iterable
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from . import notebook
from .errors import BadInput

LONGEST_NAME = 64  # characters; a name must fit a table and a plot

Status = Literal["empty", "learning", "converged", "drifting", "no structure"]
AnyPart = TypeVar("AnyPart", "Part", "LocatedPart")


class Result(msgspec.Struct, frozen=True):
    """A record that travels on the wire and prints as JSON, with its attribute names as keys."""

    def to_dict(self) -> dict[str, Any]:
        """Plain Python values, ready for `json.dumps`. Bytes become base64 text."""
        return msgspec.to_builtins(self)


class Ellipse(Result, frozen=True, gc=False):
    """Half-axes in pixels, and the major axis's angle in degrees, clockwise on the screen from the x axis."""

    major: float
    minor: float
    angle: float


class Picture(Result, frozen=True):
    """A small 8-bit gray image, row by row. `numpy.asarray` gives its pixels."""

    shape: tuple[int, int]
    data: bytes

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[np.uint8]:
        return np.array(np.frombuffer(self.data, np.uint8).reshape(self.shape), dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Picture(shape={self.shape})"


class Neighbour(Result, frozen=True, gc=False):
    """A nearby part, and its usual offset from this one in pixels of the model's frame."""

    id: int
    dx: float
    dy: float


Outline = list[tuple[float, float]]
"""The (x, y) corners of a closed polygon."""


class Part(Result, frozen=True):
    """A part of the canonical model, in pixels of its category's frame.

    Attributes
    ----------
    id : int
        Is never reused. A detail may give way to another, even in the same place, as the model learns.
    scale : int
        0 is the coarsest.
    x, y : float
        Its usual place.
    ellipse : Ellipse
        Its usual size and tilt.
    frequency : float
        The share of images in which it is found.
    salience : float
        That share, less the share expected by chance.
    variation : float
        The root-mean-square distance of the matched region from (x, y), once the object's pose is removed.
    parent : int or None
        The id of the smallest coarser part that contains it. A hole in a whole's mask is not in the whole.
    neighbours : list of Neighbour
        The nearest parts.
    whole : bool
        It is a large part, such as an item or a label, that is found by itself. The others are details.
    name : str or None
        The one that `name_part` gave it.
    outline : list of (x, y)
        Its usual shape, as the corners of a polygon.
    """

    id: int
    scale: int
    x: float
    y: float
    ellipse: Ellipse
    frequency: float
    salience: float
    variation: float
    parent: int | None
    neighbours: list[Neighbour]
    whole: bool = False
    name: str | None = None
    outline: Outline = []


def checked_name(name: object) -> str:
    """Of a part or a mark."""
    if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
        raise BadInput(f"a name is 1 to {LONGEST_NAME} printable characters, not {name!r:.80}")
    return name


def best_parts(parts: Iterable[AnyPart], most: int) -> list[AnyPart]:
    """The first so many, and any with a name."""
    return [part for rank, part in enumerate(parts) if rank < most or part.name]


def part_label(id_: int, name: str | None) -> str:
    """How verdicts, tables and plots call a part."""
    return f"{id_} ({name})" if name else str(id_)


class Progress(Result, frozen=True):
    """How learning is going, at one scale or overall, averaged over recent images.

    `match_rate` is the share of parts found before learning, `movement` the mean change of a winning
    node's weights, `turnover` the best parts' share that is new in the last 100 images, and `nodes` the
    network's size.
    """

    match_rate: float
    movement: float
    turnover: float
    nodes: int


Box = tuple[float, float, float, float]
"""x, y, width and height. As with `Patch.box`, (0, 0) is the outer corner of the top left pixel."""


class CategorySnapshot(Result, frozen=True):
    """One kind of object, in pixels of its own frame.

    Attributes
    ----------
    id : int
        What a match gives as its `category`.
    share : float
        Its part of the recent images that belonged to any category.
    images : int
        How many different images it has learned.
    shape : (height, width)
        Its frame.
    box : (x, y, width, height)
        Where the object lies in `mean_image`.
    parts : list of Part
        The wholes, then the details that lie on them, then the rest. Each group of details is by salience.
    status : str
        As in `Snapshot`.
    threshold : float or None
        The lowest typical score, or None while the category gives no verdicts.
    mean_image : Picture
        The mean of its aligned images.
    marks : dict of str to (x, y)
        The points that `mark` has named.
    """

    id: int
    share: float
    images: int
    shape: tuple[int, int]
    box: Box
    parts: list[Part]
    status: Status
    threshold: float | None
    mean_image: Picture
    marks: dict[str, tuple[float, float]] = {}


class Snapshot(Result, frozen=True, tag="parts", tag_field="kind"):
    """A part model at one moment. It draws itself in a notebook.

    The fields from `shape` to `mean_image` describe the leading category.

    Attributes
    ----------
    images : int
        How many images had been given to learn.
    shape : (height, width) or None
        The frame.
    parts : list of Part
        The wholes, then the details that lie on them, then the rest. Each group of details is by salience.
    status : "empty", "learning", "converged", "drifting" or "no structure"
        How learning is going or, in a frozen model, how far it had got.
    converged, drifting : bool
        Whether the parts have settled, and whether the stream has changed of late.
    colour : bool
        Whether colour is judged. It is if most of the images had any.
    progress : Progress
        The figures behind the status.
    scales : list of Progress
        The same for each scale, coarsest first.
    mean_image : Picture or None
        The mean of the aligned images.
    categories : list of CategorySnapshot
        Each kind of object, largest share first.
    advice : str or None
        What is wrong, and what to try, while the stream teaches nothing.

    Examples
    --------
    >>> from skimage.data import lfw_subset
    >>> from partwise_learner import Learner
    >>> faces = lfw_subset()[:100]
    >>> learner = Learner()
    >>> learner.learn_many(faces[:60])
    60
    >>> snapshot = learner.snapshot()
    >>> snapshot.images, len(snapshot.categories)
    (60, 1)
    >>> snapshot.parts == snapshot.categories[0].parts != []
    True
    """

    images: int
    shape: tuple[int, int] | None
    parts: list[Part]
    status: Status
    converged: bool
    drifting: bool
    colour: bool
    progress: Progress
    scales: list[Progress]
    mean_image: Picture | None
    categories: list[CategorySnapshot] = []
    advice: str | None = None

    def measures(self) -> dict[str, float]:
        """The convergence figures as one flat row, for a history."""
        row = {"parts": len(self.parts), "categories": len(self.categories), **self.progress.to_dict()}
        for scale, progress in enumerate(self.scales):
            row |= {f"{name}_{scale}": value for name, value in progress.to_dict().items()}
        return row | {f"share_{category.id}": category.share for category in self.categories}

    def _repr_png_(self) -> bytes:
        return notebook.png(self)


class Pose(Result, frozen=True, gc=False):
    """Where the object is: the centre of the model's frame lands on (x, y) of the caller's image.

    `scale` is the object's size against the usual size, and `angle` its clockwise tilt in degrees. `zoom`
    is how many of the caller's pixels one of the frame's spans.
    """

    x: float
    y: float
    scale: float
    angle: float
    zoom: float = 1.0


class Patch(Result, frozen=True):
    """A region's pixels (0 or 255), covering `box` (x, y, width, height) of an image of `source_shape`."""

    picture: Picture
    box: tuple[float, float, float, float]
    source_shape: tuple[int, int]

    def expand(self) -> NDArray[np.bool_]:
        """The region as a mask the size of the caller's image."""
        left, top, width, height = self.box
        pixels = np.pad(np.asarray(self.picture) > 0, 1)

        def indices(length: int, start: float, extent: float, cells: int) -> NDArray[np.intp]:
            inside = np.floor((np.arange(length) + 0.5 - start) * cells / extent)
            return np.clip(inside + 1, 0, cells + 1).astype(np.intp)

        rows = indices(self.source_shape[0], top, height, self.picture.shape[0])
        return pixels.take(indices(self.source_shape[1], left, width, self.picture.shape[1]), 1).take(rows, 0)


class LocatedPart(Result, frozen=True, omit_defaults=True, gc=False):
    """A part in the caller's pixels. Where not `found`, the place and ellipse are those expected.

    One that is missing or displaced has an `outline`: its usual shape, where it should be.
    """

    id: int
    found: bool
    x: float
    y: float
    ellipse: Ellipse
    patch: Patch | None = None
    whole: bool = False
    name: str | None = None
    outline: Outline | None = None

    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """The part's pixels in the caller's image, if it was found and masks were asked for."""
        return self.patch.expand() if self.patch else None


class Sighting(Result, frozen=True):
    """A region out of place, in the caller's pixels. `id` names the part that it looks like, if any."""

    id: int | None
    x: float
    y: float
    ellipse: Ellipse
    outline: Outline = []


class AnomalyMap(Result, frozen=True):
    """How odd each place is, on one scale for all images: from 1 on, the place alone makes the image odd.

    `numpy.asarray` gives floats in the caller's `source_shape`. It is kept as a lattice of this `shape` that
    covers `box`, in little-endian half floats, row by row.
    """

    shape: tuple[int, int]
    data: bytes
    box: Box
    source_shape: tuple[int, int]

    @property
    def cells(self) -> NDArray[np.float32]:
        return np.frombuffer(self.data, "<f2").reshape(self.shape).astype(np.float32)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[np.float32]:
        (left, top, width, height), values = self.box, np.pad(self.cells, 1)
        for axis, start, extent in ((1, left, width), (0, top, height)):
            cells = self.shape[axis]
            places = ((np.arange(self.source_shape[axis]) + 0.5 - start) * cells / extent + 0.5).clip(
                0, cells + 1
            )
            first = np.minimum(places.astype(np.intp), cells)
            share = np.expand_dims((places - first).astype(np.float32), 1 - axis)
            rises = np.diff(values, axis=axis).take(first, axis)
            rises *= share
            values = np.add(rises, values.take(first, axis), out=rises)
        return values.astype(dtype or np.float32, copy=False)

    def __repr__(self) -> str:
        return f"AnomalyMap(source_shape={self.source_shape}, peak={self.cells.max():.2f})"


class Flaw(Result, frozen=True):
    """A place that looks wrong: `strength` is its peak in the anomaly map, and `part` an id or None."""

    box: Box
    strength: float
    part: int | None


class Match(Result, frozen=True, tag="parts", tag_field="kind"):
    """One image against a part model, in the image's own pixels. It draws itself in a notebook.

    Attributes
    ----------
    source : str or None
        The image's name, such as its path.
    source_shape : (height, width)
        The image's size.
    images : int
        How many images the model had been given to learn.
    score : float
        Higher is more typical. The median image scores about 0.
    typical : bool or None
        The verdict: whether the score reaches `threshold`. None while no verdict can be trusted.
    pose : Pose
        Where the object is, how large and how tilted.
    parts : list of LocatedPart
        In the order of its category's parts.
    missing : list of int
        The ids of dependable parts that are absent. A part's children are not listed with it.
    displaced : list of Sighting
        Such parts that were seen elsewhere.
    unexpected : list of Sighting
        Strong regions that the model does not expect.
    threshold : float or None
        The lowest typical score.
    reason : str or None
        Why the image is odd, or why there is no verdict.
    category : int or None
        The id of the kind of object shown. Where it is None, the rest describes the nearest one.
    box : (x, y, width, height)
        Holds the object.
    confidence : float
        From 0 to 1, how sure it is that an object is there.
    marks : dict of str to (x, y)
        Where each point that `mark` has named is in this image.
    flaws : list of Flaw
        The places that look wrong in an odd image, strongest first.
    anomaly_map : AnomalyMap or None
        Given on request.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage.data import lfw_subset
    >>> from partwise_learner import Learner
    >>> faces = lfw_subset()[:100]
    >>> learner = Learner()
    >>> learner.learn_many(faces[:60])
    60
    >>> match = learner.match_one(faces[95], anomaly_map=True)
    >>> match.typical, match.reason, match.score >= match.threshold
    (True, None, True)
    >>> np.asarray(match.anomaly_map).shape == faces[95].shape
    True

    A model that has learned too little gives no verdict, which is not the same as "odd".

    >>> print(Learner().match_one(faces[95]).typical)
    None
    """

    source: str | None
    source_shape: tuple[int, int]
    images: int
    score: float
    typical: bool | None
    pose: Pose
    parts: list[LocatedPart]
    missing: list[int]
    displaced: list[Sighting]
    unexpected: list[Sighting]
    threshold: float | None = None
    reason: str | None = None
    category: int | None = None
    box: Box = (0.0, 0.0, 0.0, 0.0)
    confidence: float = 0.0
    marks: dict[str, tuple[float, float]] = {}
    flaws: list[Flaw] = []
    anomaly_map: AnomalyMap | None = None

    def _repr_png_(self) -> bytes:
        return notebook.png(self)
