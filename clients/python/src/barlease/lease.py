"""A lease, and the ways to its bytes."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import sys
import threading
import warnings
import weakref
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from barlease import _arguments, _convert, _dtypes, _fork, errors
from barlease._holding import Holding
from barlease._shield import shielded
from barlease._window import ArrayUse
from barlease.gpu_array import GpuArray, copy_on_gpu, is_for_gpu_copy
from barlease.types import (
    BusExtent,
    DmaBuf,
    DmaLimits,
    Extent,
    LeaseInfo,
    LeaseState,
    Size,
    View,
)
from barlease.v1 import broker_pb2 as api

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Buffer

    from barlease._dtypes import DType, Tensor

Shape = int | tuple[int, ...] | None

# From here on a CPU array in GPU memory is worth a warning.
_LARGE = 256 << 10


class Lease(contextlib.AbstractContextManager["Lease"]):
    """The right to a byte range, from `Session.lease`. Thread-safe.

    A `with` block that ends normally releases it on purpose: its peer has stopped. An exception,
    or dropping the last reference, abandons it. Its arrays and memoryviews are references too.

    Each use raises LeaseLostError once it is being revoked. Arrays that outlive a release keep
    their last values. Touching one after the lease has been ended by force ends the process.
    """

    def __init__(self, holding: Holding, session: object, on_lost: object) -> None:
        """It only keeps `session` and `on_lost` alive."""
        granted = holding.status.info
        self.id = granted.id
        self.fencing_number = granted.fencing_number
        self.buffer = granted.buffer
        self.device = granted.device
        self.offset = granted.offset
        self.length = granted.length
        self.access = granted.access
        self._session = session
        self._holding = holding
        self._on_lost = on_lost
        abandon = functools.partial(holding.release, on_purpose=False, patient=False)
        self._finalizer = weakref.finalize(self, holding.monitor.later, abandon)
        self._finalizer.atexit = False

    @property
    def info(self) -> LeaseInfo:
        """As last heard, with the views that this process has and how each is enforced."""
        holding = self._holding
        return dataclasses.replace(
            self._holding.status.info,
            views=dict(holding.views),
            why_quarantine=holding.why_quarantine,
        )

    @property
    def state(self) -> LeaseState:
        return self._holding.status.info.state

    def check_active(self) -> None:
        """Raises LeaseLostError unless the lease is active."""
        self._holding.check_active()

    @property
    def memory(self) -> memoryview:
        """Exactly the lease's bytes, with no fence: call `flush` after storing."""
        return self._view(0, self.length)

    def array(
        self, dtype: DType = "uint8", shape: Shape = None, *, offset: Size = 0
    ) -> NDArray[Any]:
        """`memory`, from `offset` on, as a NumPy array. With no shape, or a -1, it takes all."""
        start, item, sizes = self._layout(dtype, shape, offset)
        count = int(np.prod(sizes))
        if self._holding.cpu_window().write_combined and count * item.itemsize >= _LARGE:
            _warn_of_slow_loads()
        flat = np.frombuffer(self._view(start, count * item.itemsize), item, count)
        return flat.reshape(sizes)

    @shielded
    def gpu_array(
        self, dtype: DType = "uint8", shape: Shape = None, *, offset: Size = 0
    ) -> GpuArray:
        """As `array`, for `torch.from_dlpack` or `cupy.from_dlpack`. It needs CUDA.

        A lease that is released while such an array lives is quarantined until the last has gone.
        """
        start, item, sizes = self._layout(dtype, shape, offset)
        holding = self._holding
        holding.check_active()
        with holding.lock:
            holding.map("gpu")
            assert holding.gpu
            use = holding.gpu_use() or ArrayUse(self)
            array = GpuArray(holding.gpu.pointer + start, holding.gpu.ordinal, item, sizes, use)
            holding.gpu_use = weakref.ref(use)
            holding.gpu_shared = True
            return array

    def write(self, offset: Size, data: Buffer | Tensor) -> None:
        """Returns once the bytes have arrived: any kernel launched afterwards sees them.

        A tensor on a GPU is copied after the work on PyTorch's current stream.
        """
        window = self._holding.cpu_window(for_writing=True)
        source: Any = data
        if type(data) is not bytes:
            if type(source) is not np.ndarray and is_for_gpu_copy(data, self._holding.gpu):
                copy_on_gpu(self._holding, self._checked(offset, source.nbytes), data)
                self._holding.check_active()
                return
            source = _arguments.flat_bytes(data)
        window.write(self._checked(offset, len(source)), source, self._holding.gpu)
        self._holding.check_active()

    def read(self, offset: Size = 0, length: Size | None = None) -> bytes:
        """With no length, up to the end. It waits for no kernel, so wait for yours first."""
        start = self._checked(offset, 0)
        count = self.length - start if length is None else _arguments.size("length", length)
        self._checked(start, count)
        data = self._holding.cpu_window().read(start, count, self._holding.gpu)
        self._holding.check_active()
        return data

    def read_into(self, offset: Size, out: Buffer | Tensor) -> None:
        """As `read`, but fills a bytearray, array or tensor. A GPU view makes large copies fast."""
        if not isinstance(out, np.ndarray) and _dtypes.is_tensor(out):
            _dtypes.fill(out, functools.partial(self.read_into, offset))
            return
        window = self._holding.cpu_window()
        target = _arguments.flat_bytes(out, writable=True)
        window.read_into(self._checked(offset, len(target)), target, self._holding.gpu)
        self._holding.check_active()

    def flush(self) -> None:
        """Returns once this thread's stores through `memory` and arrays have arrived."""
        self._holding.cpu_window().flush()
        self._holding.check_active()

    @shielded
    def physical_extents(self, limits: DmaLimits | None = None) -> list[Extent]:
        """Where the bytes lie in BAR1, in order. Valid until the lease and any quarantine end."""
        request = api.GetPhysicalAddressRequest(limits=_convert.limits(limits), **self._holding.ids)
        response = self._holding.addresses(request, api.GetPhysicalAddressResponse)
        self._holding.peer_may_run = True
        return [Extent(extent.address, extent.length) for extent in response.extents]

    @shielded
    def bus_extents(self) -> list[BusExtent]:
        """What to program the lease's `peer` with, in order, within its `dma_limits`."""
        response = self._holding.bus_addresses()
        self._holding.peer_may_run = True
        return [BusExtent(extent.address, extent.length) for extent in response.extents]

    @shielded
    def dma_buf(self) -> DmaBuf:
        """For an RDMA stack. Deregister before the release, or the range waits for that."""
        with self._holding.lock:
            self.map("dma_buf")
            assert self._holding.dma_buf
            return self._holding.dma_buf

    def map(self, view: View) -> None:
        """Makes a view now, and not at its first use. Mapping one twice does nothing."""
        _convert.VIEW.number("view", view)
        self._holding.map(view)

    @shielded
    def unmap(self, view: View) -> None:
        """Gives a view up, and keeps the lease. Arrays in a CPU view keep their last values."""
        self._holding.unmap(view)

    def release(self) -> LeaseState:
        """Unmaps, and ends the lease on the caller's word that its peer has stopped.

        Returns "ended", or "quarantined" if a view lives on. A second call does nothing.
        """
        return self._end(on_purpose=True)

    def abandon(self) -> LeaseState:
        """As `release`, with no word on the peer: addresses that were given out quarantine it."""
        return self._end(on_purpose=False)

    def __exit__(self, kind: object, *_: object) -> None:
        if not _fork.in_child:
            self._end(on_purpose=kind is None)

    def __repr__(self) -> str:
        return (
            f"<Lease {self.id}, {self.access} on bytes {self.offset}-"
            f"{self.offset + self.length - 1} of {self.buffer} on {self.device}, {self.state}>"
        )

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a lease belongs to one process; send the buffer's name, and lease it there"
        )

    @shielded
    def _end(self, on_purpose: bool) -> LeaseState:
        if sys.is_finalizing():
            # No call can be made any more, and the process's exit ends the lease.
            return self.state
        state = self._holding.release(on_purpose, patient=on_purpose)
        self._finalizer.detach()
        return state

    def _view(self, start: int, length: int) -> memoryview:
        window = self._holding.cpu_window()
        view = window.view(self, start, length)
        # Another thread may have unmapped the window before the view was counted.
        if window.retired:
            self.check_active()
            raise errors.ConflictError("the lease's CPU view was unmapped meanwhile; start again")
        return view

    def _checked(self, offset: Size, length: int) -> int:
        start = offset if type(offset) is int and offset >= 0 else _arguments.size("offset", offset)
        if start + length > self.length:
            raise _arguments.past_end(start, length, self.length)
        return start

    def _layout(
        self, dtype: DType, shape: Shape, offset: Size
    ) -> tuple[int, np.dtype[Any], tuple[int, ...]]:
        start = self._checked(offset, 0)
        return start, *_arguments.layout(dtype, shape, self.length - start)


def holding_of(lease: Lease) -> Holding:
    """For the package's own use of a lease that a caller has passed."""
    if not isinstance(lease, Lease):
        raise errors.InvalidArgumentError(f"the lease is {lease!r}; give one from Session.lease")
    return lease._holding


_unwarned = threading.Lock()


def _warn_of_slow_loads() -> None:
    if _unwarned.acquire(blocking=False):
        warnings.warn(
            "this array is in GPU memory, which the CPU stores to quickly but loads from at under "
            "1 GB/s; compute on gpu_array(), or call map('gpu') and take a copy with read()",
            errors.PerformanceWarning,
            stacklevel=3,
        )
