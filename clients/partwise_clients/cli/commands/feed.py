"""`partwise feed`: send images to the daemon to be learned."""

import argparse
import signal
from typing import TYPE_CHECKING, Any

from partwise_daemon.wire.defaults import DEFAULT_MODEL
from partwise_learner.errors import BadSettings

from ..advice import advising
from ..counting import Count
from ..options import add_client_options, open_client_for
from ..progress import left_out, warn
from ..source_options import add_source_options, open_source

if TYPE_CHECKING:
    from ...client import Client
    from ...sources import Source


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "feed",
        help="send images to the daemon to learn",
        description="Send images to the daemon to learn. Files that the model has had are passed over, "
        "so an interrupted feed resumes. The exit status is 1 if any input could not be used.",
    )
    parser.add_argument("--again", action="store_true", help="learn files even if the model has had them")
    parser.add_argument("--seed", type=int, metavar="N", help="seed of the shuffle (default: the model's)")
    add_source_options(parser)
    add_client_options(parser)


def run(args: argparse.Namespace) -> int:
    source = open_source(args)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_client_for(args, source) as client:
        seed = _check_model(client, source.labelled)
        return _feed(client, open_source(args, seed if args.seed is None else args.seed), args.again)


def _check_model(client: "Client", labelled: bool) -> int:
    """Check that the model, if there is one yet, can learn these images, and return its seed."""
    from ...feeding import info_if_any

    if not (info := info_if_any(client)):
        return 0
    if labelled and (info.images or info.name != DEFAULT_MODEL):  # an untouched default takes any kind
        client.create("views")
    if info.frozen:
        raise BadSettings(f"the model {info.name!r} is frozen: use `partwise match`, or unfreeze it")
    if info.kind == "views" and not labelled:
        raise BadSettings(f"the model {info.name!r} learns views: give --label or --label-from-folder")
    return info.settings.get("seed", 0)


def _feed(client: "Client", source: "Source", again: bool) -> int:
    from ...feeding import feed, info_if_any

    def ask_advice() -> str | None:
        info = info_if_any(client)
        return info.advice if info else None

    count = Count(lambda: left_out(source))
    outcomes = feed(client, source, again=again)
    try:
        count.follow(advising(outcomes, ask_advice) if source.live else outcomes, source.total)
    finally:
        print(count.summary, flush=True)
    if count.learned and (advice := ask_advice()):
        warn(advice)
    if count.known and not count.learned:
        print("To learn the same files once more, add --again.")
    return 1 if count.failed else 0
