"""Files that hold many images: TIFFs, animations and NumPy arrays."""

import io
import threading
import weakref
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from partwise_learner.errors import BadImage
from partwise_learner.images import LazyImage
from partwise_learner.images.decoding import open_image

from .stored import OPEN_FILES, Spool, Stored


def tiff_pages(file: Stored) -> list[LazyImage]:
    pages = _open_pages(file).numbers
    if len(pages) == 1:
        return [file.image()]
    return [file.part(page, partial(_read_page, file, page)) for page in pages]


def animation_frames(file: Stored, spool: Spool) -> list[LazyImage]:
    frames = _open_pages(file).numbers
    if len(frames) == 1:
        return [file.image()]
    animation = _Animation(file, spool)
    return [file.part(frame, partial(animation.frame, frame)) for frame in frames]


def array_images(file: Stored) -> list[LazyImage]:
    """An array is one image if it can be: (h, w), or (h, w, c) with at most 4 channels. Else a stack."""
    array = _load_array(file)
    if array.ndim not in (3, 4) or (array.ndim == 3 and array.shape[2] <= 4) or len(array) == 0:
        return [LazyImage(file.image().source, partial(_load_array, file), key=file.key)]
    return [file.part(index, partial(_read_layer, file, index)) for index in range(len(array))]


class _Pages:
    """A file kept open, since finding a page afresh means passing all those before it."""

    def __init__(self, file: Stored) -> None:
        stream = file.open()
        weakref.finalize(self, stream.close)
        self._reader = open_image(stream)
        self._lock = threading.Lock()
        self.numbers = self._reader.pages()

    def read(self, page: int) -> np.ndarray:
        with self._lock:
            return self._reader.read(page)[0]


class _Animation:
    """Each frame is drawn over the last, so frames are decoded once, in order, and kept on disk."""

    def __init__(self, file: Stored, spool: Spool) -> None:
        self._file, self._spool = file, spool
        self._frames: list[Callable[[], bytes]] = []
        self._lock = threading.Lock()

    def frame(self, number: int) -> np.ndarray:
        with self._lock:
            while len(self._frames) <= number:
                buffer = io.BytesIO()
                np.save(buffer, _read_page(self._file, len(self._frames)))
                self._frames.append(self._spool.keep(buffer.getvalue()))
        return np.load(io.BytesIO(self._frames[number]()))


_open_pages = lru_cache(OPEN_FILES)(_Pages)


def _read_page(file: Stored, page: int) -> np.ndarray:
    return _open_pages(file).read(page)


@lru_cache(OPEN_FILES)
def _load_array(file: Stored) -> np.ndarray:
    try:
        if file.read:
            return np.lib.format.read_array(file.open(), allow_pickle=False)
        return np.lib.format.open_memmap(file.name, mode="r")
    except ValueError as error:
        raise BadImage(f"not a whole NumPy array of numbers ({error})") from None


def _read_layer(file: Stored, index: int) -> np.ndarray:
    layer = _load_array(file)[index]
    channels_first = layer.ndim == 3 and layer.shape[0] <= 4 < layer.shape[2]
    return np.moveaxis(layer, 0, -1) if channels_first else layer
