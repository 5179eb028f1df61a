"""What a fork does to this package.

gRPC does not survive a fork, and a child with a copy of a window would keep its range quarantined
after the parent had released it. So a child inherits nothing that works, and is told so.
"""

import os
import threading
import weakref
from collections.abc import Callable
from typing import Any

from barlease._enums import Reason
from barlease.errors import UnsupportedError

# Held while a window's descriptor is open in this process, and over a fork.
lock = threading.RLock()
# In the child, each function is called with its key. Add to it under the lock.
inheritables: weakref.WeakKeyDictionary[Any, Callable[[Any], object]] = weakref.WeakKeyDictionary()
connected = False
# Whether this process was forked from one that had connected.
in_child = False


def check_not_in_child() -> None:
    if in_child:
        raise UnsupportedError(
            "this process was forked from one that had used barlease, and gRPC does not survive "
            "that; use multiprocessing.get_context('spawn') or 'forkserver', or fork before the "
            "first connect",
            Reason.BROKER_UNAVAILABLE,
        )


def _after_fork_in_child() -> None:
    global in_child
    lock.release()
    if connected and not in_child:
        in_child = True
        for inheritable, forget in list(inheritables.items()):
            forget(inheritable)


os.register_at_fork(
    before=lock.acquire, after_in_parent=lock.release, after_in_child=_after_fork_in_child
)
