"""Every speed figure, in one run of about a quarter of an hour: python -m benchmarks.speed DATA."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import daemon, inputs, library, views
from benchmarks.timing import Row, print_rows, seconds

_WARM_UP = "import partwise_learner as p; p.Learner.warm_up(); p.ViewRecognizer.warm_up()"


def first_run_row() -> Row:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        time = seconds(lambda: subprocess.run([sys.executable, "-c", _WARM_UP], env=environment, check=True))
    return Row("compiling, on the first run", f"{time:.0f} s", "60 s")


def measure(data: Path) -> Iterator[Row]:
    yield from library.measure(data)
    yield from (Row(f"views, {row.measure}", f"{row.value:.2f} {row.unit}") for row in views.speed())
    yield from (row._replace(path=f"daemon: {row.path}") for row in daemon.measure(data))
    yield from inputs.measure(data)
    yield first_run_row()


if __name__ == "__main__":
    print_rows(__doc__, measure)
