"""The Python package's promise to report a window's end exactly when it has been unmapped."""

import signal
from pathlib import Path

import pytest
from lab import eventually

import barlease
from barlease import _holding, _window
from barlease._transport import Transport


def shared_mappings():
    """Of `host` buffers, whose files the broker names."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    return {line for line in lines if "/memfd:" in line and "lease-has-ended" not in line}


@pytest.fixture
def holder(broker, session):
    with barlease.connect(broker.socket, reconnect_timeout=0.1) as holder:
        yield holder


@pytest.fixture
def reports(holder, monkeypatch):
    """Each Unmap and Release that reached the broker, with the windows that were mapped then."""
    sent, attempt, others = [], holder._transport._attempt, shared_mappings()

    def recording(request, *arguments, **keywords):
        name, mapped = type(request).__name__, len(shared_mappings() - others)
        arrived = True
        try:
            arrived = attempt(request, *arguments, **keywords)
            return arrived
        finally:
            # The broker may refuse it, if it has seen the window close and ended the lease.
            if arrived is not None and name.startswith(("Unmap", "Release")):
                sent.append((name.removesuffix("LeaseRequest"), mapped))

    monkeypatch.setattr(holder._transport, "_attempt", recording)
    return sent


def test_each_window_is_asked_for_as_private(session, monkeypatch):
    asked, redeem, others = [], Transport.redeem, shared_mappings()
    monkeypatch.setattr(Transport, "redeem", lambda *a: asked.append(a[1]) or redeem(*a))
    with session.lease("adc") as lease:
        lease.unmap("cpu")
        lease.read()
        assert len(shared_mappings() - others) == 1
    assert [request.private_window for request in asked] == [True, True]


@pytest.mark.parametrize("lost", [False, True])
@pytest.mark.parametrize("closing", [False, True])
def test_a_release_follows_the_unmapping(holder, reports, closing, lost):
    lease = holder.lease("adc")
    kept = lease.array()
    if lost:
        holder.revoke(lease.id, 0)
        eventually(lambda: lease.state == "quarantined")
    for end in [holder.close] * closing + [lease.release] * 2:
        end()
    assert (reports, kept[0]) == ([("Release", 0)], 0)


def test_a_release_that_meets_a_closing_session_is_still_sent(holder, reports):
    lease = holder.lease("adc")
    # The first step of `close`, which another thread may have taken.
    holder._monitor.stop()
    lease.release()
    assert eventually(lambda: reports) == [("Release", 0)]


def test_a_window_that_cannot_be_mapped_is_reported(holder, reports, monkeypatch):
    lease = holder.lease("adc", views=[])
    with monkeypatch.context() as failing, pytest.raises(barlease.Error, match="cannot map"):
        failing.setattr(_holding, "Window", lambda m, _, *rest: _window.Window(m, -1, *rest))
        lease.read()
    assert (reports, lease.read(0, 1)) == ([("Unmap", 0)], b"\0")


def test_a_window_that_cannot_be_unmapped_is_not_reported(holder, reports, monkeypatch):
    def refuse(_):
        raise barlease.Error("cannot unmap")

    lease = holder.lease("adc")
    with monkeypatch.context() as failing:
        failing.setattr(_window.Window, "replace_with_trap", refuse)
        for _ in range(2):
            with pytest.raises(barlease.Error, match="cannot unmap"):
                lease.release()
    assert (lease.release(), reports) == ("ended", [("Release", 0)])


def test_an_unmapping_that_finds_the_broker_away_is_reported_later(broker, holder, reports):
    lease = holder.lease("adc")
    broker.stop(signal.SIGKILL)
    with pytest.raises(barlease.UnavailableError):
        lease.unmap("cpu")
    broker.start()
    assert eventually(lambda: reports) == [("Unmap", 0)]
