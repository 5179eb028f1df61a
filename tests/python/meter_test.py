"""Meters from Python, and the broker's distrust of their pages."""

import fcntl
import os

import pytest
from lab import eventually, python, tenant

import barlease
from barlease.v1 import descriptors_pb2 as descriptors


@pytest.fixture
def broker(start_broker):
    return start_broker(config=tenant("default") + tenant("other"), metrics=True)


def sample(broker, metric, more="", name="loop"):
    return broker.scrape().get(f'barlease_meter{metric}{{tenant="default",meter="{name}"{more}}}')


def test_a_channel_feeds_its_meter_also_after_a_restart(broker, session):
    lease, meter = session.lease("adc", access="write"), session.meter("loop", deadline=60)
    writer = barlease.ChannelWriter(lease, "u1", meter=meter)
    reader = barlease.ChannelReader(lease, "u1", meter=meter)
    for number in range(3):
        writer.write(number)
    reader.read()
    for timeout in (0, 0.001):
        with pytest.raises(TimeoutError):
            reader.read(timeout)
    for latency in (500e-9, 501e-9, 61):
        meter.record_latency(latency)
    counts = ("frames_written", "frames_read", "frames_dropped", "missed_deadlines")
    assert [sample(broker, f"_{count}_total") for count in counts] == [3, 1, 2, 2]
    bounds = ("5e-07", "7.5e-07", "+Inf")
    assert [sample(broker, "_latency_seconds_bucket", f',le="{b}"') for b in bounds] == [1, 2, 4]
    assert 61 < sample(broker, "_latency_seconds_sum") < 121

    broker.restart()
    eventually(lambda: sample(broker, "s") == 1)
    writer.write(3)
    assert sample(broker, "_frames_written_total") == 1


def test_meters_of_one_name_add_up_and_outlast_their_holders(broker, session):
    with session.meter("loop") as meter:
        meter.count_read(5)
    meter.count_read(100)
    code = "import barlease, os; m = barlease.connect().meter('loop'); m.count_read(2); os._exit(0)"
    python(code, broker).communicate()
    eventually(lambda: sample(broker, "s") == 0)
    assert sample(broker, "_frames_read_total") == 7


def test_a_forked_child_can_count_and_changes_none_of_its_parents_counts(broker, session):
    code = """
import barlease, os
meter = barlease.connect().meter("loop")
if os.fork() == 0:
    meter.count_read(100)
    meter.close()
    os._exit(0)
meter.count_read(2 + os.wait()[1])
"""
    python(code, broker).communicate()
    eventually(lambda: sample(broker, "s") == 0)
    assert sample(broker, "_frames_read_total") == 2


def test_a_tenant_lists_its_own_meters_and_an_admin_all(start_broker):
    broker = start_broker(config=tenant("a") + tenant("b") + tenant("boss", "admin = true"))
    first, second, boss = (barlease.connect(broker.socket, name) for name in (None, "b", "boss"))
    first.meter("ended").close()
    meter = second.meter("loop", deadline=1)
    meter.count_written(10)
    meter.count_read(20)
    meter.count_dropped(30)
    for latency in (600e-9, 700e-9, 2):
        meter.record_latency(latency)

    assert [(m.tenant, m.name, m.open_count) for m in first.meters()] == [("a", "ended", 0)]
    assert boss.meters() == first.meters() + second.meters()
    (loop,) = second.meters()
    assert (loop.frames_written, loop.frames_read, loop.frames_dropped) == (10, 20, 30)
    assert (loop.open_count, loop.missed_deadlines) == (1, 1)
    assert loop.latency_sum == pytest.approx(2.0000013, abs=1e-8)
    filled = [(b.upper_bound, b.count) for b in loop.latency_buckets if b.count]
    assert filled == [(pytest.approx(750e-9), 2), (None, 1)]


def test_a_tenant_cannot_grow_the_series_without_bound(broker, session):
    meters = [session.meter(f"m{number}") for number in range(64)]
    with pytest.raises(barlease.QuotaError, match="64 names"):
        session.meter("loop")
    barlease.connect(broker.socket, "other").meter("loop")
    del meters[7]
    with pytest.raises(barlease.QuotaError, match="64 names in the last 60 minutes"):
        session.meter("loop")
    meters += [session.meter("m0") for _ in range(256 - 63)]
    assert (sample(broker, "s", name="m7"), sample(broker, "s", name="m0")) == (0, 194)
    with pytest.raises(barlease.QuotaError, match="256 meters"):
        session.meter("loop")
    with pytest.raises(barlease.InvalidArgumentError, match="no meter name"):
        session.meter('x"} 1\n')


def test_no_page_makes_a_count_fall_or_a_histogram_disagree_with_itself(broker, session):
    meter = session.meter("loop")
    before = broker.scrape()
    for contents in (os.urandom(4096), b"\xff" * 4096, bytes(4096)):
        os.pwrite(meter._counts.file, contents[:40] + bytes(8) + contents[48:], 0)
        now = {name: value for name, value in broker.scrape().items() if "_meter_" in name}
        assert all(value >= before[name] for name, value in now.items())
        buckets = [value for name, value in now.items() if "_bucket" in name]
        assert buckets == sorted(buckets) and buckets[-1] == sample(
            broker, "_latency_seconds_count"
        )
        before = now
    (listed,) = session.meters()
    assert (listed.frames_read, listed.latency_sum) == (2**63 - 1, pytest.approx(2**63 / 1e9))


@pytest.mark.parametrize(
    ("size", "seals"), [(4096, 0), (4096, fcntl.F_SEAL_GROW), (8, 6), (1 << 30, 6), (None, 0)]
)
def test_only_a_sealed_page_is_taken(session, size, seals):
    fd = os.memfd_create("page", os.MFD_ALLOW_SEALING) if size else os.eventfd(0)
    if size:
        os.ftruncate(fd, size)
        fcntl.fcntl(fd, fcntl.F_ADD_SEALS, seals)
    for session_id, words in [(session.id, "sealed against"), (session.id + 1, "no open session")]:
        page = descriptors.MeterPage(session_id=session_id, name="loop")
        with pytest.raises(barlease.Error, match=words):
            session._transport.register(descriptors.RedeemTicketRequest(register_meter=page), fd)
    os.close(fd)
