"""One worker's share of a source, and what comes back from it. Models travel as the bytes of a model file."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from partwise_learner import Learner
from partwise_learner.errors import BadInput
from partwise_learner.images import Frame
from partwise_learner.online import Failure, attempted
from partwise_learner.parts.rules import rules_of

from ..fitting import learn_each
from ..sources import Source
from ..sources.tally import Tally
from .dealing import Shard, deal


class Report(NamedTuple):
    """The images that shard `number` learned, could not use and left out."""

    number: int
    learned: int
    failures: list[Failure]
    tally: Tally


class Job(NamedTuple):
    """Shard `number`, with the empty model to start from, and the `paths` that its worker must see."""

    number: int
    shard: Shard
    model: bytes
    paths: list[str]


def plan(model: Learner, source: Source, count: int) -> list[Job]:
    """Deal a source out to `count` jobs that each start from the model."""
    shards = deal(source, count)
    if count > 1 and not rules_of(model.settings).recruits and not model.categories:
        model = _with_prototypes(model, source)
    paths = [str(Path(path).absolute()) for path in source.paths if Path(path).exists()]
    start = model.to_bytes()
    return [Job(number, shard, start, paths) for number, shard in enumerate(shards)]


def learn_shard(job: Job, progress: Callable[[int], None] = lambda learned: None) -> tuple[Report, bytes]:
    """Do a job, and give its model. `progress` is told after each image how many have been learned."""
    for path in job.paths:
        if not Path(path).exists():
            raise BadInput(f"a worker cannot see {path}; all must have the source under the same path")
    model, failures = Learner.from_bytes(job.model), []
    for failure in learn_each(model, job.shard.images()):
        if failure:
            failures.append(failure)
        progress(model.images)
    return Report(job.number, model.images, failures, job.shard.source.tally), model.to_bytes()


def _with_prototypes(empty: Learner, source: Source) -> Learner:
    """Name the prototypes that one stream would pick.

    The paper's networks hold only their prototypes' regions, so shards must share those for counts to add up.
    """
    settings = asdict(empty.settings)
    scout, prototypes = Learner(**settings), list[Frame]()
    for image in source:
        if isinstance(frame := attempted(scout.frame_of, image), Failure):
            continue
        scout.learn_one(frame)
        if scout.categories and scout.categories[0].finder.started > len(prototypes):
            prototypes.append(frame)
        if len(prototypes) == empty.settings.starts:
            return Learner(prototypes=prototypes, **settings)
    raise BadInput(f"the source has {len(prototypes)} distinct images for {empty.settings.starts} starts")
