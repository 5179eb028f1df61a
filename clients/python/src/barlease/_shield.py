"""Keeps Ctrl-C out of the code that talks to the broker.

Python raises KeyboardInterrupt in the main thread, between any two bytecodes. That could leave a
lock of gRPC's held, a window's descriptor open, or a granted lease with no owner. So the main
thread hands such work to another, and is interrupted only where it waits for it.
"""

from __future__ import annotations

import contextlib
import functools
import os
import queue
import sys
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from barlease import _fork

P = ParamSpec("P")
T = TypeVar("T")

# How long an interrupted caller waits for its work to be undone.
_UNDO_TIMEOUT = 0.5


class _Job:
    def __init__(self, work: Callable[[], object]) -> None:
        self.work = work
        self.interrupted = False
        self.after_interrupt = _handling_interrupt()
        self.done: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()

    def run(self) -> tuple[Any, BaseException | None]:
        _current.job = self
        try:
            return self.work(), None
        except BaseException as error:
            return None, error
        finally:
            _current.job = None
            del self.work


_current = threading.local()
# The inboxes of idle workers. A second one is needed only beside an interrupted job.
_idle: list[queue.SimpleQueue[_Job]] = []
os.register_at_fork(after_in_child=_idle.clear)


def _work(inbox: queue.SimpleQueue[_Job]) -> None:
    while True:
        job = inbox.get()
        # Kept by no variable of this thread, so that a lease ends as its caller drops it.
        outcome = [job.run()]
        _idle.append(inbox)
        job.done.put(outcome.pop())
        del job


def _handling_interrupt() -> bool:
    error = sys.exc_info()[1]
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def interruptible() -> bool:
    """Whether this thread works for the main thread."""
    return getattr(_current, "job", None) is not None


def hurried() -> bool:
    """Whether this work is the clean-up after Ctrl-C, which must not need a second one."""
    job = getattr(_current, "job", None)
    return job is not None and (job.interrupted or job.after_interrupt)


def raise_if_interrupted() -> None:
    """For work that waits or can be undone: its caller no longer wants it."""
    if (job := getattr(_current, "job", None)) and job.interrupted:
        raise KeyboardInterrupt


def shielded(function: Callable[P, T]) -> Callable[P, T]:
    """The caller must hold no lock that `function` takes."""

    @functools.wraps(function)
    def hand_over(*arguments: P.args, **keywords: P.kwargs) -> T:
        inbox = _worker() if threading.current_thread() is threading.main_thread() else None
        if inbox is None:
            return function(*arguments, **keywords)
        job = _Job(functools.partial(function, *arguments, **keywords))
        try:
            inbox.put(job)
            result, error = job.done.get()
        except BaseException:
            job.interrupted = True
            with contextlib.suppress(queue.Empty):
                job.done.get(timeout=_UNDO_TIMEOUT)
            raise
        try:
            if error:
                raise error
        finally:
            # Its traceback has this frame.
            del error
        answer: T = result
        return answer

    return hand_over


def _worker() -> queue.SimpleQueue[_Job] | None:
    """Returns an idle worker's inbox, or None where no thread can run."""
    if _fork.in_child or sys.is_finalizing():
        return None
    if _idle:
        return _idle.pop()
    inbox: queue.SimpleQueue[_Job] = queue.SimpleQueue()
    try:
        threading.Thread(target=_work, args=(inbox,), name="barlease-calls", daemon=True).start()
    except RuntimeError:
        return None
    return inbox
