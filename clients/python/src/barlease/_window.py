"""A lease's bytes in this process, and fenced copies to and from them."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import mmap
import os
import warnings
from typing import TYPE_CHECKING

from barlease import _fork, errors
from barlease.v1 import descriptors_pb2 as descriptors

if TYPE_CHECKING:
    from typing_extensions import Buffer

try:
    from barlease._native import load, store

    NATIVE = True
except ImportError:
    from barlease._portable import load, store

    NATIVE = False

# The modes of `load` and `store`: as memcpy; whole words in ascending order; the same, streamed.
PLAIN, WORDS, COMBINED = range(3)

_MAP_FIXED = 0x10
_MAP_NORESERVE = 0x4000
_MAP_FIXED_NOREPLACE = 0x100000
_ANONYMOUS = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
_READ_WRITE = mmap.PROT_READ | mmap.PROT_WRITE

_mmap = ctypes.CDLL(None, use_errno=True).mmap
_mmap.restype = ctypes.c_void_p
_mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64)


class Pages:
    """A shared mapping that can be taken away under its users, and that no forked child inherits.

    The addresses belong to an anonymous `mmap` object, which lives for as long as any view of it.
    The file is mapped over that, and `retire` puts anonymous pages back.
    """

    def __init__(self, fd: int, offset: int, length: int, writable: bool) -> None:
        self.length = length
        self._live = False
        with _fork.lock:
            try:
                self._space = mmap.mmap(-1, length, _ANONYMOUS)
                self.address = ctypes.addressof(ctypes.c_char.from_buffer(self._space))
                protection = _READ_WRITE if writable else mmap.PROT_READ
                if not self._map(protection, mmap.MAP_SHARED | _MAP_FIXED, fd, offset):
                    code = ctypes.get_errno()
                    # A failed mmap may have left a hole, which is no longer ours to unmap.
                    _abandoned.append(self._space)
                    raise OSError(code, os.strerror(code))
                self._space.madvise(mmap.MADV_DONTFORK)
            except OSError as error:
                if error.errno == errno.ESTALE:
                    raise errors.LeaseLostError(
                        "the lease has just been revoked; acquire the range again"
                    ) from None
                raise errors.Error(
                    f"cannot map {length} bytes: {error.strerror}; see `ulimit -v` and "
                    "vm.max_map_count"
                ) from None
            self.bytes = memoryview(self._space)
            self._live = True
            _fork.inheritables.add(self)

    def retire(self) -> None:
        with _fork.lock:
            if self._live and not self._map(_READ_WRITE, _ANONYMOUS | _MAP_FIXED):
                raise errors.Error(
                    f"cannot unmap a window: {os.strerror(ctypes.get_errno())}; see "
                    "vm.max_map_count and vm.overcommit_memory"
                )
            self._live = False

    def forget_in_child(self) -> None:
        # The child has a hole here, unless something has taken it already.
        if self._live and not self._map(_READ_WRITE, _ANONYMOUS | _MAP_FIXED_NOREPLACE):
            _abandoned.append(self._space)
        self._live = False

    def _map(self, protection: int, flags: int, fd: int = -1, offset: int = 0) -> bool:
        return bool(_mmap(self.address, self.length, protection, flags, fd, offset) == self.address)


_abandoned: list[mmap.mmap] = []


class Window:
    """Exactly a lease's bytes. Callers check their ranges and rights."""

    def __init__(self, mapping: descriptors.WindowMapping, fd: int, length: int) -> None:
        self._pages = Pages(fd, mapping.mmap_offset, mapping.mmap_length, mapping.writable)
        self.address = self._pages.address + mapping.lease_offset
        self.bytes = self._pages.bytes[mapping.lease_offset :][:length]
        self.writable = mapping.writable
        self.write_combined = mapping.write_combined
        self.mode = COMBINED if self.write_combined else PLAIN
        self._word_mode = COMBINED if self.write_combined else WORDS
        self._scrap = bytearray(1)
        if self.write_combined and not NATIVE:
            warnings.warn(
                "barlease was installed with no C compiler or Python headers, so it reaches GPU "
                "memory slowly; install gcc and python3-dev, and then barlease again",
                errors.PerformanceWarning,
                stacklevel=1,
            )

    def view(self, owner: object) -> memoryview:
        """The bytes, in a view that keeps `owner` alive."""
        exporter = (ctypes.c_ubyte * len(self.bytes)).from_buffer(self.bytes)
        exporter.owner = owner  # type: ignore[attr-defined]
        view = memoryview(exporter).cast("B")
        return view if self.writable else view.toreadonly()

    def write(self, offset: int, data: Buffer) -> None:
        store(self.bytes, offset, data, self.mode)

    def read(self, offset: int, out: Buffer) -> None:
        load(self.bytes, offset, out, self.mode)

    def store_words(self, offset: int, words: Buffer) -> None:
        store(self.bytes, offset, words, self._word_mode)

    def load_words(self, offset: int, length: int) -> bytearray:
        words = bytearray(length)
        load(self.bytes, offset, words, self._word_mode)
        return words

    def store_word(self, offset: int, word: int) -> None:
        store(self.bytes, offset, word.to_bytes(8, "little"), self._word_mode)

    def load_word(self, offset: int) -> int:
        return int.from_bytes(self.load_words(offset, 8), "little")

    def flush(self) -> None:
        """Returns once this thread's stores have arrived: on PCIe a read does not pass them."""
        if self.write_combined:
            load(self.bytes, 0, self._scrap, WORDS)

    def retire(self) -> None:
        # The next holder must not see this one's stores arrive late. The kernel makes the load, as
        # it fails where ours would give SIGBUS: the window may have been revoked.
        if self.write_combined and self.writable:
            with contextlib.suppress(OSError), contextlib.ExitStack() as closing:
                ends = os.pipe()
                for end in ends:
                    closing.callback(os.close, end)
                os.write(ends[1], self.bytes[:1])
        self._pages.retire()
