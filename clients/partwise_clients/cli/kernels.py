"""Loading the compiled kernels before a command has anything to clean up."""

import contextlib
import signal
from collections.abc import Iterator

from .progress import warn


@contextlib.contextmanager
def loading_kernels() -> Iterator[None]:
    """Say so if a kernel has to be compiled in this block, in which Ctrl-C simply ends the process.

    The compiler turns a `KeyboardInterrupt` into errors of its own, or loses it.
    """
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, _: event.Event) -> None:
            if not self.given:
                warn("Compiling the kernels for this machine, which a first run does in about a minute...")
            self.given = True

        def on_end(self, _: event.Event) -> None:
            pass

    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with event.install_listener("numba:compile", Notice()):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)


def load_kernels(*kinds: str) -> None:
    """Load, or compile, the kernels of these kinds of model."""
    from partwise_learner.online import model_class

    with loading_kernels():
        for kind in kinds:
            model_class(kind).warm_up()
