"""A part model as named arrays, and the checks that stand between a stored model and the kernels.

The names here and in `stored_tables.py` are the format. To change one, or what an array means,
add a step to `migrations.py`.
"""

from collections.abc import Mapping
from operator import attrgetter
from typing import Annotated, Any

import msgspec
import numpy as np

from ..errors import BadModel, BadSettings
from ..images.frame import MAX_FRAME_SIDE, MIN_FRAME_SIDE, Exposure, Frame
from ..judging.rescoring import MOST_KEPT
from ..parts.catalogue import MAPPED, MAX_PARTS, Catalogue
from ..parts.finder import PartFinder
from ..parts.names import MOST_NAMES, Name
from ..parts.nodes import Nodes
from ..parts.survey import SURVEYED
from ..parts.wholes import MAX_WHOLES, X_DRIFT, Wholes
from ..settings import FEATURES, Settings, Side, resolve
from ..storage import Arrays, record_to_array, take_array, take_record
from .aligner import Aligner
from .categories import POOL, SETTLED, Categories, Tally
from .category import Category
from .counts import Counts
from .marks import MOST_MARKED, MOST_MARKS, Anchors, Marked
from .prepared import Prepared
from .stored_inspector import inspector_arrays, take_inspector
from .stored_tables import LARGEST, as_real, columns_of, require, take_like, take_table, within

# The stored name of each table whose size follows from the settings, and where a category holds it.
_FIXED_SIZE = {
    "template": "aligner.template",
    "detector": "aligner.detector",
    "glance": "aligner.glance",
    "poses": "aligner.poses",
    "modes": "modes",
    "calibration.gray": "in_gray",
    "calibration.colour": "in_colour",
    "calibration.detail": "inspector.calibration",
    "lighting": "lighting",
    "convergence": "convergence",
}
# Empty in a category that has been migrated from format 1.
_LATER = "detector", "glance", "poses", "lighting", "calibration.detail"

_Count = Annotated[int, msgspec.Meta(ge=0, le=LARGEST)]
_Length = Annotated[float, msgspec.Meta(ge=1, le=2**31)]
_Offset = Annotated[float, msgspec.Meta(ge=-(2**31), le=2**31)]


class _PictureHeader(msgspec.Struct, forbid_unknown_fields=True):
    box: tuple[_Offset, _Offset, _Length, _Length]
    source_shape: tuple[_Count, _Count]
    exposure: Exposure | None


class _MarkedHeader(msgspec.Struct, forbid_unknown_fields=True):
    picture: _PictureHeader
    points: Annotated[dict[str, tuple[_Offset, _Offset]], msgspec.Meta(min_length=1, max_length=MOST_MARKS)]
    category: _Count


class _CategoryHeader(msgspec.Struct, forbid_unknown_fields=True):
    id: _Count
    shape: tuple[Side, Side]
    cropped: bool
    started: _Count
    counts: Counts
    pictures: Annotated[list[_PictureHeader], msgspec.Meta(max_length=SETTLED)]
    names: Annotated[list[Name], msgspec.Meta(max_length=MOST_NAMES + MAX_PARTS + MAX_WHOLES)] = []
    survey_begins: _Count = 0
    surveyed: Annotated[int, msgspec.Meta(ge=0, lt=SURVEYED)] = 0


class _Header(msgspec.Struct, forbid_unknown_fields=True):
    """A setting that is not stored, because it came later, takes its preset's value."""

    settings: dict[str, Any]
    frozen: bool
    tally: Tally
    next_id: _Count
    categories: list[_CategoryHeader]
    pool: Annotated[list[_PictureHeader], msgspec.Meta(max_length=POOL)]
    marked: Annotated[list[_MarkedHeader], msgspec.Meta(max_length=MOST_MARKED)] = []


def to_arrays(model: Categories, frozen: bool) -> Arrays:
    categories = [
        _CategoryHeader(
            each.id,
            each.shape,
            each.aligner.cropped,
            each.finder.started,
            each.counts,
            _headers(each.pictures),
            each.finder.names,
            each.surveyor.begins,
            len(each.surveyor.pictures),
        )
        for each in model.all
    ]
    settings = msgspec.to_builtins(model.settings)
    pictures = [each.picture for each in model.marked]
    marked = [
        _MarkedHeader(picture, each.points, each.category)
        for picture, each in zip(_headers(pictures), model.marked, strict=True)
    ]
    header = _Header(settings, frozen, model.tally, model.ids.next, categories, _headers(model.pool), marked)
    arrays = {"header": record_to_array(header), "latest": model.latest, **_pixels("pool", model.pool)}
    arrays |= _pixels("marked", pictures)
    for number, each in enumerate(model.marked):
        arrays |= columns_of(f"anchors.{number}", each.anchors)
    for number, category in enumerate(model.all):
        arrays |= {f"category.{number}.{name}": array for name, array in _category_arrays(category).items()}
    return {name: as_real(array).copy() for name, array in arrays.items()}


def from_arrays(arrays: Mapping[str, np.ndarray]) -> tuple[Categories, bool]:
    header = take_record(arrays, "header", _Header)
    try:
        model = Categories(resolve(**header.settings))
    except BadSettings as error:
        raise BadModel(f"the model's settings are damaged: {error}") from None
    model.tally, model.ids.next = header.tally, header.next_id
    model.latest = take_like(arrays, "latest", model.latest, None)
    model.pool = _take_pictures(arrays, "pool", header.pool, model.settings)
    require(len(model.pool) == len(model.tally.arrivals), "pool")
    require(len(header.categories) <= model.settings.max_categories, "categories")
    for number, category in enumerate(header.categories):
        prefix = f"category.{number}."
        own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        model.all.append(_take_category(own, category, model))
    pictures = _take_pictures(arrays, "marked", [each.picture for each in header.marked], model.settings)
    for number, (picture, each) in enumerate(zip(pictures, header.marked, strict=True)):
        anchors = take_table(arrays, f"anchors.{number}", Anchors.blank(len(each.points)))
        model.marked.append(Marked(picture, each.points, each.category, anchors))
    return model, header.frozen


def _headers(pictures: list[Prepared]) -> list[_PictureHeader]:
    return [_PictureHeader(each.frame.box, each.frame.source_shape, each.frame.exposure) for each in pictures]


def _pixels(name: str, pictures: list[Prepared]) -> Arrays:
    return {f"{name}.{number}": np.atleast_3d(each.frame.pixels) for number, each in enumerate(pictures)}


def _take_pictures(
    arrays: Mapping[str, np.ndarray], name: str, headers: list[_PictureHeader], settings: Settings
) -> list[Prepared]:
    pictures = []
    for number, header in enumerate(headers):
        pixels = take_array(arrays, f"{name}.{number}", np.uint8, (None, None, None))
        height, width, channels = pixels.shape
        require(channels in (1, 3) and 1 <= min(height, width) <= max(height, width) <= MAX_FRAME_SIDE, name)
        shape = max(height, MIN_FRAME_SIDE), max(width, MIN_FRAME_SIDE)
        pixels = pixels if channels == 3 else pixels.reshape(height, width)
        pictures.append(
            Prepared(Frame(pixels, shape, header.box, header.source_shape, None, header.exposure), settings)
        )
    return pictures


def _category_arrays(category: Category) -> Arrays:
    finder = category.finder
    tables = {name: attrgetter(path)(category) for name, path in _FIXED_SIZE.items()}
    tables |= {"catalogue": finder.catalogue, "pixel_maps": category.pixel_maps, "kept": category.kept}
    tables |= {"wholes": finder.wholes} if len(finder.wholes.ids) else {}
    tables |= {f"nodes.{number}": nodes for number, nodes in enumerate(finder.networks)}
    arrays = {"prototypes": finder.prototypes, "feature_weights": finder.feature_weights}
    arrays |= {"covered": category.aligner.covered, "relevance": category.aligner.relevance}
    arrays |= _pixels("pictures", category.pictures)
    arrays |= {f"surveyed.{number}": pixels for number, pixels in enumerate(category.surveyor.pictures)}
    arrays |= inspector_arrays(category.inspector)
    if category.scene is not None:
        arrays["scene"] = category.scene
    return arrays | dict(column for name, table in tables.items() for column in columns_of(name, table))


def _take_category(arrays: Mapping[str, np.ndarray], header: _CategoryHeader, model: Categories) -> Category:
    settings = model.settings
    require(header.started <= settings.starts, "counts")
    require(all(0 <= count <= LARGEST for count in msgspec.structs.astuple(header.counts)), "counts")
    feature_weights = take_array(arrays, "feature_weights", np.float64, (len(FEATURES),))
    require(within(feature_weights, 1e-3, 1e3), "feature weights")
    aligner = Aligner(header.shape, cropped=header.cropped, moves=settings.pose)
    category = Category(settings, aligner, model.ids, feature_weights)
    finder = category.finder
    category.id, category.counts, finder.started = header.id, header.counts, header.started
    for name, path in _FIXED_SIZE.items():
        if name not in _LATER or any(each.startswith(name) for each in arrays):
            for column, array in columns_of(name, attrgetter(path)(category)):
                array[:] = take_like(arrays, column, array, None)
    _check_tables(category)
    take_inspector(arrays, category.inspector)
    finder.prototypes = take_like(arrays, "prototypes", finder.prototypes, None)
    for number, stack in enumerate(finder.stacks):
        stack.replace(_take_networks(arrays, number, finder))
    if "wholes.ids" in arrays:
        finder.wholes = _take_wholes(arrays, category)
    finder.publish(_take_catalogue(arrays, finder))
    finder.names, surveyor = header.names, category.surveyor
    surveyor.begins = header.survey_begins
    surveyor.pictures = [
        take_array(arrays, f"surveyed.{n}", np.uint8, (*surveyor.size, None)) for n in range(header.surveyed)
    ]
    require(all(each.shape[2] in (1, 3) for each in surveyor.pictures), "surveyed pictures")
    category.pixel_maps = take_table(arrays, "pixel_maps", category.pixel_maps, len(finder.catalogue.ids))
    if "kept.found" in arrays:
        count = len(take_array(arrays, "kept.found", np.float64, (None,)))
        category.kept = take_table(arrays, "kept", category.kept, count)
        require(category.kept.images <= MOST_KEPT, "kept images")
    if "scene" in arrays:
        category.scene = take_like(arrays, "scene", model.latest[0], None)
    category.pictures = _take_pictures(arrays, "pictures", header.pictures, settings)
    _take_extent(arrays, aligner, category.counts.evidence)
    aligner.prepare()
    return category


def _take_extent(arrays: Mapping[str, np.ndarray], aligner: Aligner, evidence: float) -> None:
    """Format 1 had none, and its thresholds were set with every cell counting in full."""
    if "covered" in arrays:
        aligner.cover(take_like(arrays, "covered", aligner.covered, None))
    else:
        aligner.refresh_outline(evidence)
    relevance = aligner.relevance
    relevance[:] = take_like(arrays, "relevance", relevance, None) if "relevance" in arrays else 1
    require(aligner.covered.any() and within(relevance, 0, 1), "extent")


def _check_tables(category: Category) -> None:
    aligner, calibrations = (
        category.aligner,
        (category.in_gray, category.in_colour, category.inspector.calibration),
    )
    tallies = [
        category.convergence.marks,
        category.modes.counts,
        aligner.detector.usual[1:],
        aligner.glance.usual[1:],
        aligner.poses.angles,
        category.lighting.seen,
    ]
    require(all(tally.min() >= 0 for tally in tallies + [each.seen for each in calibrations]), "counts")
    require(all(each.scaling[1].min() > 1e-6 for each in calibrations), "calibration")
    require(aligner.poses.is_sound(np.prod(aligner.shape) ** 0.5 if aligner.cropped else None), "poses")


def _take_networks(arrays: Mapping[str, np.ndarray], start: int, finder: PartFinder) -> list[Nodes]:
    networks: list[Nodes] = []
    for scale in range(finder.settings.scales):
        name = f"nodes.{start * finder.settings.scales + scale}"
        count = len(take_array(arrays, f"{name}.ids", np.int64, (None,)))
        require(count <= (finder.settings.max_nodes if start < finder.started else 0), name)
        nodes = take_table(arrays, name, Nodes.empty(), count)
        require(within(nodes.weights, -0.001, 1.001) and within(nodes.counts, 0, LARGEST), name)
        require(within(nodes.merged, 0, count - 1) and within(nodes.ids, 0, finder.ids.next - 1), name)
        require(within(nodes.guides, -1, len(networks[-1].ids) - 1 if scale else -1), name)
        networks.append(nodes)
    return networks


def _take_wholes(arrays: Mapping[str, np.ndarray], category: Category) -> Wholes:
    count, side = len(take_array(arrays, "wholes.ids", np.int64, (None,))), max(category.shape)
    require(0 < count <= MAX_WHOLES, "wholes")
    wholes = take_table(arrays, "wholes", Wholes.blank(count))
    require(within(wholes.ids, 0, category.finder.ids.next - 1) and within(wholes.channels, 1, 3), "wholes")
    require(
        within(as_real(wholes.steps), side / 1e3, side) and within(wholes.record[:, -2:], 0, side**2),
        "wholes",
    )
    require(
        min(wholes.record[:, :X_DRIFT].min(), wholes.wins.min()) >= 0
        and (wholes.masks > 127).any(axis=(1, 2)).all(),
        "wholes",
    )
    return wholes


def _take_catalogue(arrays: Mapping[str, np.ndarray], finder: PartFinder) -> Catalogue:
    count = len(take_array(arrays, "catalogue.ids", np.int64, (None,)))
    require(count <= 2 * MAX_PARTS + MAPPED * finder.settings.scales, "catalogue")
    catalogue = take_table(arrays, "catalogue", Catalogue.empty(), count)
    sizes = np.array([len(nodes.ids) for nodes in finder.networks])
    require(
        within(catalogue.networks, 0, len(sizes) - 1) and within(catalogue.middles, -0.001, 1.001),
        "catalogue",
    )
    require(within(catalogue.finders, -1, sizes.sum() - 1), "catalogue")
    return catalogue
