"""What a stream's writer and its readers share: a lease of its buffer, and the broker's pages."""

from __future__ import annotations

import dataclasses
import functools
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np

from barlease import _arguments, _convert, _fork, _native, errors
from barlease._frames import Frames
from barlease._shield import shielded
from barlease.gpu_array import GpuArray
from barlease.lease import Lease, holding_of
from barlease.types import BusExtent, DmaLimits, LeaseOptions, LeaseSpec, Seconds
from barlease.v1 import descriptors_pb2 as descriptors
from barlease.v1 import streams_pb2 as streams

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Self

T = TypeVar("T")

# Making a slot's array takes some microseconds, so this many are kept.
_KEPT_ARRAYS = 1024


def whole_stream(name: str, writes: bool, dma: bool, options: LeaseOptions) -> LeaseSpec:
    """The spec of a side's lease."""
    if unknown := options.keys() - LeaseOptions.__annotations__.keys():
        call = "create_stream" if writes else "open_stream"
        raise TypeError(f"{call} has no option {min(unknown)!r}; see help(barlease.Session.{call})")
    spec = LeaseSpec(name, access="write" if writes else "read", **options)
    _convert.spec(spec)
    views = dict.fromkeys(["cpu", *(spec.views or ()), *(["gpu"] if dma else [])])
    # The other limits hold for each slot, and not for the whole buffer.
    limits = spec.dma_limits and DmaLimits(address_mask=spec.dma_limits.address_mask)
    return dataclasses.replace(spec, views=list(views), dma_limits=limits)  # type: ignore[arg-type]


class StreamSide:
    """It belongs to one thread. A `with` block that ends normally closes it."""

    def __init__(
        self, lease: Lease, join: streams.JoinStreamRequest, limits: DmaLimits | None
    ) -> None:
        self.lease = lease
        self._holding = holding = holding_of(lease)
        self._status = holding.status
        self._window = holding.cpu_window()
        self._limits = _convert.limits(limits)
        join.MergeFrom(streams.JoinStreamRequest(**holding.ids))
        joined = holding.monitor.transport.call(join, streams.JoinStreamResponse)
        self.info = _convert.stream(joined.stream)
        """As it was when this side joined."""
        self.name = self.info.name
        self.device = self.info.device
        self.dtype = self.info.dtype
        self.shape = self.info.shape
        self.slots = self.info.slots
        self.attributes = self.info.attributes
        self._frames = frames = Frames("stream", self.dtype, self.shape, self.info.variable_length)
        tagged = self.info.layout == "tagged"
        self._geometry = _native.StreamGeometry(
            frames.bytes, self.slots, self.info.meta_bytes, tagged, frames.row_bytes
        )
        self._pages = _native.StreamPages(lease.id, joined.seat)
        for page in joined.pages:
            asked = descriptors.StreamPageRequest(page=page, **holding.ids)
            request = descriptors.RedeemTicketRequest(stream_page=asked)
            holding.monitor.transport.redeem_patiently(request, functools.partial(self._map, page))
        self._arrays: dict[int, NDArray[Any]] = {}
        self._whole_on_gpu: GpuArray | None = None
        self._extents: list[BusExtent] = []
        if holding.status.info.peer:
            self._fit_extents(
                0, [(run.address, run.length) for run in holding.bus_addresses().extents]
            )

    def slot_extents(self, slot: int) -> list[BusExtent]:
        """What to program the side's `peer` with for that slot, within its `dma_limits`."""
        self._holding.check_active()
        self._extents = self._extents or self.lease.bus_extents()
        return self._fit_extents(_arguments.whole("slot", slot, bits=32), self._extents)

    def close(self) -> None:
        """Releases the lease. Stop any peer first. A second call does nothing."""
        self._end(self.lease.release)

    def abandon(self) -> None:
        """Gives the lease up as a crash would. For a writer, its readers get WriterLostError."""
        self._end(self.lease.abandon)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if not _fork.in_child:
            (self.close if kind is None else self.abandon)()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.name}, {self.dtype} {self.shape} on {self.device}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a stream's side belongs to one process; send the name, and open it there")

    def _end(self, give_up: Callable[[], object]) -> None:
        # A release copies the bytes of each array that is still alive, and waits for a GPU array.
        self._arrays.clear()
        self._whole_on_gpu = None
        give_up()

    def _check(self) -> None:
        if self._holding.released:
            raise errors.LeaseLostError(f'this side of "{self.name}" is closed; open it again')
        self._holding.check_active()

    def _map(self, page: int, answer: descriptors.RedeemTicketResponse, fd: int | None) -> None:
        assert fd is not None
        self._pages.map(page, fd, answer.window.writable)

    def _fit_extents(self, slot: int, runs: list[Any]) -> list[BusExtent]:
        limits = self._limits
        fitted = self._geometry.slot_extents(
            slot, runs, limits.max_extents, limits.max_extent_bytes, limits.alignment_bytes
        )
        return [BusExtent(*run) for run in fitted]

    def _array(self, slot: int) -> NDArray[Any]:
        """A new view of the whole slot."""
        if (array := self._arrays.get(slot)) is None:
            memory = self._window.view(
                self.lease, self._geometry.slot_offset(slot), self._frames.bytes
            )
            array = np.frombuffer(memory, self.dtype).reshape(self.shape)
            if slot < _KEPT_ARRAYS:
                self._arrays[slot] = array
        return array[...]

    def _gpu_array(self, slot: int, shape: tuple[int, ...]) -> GpuArray:
        # The lease makes its array on another thread, which is too slow for every frame.
        whole = self._whole_on_gpu = self._whole_on_gpu or self.lease.gpu_array()
        pointer = whole.pointer + self._geometry.slot_offset(slot)
        return GpuArray(pointer, whole.ordinal, self.dtype, shape, whole)

    def _wait(
        self,
        look: Callable[[], T | None],
        sleep: Callable[[float], object],
        timeout: Seconds | None,
        what: str,
        spin: float = 0.0,
    ) -> T:
        """Calls `look` until it finds something, the last time after the timeout."""
        limit = _arguments.timeout(timeout)
        start = time.monotonic()
        while True:
            waited = time.monotonic() - start
            if spin <= waited < limit:
                sleep(limit - waited)
            if not self._status.usable:
                self._check()
            if found := look():
                return found
            if waited >= limit:
                raise TimeoutError(f'{what} "{self.name}" in {limit:g} s')


@shielded
def join(lease: Lease, make: Callable[[], T], taken_over: bool) -> T:
    """Returns the side that `make` builds on the lease, or gives the lease back."""
    try:
        return make()
    except BaseException:
        # No peer has been told of these addresses, unless they were taken over.
        holding_of(lease).peer_may_run = taken_over
        lease.abandon()
        raise
