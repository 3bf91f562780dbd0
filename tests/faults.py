"""Faults to plant in a daemon's process. An image whose source is POISON sets them off."""

import os
import signal

from partwise_daemon import hosted
from partwise_learner import Learner

POISON = "poison.png"


def _on_poison(action):
    learn = Learner.learn

    def faulty(self, prepared):
        match = learn(self, prepared)
        if match.source == POISON:
            action()
        return match

    Learner.learn = faulty


def die_on_poison():
    _on_poison(lambda: os.kill(os.getpid(), signal.SIGKILL))


def raise_on_poison():
    _on_poison(lambda: 1 / 0)


def checkpoint_often():
    hosted.CHECKPOINT_IMAGES = 60
