"""The Python of docs/{python,meters}.md, made into one program. It prints what each part has done."""

import threading

import numpy as np

import barlease

with barlease.connect() as broker:
    broker.create_buffer("first", "2MiB", device="host")
    with broker.lease("first", offset=0, length=4096, access="write") as lease:
        lease.memory[:5] = b"hello"
        lease.array("int16")[8:] = 0
        lease.flush()
        print(lease.read(0, 5))
        lease.write(16, np.arange(3, dtype="int16"))
        three = np.empty(3, "int16")
        lease.read_into(16, three)
        print(three)
        try:
            broker.lease("first", access="write")
        except barlease.ConflictError as error:
            print(error.reason, f"{error.reason}", error.reason == "RANGE_CONFLICT")
    broker.delete_buffer("first")

    with broker.lease("adc", length=4096, access="write") as lease:
        print([extent.length for extent in lease.physical_extents()])

    lost = threading.Event()
    lease = broker.lease("adc", wait=5, time_to_live=60, on_lost=lambda _: lost.set())
    print([(each.buffer, each.access, each.state) for each in broker.leases()])
    broker.revoke(lease.id, 60)
    lost.wait()
    try:
        lease.read(0, 1)
    except barlease.LeaseLostError:
        print([each is lease for each in broker.held_leases()])
    lease.release()

    def new_lease(name, size):
        broker.create_buffer(name, size, device="host", transient=True, exist_ok=True)
        (lease,) = broker.lease_all([barlease.LeaseSpec(name, access="write")])
        return lease

    samples = new_lease("samples", barlease.channel_bytes("int16", 96))
    meter = broker.meter("plant-1", deadline=200e-6)
    reader = barlease.ChannelReader(samples, "int16", 96, meter=meter)
    with barlease.ChannelWriter(samples, "int16", 96, meter=meter) as writer:
        writer.write(np.arange(96, dtype="int16"))
    print([int(frame[95]) for frame in reader.frames(timeout=1)], reader.missed)
    print([(each.name, each.frames_read) for each in broker.meters()])

    frames, index = new_lease("frames", barlease.ring_bytes(4096)), new_lease("index", 4096)
    ring = barlease.RingConsumer(frames, index)
    with barlease.RingProducer(frames, index) as producer:
        producer.write(np.ones((2, 3), "float32"))
    print([float(frame.sum()) for frame in ring.frames("float32", (2, 3))])
