"""Faults to plant in a daemon's process. An image whose source is POISON sets them off."""

import os
import signal
import time
from pathlib import Path

from partwise_daemon.models import hosted
from partwise_daemon.store import feeds, migrations, sqlite_file, taught
from partwise_learner.model.categories import Categories

POISON = "poison.png"


def _on_poison(action):
    learn = Categories.learn

    def faulty(self, picture, reading):
        learn(self, picture, reading)
        if picture.frame.source == POISON:
            action()

    Categories.learn = faulty


def die_on_poison():
    _on_poison(lambda: os.kill(os.getpid(), signal.SIGKILL))


def raise_on_poison():
    _on_poison(lambda: 1 / 0)


def search_while_the_source_exists():
    """A scene's source names a file, and its search lasts until that is deleted."""
    find = hosted.HostedModel.find

    def slow(self, scene, **extras):
        Path(scene.source).touch()
        while Path(scene.source).exists():
            time.sleep(0.01)
        return find(self, scene, **extras)

    hosted.HostedModel.find = slow


def checkpoint_often():
    hosted.CHECKPOINT_IMAGES = 60


def wait_long_for_locks():
    sqlite_file._LOCK_WAIT_MS = 3_600_000


def remember_three_feeds():
    feeds.MAX_FEEDS = 3


def remember_twenty_fingerprints():
    taught.MAX_FINGERPRINTS, taught._ROW_FINGERPRINTS = 20, 4


def die_while_upgrading():
    """After the last step's writes, which a tiny cache has spilled into the files."""
    last = max(migrations.MIGRATIONS)
    step = migrations.MIGRATIONS[last]

    def faulty(state):
        state.run("PRAGMA cache_size = 1")
        step(state)
        os.kill(os.getpid(), signal.SIGKILL)

    migrations.MIGRATIONS[last] = faulty
