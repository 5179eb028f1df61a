"""Channels and rings in Python."""

import numpy as np
import pytest
from lab import python, vectors

import barlease


def test_channels_lie_in_memory_as_the_shared_vectors_say(session):
    lease = session.lease("adc", access="write")
    for step, *words in vectors("channel_vectors.txt"):
        if step == "channel":
            frames = ("u1", int(words[1], 16), words[0])
            assert barlease.channel_bytes(*frames) == int(words[2], 16)
            lease.array()[:] = 0
            writer = reader = None
        elif step == "put":
            lease.write(int(words[0], 16), bytes.fromhex(words[1]))
        elif step == "at":
            assert lease.read(int(words[0], 16), len(words[1]) // 2).hex() == words[1]
        elif step == "writer":
            del writer
            writer = barlease.ChannelWriter(lease, *frames)
        elif step == "reader":
            reader = barlease.ChannelReader(lease, *frames, start=words[0])
        elif step == "write":
            assert writer.write(bytes.fromhex(words[0])) == int(words[1], 16)
        elif step == "close":
            writer.close()
        elif step == "read":
            assert [
                reader.read(0).tobytes().hex(),
                f"{reader.sequence:x}",
                f"{reader.missed:x}",
            ] == words
        else:
            with pytest.raises({"nothing": TimeoutError, "closed": EOFError}[step]):
                reader.read(0)


def lease_ring(session, capacity):
    return (
        session.lease("adc", 4096, barlease.ring_bytes(capacity), "write"),
        session.lease("adc", 0, barlease.RING_INDEX_BYTES, "write"),
    )


def test_rings_lie_in_memory_as_the_shared_vectors_say(session):
    leases = ()
    for step, *words in vectors("ring_vectors.txt"):
        if step in ("ring", "raw"):
            for lease in leases:
                lease.array()[:] = 0
                lease.release()
            capacity, position, *lead = (int(word, 16) for word in words)
            ring, index = leases = lease_ring(session, capacity)
            ring.array("u8", 1 + len(lead), offset=capacity)[:] = np.uint64(position)
            index.array("u8")[0] = position
            publisher = lead and barlease.RawRingPublisher(ring, *lead)
        elif step == "write":
            barlease.RingProducer(*leases).write(bytes.fromhex(words[0].strip("-")), 0)
        elif step == "read":
            assert barlease.RingConsumer(*leases).read(0).hex() == words[0].strip("-")
        elif step == "close":
            barlease.RingProducer(*leases).close()
        elif step == "advance":
            publisher.advance(int(words[0], 16))
        elif step == "close-raw":
            publisher.close()
        else:
            lease, offset = {"at": (ring, int(words[0], 16)), "index": (index, 0)}[step]
            assert lease.read(offset, len(words[-1]) // 2).hex() == words[-1]


@pytest.mark.parametrize("format", ["tagged", "trailer"])
def test_a_reader_takes_no_torn_frame_from_another_process(broker, session, format):
    reader = barlease.ChannelReader(session.lease("adc"), "i4", 700, format)
    code = f"""
import barlease, numpy
with barlease.connect().lease("adc", access="write") as lease:
    with barlease.ChannelWriter(lease, "i4", 700, "{format}") as writer:
        for number in range(1, 30_001):
            writer.write(numpy.full(700, number, "i4"))
"""
    with python(code, broker):
        whole = [(frame == reader.sequence).all() for frame in reader.frames(timeout=60)]
    assert all(whole) and len(whole) + reader.missed == 30_000


def test_a_channel_refuses_what_does_not_fit_it(session):
    lease = session.lease("adc", length=128, access="write")
    writer = barlease.ChannelWriter(lease, "int16", 2, offset=64)
    reader = barlease.ChannelReader(lease, "int16", 2, offset=64)
    for words, call in [
        ("of float64", lambda: writer.write(np.zeros(2))),
        ("6 bytes", lambda: writer.write(bytes(6))),
        ("shape", lambda: writer.write(np.zeros((2, 1), "int16"))),
        ("would change", lambda: writer.write([1.7, 2.9])),
        ("no array of int16", lambda: writer.write(["a", "b"])),
        ("timeout", lambda: reader.read(-1)),
        ("multiple of 64", lambda: barlease.ChannelReader(lease, "u1", offset=8)),
        ("do not fit", lambda: barlease.ChannelReader(lease, "u1", 100)),
        ("format='trailer'", lambda: barlease.channel_bytes("u1", 3073)),
        ("format is", lambda: barlease.channel_bytes("u1", 1, "plain")),
    ]:
        with pytest.raises(barlease.InvalidArgumentError, match=words):
            call()
    assert writer.write([1, -2]) == 1
    assert list(reader.read(0)) == [1, -2]
    lease.release()
    for call in (reader.read, lambda: writer.write([1, 2])):
        with pytest.raises(barlease.LeaseLostError):
            call()


def test_a_ring_loses_nothing_between_processes(broker, session):
    code = """
import barlease
session = barlease.connect()
ring, index = session.lease("adc", 4096, 4096 + 64, "write"), session.lease("adc", 0, 64)
with barlease.RingProducer(ring, index) as producer:
    for number in range(5000):
        producer.write(bytes([number % 251]) * (number * 7 % 1500), timeout=60)
    producer.drain(60)
"""
    consumer = barlease.RingConsumer(
        session.lease("adc", 4096, 4096 + 64), session.lease("adc", 0, 64, "write")
    )
    with python(code, broker) as producer:
        frames = [frame.tobytes() for frame in consumer.frames(timeout=60)]
    assert frames == [bytes([number % 251]) * (number * 7 % 1500) for number in range(5000)]
    assert producer.returncode == 0


def test_a_full_ring_holds_its_producer_back_and_a_wrong_type_loses_no_frame(session):
    leases = lease_ring(session, 256)
    producer, consumer = barlease.RingProducer(*leases), barlease.RingConsumer(*leases)
    producer.write(b"abc")
    producer.write(b"de")
    with pytest.raises(TimeoutError):
        producer.write(b"f", timeout=0.001)
    with pytest.raises(barlease.InvalidArgumentError, match="can have 192"):
        producer.write(bytes(193))
    with pytest.raises(barlease.InvalidArgumentError, match="2-byte items"):
        next(consumer.frames("int16"))
    for shape in (2, 4):
        with pytest.raises(barlease.InvalidArgumentError, match="stays in the ring"):
            next(consumer.frames("u1", shape))
    assert (consumer.read(), consumer.read(), producer.stalls) == (b"abc", b"de", 1)
    with pytest.raises(barlease.InvalidArgumentError, match="power of two"):
        barlease.ring_bytes(1000)


@pytest.mark.parametrize(("offset", "word"), [(256, 1024), (256, 130), (0, 65), (8, 256)])
def test_a_consumer_trusts_no_word_of_the_producers(session, offset, word):
    ring, index = lease_ring(session, 256)
    barlease.RingProducer(ring, index).write(b"abc")
    ring.array("u8")[offset // 8] = word
    with pytest.raises(barlease.CorruptRingError):
        barlease.RingConsumer(ring, index).read(0)
    index.array("u8")[0] = 4096
    with pytest.raises(barlease.CorruptRingError):
        barlease.RingProducer(ring, index).write(b"")


def test_a_write_after_a_close_opens_a_channel_or_a_ring_again(session):
    ring = lease_ring(session, 4096)
    channel = (session.lease("adc", 32768, 4096, "write"), "u1", 8)
    for writer, reader in (
        (barlease.RingProducer(*ring), barlease.RingConsumer(*ring)),
        (barlease.ChannelWriter(*channel), barlease.ChannelReader(*channel)),
    ):
        writer.close()
        with pytest.raises(EOFError):
            reader.read(timeout=0)
        writer.write(b"12345678")
        assert bytes(reader.read(timeout=0)) == b"12345678"
        with pytest.raises(TimeoutError):
            reader.read(timeout=0)


def test_a_raw_reader_counts_what_the_device_overran(session):
    ring, _ = lease_ring(session, 256)
    publisher, reader = barlease.RawRingPublisher(ring, lead=64), barlease.RawRingReader(ring)
    ring.array()[:256] = range(256)
    publisher.advance(192)
    assert reader.read(10) == bytes(range(10))
    publisher.advance(11)
    with pytest.raises(barlease.OverrunError):
        reader.read(10)
    assert (reader.overruns, reader.lost_bytes, publisher.offset) == (1, 193, 203)
    publisher.advance(60)
    publisher.close()
    assert reader.read(55) == bytes([*range(203, 256), 0, 1])
    assert reader.read(6) == bytes(range(2, 7))
    with pytest.raises(EOFError):
        reader.read(6)


def test_a_second_writer_is_refused_until_the_first_has_closed_or_gone(session):
    lease = session.lease("adc", access="write")
    first = barlease.ChannelWriter(lease, "int32")
    beside = barlease.ChannelWriter(lease, "int32", offset=64)
    reader = barlease.ChannelReader(lease, "int32")
    with pytest.raises(barlease.ConflictError, match="has a writer already"):
        barlease.ChannelWriter(lease, "int32")
    assert first.write(1) == 1
    first.close()
    second = barlease.ChannelWriter(lease, "int32")
    assert (second.write(2), beside.write(7)) == (2, 1)
    with pytest.raises(barlease.ConflictError, match="a newer one"):
        first.write(3)
    first.close()
    assert reader.read(0) == 2
    with pytest.raises(TimeoutError):
        reader.read(0)
    del second
    assert barlease.ChannelWriter(lease, "int32").write(3) == 3


def test_a_rings_second_producer_and_consumer_are_refused(session):
    session.create_buffer("ring", barlease.ring_bytes(1024))
    ring, index = session.lease("ring", access="write"), session.lease("adc", 0, 4096, "write")
    producer, consumer = barlease.RingProducer(ring, index), barlease.RingConsumer(ring, index)
    for make, words in [
        (lambda: barlease.RingProducer(ring, index), "has a writer already"),
        (lambda: barlease.RingConsumer(ring, index), "has a consumer already"),
        (
            lambda: barlease.RingConsumer(ring, session.lease("adc", 4096, 64, "write")),
            "another index",
        ),
        (
            lambda: barlease.RingConsumer(
                session.lease("ring", 0, barlease.ring_bytes(512)), index
            ),
            "capacity of 512",
        ),
        (lambda: barlease.RawRingReader(ring), "a raw ring"),
    ]:
        with pytest.raises(barlease.ConflictError, match=words):
            make()
    producer.write(b"kept")
    assert consumer.read(0) == b"kept"


@pytest.mark.parametrize(
    ("frames", "words"),
    [
        (("int16", 64), r"128 bytes, int16 \(64,\)"),
        (("float32", 48), r"192 bytes, float32 \(48,\)"),
        (("int16", (2, 48)), r"int16 \(2, 48\)"),
        ((">i2", 96), ">i2"),
        (("int16", 96, "trailer"), "a trailer channel"),
    ],
)
def test_channel_sides_that_disagree_are_told_both_whichever_comes_first(session, frames, words):
    own, other = session.lease("adc", access="write"), session.lease("adc")
    writer = barlease.ChannelWriter(own, "int16", 96)
    with pytest.raises(barlease.ConflictError, match=r"int16 \(96,\).*you asked for .*" + words):
        barlease.ChannelReader(other, *frames)
    del writer
    reader = barlease.ChannelReader(other, *frames)
    with pytest.raises(barlease.ConflictError, match=words + r".*you asked for .*int16 \(96,\)"):
        barlease.ChannelWriter(own, "int16", 96)
    other.release()
    assert reader.missed == 0
    assert barlease.ChannelWriter(own, "int16", 96).write(bytes(192)) == 1


def test_a_producer_closes_its_ring_after_its_lease_of_the_index_has_ended(session):
    ring, index = lease_ring(session, 256)
    producers_index = session.lease("adc", 0, barlease.RING_INDEX_BYTES)
    with barlease.RingProducer(ring, producers_index) as producer:
        producer.write(b"last")
        producers_index.release()
    assert [bytes(frame) for frame in barlease.RingConsumer(ring, index).frames(timeout=0)] == [
        b"last"
    ]


def test_frames_of_dates_pass_through_channels_and_rings(session):
    dates = np.array(["2026-01-01", "2026-12-31"], "M8[s]")
    channel = (session.lease("adc", 32768, 4096, "write"), dates.dtype, 2)
    reader, ring = barlease.ChannelReader(*channel), lease_ring(session, 256)
    barlease.ChannelWriter(*channel).write(dates)
    barlease.RingProducer(*ring).write(reader.read(0))
    assert list(next(barlease.RingConsumer(*ring).frames(dates.dtype))) == list(dates)


def test_a_writer_that_reopens_keeps_its_place_and_one_that_fails_takes_none(session):
    lease = session.lease("adc", access="write")
    with pytest.raises(barlease.InvalidArgumentError) as kept:
        barlease.ChannelWriter(lease, "int32", meter="loop")
    first = barlease.ChannelWriter(lease, "int32")
    first.close()
    with pytest.raises(barlease.InvalidArgumentError, match="is of float32"):
        first.write(memoryview(np.ones(1, "float32")))
    first.write(memoryview(np.ones(1, "float32")).cast("B"))
    with pytest.raises(barlease.ConflictError, match="has a writer already"):
        barlease.ChannelWriter(lease, "int32")
    assert kept.traceback


def test_a_channel_carries_and_compares_records_of_many_fields(session):
    lease = session.lease("adc", access="write")
    fields = [(f"temperature_of_coil_{n}", "f4") for n in range(100)]
    writer = barlease.ChannelWriter(lease, np.dtype(fields))
    reader = barlease.ChannelReader(lease, np.dtype(fields))
    with pytest.raises(barlease.ConflictError, match="hash"):
        barlease.ChannelReader(lease, np.dtype([*fields[:-1], ("other", "f4")]))
    writer.write(np.ones((), fields))
    assert reader.read(0)["temperature_of_coil_99"] == 1


def test_a_frame_of_a_ring_that_another_thread_has_taken_is_not_taken_again(session, monkeypatch):
    ring, index = lease_ring(session, 1024)
    producer, consumer = barlease.RingProducer(ring, index), barlease.RingConsumer(ring, index)
    producer.write(b"only")

    def meanwhile():
        monkeypatch.undo()
        assert consumer.read(0) == b"only"

    monkeypatch.setattr(consumer, "_await_lent_frames", meanwhile)
    with pytest.raises(barlease.ConflictError, match="another thread"):
        consumer.read(0)
    producer.write(b"next")
    assert consumer.read(0) == b"next"
