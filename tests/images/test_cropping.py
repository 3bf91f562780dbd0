"""Fixed crops, faces and items on a belt."""

import numpy as np
import pytest
from PIL import Image
from skimage.data import astronaut

from belts import ITEM, belt
from partwise_clients.sources import Source
from partwise_learner import BadImage, BadSettings
from partwise_learner.images import Cropping, LazyImage, to_frame


def centre(box):
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def items_cropped(footage, crop=None):
    """The number of the item in each crop, having checked that it is whole and centred."""
    images = (LazyImage(str(number), frame) for number, (frame, _) in enumerate(footage))
    items = []
    for image in Cropping(crop, objects=True).apply(images):
        distances = np.linalg.norm(np.subtract(footage[int(image.source)][1], centre(image.box)), axis=1)
        assert distances.min() < 3
        assert ITEM[1] < image.box[2] < 1.6 * ITEM[1] and ITEM[0] < image.box[3] < 1.6 * ITEM[0]
        items.append(distances.argmin())
    return items


@pytest.mark.parametrize(
    "conditions",
    [
        {},
        {"speed": 2},
        {"speed": 90, "spacing": 200},
        {"spacing": 70},
        {"start": 100},
        {"start": 100, "texture": 25},
        {"brightness": 30},
        {"brightness": 140},
        {"flicker": 0.15},
        {"moving": True, "texture": 10},
    ],
    ids=str,
)
def test_each_item_on_a_belt_is_cropped_once(conditions):
    assert items_cropped(list(belt(3, **conditions))) == [0, 1, 2]


def test_a_belt_that_is_crowded_from_the_start():
    assert sorted(items_cropped(list(belt(9, start=200, spacing=80)))) == list(range(9))


def test_items_are_sought_within_a_crop():
    assert items_cropped(list(belt(2)), crop=(100, 20, 200, 150)) == [0, 1]


def test_two_items_of_one_frame_have_two_names():
    frames = (np.vstack([frame, frame]) for frame, _ in belt(1))
    images = (LazyImage(f"clip#{number}", frame) for number, frame in enumerate(frames))
    first, second = Cropping(objects=True).apply(images)
    assert second.source == f"{first.source}@2"


def test_an_empty_belt_and_a_half_entered_item_give_nothing():
    assert items_cropped(list(belt(0, start=-300))) == []
    footage = list(belt(1, speed=3))
    for stop in range(6, 21, 2):
        assert items_cropped(footage[:stop] + [footage[stop]] * 12) == []


def test_a_belt_that_stops_gives_no_item_twice():
    footage = list(belt(2))
    assert items_cropped(footage[:15] + footage[14:15] * 100 + footage[15:]) == [0, 1]


def test_the_last_item_is_not_lost_when_the_footage_ends():
    assert items_cropped(list(belt(1))[:12]) == [0]


def test_faces_are_found_in_the_whole_pictures_pixels():
    portrait = astronaut()[:256, 100:356]
    pair = np.asarray(Image.fromarray(np.hstack([portrait, portrait[:, ::-1]])).resize((1536, 768)))
    faces = list(Cropping(faces=True).apply([LazyImage("pair.png", pair), np.zeros((300, 300)), np.eye(9)]))
    assert np.allclose([centre(face.box) for face in faces], [(372, 345), (1164, 345)], atol=30)
    assert [face.source for face in faces] == ["pair.png", "pair.png@2"]
    assert to_frame(faces[1]).source_shape == (768, 1536)


@pytest.mark.parametrize("cropping", [Cropping(faces=True), Cropping(objects=True), Cropping((0, 0, 9, 9))])
def test_a_bad_image_is_passed_on_by_name(cropping):
    [image] = cropping.apply(["missing.png"])
    with pytest.raises(BadImage, match=r"missing\.png: No such file"):
        to_frame(image)


def test_senseless_croppings_are_refused():
    with pytest.raises(BadSettings, match="not both"):
        Cropping(faces=True, objects=True)
    with pytest.raises(BadSettings, match="above 0"):
        Cropping((0, 0, 0, 10))


def test_real_bottles_are_cropped_as_they_are_put_down(data):
    crops = list(Source(data / "video" / "bottle-detection.mp4", objects=True, fps=10))
    places = [(105, 212), (320, 212), (80, 212), (546, 212)]
    assert np.allclose([centre(crop.box) for crop in crops], places, atol=15)


def test_a_real_face_is_found_in_each_frame(data):
    crops = list(Source(data / "video" / "yes.mkv", faces=True, fps=2))
    assert len({crop.source for crop in crops}) == len(crops) == 5
    assert np.allclose([centre(crop.box) for crop in crops], (290, 115), atol=25)
