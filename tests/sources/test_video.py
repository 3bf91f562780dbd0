"""Video files: which frames they give."""

import os
import sys

import av
import numpy as np
import pytest

from partwise_clients.shards.dealing import deal
from partwise_clients.sources import Source
from partwise_learner import BadImage
from partwise_learner.images import to_picture
from streams import TITLE, number_of, numbered_picture, numbers, sound_ts, write_video

pytestmark = pytest.mark.timeout(60)
PICTURES = [numbered_picture(number) for number in range(16)]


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
    shards = [[image.source for image in shard.images()] for shard in deal(Source(tmp_path), 2)]
    assert all(shards)
    assert sorted(shards[0] + shards[1]) == sorted(image.source for image in Source(tmp_path))


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    path = write_video(tmp_path / "clip.mp4", PICTURES)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(BadImage, match=r"pip install '\.\[video\]'"):
        numbers(Source(path))


def frames_and_failures(source):
    frames, failures = [], []
    for image in source:
        try:
            frames.append((int(image.source.rpartition("#")[2]), number_of(to_picture(image))))
        except ValueError:
            with pytest.raises(BadImage) as error:
                to_picture(image)
            failures.append(str(error.value))
    return frames, failures


def transport_stream(path, codec):
    """The bytes of 16 noisy frames with a keyframe every 6, and where each frame begins."""
    noise = np.random.default_rng(0).integers(0, 100, (16, 96, 128, 3), np.uint8)
    options = {
        "libx264": {"sc_threshold": "0"},
        "libx265": {"x265-params": "scenecut=0:bframes=0:open-gop=0:log-level=0"},
    }.get(codec, {"sc_threshold": "1000000000"})
    write_video(
        path,
        np.maximum(PICTURES, noise),
        25,
        codec,
        gop_size=6,
        max_b_frames=0,
        bit_rate=10**6,
        options=options,
    )
    with av.open(str(path)) as container:
        return path.read_bytes(), [packet.pos for packet in container.demux() if packet.size]


@pytest.mark.parametrize("codec", ["mpeg4", "mpeg2video", "libx264", "libx265"])
def test_frames_before_the_first_keyframe_are_counted_and_left_out(tmp_path, codec):
    data, starts = transport_stream(path := tmp_path / "joined.ts", codec)
    path.write_bytes(data[: starts[0]] + data[starts[2] :])
    source = Source(path)
    assert frames_and_failures(source) == ([(number - 2, number) for number in range(6, 16)], [])
    assert source.tally.incomplete == 4


@pytest.mark.parametrize("codec", ["mpeg4", "mpeg2video", "libx264", "libx265"])
def test_damage_costs_the_frames_up_to_the_next_keyframe(tmp_path, codec):
    data, starts = transport_stream(path := tmp_path / "gap.ts", codec)
    path.write_bytes(data[: starts[8] + 188] + data[starts[8] + 3 * 188 :])
    source = Source(path)
    frames, (failure,) = frames_and_failures(source)
    assert {picture for _, picture in frames} - {7} == {*range(7), *range(12, 16)}  # 7 may be held back
    assert f"{source.tally.incomplete} frames lost to damage" in failure


def test_a_clip_without_a_keyframe_is_reported(tmp_path):
    data, starts = transport_stream(path := tmp_path / "joined.ts", "mpeg4")
    path.write_bytes(data[: starts[0]] + data[starts[1] : starts[5]])
    with pytest.raises(BadImage, match="no whole frame"):
        numbers(Source(path))


def test_a_clip_trimmed_between_keyframes_loses_nothing(tmp_path):
    frames = [av.VideoFrame.from_ndarray(picture) for picture in PICTURES]
    for number, frame in enumerate(frames):
        frame.pts = number - 3  # an edit list hides what comes before 0
    source = Source(write_video(tmp_path / "trimmed.mp4", frames, options={"sc_threshold": "0"}))
    assert numbers(source) == list(range(3, 16))
    assert source.tally.incomplete == 0


@pytest.mark.parametrize("seconds", [1, 30])
def test_video_that_begins_after_the_sound_is_found(tmp_path, seconds):
    path = write_video(tmp_path / "late.ts", PICTURES)
    path.write_bytes(sound_ts(seconds) + path.read_bytes())
    assert numbers(Source(path)) == list(range(16))


def test_sound_that_begins_late_does_no_harm(tmp_path):
    path = write_video(tmp_path / "late.ts", PICTURES * 8)
    path.write_bytes(path.read_bytes() + sound_ts(1))
    assert numbers(Source(path)) == list(range(16)) * 8


def test_recordings_joined_end_to_end_all_play(tmp_path):
    parts = [
        write_video(tmp_path / "part.ts", PICTURES * 8, muxer={"mpegts_start_pid": pid}).read_bytes()
        for pid in ("256", "256", "300")
    ]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    source, expected = Source(path), list(range(16)) * 24
    del expected[255]  # the frame before the video is renumbered
    assert numbers(source) == expected
    assert source.tally.incomplete == 1


def test_a_file_of_sound_alone_is_reported(tmp_path):
    (path := tmp_path / "radio.ts").write_bytes(sound_ts(1))
    with pytest.raises(BadImage, match="no video"):
        numbers(Source(path))


def test_the_command_counts_incomplete_frames(tmp_path, partwise):
    data, starts = transport_stream(path := tmp_path / "joined.ts", "mpeg4")
    path.write_bytes(data[: starts[0]] + data[starts[2] :])
    printed = partwise("feed", path, "--limit", 1)
    assert "4 incomplete" in printed.out + printed.err


def test_frames_that_vanish_whole_spoil_those_after_them(tmp_path):
    data, starts = transport_stream(path := tmp_path / "gap.ts", "mpeg2video")
    path.write_bytes(data[: starts[8]] + data[starts[9] :])
    frames, (_,) = frames_and_failures(Source(path))
    assert {picture for _, picture in frames} - {7} == {*range(7), *range(12, 16)}
