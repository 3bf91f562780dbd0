"""Jobs on a Dask cluster, which gives a dead worker's job to another."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from operator import getitem
from typing import Any
from urllib.parse import urlsplit

from partwise_learner import Learner
from partwise_learner.errors import BadSettings, PartwiseError

from .job import Job, Report, learn_shard
from .merging import merge_group, narrowed

log = logging.getLogger(__name__)

_SECONDS_TO_CONNECT = 5


def on_cluster(jobs: list[Job], scheduler: str) -> Iterator[Report | bytes]:
    """Each job's report as it is finished, and then the models for the last merge."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise BadSettings(
            "a cluster needs the cluster extra; in the project's folder, run: pip install '.[cluster]'"
        ) from None
    try:
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PartwiseError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            log.warning("The cluster has no workers. Waiting for one...")
        try:
            _compile_once_a_machine(client)
            reports, models = _submit(client, jobs)
            for future in as_completed(reports, loop=client.loop):
                yield future.result()
            yield from client.gather(models)
        except (KilledWorker, CancelledError) as error:
            raise PartwiseError(f"the cluster gave up: {error}") from None


def _compile_once_a_machine(client: Any) -> None:
    """A machine's workers share a cache of kernels, so one fills it before the others start."""
    workers = {urlsplit(address).hostname: address for address in client.nthreads()}.values()
    options = {"pure": False, "allow_other_workers": True}
    client.gather([client.submit(Learner.warm_up, workers=[worker], **options) for worker in workers])


def _submit(client: Any, jobs: list[Job]) -> tuple[list[Any], list[Any]]:
    """Futures of the reports and of the last models. The other models pass only from worker to worker."""
    # Not pure: the same path may hold other images than it did for an earlier run.
    results = [client.submit(learn_shard, job, pure=False) for job in jobs]
    reports, models = ([client.submit(getitem, result, item) for result in results] for item in (0, 1))
    return reports, narrowed(models, lambda groups: client.map(merge_group, groups))
