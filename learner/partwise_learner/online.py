"""What the two learners have in common, which is all that the daemon knows of a model."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, ClassVar, Literal, Self, TypeVar

import msgspec
import numpy as np
from PIL.Image import Image

from . import storage
from .errors import BadInput, BadModel, BadSettings
from .images import Frame, ImageLike, LazyImage, Shape, to_frame
from .images.framing import as_lazy
from .migration import Migrations, migrate

_KINDS = {"parts": (".model.learner", "Learner"), "views": (".views.recognizer", "ViewRecognizer")}

Result = TypeVar("Result")
Mapped = bool | Literal["odd"]  # which matches get their anomaly map: all, none, or odd ones of a known kind


class Failure(msgspec.Struct, frozen=True, tag="failure", tag_field="kind"):
    """Stands in a list of results for an input that could not be used.

    Attributes
    ----------
    source : str or None
        The input's name, such as its path.
    error : str
        What is wrong with it.

    Examples
    --------
    >>> from partwise_learner import Failure, Learner
    >>> (result,) = Learner().match_many(["absent.png"])
    >>> isinstance(result, Failure), result.source
    (True, 'absent.png')
    """

    source: str | None
    error: str


class OnlineModel(ABC):
    """A model that learns one sample at a time.

    `cls(**settings)` makes an empty one, or raises `BadSettings`.

    Attributes
    ----------
    settings : msgspec.Struct
        Every setting, with defaults filled in.
    shape : (height, width) or None
        The model's frame. Unless set, the first frame learned fixes it.
    images : int
        How many samples have been learned.
    frozen : bool
        A frozen model only matches: `learn` raises `BadInput`. It is saved with the model.
    """

    kind: ClassVar[str]
    migrations: ClassVar[Migrations[storage.Arrays]] = {}
    settings: Any
    shape: Shape | None
    images: int
    frozen: bool

    def frame_of(self, image: ImageLike, *, bgr: bool = False) -> Frame:
        """An image in the form that `prepare` takes."""
        return to_frame(image, self.shape, bgr=bgr)

    @abstractmethod
    def prepare(self, sample: Any, label: str | None = None) -> Any:
        """Do ahead of time what can be done for a `Frame` (or `Points`). Safe on any thread."""

    @abstractmethod
    def learn(self, prepared: Any, *, anomaly_map: Mapped = False, brief: bool = False) -> msgspec.Struct:
        """Match, then learn. `BadInput` changes nothing, and a replay of the stream raises it again.

        A `brief` match that is not odd has only its verdict. An odd one lists faults only as its reason.
        """

    def absorb(self, prepared: Any) -> None:
        """`learn`, for a caller who will not read the match."""
        self.learn(prepared)

    @abstractmethod
    def match(self, prepared: Any, *, masks: bool = False, anomaly_map: Mapped = False) -> msgspec.Struct:
        """Match without learning."""

    @abstractmethod
    def snapshot(self) -> Any:
        """Describe the model: a struct with `images`, `shape`, `converged`, `drifting` and `measures()`."""

    @abstractmethod
    def to_arrays(self) -> dict[str, np.ndarray]:
        """Copy out the whole state, settings included."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Rebuild a model from untrusted arrays, or raise `BadModel`."""

    @classmethod
    @abstractmethod
    def warm_up(cls) -> None:
        """Compile, or load from the cache, every kernel that this kind of model runs."""

    def freeze(self) -> None:
        """Stop learning; the model goes on matching."""
        self.frozen = True

    def unfreeze(self) -> None:
        """Take up learning again."""
        self.frozen = False

    def to_bytes(self) -> bytes:
        """The model as `save` writes it."""
        return storage.pack(self.kind, self.to_arrays())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Undo `to_bytes`. Called on `OnlineModel` itself, it takes any kind of model."""
        kind, version, arrays = storage.unpack(data)
        if kind not in _KINDS:
            raise BadModel(f"unknown kind of model {kind!r}")
        stored = model_class(kind)
        if not issubclass(stored, cls):
            raise BadModel(f"this is a {kind} model, not a {cls.kind} model")
        migrate(arrays, version, stored.migrations)
        return stored.from_arrays(arrays)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model. The file is replaced whole or not at all."""
        storage.write_atomically(path, self.to_bytes())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a saved model. Going on from it equals never having stopped."""
        try:
            return cls.from_bytes(storage.read_limited(path))
        except BadModel as error:
            raise BadModel(f"{path}: {error}") from None


def several(images: Iterable[Any]) -> Iterable[Any]:
    """Refuse a lone path or picture, which would be taken letter by letter or row by row."""
    if isinstance(images, str | bytes | PathLike):
        raise BadInput(
            "expected several images, not one path; for a folder, an archive or a video, give "
            "partwise_clients.sources.Source(path), and for one picture, put it in a list"
        )
    in_colour = (
        isinstance(images, np.ndarray) and images.ndim == 3 and 3 <= images.shape[2] <= 4 < images.shape[1]
    )
    if in_colour or isinstance(images, Image | Frame | LazyImage):
        raise BadInput("expected several images, not one; put it in a list")
    return images


def attempted(work: Callable[[Any], Result], image: Any) -> Result | Failure:
    """The result, or a `Failure` for an image that cannot be used or has failed already."""
    try:
        return image if isinstance(image, Failure) else work(image)
    except BadInput as error:
        return Failure(getattr(image, "source", None) or as_lazy(image).source, str(error))


def model_class(kind: str) -> type[OnlineModel]:
    """The class for "parts" or "views", imported on demand."""
    if kind not in _KINDS:
        raise BadSettings(f"unknown kind of model {kind!r}; choose from {', '.join(_KINDS)}")
    module, name = _KINDS[kind]
    return getattr(importlib.import_module(module, __package__), name)
