"""How fast images get in: python -m benchmarks.inputs DATA."""

import io
import itertools
import statistics
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

import imagezmq
import numpy as np
from PIL import Image

from benchmarks.daemon import PARTWISE, serving, state_folder
from benchmarks.timing import Row, faces, print_rows, repeated, seconds
from partwise_clients import Client
from partwise_clients.feeding import feed
from partwise_clients.sources import Source
from partwise_daemon.net.imagezmq_door import ImagezmqDoor
from partwise_daemon.server import Daemon
from partwise_learner import Learner
from partwise_learner.images import Cropping, whole_frame

SIZES = {
    "64×64": (64, 64),
    "92×112": (92, 112),
    "640×480": (640, 480),
    "1080p": (1920, 1080),
    "4K": (3840, 2160),
}
JPEGS = 1000
ROUNDS = 3


def photographs(data: Path, size: tuple[int, int], count: int) -> list[np.ndarray]:
    """Colour pictures with a sensor's noise, without which enlarged ones would decode too easily."""
    rng = np.random.default_rng(0)
    paths = sorted((data / "bottles" / "train").iterdir())[:count]
    pictures = (np.asarray(Image.open(path).convert("RGB").resize(size)) for path in paths)
    return [
        (picture + rng.integers(-6, 7, picture.shape, np.int16)).clip(0, 255).astype(np.uint8)
        for picture in pictures
    ]


def jpeg(picture: np.ndarray) -> bytes:
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def each(action: Callable[..., object], items: Iterable[object]) -> str:
    return f"{statistics.median(seconds(action, item) for item in items) * 1000:.2f} ms"


def jpeg_rows(data: Path, endpoint: str) -> list[Row]:
    def decode_alone(paths: list[Path]) -> None:
        for path in paths:
            with Image.open(path) as picture:
                picture.draft(None, (135, 76))
                picture.load()

    def run_command(folder: str) -> None:
        command = [*PARTWISE, "feed", folder, "--again", "--connect", endpoint, "--model", "jpeg"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    files = [jpeg(picture) for picture in photographs(data, SIZES["1080p"], 20)]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.jpg") for number in range(JPEGS)]
        for path, file in zip(paths, itertools.cycle(files)):
            path.write_bytes(file)
        ways: dict[str, Callable[[], object]] = {
            "decoding": lambda: decode_alone(paths),
            "partwise feed, start-up included": lambda: run_command(folder),
            "Learner.learn_many": lambda: Learner().learn_many(Source(folder)),
        }
        Learner.warm_up()
        rounds = [[seconds(way) for way in ways.values()] for _ in range(ROUNDS)]
    decoding, *others = JPEGS / np.median(rounds, axis=0)
    return [
        Row(f"1080p JPEG files, {name}", f"{rate / decoding:.0%} of decoding ({rate:.0f}/s)")
        for name, rate in zip(list(ways)[1:], others, strict=True)
    ]


def feed_rows(data: Path, endpoint: str) -> list[Row]:
    images = repeated(faces(data), 4000)
    with tempfile.TemporaryDirectory() as folder, Client(endpoint, "small") as client:
        for number, image in enumerate(images):
            Image.fromarray(image).save(f"{folder}/{number}.pgm")
        arrays, files, again = (
            len(images) / seconds(action)
            for action in (
                lambda: client.learn_many(images),
                *[lambda: list(feed(client, Source(folder)))] * 2,
            )
        )
    return [
        Row("feeding 92×112 files", f"{files / arrays:.0%} of arrays ({files:.0f}/s)"),
        Row("passing over files already learned", f"{again:.0f}/s"),
    ]


def size_rows(data: Path) -> list[Row]:
    """The daemon runs in this process, as only the sender's wait is timed."""
    rows = []
    with state_folder() as state, Daemon(state, "tcp://127.0.0.1:*") as daemon:
        server = threading.Thread(target=daemon.run)
        server.start()
        try:
            with (
                ImagezmqDoor(daemon.submit, "tcp://127.0.0.1:*", "default", Cropping()) as door,
                imagezmq.ImageSender(door.endpoint) as sender,
            ):
                for name, size in SIZES.items():
                    pictures = photographs(data, size, 5) * 6
                    files = [jpeg(picture) for picture in pictures[:5]] * 6
                    deep = [picture[..., 1].astype(np.uint16) * 16 for picture in pictures[:5]]
                    raw = each(lambda picture: sender.send_image("camera", picture), pictures)
                    packed = each(lambda file: sender.send_jpg("camera", file), files)
                    rows += [
                        Row(
                            f"{name} array to frame",
                            f"RGB {each(whole_frame, pictures)}, 16-bit {each(whole_frame, deep)}",
                        ),
                        Row(f"{name} by imagezmq, learned", f"raw {raw}, JPEG {packed}"),
                    ]
        finally:
            daemon.stop()
            server.join()
    return rows


def video_rows(data: Path) -> list[Row]:
    def rate(clip: str, frames: int, **cropping: bool) -> str:
        images = Cropping(**cropping).apply(Source(data / "video" / clip, limit=frames))
        return f"{frames / seconds(lambda: [whole_frame(image) for image in images]):.0f} frames/s"

    rate("yes.mkv", 1, faces=True)  # compiles the search
    return [
        Row("640×360 video to frames", rate("bottle-detection.mp4", 600)),
        Row("640×360 video, --objects", rate("bottle-detection.mp4", 600, objects=True)),
        Row("640×480 video, --faces", rate("yes.mkv", 30, faces=True)),
    ]


def measure(data: Path) -> list[Row]:
    with (
        state_folder() as state,
        serving(Path(state, "daemon")) as served,
    ):
        rows = jpeg_rows(data, served.endpoint) + feed_rows(data, served.endpoint)
    return rows + size_rows(data) + video_rows(data)


if __name__ == "__main__":
    print_rows(__doc__, measure)
