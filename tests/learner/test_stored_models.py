"""Models that a release has written must open in every later one. Add files; never replace them."""

import lzma
from pathlib import Path

from partwise_learner import Learner, ViewRecognizer
from scenes import KITE, part_at, scenes

STORED = Path(__file__).parents[1] / "stored"


def stored(name):
    return lzma.decompress((STORED / f"{name}.model.xz").read_bytes())


def test_a_part_model_of_format_1():
    """It learned `scenes(40)`."""
    learner = Learner.from_bytes(stored("parts-1"))
    lamp = part_at(learner.snapshot(), "lamp")
    assert learner.images == 40 and learner.match_one(scenes(1, seed=1)[0]).parts[lamp].found
    assert learner.match_one(scenes(1, parts=KITE)[0]).typical is False
    assert learner.learn_many(scenes(20, seed=2)) == 20


def test_a_view_model_of_format_1():
    """It learned five scenes each of a robot and a kite."""
    recognizer = ViewRecognizer.from_bytes(stored("views-1"))
    assert recognizer.images == 10
    assert recognizer.predict_many(scenes(1) + scenes(1, parts=KITE)) == ["robot", "kite"]
    recognizer.learn_one(scenes(1, seed=1)[0], "robot")
