"""Sessions, buffers, leases and events, through the Python package."""

import contextlib
import dataclasses
import gc
import os
import pickle
import queue
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from lab import eventually, tenant

import barlease
from barlease.v1 import broker_pb2 as api


def states(session):
    return [lease.state for lease in session.leases()]


@pytest.fixture
def gpu(start_broker):
    with barlease.connect(start_broker(mock_gpu=True).socket) as session:
        session.create_buffer("adc", "2MiB")
        yield session


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (4096, 4096),
        ("4096", 4096),
        ("0X1B", 27),
        ("64kb", 65536),
        (" 2 MiB\r", 2 << 20),
        ("1.5M", 3 << 19),
        ("100B", 100),
    ],
)
def test_sizes_are_read_as_people_type_them(session, size, expected):
    assert session.create_buffer("b", size).size_bytes == expected


def test_bad_arguments_are_named_and_change_nothing(session):
    for size in [
        "",
        "K",
        "-1",
        "1e3",
        "4.000",
        "0.3K",
        "2 MiBs",
        "16384P",
        -1,
        1 << 64,
        1.5,
        None,
        True,
    ]:
        with pytest.raises(barlease.InvalidArgumentError, match=r"^size is"):
            session.create_buffer("b", size)
    for name in ["", "a b", "é", "\0", "\ud800", "x" * 100_000, None, b"adc"]:
        with pytest.raises(barlease.InvalidArgumentError, match="name"):
            session.create_buffer(name, 1)
    bad = {
        "access": "rw",
        "offset": -1,
        "length": 2.0,
        "wait": float("nan"),
        "views": "cpu",
        "time_to_live": "1s",
        "on_lost": 1,
        "gpu_ordinal": -1,
        "vfio_container": 999,
        "peer": 7,
    }
    for name, value in bad.items():
        with pytest.raises(barlease.InvalidArgumentError, match=name):
            session.lease("adc", **{name: value})
    with pytest.raises(barlease.InvalidArgumentError, match="max_extents"):
        session.lease("adc", dma_limits=barlease.DmaLimits(max_extents=1 << 32))
    assert ([buffer.name for buffer in session.buffers()], session.leases()) == (
        ["default/adc"],
        [],
    )


def test_the_socket_is_found_by_argument_and_then_by_variable(broker, monkeypatch):
    monkeypatch.setenv("BARLEASE_SOCKET", "unix://" + broker.socket)
    barlease.connect().close()
    with pytest.raises(barlease.UnavailableError, match=r"no broker answers at .*/other"):
        barlease.connect(broker.folder / "other")
    with pytest.raises(barlease.UnavailableError, match="that is no socket"):
        barlease.connect(broker.folder)
    with pytest.raises(barlease.AccessDeniedError, match="optics"):
        barlease.connect(tenant="optics")
    odd = broker.folder / "a b%20#?é"
    odd.symlink_to(broker.folder)
    with barlease.connect(odd / "broker.sock") as session:
        assert session.devices()[0].name == "host"


def test_things_say_what_they_are(session):
    with session.lease("adc", 4096, 10, "write") as lease:
        assert (
            repr(lease)
            == f"<Lease {lease.id}, write on bytes 4096-4105 of default/adc on host, active>"
        )
        assert f"pid {os.getpid()}, active" in repr(session.leases()[0])
        assert lease.info.views == {"cpu": "quarantine"}
    assert repr(session.buffer("adc")) == "<buffer default/adc, 65536 bytes on host>"
    assert "tenant default" in repr(session)
    assert session.tenants()[0].admin
    assert (lease.state, lease.info.end_cause, lease.release()) == ("ended", "released", "ended")


def test_an_error_crosses_processes_whole_and_a_lease_does_not(session):
    with pytest.raises(barlease.NotFoundError) as caught:
        session.lease("dac")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.reason, copy.code) == (barlease.NotFoundError, "BUFFER_NOT_FOUND", 5)
    for thing in (session, session.lease("adc")):
        with pytest.raises(TypeError, match="belongs to one process"):
            pickle.dumps(thing)


def test_a_grant_lets_another_tenant_in_until_it_is_withdrawn(start_broker):
    broker = start_broker(config=tenant("optics") + tenant("vacuum"))
    with (
        barlease.connect(broker.socket) as optics,
        barlease.connect(broker.socket, "vacuum") as vacuum,
    ):
        optics.create_buffer("adc", 4096)
        assert optics.set_grant("adc", "vacuum", "read").grants == {"vacuum": "read"}
        lost = queue.Queue()
        lease = vacuum.lease("optics/adc", on_lost=lost.put)
        optics.set_grant("adc", "vacuum", None)
        assert lost.get(timeout=20).end_cause == "right_withdrawn"
        with pytest.raises(barlease.LeaseLostError, match="right_withdrawn"):
            lease.read()
        assert lease.release() == "ended"


def test_a_cell_can_run_twice(session):
    assert session.create_buffer("adc", "64K", "host", exist_ok=True) == session.buffer("adc")
    with pytest.raises(barlease.ConflictError, match="adc"):
        session.create_buffer("adc", "32K", exist_ok=True)
    with pytest.raises(barlease.InvalidArgumentError, match="device is 0"):
        session.create_buffer("other", 1, 0)
    shown = session.lease("adc", access="write").array()
    shown[:] = 7
    with pytest.raises(barlease.ConflictError, match="this process holds it"):
        session.lease("adc", access="write")
    assert [lease.release() for lease in session.held_leases()] == ["ended"]
    assert (session.held_leases(), set(shown)) == ([], {7})


def test_a_transient_buffer_ends_with_the_last_session_that_asked_for_it(broker, session):
    older, newer = barlease.connect(broker.socket), barlease.connect(broker.socket)
    for each in (older, newer):
        each.create_buffer("scratch", 1, transient=True, exist_ok=True)
    lease = newer.lease("scratch")
    older.close()
    assert (states(session), lease.read()) == (["active"], b"\0")
    newer.close()
    assert [buffer.name for buffer in session.buffers()] == ["default/adc"]


def test_held_leases_has_those_of_earlier_sessions_of_the_same_tenant(start_broker):
    broker = start_broker(config=tenant("optics") + tenant("vacuum"))
    with (
        barlease.connect(broker.socket, "optics") as earlier,
        barlease.connect(broker.socket, "vacuum") as other,
        barlease.connect(broker.socket, "optics") as later,
    ):
        for session in (earlier, other):
            session.create_buffer("adc", 1)
        held = [session.lease("adc") for session in (earlier, other, later)]
        assert later.held_leases() == [held[0], held[2]]


def test_lists_are_whole_past_a_page(session):
    spec = barlease.LeaseSpec("adc", views=[])
    held = [session.lease_all([spec] * 64) for _ in range(16)]
    assert len(session.leases("adc", "active")) == 64 * len(held)


def test_several_ranges_are_leased_all_or_none(session):
    first, second = (barlease.LeaseSpec("adc", offset, 1, "write") for offset in (0, 4096))
    with session.lease("adc", 4096, 1, "write"), pytest.raises(barlease.ConflictError):
        session.lease_all([first, second])
    with pytest.raises(barlease.Error):
        session.lease_all([first, dataclasses.replace(second, views=["gpu"], gpu_ordinal=99)])
    assert session.leases() == []


def test_a_lease_that_never_reached_its_caller_leaves_no_quarantine(gpu, monkeypatch):
    acquire = gpu._lease_all

    def interrupted_at_the_last_moment(*arguments):
        (lease,) = acquire(*arguments)
        # As for a spec with a peer, whose addresses are asked for while it is set up.
        request = api.GetPhysicalAddressRequest(**lease._holding.ids)
        lease._holding.addresses(request, api.GetPhysicalAddressResponse)
        raise KeyboardInterrupt

    monkeypatch.setattr(gpu, "_lease_all", interrupted_at_the_last_moment)
    with contextlib.suppress(KeyboardInterrupt):
        gpu.lease("adc", access="write")
    assert gpu.leases() == []


def test_only_a_block_that_ends_normally_says_that_the_device_has_stopped(gpu):
    with gpu.lease("adc", 4100, 8192, "write") as lease:
        extents = lease.physical_extents(barlease.DmaLimits(max_extent_bytes="4K"))
        assert (extents[0].address % 4096, sum(e.length for e in extents)) == (4, 8192)
        assert max(e.length for e in extents) <= 4096
    assert gpu.leases() == []

    with pytest.raises(KeyboardInterrupt), gpu.lease("adc", access="write") as lease:
        extents = lease.physical_extents()
        raise KeyboardInterrupt
    assert gpu.leases()[0].awaited_proofs == ("device_stopped",)

    lease = gpu.lease("adc", access="write", take_over=True)
    assert lease.physical_extents() == extents
    del lease
    assert states(gpu) == ["quarantined"]
    gpu.clear_quarantine(gpu.leases()[0].id)
    assert gpu.leases() == []


def test_a_device_is_drained_and_resumed(gpu):
    with gpu.watch() as events:
        gpu.drain_device("cuda:0", grace_period=0)
        assert any(event.state == "drained" for event in events)
    assert gpu.resume_device("cuda:0").state == "ready"


def test_a_peer_that_is_not_the_tenants_is_refused(session):
    with pytest.raises(barlease.AccessDeniedError, match=r"0000:3b:00\.0"):
        session.lease("adc", peer="0000:3b:00.0")
    with session.lease("adc") as lease, pytest.raises(barlease.InvalidArgumentError, match="peer"):
        lease.bus_extents()


def test_closing_or_dropping_a_session_ends_all_that_it_has(broker, session):
    session.lease("adc").release()
    threads, fds = threading.active_count(), len(os.listdir("/proc/self/fd"))
    for closing in (True, False) * 5:
        other = barlease.connect(broker.socket)
        other.create_buffer("scratch", 1, transient=True)
        lease = other.lease("adc", access="write", time_to_live=5)
        if closing:
            other.close()
            assert (lease.state, session.leases()) == ("ended", [])
            with pytest.raises(barlease.LeaseLostError, match="closed"):
                other.buffers()
        del other, lease
        eventually(lambda: len(session.buffers()) == 1 and not session.leases())
    gc.collect()
    eventually(lambda: threading.active_count() <= threads)
    # gRPC may keep a few for itself.
    eventually(lambda: len(os.listdir("/proc/self/fd")) < fds + 8)


def test_a_lease_is_renewed_for_longer_than_its_time_to_live(session):
    with session.lease("adc", time_to_live=timedelta(seconds=1)) as lease:
        eventually(lambda: session.leases()[0].state_age > 2.5)
        lease.check_active()


def test_no_callback_or_caught_error_keeps_a_dropped_lease(session):
    class Driver:
        def __init__(self):
            self.lease = session.lease("adc", on_lost=self.stop)

        def stop(self, _):
            self.lease.release()

    def refused():
        held = session.lease("adc", access="write")
        try:
            session.lease("adc", access="write", wait=0.001)
        except barlease.ConflictError:
            return held.id

    Driver()
    gc.collect()
    gc.disable()
    try:
        with ThreadPoolExecutor() as pool:
            assert pool.submit(refused).result()
        assert refused()
        eventually(lambda: not session.leases())
    finally:
        gc.enable()


@pytest.mark.parametrize("on_lost", [lambda: None, lambda info, more: None, "stop"])
def test_a_callback_that_could_not_be_told_of_a_loss_is_refused(session, on_lost):
    with pytest.raises(barlease.InvalidArgumentError, match="takes one argument"):
        session.lease("adc", on_lost=on_lost)
    assert session.leases() == []


def test_a_revocable_window_makes_way_when_its_grace_period_is_cut_short(session):
    lost = queue.Queue()
    lease = session.lease("adc", access="write", on_lost=lost.put)
    # As the shim's would be.
    lease._holding.views["cpu"] = "revocable"
    session.revoke(lease.id, 600)
    assert (lost.get(timeout=20).time_left > 500, lease._holding.window.retired) == (True, False)
    session.revoke(lease.id, 0.05)
    eventually(lambda: lease._holding.window.retired)
    assert lost.empty()


def test_a_watch_yields_each_change_until_it_is_closed(broker, session):
    with session.watch() as events, ThreadPoolExecutor() as pool:
        session.lease("adc").release()
        assert [next(events).state for _ in range(2)] == ["active", "ended"]
        rest = pool.submit(list, events)
        broker.restart()
        eventually(lambda: events.reconnections == 1)
        events.close()
        assert rest.result(20) == []


def test_leases_calls_and_waits_ride_out_a_restart(broker, session):
    lost = queue.Queue()
    held = session.lease("adc", access="write", on_lost=lost.put)
    dropped = session.lease("adc", views=[])
    with ThreadPoolExecutor() as pool:
        broker.stop(signal.SIGKILL)
        held.write(0, b"meanwhile")
        dropped.abandon()
        waiting = pool.submit(session.lease, "adc", access="write", wait=60)
        broker.start()
        session.revoke(held.id, 60)
        assert lost.get(timeout=20).state == "revoking"
        held.release()
        with waiting.result(20) as lease:
            assert lease.read(0, 9) == b"meanwhile"
            assert [found.id for found in session.leases()] == [lease.id]
