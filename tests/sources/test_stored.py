"""Files, folders, archives and stacks."""

import os
import shutil
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import tifffile
from PIL import Image

from partwise_clients.shards.dealing import deal
from partwise_clients.sources import Source, stored
from partwise_clients.sources.ahead import decoded_ahead
from partwise_learner import BadSettings, Failure
from partwise_learner.images import to_frame
from partwise_learner.online import attempted
from scenes import scenes

PICTURES = scenes(12, shape=(40, 30))
FRAMES = [to_frame(picture).pixels.tobytes() for picture in PICTURES]


def read(source):
    """Each image's number among the pictures, or its error."""
    with ThreadPoolExecutor(3) as pool:
        frames = list(pool.map(partial(attempted, to_frame), source))
    return [f.error if isinstance(f, Failure) else FRAMES.index(f.pixels.tobytes()) for f in frames]


@pytest.fixture
def folder(tmp_path):
    """The pictures in natural order, among all that a real folder also holds."""
    root = tmp_path / "set [1]"
    names = [
        f"{kind}/{name}"
        for kind in ("s2", "S10")
        for name in ("1.png", "2.PNG", "3", "4.jpg", "9é.dat", "10.png")
    ]
    clutter = [".hidden.png", "s2/._1.png", "__MACOSX/s2/1.png", ".git/x.png", "s2/5.png.part"]
    for name, picture in zip(names + clutter, PICTURES * 2, strict=False):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(root / name, "PNG")
    for name in ("README.md", "LICENSE", "s2/labels.csv", "Thumbs.db"):
        (root / name).write_text("BMI,P1\n")
    return root


def test_a_folder_is_read_in_natural_order(folder):
    (folder / "s2" / "loop").symlink_to(folder)
    (folder / "latest").symlink_to(folder / "s2")
    source = Source(folder, shuffle=False)
    assert read(source) == list(range(12))
    assert source.total == 12


def test_a_link_to_another_folder_is_followed(folder):
    (folder / "s2" / "more").symlink_to(folder / "S10")
    assert read(Source(folder / "s2", shuffle=False)) == list(range(12))


def test_patterns_and_what_a_shell_makes_of_them(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert read(Source("**/*.png", shuffle=False)) == [0, 5, 6, 11]
    assert read(Source("*", shuffle=False)) == list(range(12))
    assert sorted(read(Source(["LICENSE", "README.md", "S10", "__MACOSX", "s2"]))) == list(range(12))


def test_the_seed_fixes_the_shuffle_and_the_limit_follows_it(folder):
    order = read(Source(folder))
    assert order != sorted(order) == list(range(12))
    assert order == read(Source(folder, seed=0)) != read(Source(folder, seed=1))
    assert read(Source(folder, limit=5)) == order[:5]


@pytest.mark.parametrize("format", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_equals_its_folder(folder, tmp_path, format):
    archive = shutil.make_archive(tmp_path / "packed", format, folder)
    assert read(Source(archive)) == read(Source(folder))
    labels = [image.label for image in Source(archive, shuffle=False, label_from_folder=True)]
    assert labels == ["s2"] * 6 + ["S10"] * 6


def write_stack(path):
    first, *rest = map(Image.fromarray, PICTURES)
    match path.name:
        case "colour.npy":
            np.save(path, np.stack([PICTURES] * 3, axis=3) / 255)
        case "planes.npy":
            np.save(path, np.stack([PICTURES] * 3, axis=1))
        case "gray.npy":
            np.save(path, np.asfortranarray(PICTURES))
        case "packed.npz":
            np.savez_compressed(path, PICTURES)
        case "deep.tif":
            tifffile.imwrite(path, np.array(PICTURES, np.uint16) * 16)
        case _:
            first.save(path, save_all=True, append_images=rest, lossless=True, compression="tiff_lzw")
    return path


STACKS = [
    "gray.npy",
    "colour.npy",
    "planes.npy",
    "packed.npz",
    "deep.tif",
    "a.tif",
    "a.gif",
    "a.png",
    "a.webp",
]


@pytest.mark.parametrize("name", STACKS)
def test_a_stack_equals_a_folder(folder, tmp_path, name):
    path = write_stack(tmp_path / name)
    assert read(Source(path)) == read(Source(folder))
    assert next(iter(Source(path, shuffle=False))).source.endswith("#0")


def test_an_array_of_one_picture_is_one_image(tmp_path):
    np.save(tmp_path / "a.npy", PICTURES[0])
    np.save(tmp_path / "b.npy", np.dstack([PICTURES[1]] * 3))
    assert read(Source(tmp_path, shuffle=False)) == [0, 1]


def test_a_tiffs_thumbnail_is_not_a_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "scan.tif") as file:
        file.write(PICTURES[3])
        file.write(PICTURES[3][::4, ::4], subfiletype=1)
    assert read(Source(tmp_path)) == [3]


@pytest.mark.parametrize("name", ["gray.npy", "deep.tif", "a.tif", "a.gif", "zip", "tar", "gztar"])
@pytest.mark.parametrize("share", [0.3, 0.5])
def test_a_container_cut_short_is_reported(folder, tmp_path, name, share):
    path = write_stack(tmp_path / name) if "." in name else shutil.make_archive(tmp_path / "x", name, folder)
    os.truncate(path, int(os.path.getsize(path) * share) // 512 * 512)  # noqa: PTH202
    errors = [outcome for outcome in read(Source(path)) if isinstance(outcome, str)]
    assert errors and all(error.startswith(str(path)) for error in errors)


def test_faults_take_their_turn_and_stop_nothing(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    for name in ("text.png", "notes.txt", "raw.CR2"):
        (tmp_path / name).write_text("hello")
    os.mkfifo("pipe")
    np.save("objects.npy", np.array([[print]]), allow_pickle=True)
    zipfile.ZipFile("nothing.zip", "w").close()
    causes = {
        "missing.png": "No such file",
        "empty": "no images",
        "*.jpeg": "no images",
        "text.png": "not in a format",
        "notes.txt": "not in a format",
        "raw.CR2": "does not read .CR2",
        "pipe": "not a regular file",
        "objects.npy": "array of numbers",
        "nothing.zip": "no images",
    }
    *errors, last = read(Source([*causes, folder / "s2" / "2.PNG"], shuffle=False))
    assert last == 1
    for error, (name, cause) in zip(errors, causes.items(), strict=True):
        assert error.startswith(f"{name}: ") and cause in error


def test_a_huge_member_is_refused_unread(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "MAX_MEMBER_BYTES", 100)
    [error] = read(Source(shutil.make_archive(tmp_path / "x", "zip", folder), limit=1))
    assert "over the limit" in error


def test_a_tars_hard_links_are_images_too(folder, tmp_path):
    os.link(folder / "s2" / "1.png", folder / "z.png")
    with tarfile.open(tmp_path / "linked.tar", "w") as tar:
        tar.add(folder, "set")
    assert read(Source(tmp_path / "linked.tar", shuffle=False)) == [*range(12), 0]


@pytest.mark.parametrize("limit", [None, 7])
def test_shards_share_out_every_kind_of_entry(folder, limit, monkeypatch):
    monkeypatch.chdir(folder.parent)
    np.save("stack.npy", PICTURES[:5])
    tifffile.imwrite("pages.tif", PICTURES[5:], photometric="minisblack")
    archives = [shutil.make_archive("set", kind, folder) for kind in ("zip", "tar", "gztar")]
    with tarfile.open("set.tar", "a") as tar:
        tar.add(folder / "s2/3", "s2/1.png")  # a second member of that name
    shutil.copy("set.tar", "cut.tar")
    os.truncate("cut.tar", 9000)
    shutil.copy(folder / "s2/3", os.fsdecode(b"\xff.png"))
    (folder.parent / "empty").mkdir()
    others = ["stack.npy", "pages.tif", "cut.tar", os.fsdecode(b"\xff.png"), "empty", "absent.png"]
    source = Source([folder.name, *archives, *others], limit=limit)
    order, shards = read(source), deal(source, 3)
    monkeypatch.chdir(folder)  # as a worker may be anywhere
    shares, expected = [read(shard.images()) for shard in shards], [order[n::3] for n in range(3)]
    assert str(shares).replace(f"{folder.parent}/", "") == str(expected).replace(f"{folder.parent}/", "")
    assert len(order) == 7 if limit else len(order) > 60


def test_a_shard_walks_no_folder_and_opens_only_its_own_files(folder, monkeypatch):
    source = Source(folder)
    shard, opened, real_open = deal(source, 3)[1], [], open
    with monkeypatch.context() as patch:
        patch.delattr(os, "scandir")
        patch.setattr(
            "builtins.open", lambda path, *rest, **more: opened.append(path) or real_open(path, *rest, **more)
        )
        names = [image.source for image in shard.images()]
    assert opened == names == [image.source for image in source][1::3]


def test_two_spellings_of_a_label_are_one_label_for_a_linked_file(tmp_path):
    for label in ("café", "cafe\u0301 ", "tea"):
        (tmp_path / label).mkdir()
    Image.fromarray(PICTURES[0]).save(tmp_path / "tea" / "0.png")
    for label in ("café", "cafe\u0301 "):
        (tmp_path / label / "0.png").symlink_to(tmp_path / "tea" / "0.png")
    source = Source(tmp_path, label_from_folder=True)
    assert (len(list(source)), source.tally.repeated) == (2, 1)


def test_decoding_ahead_keeps_order_labels_and_failures(tmp_path):
    for number in range(20):
        Image.fromarray(PICTURES[number % 12]).resize((600, 800)).save(tmp_path / f"{number}.jpg")
    (tmp_path / "7.jpg").write_text("")
    source = Source(tmp_path, shuffle=False, label="robot")
    frames, labels = zip(*decoded_ahead(source, to_frame), strict=True)
    assert [frame.source for frame in frames] == [image.source for image in source]
    assert [isinstance(frame, Failure) for frame in frames] == [number == 7 for number in range(20)]
    assert set(labels) == {"robot"}


@pytest.mark.parametrize(
    "options",
    [
        {"limit": -1},
        {"fps": 0},
        {"label": ""},
        {"label": " \t"},
        {"label": "a", "label_from_folder": True},
        {"follow": True},
    ],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(BadSettings):
        Source("no such folder", **options)


def test_every_real_format_is_read(data):
    frames = [attempted(to_frame, image) for image in Source(data / "formats", shuffle=False)]
    assert len(frames) == 269
    assert [frame for frame in frames if isinstance(frame, Failure)] == []
