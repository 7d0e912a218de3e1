"""The requests that wait for the model. Those that wait together share a batch."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context, copy_context
from typing import NamedTuple

from aligner.engine.batching import Abandoned, is_wanted
from aligner.engine.request import Request
from aligner.errors import AlignerError
from aligner.result import Alignment

Run = Callable[[Sequence[Request]], Sequence[Alignment | AlignerError]]


class _Job(NamedTuple):
    request: Request
    result: Future[Alignment]
    context: Context


class Queue:
    """One thread takes the requests in turn. No request waits for company, so one that comes alone loses no time."""

    def __init__(self, run: Run, largest_batch: int) -> None:
        self._run, self._largest_batch = run, largest_batch
        self._waiting, self._lock = deque[_Job](), threading.Lock()
        self._thread = ThreadPoolExecutor(1, "align-model")

    def submit(self, request: Request) -> Future[Alignment]:
        """Cancelling the future frees the work: at once if it waits, or within a window if it runs alone."""
        job = _Job(request, Future(), copy_context())
        with self._lock:
            self._waiting.append(job)
        job.result.add_done_callback(self._forget)
        self._thread.submit(self._take_turn)
        return job.result

    def _forget(self, result: Future[Alignment]) -> None:
        if result.cancelled():
            with self._lock:
                self._waiting = deque(job for job in self._waiting if job.result is not result)

    def _take_turn(self) -> None:
        with self._lock:
            jobs = [self._waiting.popleft() for _ in range(min(self._largest_batch, len(self._waiting)))]
        if jobs:
            self._work(jobs)

    def _work(self, jobs: list[_Job]) -> None:
        context = jobs[0].context if len(jobs) == 1 else Context()  # so that warnings reach no other client
        context.run(is_wanted.set, lambda: not all(job.result.cancelled() for job in jobs))
        outcomes: Sequence[Alignment | Exception]
        try:
            outcomes = context.run(self._run, [job.request for job in jobs])
        except Abandoned:
            return
        except Exception as error:
            if len(jobs) > 1:  # one request must not take its neighbours down with it
                for job in jobs:
                    self._work([job])
                return
            outcomes = [error]
        for job, outcome in zip(jobs, outcomes, strict=True):
            with suppress(InvalidStateError):  # it was cancelled
                if isinstance(outcome, Exception):
                    job.result.set_exception(outcome)
                else:
                    job.result.set_result(outcome)
