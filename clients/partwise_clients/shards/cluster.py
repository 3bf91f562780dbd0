"""Jobs on a Dask cluster, which gives a dead worker's job to another."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError

from partwise_learner.errors import BadSettings, PartwiseError

from .job import Job, Result, learn_shard

log = logging.getLogger(__name__)

_SECONDS_TO_CONNECT = 5


def on_cluster(jobs: list[Job], scheduler: str) -> Iterator[Result]:
    """Each job's result, as it is finished."""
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
        # Not pure: the same path may hold other images than it did for an earlier run.
        futures = [client.submit(learn_shard, job, pure=False) for job in jobs]
        try:
            for future in as_completed(futures, loop=client.loop):
                yield future.result()
        except (KilledWorker, CancelledError) as error:
            raise PartwiseError(f"the cluster gave up: {error}") from None
