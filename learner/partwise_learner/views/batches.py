"""The ways in which a caller may hand over many views."""

from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np

from ..errors import BadInput
from ..online import Failure, several


def labelled(images: Iterable[Any], labels: Iterable[str] | str | None) -> Iterator[tuple[Any, Any]]:
    """(image, label) from pairs, or from images with one label each or for all."""
    images = several(images)
    if labels is not None and not isinstance(labels, str):
        labels = list(labels)
        if not isinstance(images, Sized):  # copied, since a camera may refill one array
            images = [image.copy() if isinstance(image, np.ndarray) else image for image in images]
        if len(labels) != len(images):
            raise BadInput(f"there are {len(images)} images but {len(labels)} labels")
        images, labels = zip(images, labels, strict=True), None
    for item in images:
        image, label = item if isinstance(item, tuple) and len(item) == 2 else (item, labels)
        if isinstance(image, Failure):
            raise BadInput(image.error)
        yield image, label
