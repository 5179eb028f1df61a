"""A lease's bytes in this process: fenced copies, and what becomes of arrays at the end."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import threading
import time
import warnings
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING

from barlease import _fork, errors
from barlease._pages import Pages
from barlease.v1 import descriptors_pb2 as descriptors
from barlease.v1 import resources_pb2 as nouns

if TYPE_CHECKING:
    from typing_extensions import Buffer

    from barlease._side import Place

try:
    from barlease._native import load, store

    NATIVE = True
except ImportError:
    from barlease._portable import load, store

    NATIVE = False

# The modes of `load` and `store`: as memcpy; whole words in ascending order; the same, streamed.
PLAIN, WORDS, COMBINED = range(3)

# The most that is copied for the arrays that outlive a window. Each takes about 0.1 s.
MOST_KEPT_FROM_HOST = 256 << 20
MOST_KEPT_FROM_BAR = 64 << 20
# Other threads can run between two pieces of that copy.
_PIECE = 1 << 20

# What a fault in a lost window advises. Only native copies survive the shim's cut.
_WAY_OUT = (
    "use read and write, which raise LeaseLostError instead"
    if NATIVE
    else "stop using the range when on_lost is called"
)

# Any use of it raises ValueError.
_RETIRED = memoryview(b"")
_RETIRED.release()


class _ArrayUse:
    """It lives for as long as one array, and all that are made from it."""

    def __init__(self, owner: object) -> None:
        self.owner = owner


class Window:
    """Exactly a lease's bytes. Callers check their ranges and rights.

    Once it is retired its copies move nothing, so callers also check the lease after a copy.
    With the native module, a copy that finds it cut off by the shim raises LeaseLostError.
    """

    def __init__(self, mapping: descriptors.WindowMapping, fd: int, length: int, name: str) -> None:
        if mapping.write_combined and not NATIVE:
            warnings.warn(
                "barlease was installed with no C compiler or Python headers, so it reaches GPU "
                "memory slowly; install gcc and python3-dev, and then barlease again",
                errors.PerformanceWarning,
                stacklevel=1,
            )
        self.writable = mapping.writable
        self.write_combined = mapping.write_combined
        self.mode = COMBINED if self.write_combined else PLAIN
        self._word_mode = COMBINED if self.write_combined else WORDS
        self._revocable = mapping.enforcement == nouns.ENFORCEMENT_REVOCABLE
        self._name = name
        self._scrap = bytearray(1)
        # The offsets in the pages that each living array covers.
        self._arrays: dict[weakref.ref[_ArrayUse], range] = {}
        # The newest side that writes at each offset.
        self.writers: weakref.WeakValueDictionary[int, Place] = weakref.WeakValueDictionary()
        self.retired = False
        self._retiring = threading.RLock()
        self._pages = Pages(fd, mapping.mmap_offset, mapping.mmap_length, mapping.writable)
        self._start = mapping.lease_offset
        self.address = self._pages.address + self._start
        # For the copies below alone.
        self._bytes = self._pages.bytes[self._start :][:length]
        if self._revocable:
            # The shim can cut it off before this process hears of that.
            self._pages.explain_faults(f"{name} has been cut off; {_WAY_OUT}")
        with _fork.lock:
            _fork.inheritables.add(self)

    def view(self, owner: object, offset: int, length: int) -> memoryview:
        """Those bytes, in a view that keeps `owner` alive."""
        start = self._start + offset
        use = _ArrayUse(owner)
        self._pages.cause_in_child = (
            f"{self._name} belongs to the process that forked this one; lease the range in a "
            "worker from multiprocessing.get_context('spawn'), or take a .copy() before the fork"
        )
        self._arrays[weakref.ref(use, self._arrays.pop)] = range(start, start + length)
        exporter = (ctypes.c_ubyte * length).from_buffer(self._pages.bytes, start)
        exporter.use = use  # type: ignore[attr-defined]
        view = memoryview(exporter).cast("B")
        return view if self.writable else view.toreadonly()

    def write(self, offset: int, data: Buffer, mode: int | None = None) -> None:
        try:
            store(self._bytes, offset, data, mode or self.mode)
        except OSError:
            raise self._cut_off() from None
        except ValueError:
            if not self.retired:
                raise

    def read(self, offset: int, out: Buffer, mode: int | None = None) -> None:
        try:
            load(self._bytes, offset, out, mode or self.mode)
        except OSError:
            raise self._cut_off() from None
        except ValueError:
            if not self.retired:
                raise

    def store_words(self, offset: int, words: Buffer) -> None:
        self.write(offset, words, self._word_mode)

    def load_words(self, offset: int, length: int) -> bytearray:
        words = bytearray(length)
        self.read(offset, words, self._word_mode)
        return words

    def store_word(self, offset: int, word: int) -> None:
        self.write(offset, word.to_bytes(8, "little"), self._word_mode)

    def load_word(self, offset: int) -> int:
        return int.from_bytes(self.load_words(offset, 8), "little")

    def flush(self) -> None:
        """Returns once this thread's stores have arrived: on PCIe a read does not pass them."""
        if self.write_combined:
            self.read(0, self._scrap, WORDS)

    def retire(self) -> None:
        """Unmaps it while the range is still this holder's, so that arrays keep their values."""
        with self._retirement() as spans:
            if not spans:
                return
            most = MOST_KEPT_FROM_BAR if self.write_combined else MOST_KEPT_FROM_HOST
            if (total := sum(map(len, spans))) > most:
                why = f"its arrays cover {total} bytes, of which at most {most} are kept"
            else:
                try:
                    self._pages.replace_with_copy(functools.partial(self._copy_out, spans))
                    return
                except OSError as error:
                    why = f"its values could not be copied ({error.strerror})"
            self._pages.replace_with_trap(
                f"{self._name} has been unmapped, and {why}; take a .copy() while it is leased"
            )

    def cut(self, cause: str) -> None:
        """Unmaps it at once, as the range is lost. Touching an array then ends the process."""
        with self._retirement() as spans:
            if spans:
                self._pages.replace_with_trap(
                    f"{self._name} was lost ({cause}), and the range may be another's; {_WAY_OUT}"
                )

    def forget_in_child(self) -> None:
        self.retired, self._bytes = True, _RETIRED

    def _cut_off(self) -> errors.Error:
        return errors.LeaseLostError(
            f"{self._name} has been cut off; stop using the range, release it, and acquire it again"
        )

    @contextlib.contextmanager
    def _retirement(self) -> Iterator[list[range]]:
        """Yields what living arrays cover. If that is anything, the caller replaces the pages."""
        with self._retiring:
            if not self._pages.live:
                yield []
                return
            self.retired = True
            in_use, self._bytes = self._bytes, _RETIRED
            # The next holder must not see this one's stores arrive late.
            if self.write_combined and self.writable:
                with contextlib.suppress(OSError):
                    _load_by_kernel(self._pages.bytes[:1], memoryview(self._scrap))
            if spans := _merged(list(self._arrays.values())):
                # Another thread's copy must neither run into a trap, nor change the kept values.
                _release_when_idle(in_use)
            else:
                self._pages.replace_with_zeros()
            yield spans

    def _copy_out(self, spans: list[range], copy: memoryview) -> None:
        for span in spans:
            for start in span[::_PIECE]:
                piece = slice(start, min(start + _PIECE, span.stop))
                if self._revocable:
                    _load_by_kernel(self._pages.bytes[piece], copy[piece])
                else:
                    load(self._pages.bytes, start, copy[piece], self.mode)


def _merged(spans: list[range]) -> list[range]:
    merged: list[range] = []
    for span in sorted(filter(None, spans), key=lambda span: span.start):
        if merged and span.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, span.stop))
        else:
            merged.append(span)
    return merged


def _release_when_idle(view: memoryview) -> None:
    while True:
        with contextlib.suppress(BufferError):
            view.release()
            return
        time.sleep(1e-4)


def _load_by_kernel(source: memoryview, out: memoryview) -> None:
    """It is slow, but raises OSError where the window has been cut off and a load gives SIGBUS."""
    readable, writable = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
    try:
        done = 0
        while done < len(source):
            os.write(writable, source[done:])
            done += os.readv(readable, [out[done:]])
    finally:
        os.close(readable)
        os.close(writable)
