"""Faults to plant in a daemon's process. An image whose source is POISON sets them off."""

import os
import signal

from partwise_daemon.models import hosted
from partwise_daemon.store import ledger
from partwise_learner.model.category import Category

POISON = "poison.png"


def _on_poison(action):
    learn = Category.learn

    def faulty(self, image, reading):
        learn(self, image, reading)
        if image.frame.source == POISON:
            action()

    Category.learn = faulty


def die_on_poison():
    _on_poison(lambda: os.kill(os.getpid(), signal.SIGKILL))


def raise_on_poison():
    _on_poison(lambda: 1 / 0)


def checkpoint_often():
    hosted.CHECKPOINT_IMAGES = 60


def remember_three_feeds():
    ledger.MAX_FEEDS = 3
