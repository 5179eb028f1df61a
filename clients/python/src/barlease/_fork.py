"""What a fork does to this package.

gRPC does not survive a fork, and a child with a copy of a window would keep its range quarantined
after the parent had released it. So a child inherits nothing that works, and is told so.
"""

import contextlib
import ctypes
import os
import threading
import weakref
from typing import Protocol

from barlease.errors import UnsupportedError


class Inheritable(Protocol):
    def forget_in_child(self) -> None: ...


class Hole(ctypes.Structure):
    """Addresses whose pages a child does not inherit. `filled` says that it has reserved them."""

    _fields_ = (
        ("address", ctypes.c_void_p),
        ("length", ctypes.c_size_t),
        ("filled", ctypes.c_bool),
    )


# Held while a window's descriptor is open in this process, and over a fork.
lock = threading.RLock()
# Each is told in the child. Add to it under the lock.
inheritables: weakref.WeakSet[Inheritable] = weakref.WeakSet()
# The key is the owner of the addresses. Add to it under the lock.
holes: weakref.WeakKeyDictionary[object, Hole] = weakref.WeakKeyDictionary()
# The array of holes that the native module reads in a child.
_listed: object = None
connected = False
# Whether this process was forked from one that had connected.
in_child = False


def check_not_in_child() -> None:
    if in_child:
        raise UnsupportedError(
            "this process was forked from one that had used barlease, and gRPC does not survive "
            "that; use multiprocessing.get_context('spawn') or 'forkserver', or fork before the "
            "first connect",
            "BROKER_UNAVAILABLE",
        )


def _after_fork_in_child() -> None:
    global in_child
    lock.release()
    if connected and not in_child:
        in_child = True
        for inheritable in list(inheritables):
            inheritable.forget_in_child()


def _list_holes() -> None:
    """Any hook in the child, or Python's own allocator, could map memory into an open hole."""
    global _listed
    pointers = [ctypes.pointer(hole) for hole in holes.values()]
    listed = (ctypes.POINTER(Hole) * (len(pointers) + 1))(*pointers)
    fill_holes_in_child(ctypes.addressof(listed))
    _listed = listed


with contextlib.suppress(ImportError):
    from barlease._native import fill_holes_in_child

    # Hooks before a fork run in reverse order, so this one runs under the lock.
    os.register_at_fork(before=_list_holes)

os.register_at_fork(
    before=lock.acquire, after_in_parent=lock.release, after_in_child=_after_fork_in_child
)
