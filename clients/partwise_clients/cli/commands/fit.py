"""`partwise fit`: learn a source into a model file, with no daemon."""

import argparse
import signal
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from partwise_learner.errors import BadInput, BadSettings

from ..advice import advising
from ..counting import Count
from ..kernels import load_kernels
from ..model_file import add_output_options, check_output, write_output
from ..options import count
from ..progress import left_out, warn
from ..settings_options import add_kind_option, add_settings_options, read_settings
from ..source_options import add_source_options, open_source

if TYPE_CHECKING:
    from partwise_learner.images import LazyImage
    from partwise_learner.online import Failure, OnlineModel

    from ...shards.job import Report
    from ...shards.local import Progress
    from ...sources import Source

_CLUSTER_SHARDS = 8  # not the cluster's size, on which the model would then depend
_MAX_SHARDS = 4096


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "fit",
        help="learn images into a model file, with no daemon",
        description="Learn images into a model file: the model that `feed` would give a daemon. Ctrl-C ends "
        "a live source, and saves. The exit status is 1 if any input could not be used.",
    )
    add_output_options(parser)
    add_kind_option(parser)
    parser.add_argument(
        "--prototype", nargs="+", action="extend", metavar="FILE", help="images to start from, one a start"
    )
    group = parser.add_argument_group(
        "scaling out", "The model depends on N, but not on where it is learned."
    )
    group.add_argument("--workers", type=count, metavar="N", help="learn N shards at once, and merge them")
    group.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help=f"learn the shards on this Dask cluster ({_CLUSTER_SHARDS} of them, unless --workers is given)",
    )
    add_settings_options(parser)
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    from partwise_learner.online import model_class

    check_output(args, *args.sources, *(args.prototype or ()))
    kind, settings = _kind(args), read_settings(args)
    shards = _shard_count(args, kind)
    if in_processes := shards > 1 and not args.scheduler:
        from ...shards.local import check_workers, prepare_workers

        check_workers(shards)
    if args.prototype:
        settings["prototypes"] = args.prototype
    load_kernels(kind)
    if in_processes:
        prepare_workers()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    model = model_class(kind)(**settings)
    source = open_source(args, model.settings.seed)
    try:
        if shards > 1 or args.scheduler:
            model, counted = _fit_shards(model, source, shards, args.scheduler)
        else:
            counted = _fit_here(model, source)
    except KeyboardInterrupt:
        warn("Interrupted; nothing was written.")
        raise
    if not model.images:
        raise BadInput(f"nothing was written. {counted.summary}")
    write_output(model, args, counted.summary)
    return 1 if counted.failed else 0


def _kind(args: argparse.Namespace) -> str:
    kind = "views" if args.label is not None or args.label_from_folder else "parts"
    if args.kind not in (None, kind):
        raise BadSettings(
            "a views model needs --label or --label-from-folder, and a part model takes neither"
        )
    if kind == "views" and args.prototype:
        raise BadSettings("only a part model has prototypes")
    return kind


def _shard_count(args: argparse.Namespace, kind: str) -> int:
    shards = args.workers if args.workers is not None else _CLUSTER_SHARDS if args.scheduler else 1
    if not 1 <= shards <= _MAX_SHARDS:
        raise BadSettings(f"--workers is from 1 to {_MAX_SHARDS}")
    if kind == "views" and (shards > 1 or args.scheduler):
        raise BadSettings("views models cannot be merged, so one process must learn them")
    return shards


def _fit_here(model: "OnlineModel", source: "Source") -> Count:
    from ...fitting import learn_each

    outcomes = learn_each(model, _until_interrupted(source) if source.live else source, live=source.live)
    if source.live:
        warn("Learning until Ctrl-C, which saves.")
        outcomes = advising(outcomes, lambda: getattr(model.snapshot(), "advice", None))
    counted = Count(lambda: left_out(source))
    counted.follow(outcomes, source.total)
    return counted


def _until_interrupted(images: Iterable["LazyImage"]) -> Iterator["LazyImage"]:
    """End at Ctrl-C or SIGTERM. From now on they break only a wait, never a learning step or the saving."""
    waiting = stopping = False

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True
        if waiting:
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    try:
        waiting = True
        for image in images:
            waiting = False
            yield image
            waiting = True
            if stopping:
                break
    except KeyboardInterrupt:
        pass
    finally:
        waiting = False


def _fit_shards(
    model: Any, source: "Source", shards: int, scheduler: str | None
) -> tuple["OnlineModel", Count]:
    from ...shards.cluster import on_cluster
    from ...shards.dealing import gather
    from ...shards.job import plan
    from ...shards.local import in_processes
    from ...shards.merging import merged

    jobs = plan(model, source, shards)
    reports: list[Report] = []
    models: list[bytes] = []
    messages = on_cluster(jobs, scheduler) if scheduler else in_processes(jobs)
    counted = Count(lambda: left_out(source))
    counted.follow(_outcomes(messages, reports, models), source.total)
    gather(source, [report.tally for report in reports])
    return merged(models), counted


def _outcomes(
    messages: Iterable["Progress | Report | bytes"], reports: list["Report"], models: list[bytes]
) -> Iterator["Failure | None"]:
    """One outcome an image, however often its shard was started. Collects the `reports` and `models`."""
    from ...shards.job import Report

    counted: Counter[int] = Counter()
    for message in messages:
        if isinstance(message, bytes):
            models.append(message)
            continue
        yield from [None] * (message.learned - counted[message.number])
        counted[message.number] = max(counted[message.number], message.learned)
        if isinstance(message, Report):
            reports.append(message)
            yield from message.failures
