"""One worker's share of a source, and what comes back from it. Models travel as the bytes of a model file."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from partwise_learner import Learner, merge
from partwise_learner.errors import BadInput
from partwise_learner.images import Frame
from partwise_learner.online import Failure
from partwise_learner.parts.rules import rules_of

from ..fitting import learn_each
from ..sources import Source
from ..sources.ahead import frame_or_failure
from ..sources.tally import Tally


class Result(NamedTuple):
    """The model of shard `number`, and the images that it learned, could not use and left out."""

    number: int
    model: bytes
    learned: int
    failures: list[Failure]
    tally: Tally


class Job(NamedTuple):
    """Shard `number`, with the empty model to start from.

    Each worker lists the source for itself. `paths` and `images` say what it must find there.
    """

    number: int
    source: Source
    model: bytes
    paths: list[str]
    images: int | None


def plan(model: Learner, source: Source, count: int) -> list[Job]:
    """Deal a source out to `count` jobs that each start from the model."""
    shards = [source.shard(number, count) for number in range(count)]
    if count > 1 and not rules_of(model.settings).recruits and not model.categories:
        model = _with_prototypes(model, source)
    paths = [path for path in map(str, shards[0].locations) if Path(path).exists()]  # type: ignore[arg-type]
    start, total = model.to_bytes(), source.total
    return [
        Job(number, shard, start, paths, None if total is None else len(range(number, total, count)))
        for number, shard in enumerate(shards)
    ]


def learn_shard(job: Job, report: Callable[[int], None] = lambda learned: None) -> Result:
    """Do a job. `report` is told after each image how many have been learned."""
    for path in job.paths:
        if not Path(path).exists():
            raise BadInput(f"a worker cannot see {path}; all must have the source under the same path")
    if job.source.total != job.images:
        raise BadInput("a worker finds another number of images in the source; is it still being written?")
    model, failures = Learner.from_bytes(job.model), []
    for failure in learn_each(model, job.source):
        if failure:
            failures.append(failure)
        report(model.images)
    return Result(job.number, model.to_bytes(), model.images, failures, job.source.tally)


def merged(results: Iterable[Result]) -> Learner:
    """The shards' models as one, whichever finished first."""
    return merge([Learner.from_bytes(result.model) for result in sorted(results)], one_source=True)


def _with_prototypes(empty: Learner, source: Source) -> Learner:
    """Name the prototypes that one stream would pick.

    The paper's networks hold only their prototypes' regions, so shards must share those for counts to add up.
    """
    settings = asdict(empty.settings)
    scout, prototypes = Learner(**settings), list[Frame]()
    for image in source:
        if isinstance(frame := frame_or_failure(image, scout.frame_of), Failure):
            continue
        scout.learn_one(frame)
        if scout.categories and scout.categories[0].finder.started > len(prototypes):
            prototypes.append(frame)
        if len(prototypes) == empty.settings.starts:
            return Learner(prototypes=prototypes, **settings)
    raise BadInput(f"the source has {len(prototypes)} distinct images for {empty.settings.starts} starts")
