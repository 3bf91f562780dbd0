"""`partwise status`: how the daemon is doing."""

import argparse
import datetime
import itertools
from typing import TYPE_CHECKING, Any

from ..model_list import print_models
from ..options import add_client_options, open_client
from ..terminal import print_json, printable

if TYPE_CHECKING:
    from partwise_daemon.wire.replies import Latency, Status


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "status",
        help="show how the daemon is doing",
        description="Show the daemon's load, storage and models. Exits with 1 if it cannot write.",
    )
    parser.add_argument("--json", action="store_true", help="print it as JSON")
    add_client_options(parser, model=False)


def run(args: argparse.Namespace) -> int:
    with open_client(args) as client:
        status = client.status()
    if args.json:
        print_json(status)
    else:
        _print_status(status, args.connect)
    return int(status.storage_error is not None)


def _print_status(status: "Status", endpoint: str) -> None:
    lines = [
        ("daemon", f"{status.version} at {endpoint}, up {datetime.timedelta(seconds=round(status.uptime))}"),
        ("load", f"{status.rate:,.0f} images a second, {status.queued:,} waiting"),
        ("latency", _describe(status.latency)),
        ("disk", f"{status.disk_bytes / 2**20:,.1f} MB, with {status.journalled:,} images in the journal"),
        ("record", _describe_record(status)),
        ("refused", ", ".join(f"{n:,} {code}" for code, n in status.rejections.items()) or "nothing"),
        *([("ERROR", status.storage_error)] if status.storage_error else []),
        *(("set aside", f"{it.source or 'an image'} of {it.model}: {it.reason}") for it in status.set_aside),
        *(("advice", f"{model.name}: {model.advice}") for model in status.models if model.advice),
    ]
    for name, text in lines:
        print(f"{name:<10}{printable(text)}")
    print()
    print_models(status.models)


def _describe_record(status: "Status") -> str:
    if not status.record_limit:
        return "off"
    used, limit = status.record_bytes / 2**20, status.record_limit // 2**20
    return f"{used:,.1f} of {limit:,} MB, for counts of verdicts and the pictures of odd images"


def _describe(latency: "Latency") -> str:
    total = sum(latency.counts)
    if not total:
        return "no images yet"

    def within(share: float) -> str:
        for bound, count in zip(latency.bounds, itertools.accumulate(latency.counts), strict=False):
            if count >= share * total:
                return f"within {bound * 1000:g} ms"
        return f"not within {latency.bounds[-1]:g} s"

    return f"half {within(0.5)}, 99% {within(0.99)}, of {total:,} images"
