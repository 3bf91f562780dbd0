"""Loading the compiled kernels before a command has anything to clean up."""

import signal


def load_kernels(*kinds: str) -> None:
    """Load, or compile, the kernels of these kinds of model. Meanwhile Ctrl-C simply ends the process.

    The compiler turns a `KeyboardInterrupt` into errors of its own, or loses it.
    """
    from partwise_learner.online import model_class

    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    for kind in kinds:
        model_class(kind).warm_up()
    signal.signal(signal.SIGINT, handler)
