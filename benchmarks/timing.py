"""What the speed benchmarks share: a clock, a stream of faces, and the table that they print."""

import argparse
import itertools
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import measures

TURN = 50  # images that each contestant takes before the next has its turn


class Row(NamedTuple):
    path: str
    measured: str


def seconds(action: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def mean_times(contestants, images) -> list[float]:
    """Each one's mean seconds an image. They take turns, so that all meet the same machine."""
    turns = [images[at : at + TURN] for at in range(0, len(images), TURN)]
    times = [[sum(seconds(each, image) for image in turn) for each in contestants] for turn in turns]
    return list(np.sum(times, axis=0) / len(images))


def ms(time: float) -> str:
    return f"{1000 * time:.2f} ms"


def faces(data: Path) -> list[np.ndarray]:
    if not (images := measures.orl(data)):
        raise SystemExit(f"no faces in {data / 'orl'}")
    return measures.shuffled(images)


def repeated(images: list[np.ndarray], count: int) -> list[np.ndarray]:
    return list(itertools.islice(itertools.cycle(images), count))


def print_rows(description: str, measure: Callable[[Path], Iterable[Row]]) -> None:
    """Be a benchmark's command: take the data folder, and print a Markdown table."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/quality.md")
    print_table(measure(parser.parse_args().data))


def print_table(rows: Iterable[Row]) -> None:
    print("| Path | Measured |\n|---|---|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()
