"""A lease's bytes in this process, and what becomes of its arrays when the lease ends."""

from __future__ import annotations

import ctypes
import threading
import weakref
from typing import Any

from barlease import _native
from barlease.v1 import descriptors_pb2 as descriptors
from barlease.v1 import resources_pb2 as nouns

# The most that is copied for the arrays that outlive a window. Each takes about 0.1 s.
MOST_KEPT_FROM_HOST = 256 << 20
MOST_KEPT_FROM_BAR = 64 << 20

_WAY_OUT = "use read and write, which raise LeaseLostError instead"

Span = tuple[int, int]


class ArrayUse:
    """Arrays hold it, so it lives for as long as any of them, and keeps `owners` alive."""

    def __init__(self, *owners: object) -> None:
        self.owners = owners


class Window(_native.CpuView):
    def __init__(
        self, mapping: descriptors.WindowMapping, fd: int, length: int, name: str, alignment: int
    ) -> None:
        self.writable = mapping.writable
        self.write_combined = mapping.write_combined
        place = mapping.mmap_offset, mapping.mmap_length, mapping.lease_offset, length
        super().__init__(fd, *place, self.writable, self.write_combined, name, alignment)
        self._name = name
        # The bytes that each living array covers.
        self._arrays: dict[weakref.ref[ArrayUse], Span] = {}
        # The places of the sides that the broker knows of.
        self.places: weakref.WeakSet[Any] = weakref.WeakSet()
        self._ending = threading.RLock()
        if mapping.enforcement == nouns.ENFORCEMENT_REVOCABLE:
            # The shim can cut the window off before this process hears of it.
            self.explain_faults(f"{name} has been cut off; {_WAY_OUT}")

    def view(self, owner: object, offset: int, length: int) -> memoryview:
        """Those bytes, in a view that keeps `owner` alive. The caller has checked the range."""
        self.explain_faults_in_child(
            f"{self._name} belongs to the process that forked this one; lease the range in a "
            "worker from multiprocessing.get_context('spawn'), or take a .copy() before the fork"
        )
        use = ArrayUse(owner, self)
        self._arrays[weakref.ref(use, self._arrays.pop)] = offset, offset + length
        exporter = (ctypes.c_ubyte * length).from_address(self.address + offset)
        exporter.use = use  # type: ignore[attr-defined]
        view = memoryview(exporter).cast("B")
        return view if self.writable else view.toreadonly()

    def unmap(self, with_lease: bool) -> None:
        """Unmaps it while the range is still this holder's, so that arrays keep their values."""
        with self._ending:
            if not self.mapped:
                return
            self.retire(lost=with_lease)
            for place in () if with_lease else list(self.places):
                place.remove()
            # Another thread's copy must neither run into a trap, nor change the kept values.
            self.await_copies()
            if spans := _merged(list(self._arrays.values())):
                most = MOST_KEPT_FROM_BAR if self.write_combined else MOST_KEPT_FROM_HOST
                if (total := sum(end - start for start, end in spans)) > most:
                    why = f"its arrays cover {total} bytes, of which at most {most} are kept"
                elif failure := self.replace_with_copy(spans):
                    why = f"its values could not be copied ({failure})"
                else:
                    return
                self.explain_faults(
                    f"{self._name} has been unmapped, and {why}; take a .copy() while it is leased"
                )
            self.replace_with_trap()

    def cut(self, cause: str) -> None:
        """Unmaps it at once, as the range is lost. Touching an array then ends the process."""
        with self._ending:
            if self.mapped:
                self.retire(lost=True)
                # The handler for SIGBUS is installed only where something can touch the trap.
                if self._arrays or self.copying:
                    why = f"was lost ({cause}), and the range may be another's"
                    self.explain_faults(f"{self._name} {why}; {_WAY_OUT}")
                self.replace_with_trap()


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        elif start < end:
            merged.append((start, end))
    return merged
