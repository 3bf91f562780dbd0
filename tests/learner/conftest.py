import pytest

from partwise_learner import Learner
from scenes import scenes


@pytest.fixture(scope="session")
def robot_bytes():
    learner = Learner()
    learner.learn_many(scenes(300))
    return learner.to_bytes()


@pytest.fixture
def robots(robot_bytes):
    """A model of 300 robots, for a test to use as it likes."""
    return Learner.from_bytes(robot_bytes)
