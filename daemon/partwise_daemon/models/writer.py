"""The way of an image: validate, commit in a group, prepare on any thread, then learn in order."""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, Protocol

from partwise_learner.ahead import DEPTH, Errand
from partwise_learner.errors import BadInput, PartwiseError
from partwise_learner.images.frame import Frame
from partwise_learner.online import Mapped

from ..store.commits import Committer
from ..store.ledger import PendingNumbers
from ..wire.errors import Frozen, InternalError, WrongShape
from ..wire.protocol import Find, Judge, Learn, SampleRequest
from ..wire.replies import without_map
from ..wire.samples import Sample, unpack_sample
from .activity import Activity
from .hosted import HostedModel
from .inbox import Call, Inbox, Outcome
from .recorder import Recorder
from .recovery import recover_from
from .registry import Registry

log = logging.getLogger(__name__)

_GROUP = 32  # images a commit
_GROUP_BYTES = 4 * 2**20
_LOW_WATER = 16  # the next group is admitted while these keep the writer busy


class VerdictListener(Protocol):
    """Hears of each image that is learned or matched."""

    def wants_verdicts(self, model: str) -> bool: ...

    def publish_verdicts(
        self, request: SampleRequest, sample: Sample, when: float, matches: list[Any]
    ) -> None: ...


@dataclass(slots=True, eq=False)
class _Job:
    call: Call
    request: SampleRequest
    hosted: HostedModel | None = None
    sample: Sample | None = None
    prepared: Errand | None = None
    error: PartwiseError | None = None
    duplicate: bool = False
    uses_number: bool = False
    learns: bool = False
    entry_id: int = 0


class Writer:
    """Takes images from the inbox to their answers, on the one thread that changes models.

    A scene may take a second, so it is searched on another. Only its model and its peer wait for that.
    """

    def __init__(
        self,
        registry: Registry,
        listener: VerdictListener,
        recorder: Recorder,
        activity: Activity,
        pool: Executor,
        disk: Committer,
        wake: Callable[[], None],
    ) -> None:
        self.inbox = Inbox()
        self._registry = registry
        self._listener = listener
        self._recorder = recorder
        self._activity = activity
        self._pool = pool
        self._disk = disk
        self._committing: list[_Job] = []
        self._admitted: deque[_Job] = deque()
        self._wake = wake
        self._searcher = ThreadPoolExecutor(1, "find")
        self._search: tuple[_Job, Future[Outcome]] | None = None

    @property
    def waiting(self) -> int:
        return self.inbox.count + len(self._committing) + len(self._admitted) + bool(self._search)

    @property
    def ready(self) -> bool:
        """Whether `step` has something to do."""
        return bool(self._next_job()) or self._searched or self._disk.finished or self._may_admit()

    def step(self) -> None:
        """Admit a group or answer one call: either is short, so that queries get in between."""
        if self._disk.finished:
            self._disk.settle()
        elif self._searched:
            self._end_search()
        elif self._may_admit():
            self._admit()
        elif job := self._next_job():
            self._admitted.remove(job)
            self._perform(job)

    def drain(self) -> None:
        """Learn everything that has been committed, and leave no write under way."""
        self._disk.settle()
        self._end_search()
        while self._admitted:
            self._perform(self._admitted.popleft())
            self._end_search()

    def close(self) -> None:
        self._searcher.shutdown()

    @property
    def _searched(self) -> bool:
        return self._search is not None and self._search[1].done()

    def _end_search(self) -> None:
        if self._search:
            (job, found), self._search = self._search, None
            self._answer(job, found.result())

    def _next_job(self) -> _Job | None:
        """The first whose turn it is, for its model and for its peer."""
        ahead = [self._search[0]] if self._search else []
        for job in self._admitted:
            is_behind = any(job.hosted is other.hosted or job.call.peer == other.call.peer for other in ahead)
            if not is_behind and not (self._search and isinstance(job.request, Find)):
                return job
            ahead.append(job)
        return None

    def _may_admit(self) -> bool:
        return bool(self.inbox.count) and not self._disk.busy and len(self._admitted) <= _LOW_WATER

    def _admit(self) -> None:
        numbers = PendingNumbers(self._registry.database)
        jobs: list[_Job] = []
        size = 0
        while self.inbox.count and len(jobs) < _GROUP and size < _GROUP_BYTES:
            call = self.inbox.take()
            assert isinstance(call.request, SampleRequest)
            jobs.append(job := _Job(call, call.request))
            size += call.size
            try:
                self._screen(job, numbers)
            except PartwiseError as error:
                job.error = error
        self._committing = jobs
        self._prepare_ahead()  # it changes nothing, so it overlaps the commit
        self._commit(jobs, numbers)

    def _prepare_ahead(self) -> list[Errand]:
        """Start on the next few. What is done further ahead would often be for an outdated template."""
        upcoming = islice(chain(self._admitted, self._committing), DEPTH)
        return [errand for job in upcoming if (errand := self._errand(job))]

    def _errand(self, job: _Job) -> Errand | None:
        if not job.prepared and job.hosted and job.sample and not isinstance(job.request, Find):
            label = job.request.label if job.learns and isinstance(job.request, Learn) else None
            job.prepared = Errand(self._pool, partial(job.hosted.model.prepare, job.sample, label))
        return job.prepared

    def _screen(self, job: _Job, numbers: PendingNumbers) -> None:
        request = job.request
        job.hosted = hosted = self._registry[request.model]
        if not isinstance(request, Learn):
            job.sample = _fitting_sample(request, job.call.data, hosted)
            return
        refusals = self._registry.refusals
        resent = numbers.is_resent(request)
        if resent or numbers.is_fed(request):
            job.duplicate = job.uses_number = True
            if request.result and not refusals.find(request):
                job.sample = _fitting_sample(request, job.call.data, hosted)
            if not resent:
                numbers.use(request, advance_feed=False)
            return
        if hosted.model.frozen:
            raise Frozen(f"the model {hosted.name!r} is frozen, so it only matches; unfreeze it to learn")
        try:
            refusals.check_chain(request)
            job.sample = _fitting_sample(request, job.call.data, hosted)
            job.learns = True
        except BadInput as error:
            job.error = error
            refusals.add(request, error)
        job.uses_number = True
        numbers.use(request)

    def _commit(self, jobs: list[_Job], numbers: PendingNumbers) -> None:
        learning = [(job, job.request) for job in jobs if job.learns and isinstance(job.request, Learn)]
        if numbers.empty and not learning:
            self._admitted.extend(jobs)
            self._committing = []
            return
        journal, refusals = self._registry.journal, self._registry.refusals
        refused = refusals.unsaved()

        def write() -> None:
            ids = journal.append([(request, job.call.data) for job, request in learning])
            for (job, _), entry_id in zip(learning, ids, strict=True):
                job.entry_id = entry_id
            numbers.write()
            refusals.write(refused)

        def done(error: PartwiseError | None) -> None:
            self._activity.stored(error)
            if error:
                self._withdraw(jobs, error)
            else:
                refusals.saved(refused)
            self._admitted.extend(jobs)
            self._committing = []

        self._disk.start(write, done, here=self.waiting == 1)

    def _withdraw(self, jobs: list[_Job], error: PartwiseError) -> None:
        for job in jobs:
            if job.uses_number and isinstance(job.request, Learn):
                if job.error and not job.duplicate:
                    self._registry.refusals.withdraw(job.request)
                job.error, job.learns, job.duplicate = error, False, False

    def _perform(self, job: _Job) -> None:
        request = job.request
        outcome: Outcome
        if job.duplicate and isinstance(request, Learn):
            outcome = self._registry.refusals.find(request) or job.error
            if outcome is None and job.sample:  # the first match is gone, so today's stands in
                outcome = self._match(job)
        elif job.error:
            outcome = job.error
        elif isinstance(request, Find):
            self._search = job, self._searcher.submit(self._match, job)
            self._search[1].add_done_callback(lambda _: self._wake())
            return
        else:
            outcome = self._learn(job, request) if isinstance(request, Learn) else self._match(job)
        self._answer(job, outcome)

    def _answer(self, job: _Job, outcome: Outcome) -> None:
        request = job.request
        if isinstance(outcome, PartwiseError):
            job.call.answer(outcome, job.duplicate)
            return
        matches = outcome if isinstance(outcome, list) else [] if outcome is None else [outcome]
        shown = matches if _wants_map(request) else [without_map(match) for match in matches]
        if isinstance(request, Judge):
            job.duplicate = self._recorder.is_repeat(request)
        when = time.time()  # before the reply, so that no client finds its verdict in the future
        answered = shown and not (isinstance(request, Learn) and not request.result)
        job.call.answer(shown if isinstance(request, Find) else shown[0] if answered else None, job.duplicate)
        if job.hosted and job.sample and not job.duplicate:
            verdicts = [(match, job.hosted.is_typical(match, learned=job.learns)) for match in matches]
            odd = sum(typical is False for _, typical in verdicts)
            self._activity.answered(job.hosted, job.call, learned=job.learns, odd=odd)
            self._recorder.note(job.hosted, request, job.sample, when, verdicts)
            self._listener.publish_verdicts(request, job.sample, when, shown)
            if job.learns:
                job.hosted.keep_history()

    def _prepared(self, job: _Job) -> Any:
        errand = self._errand(job)
        assert errand
        return errand.result(self._prepare_ahead())

    def _learn(self, job: _Job, request: Learn) -> Outcome:
        assert job.hosted
        outcome: Outcome
        try:
            self._registry.refusals.check_chain(request)
            answer = request.result or self._listener.wants_verdicts(request.model)
            outcome = job.hosted.learn(
                request, self._prepared(job), answer=answer, recorded=bool(self._recorder.limit)
            )
        except BadInput as error:
            self._registry.refusals.add(request, error)
            outcome = error
        except Exception as fault:
            self._disk.settle()
            return recover_from(fault, self._registry, job.entry_id, request)
        job.hosted.add_to_backlog(job.entry_id, len(job.call.data))
        return outcome

    def _match(self, job: _Job) -> Any:
        assert job.hosted and job.sample
        request = job.request
        masks = isinstance(request, Judge) and request.masks
        mapped: Mapped = _wants_map(request) or ("odd" if self._recorder.limit else False)
        try:
            if isinstance(request, Find):
                return job.hosted.find(job.sample, masks=masks, anomaly_map=mapped)
            return job.hosted.match(self._prepared(job), masks=masks, anomaly_map=mapped)
        except BadInput as error:
            return error
        except Exception as fault:
            log.exception("matching an image failed")
            return InternalError(f"matching failed: {type(fault).__name__}: {fault}")


def _wants_map(request: SampleRequest) -> bool:
    return isinstance(request, Judge) and request.anomaly_map


def _fitting_sample(request: SampleRequest, data: bytes, hosted: HostedModel) -> Sample:
    sample, model = unpack_sample(request.sample, data), hosted.model
    if isinstance(sample, Frame):
        if request.kind not in (None, model.kind):
            raise WrongShape(f"the model {hosted.name!r} learns {model.kind}, not {request.kind}")
        if model.kind == "views" and sample.shape != model.shape:
            raise WrongShape(
                f"the model {hosted.name!r} has a frame of shape {model.shape}, not {sample.shape}"
            )
    return sample
