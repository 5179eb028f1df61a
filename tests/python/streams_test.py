"""Streams from Python. stream_soak_test.py has the kills, and stream_tools_test.py the command."""

import asyncio
import contextlib
import gc
import os
import select
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from lab import eventually, python, tenant

import barlease

IQ = np.dtype([("i", ">i2"), ("q", ">i2")])


@pytest.fixture
def broker(start_broker):
    return start_broker(config=tenant("optics", "memory_quota = '64MiB'") + tenant("guest"))


@pytest.fixture
def session(broker):
    with barlease.connect(broker.socket) as session:
        yield session


@pytest.fixture
def guest(broker):
    with barlease.connect(broker.socket, "guest") as session:
        yield session


def numbers(reader):
    found = []
    while True:
        try:
            found.append(reader.read(0).number)
        except TimeoutError:
            return found


def readable(reader, timeout=0):
    return bool(select.select([reader], [], [], timeout)[0])


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        (("object",), {}, "no plain data"),
        (("uint8", (4, 0)), {}, "are empty"),
        (("uint8", (1 << 40, 1 << 40)), {}, "fit in no buffer"),
        (("uint8", "1G"), {}, "no NumPy dtype and shape"),
        (("uint8", 1 << 30), {}, "memory_quota"),
        ((), {}, 'no stream "optics/cam".*give the type and the shape'),
        (("uint8",), {"slots": 0}, "at least 1"),
        (("uint8",), {"variable_length": True}, "need a shape"),
        (("uint8", 4000), {"layout": "tagged"}, "up to 3064 bytes"),
        (("uint8",), {"attributes": {"gain": 3}}, "dict of strings"),
        (("uint8",), {"attributes": {"note": "a\nb"}}, "control character"),
        (("uint8",), {"attributes": {"note": "x" * 100_000}}, "at most 2048 bytes"),
        (("uint8",), {"peer": "0000:3b:00.0"}, "does not own the peer"),
    ],
)
def test_a_creation_that_fails_says_why_and_leaves_nothing(session, arguments, options, words):
    with pytest.raises(barlease.Error, match=words):
        session.create_stream("cam", *arguments, **options)
    assert (session.buffers(), session.leases()) == ([], [])


@pytest.mark.parametrize("shape", [4, 4096])
def test_each_policy_gets_what_it_promises(session, shape):
    writer = session.create_stream("adc", "int16", shape, slots=4)
    lossy, latest = session.open_stream("adc"), session.open_stream("adc", policy="latest")
    for number in range(1, 11):
        writer.write(np.full(shape, number, "int16"))
    assert (numbers(lossy), lossy.missed) == ([7, 8, 9, 10], 6)
    assert (numbers(latest), latest.missed) == ([10], 9)
    assert numbers(session.open_stream("adc", policy="latest")) == [10]
    assert numbers(session.open_stream("adc")) == []

    lossless = session.open_stream("adc", policy="lossless")
    frame = np.zeros(shape, "int16")
    assert [writer.write(frame, timeout=0) for _ in range(4)] == [11, 12, 13, 14]
    with pytest.raises(TimeoutError, match="lossless reader"):
        writer.write(frame, timeout=0.01)
    about = session.stream("adc")
    assert (about.fill, about.stalls, about.readers[-1].lag) == (4, 1, 4)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(writer.write, frame, timeout=20)
        assert lossless.read(0).number == 11
        assert waiting.result() == 15
    assert (numbers(lossless), lossless.missed) == ([12, 13, 14, 15], 0)


def test_a_latest_reader_gets_the_time_and_the_metadata_of_small_frames(session):
    writer = session.create_stream("adc", "uint8", 5)
    reader = session.open_stream("adc", policy="latest")
    for time_ns, meta in (7, b""), (8, b"note"), (9, b""):
        writer.write(b"hello", time_ns=time_ns, meta=meta)
        frame = reader.read(0)
        assert (bytes(frame.array), frame.time_ns, frame.meta) == (b"hello", time_ns, meta)
    assert (numbers(reader), reader.missed) == ([], 0)


def test_another_tenant_needs_a_grant_and_for_lossless_the_owners_leave(session, guest):
    writer = session.create_stream("cam", "uint8", slots=1)
    with pytest.raises(barlease.NotFoundError, match="ask tenant optics for a grant"):
        guest.open_stream("optics/cam")
    assert guest.streams() == []
    session.set_grant("cam", "guest", "read")
    lossy = guest.open_stream("optics/cam")
    with pytest.raises(barlease.AccessDeniedError, match="grant cam guest lossless"):
        guest.open_stream("optics/cam", policy="lossless")
    with pytest.raises(barlease.AccessDeniedError):
        guest.create_stream("optics/cam")

    session.set_grant("cam", "guest", "lossless")
    lossless = guest.open_stream("optics/cam", policy="lossless")
    writer.write(1)
    with pytest.raises(TimeoutError):
        writer.write(2, timeout=0)
    session.set_grant("cam", "guest", "read")
    assert writer.write(2, timeout=0) == 2
    eventually(lambda: lossless.lease.state != "active")
    with pytest.raises(barlease.LeaseLostError):
        lossless.read(0)
    assert lossy.read(0).array == 2


@pytest.mark.parametrize("end", ["kill", "close", "drop"])
def test_a_lossless_reader_that_ends_frees_the_writer(broker, session, end):
    writer = session.create_stream("cam", "uint8", slots=1)
    code = """
import barlease, sys
r = barlease.connect().open_stream("cam", policy="lossless")
for line in sys.stdin: exec(line)
"""
    with python(code, broker) as reader:
        writer.wait_for_readers(timeout=20)
        writer.write(1)
        with pytest.raises(TimeoutError):
            writer.write(2, timeout=0)
        if end == "kill":
            reader.kill()
        else:
            print({"close": "r.close()", "drop": "del r"}[end], file=reader.stdin, flush=True)
        assert writer.write(2, timeout=20) == 2


def test_a_reader_that_stalls_past_the_patience_is_evicted_and_told(session):
    writer = session.create_stream("cam", "uint8", slots=2, patience=0.05)
    stalled, steady = (session.open_stream("cam", policy="lossless") for _ in range(2))
    for number in range(1, 6):
        writer.write(number, timeout=20)
        assert steady.read(0).array == number
    assert [reader.evicted for reader in session.stream("cam").readers] == [True, False]
    for _ in range(2):
        with pytest.raises(barlease.EvictedError, match="patience"):
            stalled.read(0)


def test_a_read_frame_is_the_callers_and_a_borrowed_one_is_checked(session):
    writer = session.create_stream("cam", "uint8", 8192, slots=2)
    reader = session.open_stream("cam")
    writer.write(bytes([1]) * 8192)
    own = reader.read(0)
    with writer.reserve() as array:
        array[:] = 2
    with pytest.raises(ValueError, match="read-only"):
        array[0] = 9
    with reader.borrow(0) as frame:
        assert (frame.array == 2).all() and not frame.array.flags.writeable
        assert np.from_dlpack(frame).ctypes.data == frame.array.ctypes.data
        with pytest.raises(barlease.ConflictError, match="still borrowed"):
            reader.read(0)
    with pytest.raises(barlease.ConflictError, match="given back"):
        _ = frame.array

    writer.write(bytes(8192))
    with pytest.raises(barlease.OverrunError), reader.borrow(0):
        writer.write(bytes(8192))
        writer.reserve()
    assert (numbers(reader), reader.missed) == ([4], 1)
    reader.close()
    assert (own.array == 1).all() and own.array.flags.writeable


def test_a_slot_that_is_left_by_an_exception_is_not_published(session):
    writer = session.create_stream("cam", "uint8", 4, slots=2)
    reader = session.open_stream("cam")
    with pytest.raises(ZeroDivisionError), writer.reserve() as array:
        array[:] = 1
        _ = 1 / 0
    first, second = writer.reserve(), writer.reserve()
    for refused in writer.reserve, second.publish, first.withdraw, lambda: writer.write(b"late"):
        with pytest.raises(barlease.ConflictError, match="reserved"):
            refused()
    first.array[:], second.array[:] = 2, 3
    assert numbers(reader) == []
    first.publish()
    second.publish()
    assert [(frame.number, frame.array[0]) for frame in (reader.read(0), reader.read(0))] == [
        (1, 2),
        (2, 3),
    ]


@pytest.mark.parametrize("policy", ["lossy", "lossless", "latest"])
def test_readers_tell_a_closed_stream_from_a_dead_writer_and_a_quiet_one(broker, session, policy):
    code = """
import barlease
writer = barlease.connect().create_stream("cam", "uint8")
writer.wait_for_readers()
writer.write(7)
input()
"""
    with python(code, broker) as first:
        reader = session.open_stream("cam", policy=policy, wait=20)
        assert reader.read(20).array == 7
        with pytest.raises(TimeoutError):
            reader.read(0.01)
        with pytest.raises(barlease.ConflictError, match=f"a writer already, in pid {first.pid}"):
            session.create_stream("cam", "uint8")
        first.kill()
    with pytest.raises(barlease.WriterLostError):
        next(iter(reader))
    newcomer = session.open_stream("cam", policy=policy)
    assert (reader.writer, session.stream("cam").writer) == ("lost", "lost")

    with session.create_stream("cam", wait=20) as successor:
        assert numbers(session.open_stream("cam", policy=policy)) == []
        assert successor.write(8) == 2
    for each in reader, newcomer:
        assert [(frame.number, frame.array) for frame in each] == [(2, 8)]
    assert list(session.open_stream("cam", policy=policy)) == []
    with pytest.raises(ZeroDivisionError), session.create_stream("cam"):
        _ = 1 / 0
    assert reader.writer == "lost"


def test_a_successor_must_have_the_same_frames(session):
    session.create_stream("cam", "uint16", (4, 6), slots=3, attributes={"gain": "1"}).close()
    for arguments, options in (("uint16", (4, 7)), {}), (("int16", (4, 6)), {}), ((), {"slots": 4}):
        with pytest.raises(
            barlease.ConflictError, match=r"of uint16 \(4, 6\), in 3 slots.*barlease stream delete"
        ):
            session.create_stream("cam", *arguments, **options)
    with session.create_stream("cam", "uint16", (4, 6), attributes={"gain": "2"}) as writer:
        assert (writer.slots, writer.attributes) == (3, {"gain": "2"})
        with pytest.raises(barlease.ConflictError, match="1 lease"):
            session.delete_stream("cam")
    session.delete_stream("cam")
    session.create_buffer("cam", 10)
    for call in (
        session.open_stream,
        session.delete_stream,
        lambda name: session.create_stream(name, "uint8"),
    ):
        with pytest.raises(barlease.ConflictError, match="a plain buffer"):
            call("cam")


def test_the_last_frames_of_a_transient_stream_can_be_read_after_its_end(broker, session):
    with (
        barlease.connect(broker.socket) as other,
        other.create_stream("cam", "uint8", transient=True) as writer,
    ):
        reader = session.open_stream("cam", policy="lossless")
        writer.write(1)
        writer.write(2)
    eventually(lambda: reader.lease.state == "quarantined")
    assert ([frame.array for frame in reader], session.streams()) == ([1, 2], [])
    reader.close()
    assert session.buffers() == []


def test_a_stream_goes_on_while_the_broker_is_dead_and_after_it(broker, session, guest):
    writer = session.create_stream("cam", IQ, 3, slots=2, attributes={"unit": "V"})
    session.set_grant("cam", "guest", "lossless")
    reader = guest.open_stream("optics/cam", policy="lossless")
    broker.stop(9)
    for number in range(1, 20):
        assert writer.write(np.ones(3, IQ), timeout=0) == reader.read(0).number == number
    broker.start()
    about = session.stream("cam")
    assert (about.dtype, about.attributes, about.writer, about.frames_written) == (
        IQ,
        {"unit": "V"},
        "live",
        19,
    )
    assert [(each.policy, each.frames_read) for each in about.readers] == [("lossless", 19)]
    second = guest.open_stream("optics/cam", policy="lossless")
    reader.close()
    writer.write(bytes(12))
    writer.write(bytes(12))
    with pytest.raises(TimeoutError):
        writer.write(bytes(12), timeout=0)
    assert numbers(second) == [20, 21]


def test_a_declared_stream_can_be_read_before_a_grantee_writes_it(start_broker):
    declared = """
[tenants.optics.streams.adc]
element_type = ">i2"
shape = [96]
slots = 4
attributes = {unit = "V"}
grants = {driver = "write", guest = "lossless"}
"""
    broker = start_broker(config=tenant("optics") + tenant("driver") + tenant("guest") + declared)
    reader = barlease.connect(broker.socket, "guest").open_stream("optics/adc", policy="lossless")
    assert (reader.dtype, reader.shape, reader.slots, reader.writer) == (">i2", (96,), 4, "absent")
    with pytest.raises(TimeoutError):
        reader.read(0)
    with barlease.connect(broker.socket, "driver").create_stream("optics/adc", ">i2", 96) as writer:
        writer.write(range(96))
    assert [frame.array[95] for frame in reader] == [95]


def test_what_the_config_declares_neither_undoes_a_writer_nor_is_lost_with_a_deletion(start_broker):
    declared = "[tenants.optics.streams.adc]\nelement_type = 'i2'\ngrants = {guest = 'read'}\n"
    config = tenant("optics") + tenant("guest") + declared
    broker = start_broker(config=config + "attributes = {gain = '1'}")
    session, guest = barlease.connect(broker.socket), barlease.connect(broker.socket, "guest")
    session.create_stream("adc", attributes={"gain": "8"}).close()
    broker.restart()
    assert guest.stream("optics/adc").attributes == {"gain": "8"}
    session.delete_stream("adc")
    session.create_stream("adc", attributes={"gain": "4"}).close()
    assert guest.stream("optics/adc").attributes == {"gain": "4"}
    broker.restart()
    assert guest.stream("optics/adc").attributes == {"gain": "4"}
    (broker.folder / "config.toml").write_text(config + "attributes = {gain = '2'}")
    broker.restart()
    assert guest.stream("optics/adc").attributes == {"gain": "2"}


def test_a_reader_gets_a_transient_stream_that_ends_as_soon_as_it_has_joined(
    broker, session, monkeypatch
):
    other = barlease.connect(broker.socket)
    writer = other.create_stream("cam", "uint8", transient=True)
    make_pages = barlease._native.StreamPages

    def after_the_writers_end(*arguments):
        writer.wait_for_readers(timeout=0)
        writer.write(7)
        writer.close()
        other.close()
        return make_pages(*arguments)

    monkeypatch.setattr(barlease._native, "StreamPages", after_the_writers_end)
    assert [frame.array for frame in session.open_stream("cam", policy="lossless")] == [7]


def test_a_dropped_borrow_or_slot_is_named_and_the_side_goes_on(session):
    writer = session.create_stream("cam", "uint8")
    reader = session.open_stream("cam", policy="lossless")
    writer.reserve()
    with pytest.raises(barlease.ConflictError, match="withdraw"):
        writer.write(1)
    writer.withdraw()
    kept = writer.reserve()
    writer.withdraw()
    for refused in kept.publish, writer.withdraw:
        with pytest.raises(barlease.ConflictError, match="reserved"):
            refused()
    assert writer.write(5) == reader.borrow(0).number == 1
    with pytest.raises(barlease.ConflictError, match="dropped"):
        reader.borrow(0)
    assert (reader.read(0).array, reader.missed) == (5, 0)


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Ctrl-C can fall into any return")
@pytest.mark.parametrize("kind", ["stream", "ring"])
def test_ctrl_c_in_a_read_loses_no_frame(session, kind):
    if kind == "stream":
        writer = session.create_stream("cam", "uint16", slots=20_000, meta_bytes=0)
        reader = session.open_stream("cam", policy="lossless")
    else:
        session.create_buffer("ring", "5M")
        ring = session.lease("ring", 4096, barlease.ring_bytes("4M"), "write")
        index = session.lease("ring", 0, 64, "write")
        writer, reader = barlease.RingProducer(ring, index), barlease.RingConsumer(ring, index)
    for number in range(1, 20_001):
        writer.write(number.to_bytes(2, "little"))
    got, interruptions, armed = [], 0, False

    def interrupt(*_):
        nonlocal armed
        if armed:
            armed = False
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
    try:
        while not got or got[-1] < 20_000:
            try:
                armed = True
                frame = reader.read(0)
                armed = False
                got.append(
                    int.from_bytes(frame if kind == "ring" else frame.array.tobytes(), "little")
                )
            except KeyboardInterrupt:
                interruptions += 1
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert got == list(range(1, 20_001)) and interruptions


def test_threads_that_share_a_side_are_refused_and_get_no_wrong_frame(session):
    writer = session.create_stream("cam", "uint8", 1 << 18, slots=4)
    reader = session.open_stream("cam", policy="lossless")
    refusals, got = [], []

    def until_done(call):
        while len(got) < 300 or not refusals:
            try:
                with contextlib.suppress(TimeoutError):
                    call()
            except barlease.ConflictError as error:
                refusals.append(str(error))

    def read():
        frame = reader.read(0.001)
        got.append((frame.number, len(np.unique(frame.array[::4096]))))

    frames = [np.full(1 << 18, value, "uint8") for value in (1, 2)]
    calls = [
        read,
        read,
        *(lambda frame=frame: writer.write(frame, timeout=0.001) for frame in frames),
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(until_done, calls))
    assert sorted(got) == [(number + 1, 1) for number in range(len(got))] and reader.missed == 0
    assert all("another thread" in refusal for refusal in refusals)


def test_closing_a_reader_under_a_waiting_task_leaves_the_loop_sound(session):
    writer = session.create_stream("cam", "uint8")
    reader = session.open_stream(writer.name)

    async def main():
        waiting = asyncio.ensure_future(reader.read_async())
        for _ in range(3):
            await asyncio.sleep(0)
        number = reader.fileno()
        ours, theirs = socket.socketpair()
        reader.close()
        with ours, theirs, socket.socket(fileno=os.dup2(ours.fileno(), number)) as heir:
            heir.setblocking(False)
            loop = asyncio.get_running_loop()
            loop.call_later(0.01, theirs.send, b"x")
            assert await asyncio.wait_for(loop.sock_recv(heir, 1), 20) == b"x"
        with pytest.raises(barlease.LeaseLostError, match="is closed"):
            await waiting

    asyncio.run(main())


def test_the_descriptor_is_readable_just_while_a_read_has_an_answer(session):
    writer = session.create_stream("cam", "uint8")
    reader = session.open_stream("cam")
    assert not readable(reader)
    for _ in range(3):
        writer.write(1)
        writer.write(2)
        assert readable(reader, 20) and reader.read(0) and readable(reader)
        assert reader.read(0) and not readable(reader)
    writer.close()
    assert readable(reader, 20)


def test_a_cancelled_wait_in_asyncio_loses_no_frame(session):
    writer = session.create_stream("cam", "uint8", slots=64)
    reader = session.open_stream("cam")

    async def main():
        got = []
        for turns in range(24):
            waiting = asyncio.ensure_future(reader.read_async())
            await asyncio.sleep(0)
            writer.write(turns)
            for _ in range(turns % 6):
                await asyncio.sleep(0)
            if not waiting.cancel():
                got.append(waiting.result().number)
        asyncio.get_running_loop().call_later(0.01, writer.close)
        return got + [frame.number async for frame in reader]

    assert asyncio.run(main()) == list(range(1, 25))


def test_a_closed_or_forgotten_side_holds_nothing(session):
    writer = session.create_stream("cam", "uint8", 8)
    reader = session.open_stream("cam")
    reader.fileno()
    writer.write(bytes(8))
    with reader.borrow(0) as frame:
        assert frame.array.size == 8
    writer.close()
    writer.close()
    with pytest.raises(barlease.LeaseLostError, match="is closed"):
        writer.write(bytes(8))
    gc.disable()
    try:
        del reader
        session.delete_stream("cam")
    finally:
        gc.enable()


def test_a_forked_child_is_told_that_the_sides_are_its_parents(broker):
    code = """
import barlease, os, sys
session = barlease.connect()
writer = session.create_stream("cam", "uint8")
reader = session.open_stream("cam")
reader.fileno()
if os.fork() == 0:
    calls = lambda: writer.write(1), reader.read, lambda: reader.writer, writer.close, reader.close
    for call in calls:
        try:
            call()
        except barlease.UnsupportedError:
            print("refused", flush=True)
    del writer, reader
    os._exit(0)
print(os.wait()[1], writer.write(5), reader.read(0).array)
"""
    with python(code, broker) as parent:
        assert parent.stdout.read() == "refused\n" * 5 + "0 1 5\n"


@pytest.mark.parametrize("policy", ["lossy", "lossless", "latest"])
def test_a_burst_that_begins_as_a_reader_joins_is_all_read_or_counted(broker, session, policy):
    code = """
import barlease
with barlease.connect() as broker, broker.create_stream("cam", "int32", slots=4) as stream:
    stream.wait_for_readers()
    for value in range(100):
        stream.write(value)
"""
    with python(code, broker):
        reader = session.open_stream("cam", policy=policy, wait=20)
        values = [int(frame.array) for frame in reader]
    assert (len(values) + reader.missed, values[-1]) == (100, 99)
    assert policy != "lossless" or reader.missed == 0


@pytest.mark.parametrize("transient", [False, True])
def test_a_successor_that_has_waited_brings_its_attributes(start_broker, transient):
    broker = start_broker(metrics=True)
    first, session = barlease.connect(broker.socket), barlease.connect(broker.socket)
    old = first.create_stream("cam", "uint8", attributes={"unit": "V"}, transient=transient)
    with pytest.raises(barlease.ConflictError):
        session.create_stream("cam", attributes={"unit": "kV"})
    assert session.stream("cam").attributes == {"unit": "V"}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(
            session.create_stream,
            "cam",
            "uint8",
            attributes={"unit": "mV"},
            transient=transient,
            wait=60,
        )
        eventually(lambda: broker.scrape()["barlease_waiting_requests"] == 1)
        first.close()
        assert waiting.result().write(1) == 1
    assert old.lease.state == "ended"
    assert session.open_stream("cam").attributes == {"unit": "mV"}
