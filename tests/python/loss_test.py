"""How a Python holder hears that its lease is lost, also when something else goes wrong."""

import contextlib
import itertools
import math
import os
import queue
import signal
import subprocess
import threading

import pytest
from lab import eventually, python

import barlease
from barlease import _convert, _holding


def stop(process):
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)


def test_a_holder_that_was_stopped_over_a_restart_writes_no_more(broker, session):
    code = """
import barlease, queue, resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
lost = queue.Queue()
lease = barlease.connect().lease("adc", access="write", on_lost=lost.put)
array, channel = lease.array(), barlease.ChannelWriter(lease, "u1")
print(lease.id)
print(lost.get().end_cause != "broker_restarted")
for write in lambda: lease.write(0, b"x"), lambda: channel.write(1), lease.array:
    try:
        write()
    except barlease.LeaseLostError:
        print("refused")
channel.close()
array[:] = 1
"""
    holder = python(code, broker, stderr=subprocess.PIPE)
    lease_id = int(holder.stdout.readline())
    stop(holder)
    broker.restart()
    session.revoke(lease_id, 0)
    session.clear_quarantine(lease_id)
    with session.lease("adc", access="write") as successor:
        holder.send_signal(signal.SIGCONT)
        output, complaint = holder.communicate(timeout=30)
        assert (output.split(), set(successor.read())) == (["True"] + ["refused"] * 3, {0})
    assert (holder.returncode, "was lost" in complaint) == (-signal.SIGBUS, True)


def test_a_lease_that_ended_unheard_has_its_true_cause(start_broker):
    broker = start_broker(mock_gpu=True)
    code = """
import barlease, queue
lost = queue.Queue()
lease = barlease.connect().lease("adc", views=[], on_lost=lost.put)
print()
print(lost.get().end_cause)
"""
    with barlease.connect(broker.socket) as session:
        session.create_buffer("adc", 1)
        holder = python(code, broker)
        holder.stdout.readline()
        stop(holder)
        broker.restart()
        session.drain_device("cuda:0", 0)
        holder.send_signal(signal.SIGCONT)
        assert holder.communicate(timeout=30)[0] == "device_drained\n"


@pytest.mark.parametrize("with_state_file", [True, False])
def test_a_holder_with_no_callback_is_told_when_broker_and_keeper_have_died(
    start_broker, with_state_file
):
    broker = start_broker(store=False)
    code = """
import barlease, os, warnings
warnings.simplefilter("ignore")
session = barlease.connect()
session.create_buffer("adc", 4096)
active, revoking = session.lease("adc", access="write"), session.lease("adc")
session.revoke(revoking.id, 600)
while revoking.state == "active":
    os.sched_yield()
input("ready\\n")
while (active.state, revoking.state) != ("ended", "ended"):
    os.sched_yield()
for call in active.read, active.flush, lambda: session.lease("adc"):
    try:
        call()
    except barlease.Error as error:
        print(error.reason)
print(active.info.end_cause, active.release())
"""
    holder = python(code, broker, stderr=subprocess.PIPE)
    holder.stdout.readline()
    if not with_state_file:
        # The broker is stopped, so that it cannot put the file back.
        stop(broker.process)
        (broker.folder / "broker.sock.state").unlink()
    broker.restart()
    try:
        output, complaint = holder.communicate("\n", timeout=20)
    finally:
        holder.kill()
    refusal = "BUFFER_NOT_FOUND" if with_state_file else "SESSION_LOST"
    assert output.split() == ["LEASE_LOST", "LEASE_LOST", refusal, "broker_restarted", "ended"]
    assert complaint.count("has restarted and lost this process's leases") == 1


def fail_once(monkeypatch, owner, name, thread):
    """Fails the first call on a thread of that name. Returns an event that is then set."""
    working, failed = getattr(owner, name), threading.Event()

    def flaky(*arguments, **keywords):
        if not failed.is_set() and threading.current_thread().name == thread:
            failed.set()
            raise MemoryError
        return working(*arguments, **keywords)

    monkeypatch.setattr(owner, name, flaky)
    return failed


def test_clean_up_goes_on_after_an_unexpected_error(session, monkeypatch, caplog):
    session._monitor.later(lambda: 1 / 0)
    failed = fail_once(monkeypatch, _holding.Holding, "release", "barlease-chores")
    session.lease("adc", views=[])
    # Any call of the session's own would do the clean-up itself.
    with barlease.connect(session.socket) as onlooker:
        eventually(lambda: not onlooker.leases())
    assert failed.is_set() and "ZeroDivisionError" in caplog.text


def refuse_at_a_limit(monkeypatch, session, call, times):
    """Answers that call as a broker does that has too many in flight."""
    attempt, count = session._transport._attempt, itertools.count()

    def refusing(request, *arguments, **keywords):
        if type(request).__name__ == f"{call}Request" and next(count) < times:
            raise barlease.errors.from_refusal(8, "LIMIT_EXCEEDED", "too many calls in flight")
        return attempt(request, *arguments, **keywords)

    monkeypatch.setattr(session._transport, "_attempt", refusing)


@pytest.mark.parametrize(
    ("call", "ending", "is_done"),
    [
        ("ReleaseLease", barlease.Lease.release, lambda s: not s.leases()),
        ("ReleaseLease", barlease.Lease.abandon, lambda s: not s.leases()),
        ("UnmapLease", lambda lease: lease.unmap("cpu"), lambda s: not s.leases()[0].views),
        ("CloseSession", lambda lease: lease._session.close(), lambda s: len(s.buffers()) == 1),
    ],
    ids=["release", "abandon", "unmap", "close"],
)
def test_giving_back_is_tried_again_while_the_broker_is_at_a_limit(
    session, monkeypatch, call, ending, is_done
):
    with barlease.connect(session.socket) as holder:
        holder.create_buffer("own", 1, transient=True)
        lease = holder.lease("own")
        refuse_at_a_limit(monkeypatch, holder, call, 5)
        with contextlib.suppress(barlease.QuotaError):
            ending(lease)
        eventually(lambda: is_done(session))


@pytest.mark.parametrize("refusals", [5, math.inf])
def test_an_undoing_that_meets_a_limit_is_tried_again_and_holds_up_no_release(
    session, monkeypatch, refusals
):
    dropped, acquire = session.lease("adc"), session._acquire

    def lose_the_answer(*arguments):
        acquire(*arguments)
        refuse_at_a_limit(monkeypatch, session, "BatchAcquireLeases", refusals)
        raise barlease.UnavailableError("no answer")

    monkeypatch.setattr(session, "_acquire", lose_the_answer)
    with pytest.raises(barlease.UnavailableError):
        session.lease("adc")
    del dropped
    eventually(lambda: len(session.leases()) == (refusals == math.inf))


def test_the_watch_goes_on_after_an_unexpected_error(session, monkeypatch):
    lost = queue.Queue()
    lease = session.lease("adc", on_lost=lost.put)
    failed = fail_once(monkeypatch, _convert, "lease", "barlease_watch")
    session.revoke(lease.id, 600)
    assert (lost.get(timeout=20).state, failed.is_set()) == ("revoking", True)


def test_renewals_go_on_after_an_unexpected_error(session, monkeypatch):
    call, failed, renewed = session._transport.call, threading.Event(), threading.Event()

    def flaky(request, *arguments, **keywords):
        if type(request).__name__ == "RenewLeasesRequest":
            if not failed.is_set():
                failed.set()
                raise MemoryError
            renewed.set()
        return call(request, *arguments, **keywords)

    monkeypatch.setattr(session._transport, "call", flaky)
    with session.lease("adc", time_to_live=1):
        assert renewed.wait(20)


@pytest.mark.parametrize(
    "failure", [None, ValueError(), barlease.UnavailableError(""), SystemExit()]
)
def test_a_holder_that_can_start_no_thread_is_told_once(session, monkeypatch, caplog, failure):
    start = threading.Thread.start

    def refuse(thread):
        if thread.name == "barlease-lost":
            raise RuntimeError("can't start new thread")
        start(thread)

    told, caught_up = [], threading.Event()

    def on_lost(info):
        told.append(info.id)
        # This call does the session's chores first.
        session.leases()
        session._monitor.later(caught_up.set)
        if failure:
            raise failure

    monkeypatch.setattr(threading.Thread, "start", refuse)
    lease = session.lease("adc", on_lost=on_lost)
    session.revoke(lease.id, 600)
    assert caught_up.wait(20)
    assert (told, "on_lost" in caplog.text) == ([lease.id], bool(failure))


def test_a_watch_raises_an_unexpected_error_and_does_not_just_end(session, monkeypatch):
    with session.watch() as events:
        fail_once(monkeypatch, _convert, "lease", "barlease-events")
        session.lease("adc")
        with pytest.raises(MemoryError):
            next(events)


def test_calls_and_releases_fail_and_copies_go_on_while_the_broker_is_away(broker, session):
    with barlease.connect(broker.socket, reconnect_timeout=0.1) as hasty:
        lease = hasty.lease("adc", access="write")
        broker.stop(signal.SIGKILL)
        with pytest.raises(barlease.UnavailableError, match="no broker answers"):
            hasty.ping()
        lease.write(0, b"on")
        with pytest.raises(barlease.UnavailableError, match="released when the broker is back"):
            lease.release()
        broker.start()
        assert session.lease("adc", access="write", wait=20).read(0, 2) == b"on"
