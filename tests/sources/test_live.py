"""Cameras and streams, served on loopback."""

import contextlib
import errno
import functools
import http.server
import itertools
import threading

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

from daemons import free_port, wait_until
from partwise_clients.shards.dealing import deal
from partwise_clients.sources import Source, channel, containers
from partwise_clients.sources.addresses import public_name
from partwise_learner import BadImage, BadSettings
from partwise_learner.images import to_picture
from streams import (
    PASSWORD,
    Camera,
    answering,
    encoded,
    mjpeg_part,
    number_of,
    numbered_picture,
    numbers,
    response,
    sound_ts,
    write_video,
)

pytestmark = pytest.mark.timeout(60)
PICTURES = [numbered_picture(number) for number in range(16)]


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
        deal(Source("camera:987"), 2)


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


def noisy_jpeg(number):
    noise = np.random.default_rng(number).integers(0, 100, (96, 128, 3), np.uint8)
    return encoded(np.maximum(PICTURES[number], noise))


@pytest.mark.parametrize(
    "halved",
    [
        lambda jpeg: mjpeg_part(jpeg[:2000]),
        lambda jpeg: mjpeg_part(jpeg[:2000] + jpeg[-2:]),
        lambda jpeg: mjpeg_part(jpeg[:2000].ljust(2 * len(jpeg), b"\0")),
        lambda jpeg: mjpeg_part(jpeg)[:2000],
    ],
    ids=["short", "closed early", "unfilled", "hung up"],
)
def test_half_an_mjpeg_frame_is_counted_and_left_out(halved):
    first, second = mjpeg_part(noisy_jpeg(1)) + halved(noisy_jpeg(2)), mjpeg_part(noisy_jpeg(3)) * 2
    with answering(response(first, length=False), response(second, length=False)) as url:
        source = Source(url, limit=2)
        assert numbers(source) == [1, 3]
    assert source.tally.incomplete == 1


@pytest.mark.parametrize("length", [None, False])
@pytest.mark.parametrize(
    ("path", "kind"),
    [
        *[(path, "JPEG") for path in ("snap.cgi", "snap.jpg", "a%20d.JPEG", "get?file=a.jpg", "snap.mjpg")],
        *[(f"snap.{kind.lower()}", kind) for kind in ("PNG", "BMP", "WEBP", "GIF")],
        ("snap.jpg", "PNG"),
    ],
)
def test_a_snapshot_is_polled_whatever_its_ending(path, kind, length, caplog):
    with answering(*(response(encoded(picture, kind), length=length) for picture in PICTURES[:3])) as url:
        assert numbers(Source(f"{url}/{path}", limit=3, fps=20)) == [0, 1, 2]
    assert not caplog.text


def test_half_a_snapshot_is_counted_and_left_out():
    half = response(noisy_jpeg(1)[:2000], length=len(noisy_jpeg(1)))
    with answering(half, response(noisy_jpeg(2))) as url:
        source = Source(f"{url}/snap.jpg", limit=1)
        assert numbers(source) == [2]
    assert source.tally.incomplete == 1


def test_a_snapshot_is_turned_by_its_exif():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 2  # mirrored
    with answering(response(encoded(PICTURES[3], exif=exif))) as url:
        assert numbers(Source(f"{url}/snap.jpg", limit=1)) == [12]


@pytest.mark.parametrize(
    "failure",
    [
        *(response(status=status) for status in (503, 500, 429, 408)),
        response(),
        b"",
        response(sound_ts(1), length=False),
    ],
    ids=["503", "500", "429", "408", "empty", "hung up", "no video yet"],
)
def test_a_passing_failure_at_first_contact_is_waited_out(failure, caplog, monkeypatch):
    monkeypatch.setattr(channel, "_LONGEST_WAIT", 0.01)
    with answering(failure, failure, response(encoded(PICTURES[5]))) as url:
        assert numbers(Source(url, limit=1)) == [5]
    assert caplog.text.count("connecting again") == 1


@pytest.mark.parametrize(
    ("answer", "cause"), [(response(status=404), "404"), (response(b"<html>Log in</html>"), "Invalid data")]
)
def test_a_wrong_path_is_an_error(answer, cause):
    with answering(answer) as url, pytest.raises(BadImage, match=cause):
        numbers(Source(url))


def test_a_live_stream_outlasts_sound_that_begins_late(tmp_path):
    first = write_video(tmp_path / "a.ts", [PICTURES[1]] * 100).read_bytes() + sound_ts(1)
    second = write_video(tmp_path / "b.ts", [PICTURES[2]] * 20).read_bytes()
    with answering(response(first, length=False), response(second, length=False)) as url:
        assert numbers(Source(url, limit=2)) == [1, 2]


class HesitantCamera(contextlib.AbstractContextManager):
    """Plays a file as macOS does a camera, with EAGAIN before each frame, and only that after the last."""

    duration = None

    def __init__(self, path):
        self._container = av.open(str(path))
        self.format, self.streams = self._container.format, self._container.streams
        self._ready = []
        self._packets = self._container.demux()

    def demux(self):
        yield from self._ready
        self._ready = list(itertools.islice(self._packets, 1))
        raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    def __exit__(self, *exception):
        self._container.close()


def test_a_camera_with_no_frame_ready_is_asked_again_until_it_has_been_silent(tmp_path, monkeypatch, caplog):
    paths = (write_video(tmp_path / f"{n}.avi", [PICTURES[n]] * 5, codec="mpeg4") for n in range(16))
    monkeypatch.setattr(channel, "connect", lambda _: HesitantCamera(next(paths)))
    monkeypatch.setattr(containers, "SILENCE", 1)
    first, second = Source("camera:0", limit=2)
    assert numbers([first, second]) == [0, 1]
    assert int(second.source.rpartition("#")[2]) >= 5
    assert "no video for 1 s" in caplog.text


def test_a_playlist_is_followed(tmp_path):
    segment = write_video(tmp_path / "0.ts", PICTURES).read_bytes()
    playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.6,\n0.ts\n#EXT-X-ENDLIST\n"
    with answering(response(playlist), response(segment)) as url:
        assert numbers(Source(f"{url}/list.m3u8")) == list(range(16))
