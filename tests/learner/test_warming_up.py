"""`warm_up` leaves nothing to compile, so that no image ever waits for the compiler."""

import subprocess
import sys
from pathlib import Path

PROGRAM = """
import sys
from numba.core.dispatcher import Dispatcher
from cartons import cartons, spot
from partwise_learner import Learner, merge
from scenes import dropped
from trays import trays

def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("partwise_learner.")]
    kernels = {each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)}
    return {f"{kernel.__name__}{signature}" for kernel in kernels for signature in kernel.signatures}

Learner.warm_up()
before = signatures()
for images in (cartons(45) + cartons(1, spot), trays(45) + trays(1, without=["disc"]), dropped(45)[0]):
    learner = Learner()
    learner.learn_many(images[:-1])
    learner.mark(images[0], {"point": (50, 50)})
    learner = merge([learner, learner])
    learner.match_one(images[-1], masks=True, anomaly_map=True), learner.find(images[-1]), learner.snapshot()
print(*sorted(signatures() - before), sep="\\n")
"""


def test_no_kernel_is_compiled_after_the_warm_up():
    printed = subprocess.check_output(
        [sys.executable, "-c", PROGRAM], cwd=Path(__file__).parents[1], text=True
    )
    assert not printed.strip(), printed
