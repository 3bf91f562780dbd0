"""A whole model in this process, for the commands that need more than a daemon's replies."""

import argparse
from typing import TYPE_CHECKING

from .kernels import loading_kernels
from .options import open_client

if TYPE_CHECKING:
    from partwise_learner.online import OnlineModel


def load_model(args: argparse.Namespace) -> "OnlineModel":
    """The model in --file, or else a copy of the daemon's."""
    from partwise_learner.online import OnlineModel

    with loading_kernels():
        if args.file:
            model = OnlineModel.load(args.file)
        else:
            with open_client(args) as client:
                model = OnlineModel.from_bytes(client.export())
        model.warm_up()
    return model
