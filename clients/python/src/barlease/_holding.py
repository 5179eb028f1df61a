"""What a lease holds in this process, and the calls that get and return it.

It is apart from Lease so that it can be given back when that has been collected.
"""

from __future__ import annotations

import contextlib
import functools
import os
import threading
import warnings
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from barlease import _convert, _fork, _mps, _native, errors
from barlease._enums import EndCause, Reason
from barlease._monitor import Monitor, Status
from barlease._shield import shielded
from barlease._transport import ANSWER_TIMEOUT, HASTY_TIMEOUT, no_descriptor_socket
from barlease._window import ArrayUse, Window
from barlease.types import DmaBuf, Enforcement, LeaseInfo, LeaseSpec, LeaseState, View
from barlease.v1 import broker_pb2 as api
from barlease.v1 import descriptors_pb2 as descriptors

Addresses = TypeVar("Addresses", api.GetPhysicalAddressResponse, api.GetBusAddressResponse)

# A restart of the broker voids tickets and breaks the connection that they are redeemed on.
_TICKET_ATTEMPTS = 8

# These stay mapped until the process exits, since VFIO may have their pages.
_kept_windows: list[Window] = []


class Holding:
    def __init__(
        self, monitor: Monitor, granted: LeaseInfo, spec: LeaseSpec, joins_mps: bool
    ) -> None:
        self.status = Status(granted)
        self.limits = _convert.limits(spec.dma_limits)
        self.ids: dict[str, Any] = {"session_id": monitor.session_id, "lease_id": granted.id}
        self.monitor = monitor
        self._transport = monitor.transport
        self._gpu_ordinal = spec.gpu_ordinal
        self._vfio_group = -1 if spec.vfio_group is None else spec.vfio_group
        address, within, self._window_alignment = _convert.addressing(spec)
        self._bus_range = within if address is None else (address, 0)
        self._joins_mps = joins_mps
        # Guards all below. The data path reads them without it.
        self.lock = threading.RLock()
        self.views: dict[View, Enforcement] = {}
        self.why_quarantine = ""
        self.window: Window | None = None
        # Set for a window that a device could write to without the broker's knowing.
        self._suspicion: _native.VfioSuspicion | None = None
        self.gpu: _native.GpuView | None = None
        # Whether the caller has had an array in the GPU view, and so may have queued work on it.
        self.gpu_shared = False
        self.dma_buf: DmaBuf | None = None
        # Finds what the lease's GPU arrays hold. While that lives, the GPU view stays mapped.
        self.gpu_use: Callable[[], ArrayUse | None] = lambda: None
        self.released = False
        # No peer knows the addresses before the caller has the lease, unless it took them over.
        self.peer_may_run = bool(granted.awaited_proofs)
        # These descriptors keep the addresses valid if the broker dies together with its keeper.
        self._anchors: dict[type, int] = {}
        self._through_vfio = False
        with _fork.lock:
            _fork.inheritables[self] = Holding._forget_in_child

    def check_active(self) -> None:
        if not self.status.usable:
            _fork.check_not_in_child()
            raise self.status.error()

    def cpu_window(self, for_writing: bool = False) -> Window:
        """Maps the CPU view if the lease has none."""
        while (window := self.window) is None or not self.status.usable:
            self.map("cpu")
        if for_writing and not window.writable:
            info = self.status.info
            raise errors.AccessDeniedError(
                f'lease {info.id} on "{info.buffer}" is read-only; lease the range for write'
            )
        return window

    @shielded
    def map(self, view: View, ticket: int = 0) -> None:
        self.check_active()
        if view == "gpu":
            self.join_mps_by_default([self])
        with self.lock:
            self.check_active()
            if view == "peer":
                self.bus_addresses()
            elif view not in self.views:
                try:
                    self._with_ticket(view, ticket, functools.partial(self._take, view))
                except BaseException:
                    # The broker counts a view from when it gave the descriptor.
                    try:
                        self._report_unmapped(view)
                    except errors.Error:
                        self.monitor.later(functools.partial(self._report_unmapped, view))
                    raise

    def join_mps_by_default(self, holdings: list[Holding]) -> None:
        """Call it before the GPU views of those holdings are made."""
        if self._joins_mps and not _mps.settled:
            listed = self._transport.call(api.ListDevicesRequest(), api.ListDevicesResponse)
            ordinals = [x._gpu_ordinal for x in holdings if x._gpu_ordinal is not None]
            _mps.join_for_view(
                [_convert.device(device) for device in listed.devices],
                {holding.status.info.device for holding in holdings},
                max(ordinals, default=None),
            )

    def pass_container(self, container: int) -> None:
        try:
            os.fstat(container)
        except OSError:
            raise errors.InvalidArgumentError(
                f"vfio_container is {container}, which is no open descriptor; pass the one of "
                "/dev/vfio/vfio"
            ) from None
        if doubt := _native.check_container(self.status.info.peer, container, self._vfio_group):
            warnings.warn(doubt, RuntimeWarning, stacklevel=1)
        self._through_vfio = True
        self._with_ticket("peer", 0, lambda *_: None, container)

    def unmap(self, view: View) -> None:
        _fork.check_not_in_child()
        request = self._unmapping(view)
        with self.lock:
            if self.released:
                return
            if view == "gpu" and self.gpu_use():
                raise errors.ConflictError(
                    "a GPU array of the lease, or a tensor made from one, is still alive; delete "
                    "it first",
                    Reason.VIEW_IN_USE,
                )
            if not self._drop(view):
                raise errors.Error(
                    "CUDA will not unmap the GPU view, as after a fault in a kernel; the range "
                    "comes free when this process exits"
                )
            try:
                self._transport.call(request, api.UnmapLeaseResponse)
            except BaseException:
                self.monitor.later(functools.partial(self._report_unmapped, view))
                raise

    def addresses(self, request: Any, kind: type[Addresses]) -> Addresses:
        def keep(_: object, fd: int | None) -> None:
            if fd is not None:
                self._anchors[kind] = os.dup(fd)

        self.check_active()
        with self.lock:
            self.check_active()
            for _ in range(_TICKET_ATTEMPTS):
                response = self._transport.call(request, kind)
                if kind in self._anchors or not response.anchor_ticket:
                    return response
                redeeming = descriptors.RedeemTicketRequest(ticket=response.anchor_ticket)
                with contextlib.suppress(errors.NotFoundError):
                    if self._transport.redeem(redeeming, keep):
                        return response
        raise no_descriptor_socket()

    def bus_addresses(self) -> api.GetBusAddressResponse:
        request = api.GetBusAddressRequest(limits=self.limits, **self.ids)
        response = self.addresses(request, api.GetBusAddressResponse)
        if self._bus_range:
            _native.check_lies_in(*self._bus_range, response.extents[0].address)
        latest = _convert.lease(response.lease)
        self.views["peer"] = latest.views["peer"]
        self.why_quarantine = latest.why_quarantine
        return response

    def release(self, on_purpose: bool, patient: bool) -> LeaseState:
        """Unless `patient`, a broker that is away gets the release later."""
        _fork.check_not_in_child()
        with self.lock:
            if self.released:
                return self.status.info.state
            cause: EndCause = "released" if on_purpose else "abandoned"
            on_purpose = on_purpose or not self.peer_may_run
            self.monitor.forget(self.status)
            # A broker that has lost the lease has left it in the container, which holds no memory
            # by itself. The memory must then stay for as long as this process does.
            info = self.status.info
            maybe_lost = info.end_cause is None or info.id <= self.monitor.lost_by_restart_through
            self.status.move_on("ended", cause)
            keep_window = not on_purpose and self._keep_window_for_vfio()
            self._drop("cpu")
            self._drop("dma_buf")
            in_use = self.gpu_use()
            request = api.ReleaseLeaseRequest(
                abandon=not on_purpose,
                keep_window=keep_window,
                keep_gpu_view=bool(in_use) or not self._drop("gpu"),
                **self.ids,
            )
            if in_use:
                last = functools.partial(self._release_gpu_view, not on_purpose, keep_window)
                weakref.finalize(in_use, self.monitor.later, last).atexit = False
            self.released = True
            try:
                state = self._send_release(request, patient)
                if state:
                    self.status.move_on(state, cause)
                    maybe_lost = False
            finally:
                if self._through_vfio and maybe_lost:
                    self._anchors.pop(api.GetBusAddressResponse, None)
                self._close_anchors()
            if keep_window:
                warnings.warn(_native.VfioSuspicion.warning(info.id), RuntimeWarning, stacklevel=1)
            return self.status.info.state

    def cut_window(self, cause: str) -> None:
        """For a window whose range is lost, or is about to be. It does not wait for `lock`."""
        if window := self.window:
            window.cut(cause)

    def _keep_window_for_vfio(self) -> bool:
        """Takes the window out of use but leaves it mapped, if VFIO may have its pages."""
        window, suspicion = self.window, self._suspicion
        if not (window and window.mapped and suspicion and suspicion.may_have_pages()):
            return False
        window.retire(lost=True)
        _kept_windows.append(window)
        self.window = None
        return True

    def _forget_in_child(self) -> None:
        self.status.usable = False
        self._close_anchors()
        self._drop("dma_buf")

    def _send_release(self, request: api.ReleaseLeaseRequest, patient: bool) -> LeaseState | None:
        """None if the broker does not have the lease, or gets the release later."""
        transport = self._transport
        hasty = functools.partial(transport.call_hastily, request, api.ReleaseLeaseResponse)
        if transport.silent and not patient:
            self.monitor.later(hasty)
            return None
        try:
            # A broker that is stopped gets no longer than one that is away.
            timeout = min(max(transport.reconnect_timeout, HASTY_TIMEOUT), ANSWER_TIMEOUT)
            answer = (
                transport.call(request, api.ReleaseLeaseResponse, timeout=timeout)
                if patient
                else hasty()
            )
        except errors.LeaseLostError:
            if patient and transport.closed:
                # Another thread has closed the session, and the call may not have been sent.
                self.monitor.later(hasty)
            return None
        except BaseException as error:
            self.monitor.later(hasty)
            if patient and isinstance(error, errors.UnavailableError):
                raise errors.UnavailableError(
                    f"{error}. The lease is unmapped, and is released when the broker is back"
                ) from None
            if patient and isinstance(error, errors.QuotaError):
                raise errors.QuotaError(
                    f"{error}. The lease is unmapped, and is released when the broker has room"
                ) from None
            if patient or not isinstance(error, errors.Error):
                raise
            return None
        state: LeaseState = _convert.STATE.word(answer.lease.state)
        return state

    def _report_unmapped(self, view: View) -> None:
        """Tells the broker that the view has gone, unless it has been mapped again since."""
        with self.lock:
            if view not in self.views and not self.released:
                self._transport.call_hastily(self._unmapping(view), api.UnmapLeaseResponse)

    def _release_gpu_view(self, abandon: bool, keep_window: bool) -> None:
        if self._drop("gpu"):
            request = api.ReleaseLeaseRequest(abandon=abandon, keep_window=keep_window, **self.ids)
            answer = self._transport.call_hastily(request, api.ReleaseLeaseResponse)
            self.status.move_on(_convert.STATE.word(answer.lease.state), "released")

    def _close_anchors(self) -> None:
        while self._anchors:
            os.close(self._anchors.popitem()[1])

    def _unmapping(self, view: View) -> api.UnmapLeaseRequest:
        return api.UnmapLeaseRequest(view=_convert.VIEW.number("view", view), **self.ids)

    def _with_ticket(
        self,
        view: View,
        ticket: int,
        use: Callable[[descriptors.RedeemTicketResponse, int | None], object],
        container: int | None = None,
    ) -> None:
        asking = api.MapLeaseRequest(view=_convert.VIEW.number("view", view), **self.ids)
        for _ in range(_TICKET_ATTEMPTS):
            request = descriptors.RedeemTicketRequest(
                ticket=ticket or self._transport.call(asking, api.MapLeaseResponse).ticket,
                # A GPU view of `host` memory is a window too.
                private_window=view in ("cpu", "gpu"),
            )
            ticket = 0
            if container is not None:
                request.vfio_container.limits.CopyFrom(self.limits)
                if self._bus_range:
                    asked = request.vfio_container.bus_range
                    asked.address, asked.length = self._bus_range
            try:
                if self._transport.redeem(request, use, container):
                    return
            except errors.NotFoundError as error:
                if error.reason != Reason.TICKET_NOT_FOUND:
                    raise
        raise no_descriptor_socket()

    def _take(self, view: View, answer: descriptors.RedeemTicketResponse, fd: int | None) -> None:
        assert fd is not None
        info = self.status.info
        length = info.length
        if view == "cpu":
            name, mapping = f'lease {info.id} on "{info.buffer}"', answer.window
            self.window = Window(mapping, fd, length, name, self._window_alignment)
            revocable = _convert.ENFORCEMENT.word(mapping.enforcement) == "revocable"
            exposed = mapping.writable and not revocable
            self._suspicion = _native.VfioSuspicion(mapping.write_combined) if exposed else None
        elif view == "gpu":
            self.gpu, self.gpu_shared = _map_for_gpu(answer, fd, length, self._gpu_ordinal), False
        else:
            self.dma_buf = DmaBuf(os.dup(fd), answer.dma_buf.lease_offset, length)
        self.views[view] = (
            _convert.ENFORCEMENT.word(answer.window.enforcement) if view == "cpu" else "quarantine"
        )

    def _drop(self, view: View) -> bool:
        """Unmaps the view in this process. Returns false if it lives on."""
        if view == "cpu":
            if self.window:
                self.window.unmap(with_lease=not self.status.usable)
                self.window = None
        elif view == "dma_buf" and self.dma_buf:
            fd, self.dma_buf = self.dma_buf.fd, None
            os.close(fd)
        elif view == "gpu" and self.gpu:
            # A framework drops an array while its kernels are still queued.
            if not self.gpu.unmap(after_queued_work=self.gpu_shared):
                return False
            self.gpu = None
        if view != "peer":
            self.views.pop(view, None)
        return True


def _map_for_gpu(
    answer: descriptors.RedeemTicketResponse, fd: int, length: int, ordinal: int | None
) -> _native.GpuView:
    if answer.HasField("cuda_allocation"):
        whole = answer.cuda_allocation
        return _native.GpuView.of_allocation(
            fd, whole.gpu_uuid, whole.size_bytes, whole.lease_offset, length, ordinal
        )
    host = answer.window
    return _native.GpuView.of_host_memory(
        fd, host.mmap_offset, host.mmap_length, host.lease_offset, length, host.writable, ordinal
    )
