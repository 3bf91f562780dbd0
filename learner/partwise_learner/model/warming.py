"""The kernels that need no model to run. A first run has a second process compile them into the cache."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator

import numpy as np
from numba.core import event

from ..parts.candidates import RegionGraph
from ..parts.stack import NetworkStack
from ..parts.survey import warm_up_wholes
from ..regions.segmentation import Segmentation
from ..settings import FEATURES, resolve
from .inspector import warm_up_detail

_HELPER = [sys.executable, "-P", "-c", f"from {__name__} import _help; _help()"]


@contextlib.contextmanager
def warming_the_rest() -> Iterator[None]:
    """Run these kernels after the block. If that has to compile its own, they are compiled meanwhile."""
    with contextlib.ExitStack() as stack:
        helper = _Helper(stack)
        with event.install_listener("numba:compile", helper):
            yield
        if helper.process:
            helper.process.wait()
    _warm_up()


class _Helper(event.Listener):
    """It only fills the cache, so if it fails, nothing is lost but time."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack, self._is_wanted = stack, (os.cpu_count() or 1) > 1
        self.process: subprocess.Popen[bytes] | None = None

    def on_start(self, _: event.Event) -> None:
        if self._is_wanted:
            self._is_wanted, quiet = False, subprocess.DEVNULL
            with contextlib.suppress(OSError):
                started = subprocess.Popen(_HELPER, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
                self.process = self._stack.enter_context(started)

    def on_end(self, _: event.Event) -> None:
        pass


def _help() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _warm_up()


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _warm_up() -> None:
    """In the order in which the first process comes to need them."""
    settings, gray = resolve(), np.eye(32, dtype=np.uint8)
    regions = Segmentation.of(gray, settings, None)
    stack = NetworkStack(settings, (32, 32), np.ones(len(FEATURES)))
    measured = np.zeros((len(FEATURES), len(regions.hypotheses.members)), np.float32)
    stack.learn(measured, stack.match(RegionGraph.of(regions), measured), 1.0)
    warm_up_detail()
    warm_up_wholes()
