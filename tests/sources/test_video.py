"""Video files, and live streams served on loopback."""

import functools
import http.server
import itertools
import os
import sys
import threading

import numpy as np
import pytest

from daemons import free_port, wait_until
from partwise_clients.sources import Source
from partwise_clients.sources.live import public_name
from partwise_learner import BadImage, BadSettings
from partwise_learner.images import to_picture
from streams import PASSWORD, TITLE, Camera, number_of, numbered_picture, write_video

pytestmark = pytest.mark.timeout(60)
PICTURES = [numbered_picture(number) for number in range(16)]


def numbers(source):
    return [number_of(to_picture(image)) for image in source]


@pytest.mark.parametrize("name", ["clip.mp4", "a:b.MKV", "clip.avi", "clip.ts", "bare.h264"])
def test_a_video_gives_its_frames_in_order_at_the_rate_asked(tmp_path, monkeypatch, name):
    write_video(tmp_path / name, PICTURES)
    monkeypatch.chdir(tmp_path)
    assert numbers(Source(name)) == list(range(16))
    assert numbers(Source(name, fps=2.5)) == pytest.approx([0, 4, 8, 12], abs=1 if "avi" in name else 0)


def test_a_video_is_known_by_its_content(tmp_path):
    write_video(tmp_path / "clip.mp4", PICTURES[:2]).rename(tmp_path / "download")
    assert numbers(Source(tmp_path)) == [0, 1]


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "clip.avi", PICTURES[:2])
    before, after = path.read_bytes().split(TITLE.encode())
    path.write_bytes(before + TITLE.replace("e", "é").encode("latin-1") + after)
    assert numbers(Source(path)) == [0, 1]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_phones_video_comes_out_upright(tmp_path, turns):
    stored = [np.rot90(picture, -turns).copy() for picture in PICTURES[:3]]
    assert numbers(Source(write_video(tmp_path / "phone.mp4", stored, rotation=90 * turns))) == [0, 1, 2]


@pytest.mark.parametrize("name", ["cut.mkv", "cut.mp4"])
def test_a_video_cut_short_is_reported(tmp_path, name):
    path = write_video(tmp_path / name, PICTURES * 8, codec="mpeg4")
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(BadImage, match=name):
        numbers(Source(path))


@pytest.mark.parametrize("clips", [1, 3])
def test_shards_of_videos_cover_every_frame_once(tmp_path, clips):
    for number in range(clips):
        write_video(tmp_path / f"{number}.mp4", PICTURES[:4])
    shards = [[image.source for image in Source(tmp_path).shard(index, 2)] for index in range(2)]
    assert all(shards)
    assert sorted(shards[0] + shards[1]) == sorted(image.source for image in Source(tmp_path))


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    path = write_video(tmp_path / "clip.mp4", PICTURES)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(BadImage, match=r"pip install '\.\[video\]'"):
        numbers(Source(path))


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_broken_stream_is_joined_again_and_its_password_stays_secret(scheme, caplog):
    with Camera(scheme, frames=40) as camera:
        source = Source(camera.url)
        images = list(itertools.takewhile(lambda _: camera.connections < 3, source))
    assert len({number_of(to_picture(image)) for image in images}) > 2
    assert "connecting again" in caplog.text
    assert PASSWORD not in caplog.text + repr(source) + "".join(image.source for image in images)


def test_a_slow_reader_gets_the_newest_frame_and_a_count_of_the_rest():
    with Camera("http") as camera:
        source = Source(camera.url)
        images = iter(source)
        next(images)
        dropped = source.tally.dropped
        wait_until(lambda: source.tally.dropped >= dropped + 20)
        assert int(next(images).source.rpartition("#")[2]) > 20


def test_a_still_scene_is_sent_once():
    rng = np.random.default_rng(0)

    def picture(_):
        scene = numbered_picture(3 if source.tally.unchanged < 10 else 9)
        return (scene * 0.8 + rng.normal(20, 4, scene.shape)).clip(0, 255).astype(np.uint8)

    with Camera("http", picture) as camera:
        source = Source(camera.url, limit=2)
        assert numbers(source) == [3, 9]


def test_fps_thins_a_live_stream():
    with Camera("http") as camera:
        first, *_, last = (
            int(image.source.rpartition("#")[2]) for image in Source(camera.url, fps=2, limit=4)
        )
    assert last - first > 10


def test_two_cameras_take_turns():
    with Camera("http") as one, Camera("rtsp") as other:
        schemes = (image.source[:4] for image in Source([one.url, other.url]))
        assert "rtsp" in schemes and "http" in schemes and "rtsp" in schemes


def test_a_camera_that_is_off_is_waited_for(caplog):
    port, got = free_port(), []
    source = Source(f"http://admin:{PASSWORD}@127.0.0.1:{port}/", limit=1)
    reader = threading.Thread(target=lambda: got.extend(numbers(source)), daemon=True)
    reader.start()
    wait_until(lambda: "Connection refused" in caplog.text)
    with Camera("http", lambda _: PICTURES[5], port=port):
        reader.join(30)
    assert got == [5]


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_wrong_password_is_an_error_that_does_not_show_it(scheme):
    with Camera(scheme) as camera, pytest.raises(BadImage, match="401") as error:
        numbers(Source(camera.url.replace(PASSWORD, "wr0ng")))
    assert "wr0ng" not in str(error.value)


def test_a_recording_behind_a_url_is_read_once_and_whole(tmp_path):
    write_video(tmp_path / "clip.mkv", PICTURES)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        assert numbers(Source(f"http://127.0.0.1:{server.server_port}/clip.mkv")) == list(range(16))
        server.shutdown()


def test_a_missing_local_camera_is_an_error():
    with pytest.raises(BadImage, match="camera:987: "):
        numbers(Source("camera:987"))
    with pytest.raises(BadSettings, match="live"):
        Source("camera:987").shard(0, 2)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("rtsp://admin:p@ss@camera:554/main", "rtsp://camera:554"),
        ("rtsp://camera/user=admin_password=x_channel=1", "rtsp://camera"),
        ("http://camera?pwd=x", "http://camera"),
        ("rtsp://admin:pa/ss@camera/main", "rtsp://…"),
    ],
)
def test_a_streams_name_holds_no_secret(url, name):
    assert public_name(url) == name
