"""The Python side of tests/python/stream_soak_test.py, which gives the rules."""

import itertools
import os
import sys

import numpy as np

import barlease


def meta_of(number):
    return number.to_bytes(8, "little") if number % 5 == 0 else b""


def write_for_ever(session, name):
    writer = session.create_stream(name, wait=60)
    steps, pid = np.arange(writer.shape[0], dtype="uint64"), os.getpid()
    print("ready", flush=True)
    for number in itertools.count(writer.written + 1):
        words = steps + np.uint64(number * pid)
        if number % 3:
            writer.write(words, meta=meta_of(number), time_ns=pid)
        else:
            with writer.reserve(meta=meta_of(number), time_ns=pid) as slot:
                slot[:] = words


def read_until_closed(session, name, policy):
    reader = session.open_stream(name, "uint64", policy=policy)
    steps = np.arange(reader.shape[0], dtype="uint64")
    print("ready", flush=True)
    read = last = 0
    while True:
        try:
            if read % 3:
                frame = reader.read()
                words = frame.array
            else:
                with reader.borrow() as frame:
                    words = frame.array.copy()
        except barlease.WriterLostError:
            reader.wait_for_writer()
            continue
        except barlease.OverrunError:
            continue
        except EOFError:
            break
        assert (words == steps + np.uint64(frame.number * frame.time_ns)).all(), "a wrong frame"
        assert frame.meta == meta_of(frame.number), "a wrong frame"
        read += 1
        if read == 1:
            before_first = frame.number - read - reader.missed
        assert last < frame.number == before_first + read + reader.missed, "a wrong count"
        last = frame.number
    print(read, reader.missed, last)


if __name__ == "__main__":
    with barlease.connect() as broker:
        if sys.argv[2] == "writer":
            write_for_ever(broker, sys.argv[1])
        read_until_closed(broker, *sys.argv[1:])
