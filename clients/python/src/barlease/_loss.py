"""What the package does when it hears that a lease is being taken away."""

from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable

from barlease._chores import log
from barlease._holding import Holding
from barlease.types import LeaseInfo

OnLost = Callable[[LeaseInfo], object]

# How long before a revocable window is cut off this process unmaps it.
_RETIRE_AHEAD = 0.02


def start_reporting(holding: Holding, on_lost: OnLost | None) -> None:
    """The last step of acquiring. Raises if the lease is lost already.

    The caller keeps `on_lost` alive. It may refer to the lease, which the monitor must not keep.
    """
    with holding.monitor.changed:
        holding.check_active()
        holding.status.on_range_lost = holding.cut_window
        holding.status.on_news = functools.partial(_hear, holding, on_lost and weakref.ref(on_lost))


def _hear(
    holding: Holding, callback: weakref.ref[OnLost] | None, now: LeaseInfo, first: bool
) -> None:
    if holding.views.get("cpu") == "revocable":
        cut = functools.partial(holding.cut_window, str(now.end_cause))
        left = (now.time_left or 0.0) if now.state == "revoking" else 0.0
        if left > _RETIRE_AHEAD:
            timer = threading.Timer(left - _RETIRE_AHEAD, cut)
            timer.daemon = True
            # With no thread to be had, the shim's own cut comes a moment later.
            with contextlib.suppress(RuntimeError):
                timer.start()
        else:
            cut()
    if first and callback and (on_lost := callback()):
        tell = functools.partial(on_lost, now)
        try:
            threading.Thread(target=tell, name="barlease-lost", daemon=True).start()
        except RuntimeError:
            # The process is at its limit of threads.
            holding.monitor.later(functools.partial(_tell_once, [tell]))


def _tell_once(untold: list[Callable[[], object]]) -> None:
    """Takes the callback out of the list, so that it runs once even if this chore is done again."""
    try:
        if untold:
            untold.pop()()
    except (Exception, SystemExit):
        log.exception("barlease: an on_lost callback has failed")
