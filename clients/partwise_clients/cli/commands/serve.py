"""`partwise serve`: run the daemon."""

import argparse
import contextlib
import gc
import logging
import signal
from typing import Any

from partwise_daemon.wire.defaults import DEFAULT_ENDPOINT, DEFAULT_MODEL, DEFAULT_RECORD_MB
from partwise_learner.errors import BadSettings

from ..kernels import loading_kernels
from ..posix import require_posix
from ..settings_options import add_kind_option, add_settings_options, read_settings
from ..source_options import add_crop_options, read_cropping

log = logging.getLogger("partwise_daemon")


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "serve", help="run the daemon", description="Run the daemon until Ctrl-C or SIGTERM, which save."
    )
    parser.add_argument(
        "--state", metavar="DIR", help="where models are kept (default: `partwise` in your data folder)"
    )
    parser.add_argument(
        "--bind",
        metavar="ENDPOINT",
        default=DEFAULT_ENDPOINT,
        help="where to listen; beyond loopback it needs --keys (default: %(default)s)",
    )
    parser.add_argument("--keys", metavar="DIR", help="admit only the clients in this `partwise keys` folder")
    parser.add_argument(
        "--publish-port", type=int, metavar="PORT", help="port of the published stream (default: a free one)"
    )
    parser.add_argument("--metrics", type=int, metavar="PORT", help="serve Prometheus metrics on loopback")
    parser.add_argument(
        "--record-limit",
        type=int,
        metavar="MB",
        default=DEFAULT_RECORD_MB,
        help="room for the record of verdicts, which keeps the pictures of odd images; "
        "0 keeps no record, and deletes the one that is there (default: %(default)s)",
    )
    parser.add_argument(
        "--model",
        metavar="NAME",
        default=DEFAULT_MODEL,
        help="the model that the settings below describe, made if need be (default: %(default)s)",
    )
    add_kind_option(parser)
    add_settings_options(parser)
    door = parser.add_argument_group("imagezmq", "Images from imagezmq senders go to --model.")
    door.add_argument("--imagezmq", metavar="ENDPOINT", help="also listen here, such as tcp://127.0.0.1:5555")
    door.add_argument(
        "--imagezmq-allow",
        action="extend",
        type=lambda addresses: addresses.split(","),
        default=[],
        metavar="ADDRESS",
        help="an address or network that may send; required beyond loopback; may be repeated",
    )
    add_crop_options(parser, "cropping of imagezmq's images")


def run(args: argparse.Namespace) -> int:
    require_posix()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    log.setLevel(logging.INFO)
    settings = read_settings(args)
    if not args.imagezmq and (args.imagezmq_allow or args.crop or args.faces or args.objects):
        raise BadSettings("cropping and allowed addresses apply to --imagezmq, which was not given")

    from partwise_daemon.server import Daemon

    with contextlib.ExitStack() as stack:
        with loading_kernels():  # the state folder survives a sudden end
            daemon = Daemon(
                args.state,
                args.bind,
                keys=args.keys,
                publish_port=args.publish_port,
                record_limit=args.record_limit,
            )
        stack.enter_context(daemon)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # as yet there is nothing to save
        daemon.registry.create(args.model, args.kind, settings)
        if args.metrics is not None:
            from partwise_daemon.metrics import serving_metrics

            log.info("metrics at %s", stack.enter_context(serving_metrics(daemon.status, args.metrics)))
        stop = daemon.stop
        if args.imagezmq:
            from partwise_daemon.net.imagezmq_door import ImagezmqDoor

            cropping = read_cropping(args)
            door = ImagezmqDoor(
                daemon.submit, args.imagezmq, args.model, cropping, args.imagezmq_allow, daemon.stop
            )
            stop = door.stop  # first, so that the daemon still learns its last images
            log.info("imagezmq senders can connect to %s", stack.enter_context(door).endpoint)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop())
        log.info("state in %s", daemon.state)
        if args.record_limit:
            log.info(
                "keeping up to %d MB of odd verdicts and their pictures, for %s; --record-limit 0 keeps none",
                args.record_limit,
                "clients with a key" if args.keys else "this user alone",
            )
        gc.freeze()  # or each full collection stops the loop to search all that the compiler has loaded
        print(f"Partwise is ready on {daemon.endpoint}", flush=True)
        daemon.run()
    return 0
