"""The search for faces."""

import csv

import numpy as np
from PIL import Image
from skimage.data import astronaut

from partwise_learner.images import faces, to_picture

PORTRAIT = np.array(Image.fromarray(astronaut()[40:200, 140:310]).convert("L").resize((44, 41)))


def stages_passed(window, cascade):
    """The slow and obvious way."""
    votes = []
    for (x, y, width, height), values in zip(cascade.blocks, cascade.values, strict=True):
        sums = window[y : y + 3 * height, x : x + 3 * width].reshape(3, height, 3, width).sum(axis=(1, 3))
        votes.append(values[np.packbits(sums.ravel()[[0, 1, 2, 5, 8, 7, 6, 3]] >= sums[1, 1])[0]])
    passed = [sum(stage) for stage in np.split(votes, cascade.ends[:-1])] >= cascade.thresholds
    return np.cumprod(passed).sum()


def test_the_kernel_passes_the_windows_that_the_cascade_does():
    cascade, windows = faces._cascade(), np.lib.stride_tricks.sliding_window_view(PORTRAIT, (24, 24))
    stages = np.array([[stages_passed(window, cascade) for window in row] for row in windows])
    hopeful = 2 * np.argwhere(stages[::2, ::2] >= faces._HOPEFUL)
    expected = [
        row * (PORTRAIT.shape[1] + 1) + column
        for row, column in np.argwhere(stages == len(cascade.ends))
        if (abs(hopeful - (row, column)).max(axis=1) <= 1).any()
    ]
    assert expected and faces._search(PORTRAIT, cascade).tolist() == expected


def test_each_face_of_a_crowd_is_found_once():
    boxes = faces.find_faces(np.tile(PORTRAIT, (9, 9)))
    cells = {((x + width // 2) // 44, (y + height // 2) // 41) for x, y, width, height in boxes}
    assert len(boxes) == len(cells) == 81


def test_pictures_as_small_as_a_face_or_smaller():
    assert [faces.find_faces(np.zeros(shape, np.uint8)) for shape in [(1, 1), (24, 24), (23, 900)]] == [
        []
    ] * 3


def test_heads_are_found_in_rooms(data):
    with (data / "rooms" / "boxes.csv").open() as file:
        heads = {name: np.array(box, float) for name, *box in list(csv.reader(file))[1::3]}
    found = others = 0
    for name, head in heads.items():
        boxes = np.reshape(faces.find_faces(to_picture(data / "rooms" / name)), (-1, 4))
        near = abs(boxes[:, :2] + boxes[:, 2:] / 2 - head[:2] - head[2:] / 2) < head[2:] / 4
        found, others = found + near.all(axis=1).any(), others + (~near.all(axis=1)).sum()
    assert found > 0.96 * len(heads) and others < 0.15 * len(heads)
