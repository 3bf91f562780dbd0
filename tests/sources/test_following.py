"""Folders that are being written to."""

import io
import queue
import threading
import time

import numpy as np
import pytest
from PIL import Image

from partwise_clients.sources import Source, following
from partwise_learner import BadImage
from partwise_learner.images import to_picture
from scenes import scenes

PICTURES = scenes(3)


def follow(folder, limit):
    """A function that gives the next image to arrive."""
    arrived = queue.Queue()
    source = Source(folder, follow=True, limit=limit)
    threading.Thread(target=lambda: [arrived.put(image) for image in source], daemon=True).start()
    return lambda: arrived.get(timeout=30)


def encoded(picture, format):
    Image.fromarray(picture).save(buffer := io.BytesIO(), format)
    return buffer.getvalue()


@pytest.mark.parametrize(("format", "held_back"), [("JPEG", 500), ("PNG", 500), ("PNG", 12), ("BMP", 500)])
def test_half_a_file_is_never_read(tmp_path, format, held_back):
    whole = encoded(PICTURES[0], format)
    (tmp_path / "slow").write_bytes(whole[:-held_back])
    next_image = follow(tmp_path, 2)
    time.sleep(0.3)
    (tmp_path / "quick.png").write_bytes(encoded(PICTURES[1], "PNG"))
    assert next_image().source.endswith("quick.png")
    with (tmp_path / "slow").open("ab") as file:
        file.write(whole[-held_back:])
    assert np.array_equal(to_picture(next_image()), to_picture(whole))


def test_old_renamed_and_rewritten_files_each_come_once(tmp_path):
    (old := tmp_path / "old.png").write_bytes(encoded(PICTURES[0], "PNG"))
    (download := tmp_path / "new.png.part").write_bytes(encoded(PICTURES[1], "PNG"))
    next_image = follow(tmp_path, 3)
    images = [next_image()]
    (tmp_path / "later").mkdir()
    download.rename(tmp_path / "later" / "new.png")
    images.append(next_image())
    old.write_bytes(encoded(PICTURES[2], "PNG"))
    images.append(next_image())
    assert np.array_equal([to_picture(image) for image in images], PICTURES)


def test_a_file_that_stays_broken_is_reported_in_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr(following, "_GIVE_UP", 0.6)
    (tmp_path / "broken.png").write_bytes(encoded(PICTURES[0], "PNG")[:300])
    with pytest.raises(BadImage, match=r"broken\.png: .*truncated"):
        to_picture(follow(tmp_path, 1)())


def test_a_stack_is_read_once_it_has_settled(tmp_path, monkeypatch):
    monkeypatch.setattr(following, "_SETTLE_MANY", 0.6)
    next_image = follow(tmp_path, 3)
    np.save(tmp_path / "stack.npy", PICTURES)
    assert np.array_equal([to_picture(next_image()) for _ in PICTURES], PICTURES)
