"""Turns what a caller gives to register_buffer into a descriptor for the broker."""

from __future__ import annotations

import threading
import time
from typing import Any

from barlease import _arguments, _native, errors
from barlease.types import Size

# A descriptor that is the caller's to close, the memory's size, and its device.
Exported = tuple[int, int, str]


def export(buffer: str, memory: Any, size: Size | None) -> Exported:
    """`memory` is a device pointer, or an array that has DLPack."""
    if hasattr(memory, "__dlpack__"):
        if size is not None:
            raise errors.InvalidArgumentError(
                "size goes only with a pointer; to register a part of an array, pass a slice of it"
            )
        exported = _native.export_array(_capsule_of(memory), buffer)
    else:
        length = None if size is None else _arguments.size("size", size)
        exported = _native.export_pointer(_arguments.whole("pointer", memory), length, buffer)
    if _native.needs_reclaimer():
        threading.Thread(target=_reclaim, name="barlease-reclaim", daemon=True).start()
    return exported


def _capsule_of(array: Any) -> object:
    # PyTorch exports no tensor that needs gradients, such as a parameter. This shares its memory.
    shared = array.detach() if hasattr(array, "detach") else array
    try:
        return shared.__dlpack__()
    except (BufferError, RuntimeError, TypeError) as error:
        raise errors.InvalidArgumentError(
            f"the array will not share its memory ({error}); register a plain, dense array"
        ) from error


def _reclaim() -> None:
    while _native.reclaim_lent_memory():
        time.sleep(_native.RECLAIM_INTERVAL)
