"""A stored image is learned once, by whatever path and whichever feeder it comes."""

import io
import os
import re
import sqlite3
import subprocess
import sys
import tarfile
import zipfile
from contextlib import closing
from hashlib import blake2b, sha256
from pathlib import Path

import pytest
from PIL import Image

from daemons import wait_until
from partwise_clients.feeding import fingerprint
from partwise_clients.sources import Source, following
from partwise_learner import Learner
from partwise_learner.images import LazyImage
from scenes import scenes

ROBOTS = scenes(30)


def save(folder, numbers):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in numbers:
        Image.fromarray(ROBOTS[number]).save(f"{folder}/{number}.png")


def pack(path, members, mode):
    """Members all have one size and one time, so that only their content tells them apart."""
    for name, number in members.items():
        Image.fromarray(ROBOTS[number]).save(buffer := io.BytesIO(), "BMP")
        if path.endswith("zip"):
            with zipfile.ZipFile(path, mode) as archive:
                archive.writestr(zipfile.ZipInfo(name), buffer.getvalue())
        else:
            with tarfile.open(path, mode) as archive:
                (info := tarfile.TarInfo(name)).size = buffer.tell()
                archive.addfile(info, io.BytesIO(buffer.getvalue()))
        mode = "a"


def learned(printed):
    return int(re.search(r"Learned (\d+) image", printed)[1])


def test_overlapping_sources(partwise, client):
    save("all/robots", range(4))
    save("all", [4])
    Path("link").symlink_to("all/robots")
    Path("latest.png").symlink_to("all/4.png")
    sources = ["all/robots", "all/robots", "all", "link", "latest.png", "all/../all/*.png"]
    assert "Learned 5 images" in (printed := partwise("feed", *sources, "--again").out)
    assert "14 named more than once" in printed
    assert [learned(partwise("feed", source).out) for source in sources] == [0] * 6
    assert client.info().images == 5
    assert len(partwise("match", *sources, "--json").out.splitlines()) == 5
    partwise("fit", *sources, "-o", "model")
    assert Learner.load("model").images == 5


def test_a_link_may_give_a_file_a_second_label(partwise):
    save("toys", [0])
    Path("robots").symlink_to("toys")
    assert learned(partwise("feed", "toys", "robots", "--label-from-folder").out) == 2
    assert learned(partwise("feed", "toys", "--label", "robots ").out) == 0


def test_a_link_that_is_pointed_elsewhere(partwise):
    for number, day in enumerate(["monday", "tuesday"]):
        save(day, [number])
        Path("today").unlink(missing_ok=True)
        Path("today").symlink_to(day)
        assert learned(partwise("feed", "today").out) == 1
    assert learned(partwise("feed", "monday", "tuesday").out) == 0


@pytest.mark.parametrize("name", ["set.zip", "set.tar"])
def test_of_a_changed_archive_only_the_new_members_are_learned(partwise, name):
    pack(name, {"a.bmp": 0, "b.bmp": 1}, "w")
    assert learned(partwise("feed", name).out) == 2
    pack(name, {"c.bmp": 2}, "a")
    assert learned(partwise("feed", name).out) == 1
    pack(name, {"c.bmp": 2, "b.bmp": 3, "a.bmp": 0}, "w")
    assert learned(partwise("feed", name).out) == 1


def test_a_followed_source_gives_each_image_once(tmp_path, monkeypatch):
    monkeypatch.setattr(following, "_SETTLE_MANY", 0.4)
    pack(archive := str(tmp_path / "set.zip"), {"a.bmp": 0, "b.bmp": 1}, "w")
    images = iter(Source([tmp_path, f"{tmp_path}/."], follow=True, shuffle=False))
    names = [next(images).source, next(images).source]
    pack(archive, {"c.bmp": 2}, "a")
    assert [Path(name).name for name in (*names, next(images).source)] == ["a.bmp", "b.bmp", "c.bmp"]


def test_two_followers_share_a_folder_and_each_reports_its_part(partwise, client):
    Path("robots").mkdir()
    command = [sys.executable, "-m", "partwise_clients", "feed", "robots", "--follow", "--limit", "30"]
    feeders = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    try:
        save("robots", [0])
        wait_until(lambda: client.info().images)
        save("robots", range(1, 30))
        counts = [learned(feeder.communicate(timeout=60)[0]) for feeder in feeders]
    finally:
        for feeder in feeders:
            feeder.kill()
    assert sum(counts) == client.info().images == 30


def test_a_backup_knows_what_it_was_taught(partwise, client):
    save("robots", range(5))
    partwise("feed", "robots")
    partwise("models", "export", "default", "backup")
    save("robots", range(5, 8))
    partwise("feed", "robots")
    partwise("models", "import", "default", "backup", "--replace")
    assert learned(partwise("feed", "robots").out) == 3
    assert client.info().images == 8


def test_fingerprints_keep_their_values(tmp_path):
    """Stored models hold them, so a change here would make every user's files new."""
    assert fingerprint(LazyImage("a", b"", box=(1, 2, 3, 4), key="/é\udcff.png|5|6")) == 0x893CE07791F42826
    root = tmp_path.resolve()
    save(root, [0])
    os.utime(root / "0.png", ns=(7, 7))
    for name in ("set.tar", "set.zip"):
        pack(str(root / name), {"a.bmp": 0}, "w")
    with zipfile.ZipFile(root / "set.zip") as archive:
        [member] = archive.infolist()
    assert [image.key for image in Source(root, shuffle=False)] == [
        f"{root}/0.png|{(root / '0.png').stat().st_size}|7",
        f"{root}/set.tar/a.bmp|{member.file_size}|0|{member.CRC}",
        f"{root}/set.zip/a.bmp|{member.file_size}|{member.CRC}",
    ]


@pytest.fixture
def fed_by_0_1_0(partwise, client, tmp_path):
    """What `feed robots --in-order` left when stopped after four of five images. Gives its record's path."""
    save("robots", range(2))
    save("elsewhere", [2])
    Path("robots/2.png").symlink_to("../elsewhere/2.png")
    pack("robots/set.zip", {"a.bmp": 3, "b.bmp": 4}, "w")
    files = [(f"{n}.png", "") for n in range(3)] + [("set.zip", "/a.bmp"), ("set.zip", "/b.bmp")]
    folder = Path("robots").resolve()
    keys = [
        f"{folder / name}|{(folder / name).stat().st_size}|{(folder / name).stat().st_mtime_ns}{member}"
        for name, member in files
    ]
    treatment = "(None, False, False, None, False)"
    feed = sha256(ascii((treatment, None, (0, 1), [(key, key) for key in keys])).encode()).digest()[:16]
    list(client.stream(ROBOTS[:4], feed=client.open_feed(feed.hex())))
    (record := tmp_path / ".state/partwise/fed.sqlite").parent.mkdir(parents=True)
    with closing(sqlite3.connect(record, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("CREATE TABLE places (image BLOB, feed BLOB, place INTEGER, UNIQUE (image, feed))")
        for place, key in enumerate(keys, 1):
            image = blake2b(ascii((("default", treatment), key)).encode(), digest_size=12).digest()
            database.execute("INSERT INTO places VALUES (?, ?, ?)", (image, feed, place))
    return record


def test_what_0_1_0_fed_is_known_by_its_record_and_then_without(partwise, fed_by_0_1_0):
    save("robots", [5])
    assert learned(partwise("feed", "robots").out) == 2
    fed_by_0_1_0.unlink()
    pack("robots/set.zip", {"c.bmp": 6}, "a")
    assert learned(partwise("feed", "robots").out) == 1


@pytest.mark.parametrize("damage", [Path.unlink, lambda record: record.write_text("no database" * 99)])
def test_an_unchanged_source_of_0_1_0_needs_no_record(partwise, fed_by_0_1_0, damage):
    damage(fed_by_0_1_0)
    assert learned(partwise("feed", "robots", "--in-order").out) == 1
