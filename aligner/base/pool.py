"""Call an object's methods side by side, in threads or in child processes."""

import logging
import queue
import sys
import threading
from concurrent.futures import Future
from itertools import count
from typing import Any, NamedTuple

from aligner.base.child import Child, ChildDied

_log = logging.getLogger("aligner")
_STOP, _URGENT, _USUAL = range(3)


class _Call(NamedTuple):
    rank: int
    number: int
    method: str
    arguments: tuple[object, ...]
    future: Future[Any]


class Pool:
    """Runs `size` calls at once. With `in_children`, each thread hands its calls to a process of its own.

    A call whose process dies raises ChildDied, and the next gets a new one. Where none will start, the thread works.
    """

    def __init__(self, target: object, size: int, in_children: bool) -> None:
        self._target, self._in_children = target, in_children
        self._calls: queue.PriorityQueue[_Call] = queue.PriorityQueue()
        self._numbers = count()
        self._children: dict[int, Child] = {}  # by thread
        self._is_closed = False
        self._threads = [threading.Thread(target=self._work, args=(i,), daemon=True) for i in range(size)]
        for thread in self._threads:
            thread.start()

    def submit(self, method: str, *arguments: object, urgent: bool = False) -> Future[Any]:
        """Queue a call. An `urgent` one goes before all that are not."""
        return self._put(_URGENT if urgent else _USUAL, method, arguments)

    def close(self) -> None:
        """Drop the calls that wait, stop the children, and wait for the threads."""
        self._is_closed = True
        for _ in self._threads:
            self._put(_STOP, "", ())
        for child in list(self._children.values()):
            child.interrupt()
        for thread in () if sys.is_finalizing() else self._threads:  # by then they no longer run
            thread.join()

    def _put(self, rank: int, method: str, arguments: tuple[object, ...]) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put(_Call(rank, next(self._numbers), method, arguments, future))
        return future

    def _work(self, thread: int) -> None:
        try:
            self._renew_child(thread)
            while self._answer(self._calls.get(), thread):
                pass
        finally:
            self._drop_child(thread)

    def _answer(self, call: _Call, thread: int) -> bool:
        """Make the call, and tell whether to go on."""
        if call.rank == _STOP:
            return False
        try:
            if child := self._children.get(thread):
                call.future.set_result(child.call(call.method, *call.arguments))
            else:
                call.future.set_result(getattr(self._target, call.method)(*call.arguments))
        except BaseException as error:
            call.future.set_exception(error)
            if isinstance(error, ChildDied):
                self._renew_child(thread)
        return not self._is_closed

    def _renew_child(self, thread: int) -> None:
        self._drop_child(thread)
        if not self._in_children or self._is_closed:
            return
        try:
            self._children[thread] = Child()
            self._children[thread].hold(self._target)
        except Exception as error:
            _log.debug("no child process could be started, so a thread does its work", exc_info=error)
            self._drop_child(thread)

    def _drop_child(self, thread: int) -> None:
        if child := self._children.pop(thread, None):
            child.close()
