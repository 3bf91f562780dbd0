"""A whole model in this process, for the commands that need more than a daemon's replies."""

import argparse
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from partwise_learner.errors import BadInput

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


@contextlib.contextmanager
def part_model_to_change(args: argparse.Namespace) -> Iterator[Any]:
    """The daemon's model, or a file's, which is written back if all goes well."""
    from partwise_daemon.wire.fingerprints import pack_model, unpack_fingerprints
    from partwise_learner.storage import read_limited, write_atomically

    if args.file:
        model = load_model(args)
        _check_kind(model.kind)
        yield model
        write_atomically(args.file, pack_model(model, unpack_fingerprints(read_limited(args.file))))
    else:
        with open_client(args) as client:
            _check_kind(client.info().kind)
            yield client


def _check_kind(kind: str) -> None:
    if kind != "parts":
        raise BadInput("this command is for part models, and this is a views model")
