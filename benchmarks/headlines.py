"""Each job beside its peers, on the same pixels: python -m benchmarks.headlines DATA."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import color, transform
from skimage import data as samples

from benchmarks import measures, peers
from benchmarks.measures import learned, pictures, shuffled
from benchmarks.timing import TURN, Row, faces, mean_times, ms, print_rows
from partwise_learner import Learner
from partwise_learner.regions import region_tree

EIGHT = ["orl", "cars/train", "motorbikes/train", "bottles/train", "necks/train", "nuts/train"]
EIGHT += ["trays/train", "wings"]


def ratio(name: str, ours: float, theirs: float) -> Row:
    return Row(name, f"{theirs / ours:.1f}× ({ms(ours)} against {ms(theirs)})")


def learning_rows(data: Path) -> Iterator[Row]:
    """The model has seen the images once, in another order. The slow peer takes fewer."""
    images = faces(data)
    learner, assembled = learned(images, 1), peers.Assembled()
    ours, flat, watershed = mean_times(
        [learner.learn_one, peers.quasi_flat_zones, peers.watershed], images * 3
    )
    yield ratio("`learn_one` against Higra's quasi-flat zones", ours, flat)
    yield ratio("… against Higra's watershed", ours, watershed)
    mean_times([assembled], images[:TURN])
    yield ratio("… against scikit-image and artlib", ours, *mean_times([assembled], images[TURN : 2 * TURN]))


def tree_rows(data: Path) -> Iterator[Row]:
    grays = [samples.camera(), color.rgb2gray(samples.astronaut()), color.rgb2gray(samples.coffee())]
    images = [(transform.resize(picture, (480, 640)) * 255).astype(np.uint8) for picture in grays] * 5
    times = mean_times([region_tree, peers.quasi_flat_zones], images)
    yield ratio("The region tree alone, 640×480, against quasi-flat zones", *times)


def map_rows(data: Path) -> Iterator[Row]:
    train, good, odd = measures.labelled(data / "necks")
    match = partial(learned(train).match_one, anomaly_map=True)
    times = mean_times([lambda image: np.asarray(match(image).anomaly_map), peers.ResNet()], (good + odd) * 2)
    yield ratio("`match_one` with its anomaly map, `necks`, against ResNet-18", *times)


def finding_rows(data: Path) -> Iterator[Row]:
    """A street keeps its size: it is laid on a picture of a room, and then repeated to fill the picture."""
    streets, find = pictures(data / "streets")[:TURN], learned(pictures(data / "cars" / "train")).find
    alone = [np.array(Image.fromarray(room).resize((640, 480))) for room in pictures(data / "rooms")[:TURN]]
    for scene, street in zip(alone, streets, strict=True):
        scene[-len(street) :, : street.shape[1]] = street
    crowded = [np.pad(street, ((0, 480), (0, 640)), "symmetric")[:480, :640].copy() for street in streets]
    for scenes in (alone, crowded):
        cars = np.mean([len(find(scene)) for scene in scenes])
        times = mean_times([find, peers.Hog()], scenes)
        yield ratio(f"`find`, 640×480, {cars:.1f} cars a picture, against HOG", *times)


def category_rows(data: Path) -> Iterator[Row]:
    """The same pictures, learned by one model of all kinds and by a model for each."""
    kinds = [
        [np.asarray(Image.fromarray(image).convert("L").resize((96, 96))) for image in shuffled(images)[:160]]
        for images in (measures.orl(data) if name == "orl" else pictures(data / name) for name in EIGHT)
    ]
    together = learned([image for kind in kinds for image in kind] * 2)
    apart = [learned(kind * 2) for kind in kinds]
    stream = shuffled([(model, image) for model, kind in zip(apart, kinds, strict=True) for image in kind], 1)
    eight, one = mean_times([lambda at: together.learn_one(at[1]), lambda at: at[0].learn_one(at[1])], stream)
    yield Row(
        f"`learn_one` with {len(together.categories)} categories, against a model for each",
        f"{eight / one:.2f} times as long ({ms(eight)} against {ms(one)})",
    )


def measure(data: Path) -> Iterator[Row]:
    Learner.warm_up()
    for rows in (learning_rows, tree_rows, map_rows, finding_rows, category_rows):
        yield from rows(data)


if __name__ == "__main__":
    print_rows(__doc__, measure)
