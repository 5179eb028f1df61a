"""Says why touching an array has ended the process.

NumPy asks nobody before it loads or stores. So where an array's bytes are gone, its addresses give
SIGBUS, and the handler here prints the cause before the signal takes its course. It is written with
ctypes, so that it also serves an installation that had no C compiler.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import sys
import traceback
import weakref
from ctypes import POINTER, c_int, c_uint64, c_void_p
from typing import Any, NamedTuple

_SA_SIGINFO = 4
# The si_code of a signal from raise(), with which faulthandler hands on a fault.
_SI_TKILL = -6


class _Action(ctypes.Structure):
    """struct sigaction."""

    _fields_ = (
        ("handler", c_void_p),
        ("mask", c_uint64 * 16),
        ("flags", c_int),
        ("restorer", c_void_p),
    )


class _Signal(ctypes.Structure):
    """The start of siginfo_t."""

    _fields_ = (("number", c_int), ("errno", c_int), ("code", c_int), ("address", c_uint64))


class _Explanation(NamedTuple):
    addresses: range
    text: str


_sigaction = ctypes.CDLL(None).sigaction
_sigaction.argtypes = (c_int, POINTER(_Action), POINTER(_Action))

# By a weak reference to whatever owns the addresses, the newest last.
_explanations: dict[weakref.ref[Any], _Explanation] = {}
# The handler that this one has displaced. It gets the signals that are not about a lease.
_displaced: list[_Action] = []


def explain(owner: object, addresses: range, text: str) -> None:
    """For as long as `owner` lives, a fault at one of the addresses prints `text`."""
    _explanations[weakref.ref(owner, _explanations.pop)] = _Explanation(addresses, text)
    before = _Action()
    _sigaction(signal.SIGBUS, _OURS, before)
    if before.handler != _OURS.handler:
        _displaced[:] = [before]


def _on_fault(_: int, details: Any, __: object) -> None:
    """It must not raise, as the fault would then come again without end."""
    about = details.contents
    # The displaced handler is called only once, as it may have displaced this one in its turn.
    following = _displaced.pop() if _displaced else _Action()
    try:
        known = list(_explanations.values())
        if texts := [e.text for e in known if about.code > 0 and about.address in e.addresses]:
            following = _Action()
            stack = "".join(traceback.format_stack(sys._getframe().f_back))
            os.write(2, f"{stack}barlease: an array was touched, but {texts[-1]}\n".encode())
        elif known and about.code == _SI_TKILL:
            hint = f"barlease: this bus error may be from an array, as {known[-1].text}\n"
            os.write(2, hint.encode())
    finally:
        _sigaction(signal.SIGBUS, following, None)
        # A fault comes again by itself, and a signal that was sent does not.
        if about.code <= 0:
            signal.raise_signal(signal.SIGBUS)


_HANDLER = ctypes.CFUNCTYPE(None, c_int, POINTER(_Signal), c_void_p)(_on_fault)
_OURS = _Action(handler=ctypes.cast(_HANDLER, c_void_p), flags=_SA_SIGINFO)

# A fault in one of the package's own copies raises an exception, which takes native code.
with contextlib.suppress(ImportError):
    from barlease._native import guard_copies

    _OURS.handler = guard_copies(_OURS.handler)
