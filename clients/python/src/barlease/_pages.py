"""A mapping that can be replaced under its users."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import functools
import mmap
import os
from collections.abc import Callable
from ctypes import c_int, c_size_t, c_void_p

from barlease import _faults, _fork, errors

_MAP_FIXED = 0x10
_MAP_NORESERVE = 0x4000
_MAP_FIXED_NOREPLACE = 0x100000
_MREMAP_TO_ADDRESS = 3
_ANONYMOUS = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
_READ_WRITE = mmap.PROT_READ | mmap.PROT_WRITE
_FAILED = c_void_p(-1).value

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = _libc.mremap.restype = c_void_p
_libc.mmap.argtypes = (c_void_p, c_size_t, c_int, c_int, c_int, ctypes.c_int64)
_libc.mremap.argtypes = (c_void_p, c_size_t, c_size_t, c_int, c_void_p)
_libc.munmap.argtypes = (c_void_p, c_size_t)


@functools.cache
def _empty_file() -> int:
    """Every page of a mapping of it gives SIGBUS."""
    return os.memfd_create("barlease-lease-has-ended")


class Pages:
    """A shared mapping that can be taken away under its users, and that no forked child inherits.

    The addresses belong to an anonymous `mmap` object, which lives for as long as any view of it.
    The file is mapped over that, and each `replace_with` method puts other pages there in one step.
    """

    def __init__(self, fd: int, offset: int, length: int, writable: bool) -> None:
        self.length = length
        self.live = False
        # If it is set, a forked child gets a trap here that prints it, and not zeros.
        self.cause_in_child = ""
        with _fork.lock:
            try:
                _empty_file()
                self._space = mmap.mmap(-1, length, _ANONYMOUS)
                self.address = ctypes.addressof(ctypes.c_char.from_buffer(self._space))
                protection = _READ_WRITE if writable else mmap.PROT_READ
                if not self._map(protection, mmap.MAP_SHARED | _MAP_FIXED, fd, offset):
                    failure = _last_error()
                    # A failed mmap may have left a hole, which is no longer ours to unmap.
                    _abandoned.append(self._space)
                    raise failure
                try:
                    self._space.madvise(mmap.MADV_DONTFORK)
                except OSError:
                    self._space.close()
                    raise
            except OSError as error:
                if error.errno == errno.ESTALE:
                    raise errors.LeaseLostError(
                        "the lease has just been revoked; acquire the range again"
                    ) from None
                raise errors.Error(
                    f"cannot map {length} bytes: {error.strerror}; see `ulimit -v`, `ulimit -n` "
                    "and vm.max_map_count"
                ) from None
            self.bytes = memoryview(self._space)
            self.live = True
            _fork.inheritables.add(self)
            _fork.holes[self] = _fork.Hole(self.address, length)

    def explain_faults(self, cause: str) -> None:
        _faults.explain(self._space, range(self.address, self.address + self.length), cause)

    def replace_with_zeros(self) -> None:
        self._replaced(self._map(_READ_WRITE, _ANONYMOUS | _MAP_FIXED))

    def replace_with_trap(self, cause: str) -> None:
        """Touching the pages then prints `cause`, and ends the process."""
        self._replaced(self._map_trap(cause, _MAP_FIXED))

    def replace_with_copy(self, fill: Callable[[memoryview], object]) -> None:
        """`fill` gets the new pages first. After an OSError the old pages are still in place."""
        copy = _libc.mmap(None, self.length, _READ_WRITE, _ANONYMOUS, -1, 0)
        if copy == _FAILED:
            raise _last_error()
        try:
            fill(memoryview((ctypes.c_ubyte * self.length).from_address(copy)).cast("B"))
            moved = _libc.mremap(copy, self.length, self.length, _MREMAP_TO_ADDRESS, self.address)
            if moved == _FAILED:
                raise _last_error()
        except BaseException:
            _libc.munmap(copy, self.length)
            raise
        self.live = False

    def forget_in_child(self) -> None:
        # A hole that the native module has not filled may have been taken by other memory.
        placement = _MAP_FIXED if _fork.holes[self].filled else _MAP_FIXED_NOREPLACE
        if self.live and not (
            self._map_trap(self.cause_in_child, placement)
            if self.cause_in_child
            else self._map(_READ_WRITE, _ANONYMOUS | placement)
        ):
            _abandoned.append(self._space)
            if self.cause_in_child:
                warning = f"other memory has taken an array's addresses, as {self.cause_in_child}"
                with contextlib.suppress(OSError):
                    os.write(2, f"barlease: {warning}\n".encode())
        self.live = False

    def _replaced(self, succeeded: bool) -> None:
        if not succeeded:
            raise errors.Error(
                f"cannot unmap a window: {_last_error().strerror}; see vm.max_map_count and "
                "vm.overcommit_memory"
            )
        self.live = False

    def _map_trap(self, cause: str, placement: int) -> bool:
        self.explain_faults(cause)
        return self._map(_READ_WRITE, mmap.MAP_SHARED | placement, _empty_file())

    def _map(self, protection: int, flags: int, fd: int = -1, offset: int = 0) -> bool:
        mapped = _libc.mmap(self.address, self.length, protection, flags, fd, offset)
        return bool(mapped == self.address)


def _last_error() -> OSError:
    code = ctypes.get_errno()
    return OSError(code, os.strerror(code))


_abandoned: list[mmap.mmap] = []
