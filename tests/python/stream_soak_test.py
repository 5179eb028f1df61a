"""Streams while their sides, in C, C++ and Python, and the broker are stopped and killed.

Each client has a streamer in tests/clients, which takes a stream's name, and "writer" or a policy.
It prints "ready" once it has joined. A frame's time is its writer's pid, its words count up from
its number times that pid, and every fifth frame has its number as metadata. A reader fails at the
first frame that is torn, repeated, out of order or wrongly counted. When the stream closes, it
prints how many frames it read, how many it missed, and the last one's number.

BARLEASE_SOAK_SECONDS makes each soak longer.
"""

import os
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from lab import BUILD, SOURCE, eventually, python

import barlease

STREAMERS = [
    [BUILD / "bin/barlease-c-streamer"],
    [BUILD / "bin/barlease-cpp-streamer"],
    [sys.executable, SOURCE / "tests/clients/streamer.py"],
]
POLICIES = ["lossless", "lossy", "latest"]


class Side:
    def __init__(self, broker, streamer, role):
        self.role = role
        environment = {**os.environ, "BARLEASE_SOCKET": broker.socket}
        self.process = subprocess.Popen(
            [*streamer, "soak", role], env=environment, stdout=subprocess.PIPE, text=True
        )
        assert self.process.stdout.readline() == "ready\n"

    def kill(self):
        self.process.kill()
        self.process.communicate()
        assert self.process.returncode == -signal.SIGKILL


@pytest.mark.parametrize("words", [24, 8192])
def test_no_frame_is_wrong_or_uncounted(broker, words):
    seed = random.randrange(1 << 32)
    print("seed", seed)
    dice = random.Random(seed)
    with barlease.connect(broker.socket) as session:
        session.create_stream("soak", "uint64", words, slots=4).abandon()
        # The first of each policy lives to the end.
        lasting = [
            Side(broker, streamer, policy)
            for streamer, policy in zip(dice.sample(STREAMERS, 3), POLICIES, strict=True)
        ]
        mortal = [Side(broker, streamer, dice.choice(POLICIES)) for streamer in STREAMERS]
        mortal.append(Side(broker, dice.choice(STREAMERS), "writer"))
        try:
            end = time.monotonic() + float(os.environ.get("BARLEASE_SOAK_SECONDS", 4))
            while time.monotonic() < end:
                disturb(broker, lasting, mortal, dice)
            mortal.pop().kill()
            with session.create_stream("soak", wait=20) as last:
                written = last.written + 1
                meta = written.to_bytes(8, "little") if written % 5 == 0 else b""
                last.write(
                    np.arange(words, dtype="uint64") + np.uint64(written),
                    meta=meta,
                    time_ns=1,
                    timeout=20,
                )
            for side in lasting + mortal:
                read, missed, newest = map(int, side.process.communicate(timeout=20)[0].split())
                assert (side.process.returncode, newest) == (0, written)
                assert missed == 0 or side.role != "lossless"
                assert read + missed == written or side not in lasting
            assert written > 100
            print("frames", written)
        finally:
            for side in lasting + mortal:
                side.process.kill()


def disturb(broker, lasting, mortal, dice):
    time.sleep(dice.uniform(0, 0.02))
    action = dice.random()
    if action < 0.5:
        process = dice.choice([broker.process, *(side.process for side in lasting + mortal)])
        process.send_signal(signal.SIGSTOP)
        time.sleep(dice.uniform(0, 0.02))
        process.send_signal(signal.SIGCONT)
    elif action < 0.9:
        index = dice.choice([-1, dice.randrange(len(mortal))])
        mortal[index].kill()
        if dice.random() < 0.2:
            broker.restart()
        mortal[index] = Side(broker, dice.choice(STREAMERS), mortal[index].role)
    else:
        broker.restart()


SCRIBBLER = """
import ctypes, os, random, re, sys, barlease
session = barlease.connect()
side = {side}
maps = re.findall(r"^(\\w+)-(\\w+) rw-s .*memfd:barlease ", open("/proc/self/maps").read(), re.M)
print(len(maps))
while True:
    for start, end in ((int(a, 16), int(b, 16)) for a, b in maps):
        small = b"".join(random.randrange(40).to_bytes(8, "little") for _ in range(start, end, 8))
        ctypes.memmove(start, random.choice([os.urandom(end - start), small]), end - start)
"""


@pytest.mark.parametrize(("policy", "writable_pages"), [("lossy", 2), ("lossless", 3)])
def test_a_reader_that_writes_garbage_gives_no_other_side_a_wrong_frame(
    start_broker, policy, writable_pages
):
    broker = start_broker(metrics=True)
    with barlease.connect(broker.socket) as session:
        writer = session.create_stream(
            "cam", "uint64", 8, slots=4, patience=0.01 if policy == "lossless" else None
        )
        reader = session.open_stream("cam", policy="lossless")
        with python(
            SCRIBBLER.format(side=f"session.open_stream('cam', policy='{policy}')"), broker
        ) as scribbler:
            try:
                assert int(scribbler.stdout.readline()) == writable_pages
                for number in range(1, 3000):
                    writer.write(np.full(8, number, "uint64"), timeout=20)
                    if policy == "lossless" and number % 4 == 1:
                        # Lossless readers share a page, so one can have another evicted.
                        reader = session.open_stream("cam", policy="latest")
                    assert (reader.read(20).array == number).all()
                    if number % 1000 == 0:
                        assert broker.scrape() and session.stream("cam").frames_written == number
            finally:
                scribbler.kill()


@pytest.mark.parametrize("shape", [8, 600])
def test_a_writer_that_writes_garbage_crashes_no_reader_and_not_the_broker(start_broker, shape):
    broker = start_broker(metrics=True)
    side = f"session.create_stream('cam', 'uint64', {shape}, slots=3, variable_length={shape > 8})"
    with (
        python(SCRIBBLER.format(side=side), broker) as scribbler,
        barlease.connect(broker.socket) as session,
    ):
        try:
            assert int(scribbler.stdout.readline()) == 4
            outcomes = set()
            for turn in range(60):
                with session.open_stream("cam", policy=POLICIES[turn % 3]) as reader:
                    outcomes |= {outcome_of(call) for call in (reader.read, reader.borrow) * 20}
                    assert session.stream("cam").fill <= 3
            assert broker.scrape() and outcomes - {TimeoutError}
        finally:
            scribbler.kill()
        eventually(lambda: not session.leases())
        with session.create_stream("cam") as successor, session.open_stream("cam") as reader:
            number = successor.write(np.arange(shape, dtype="uint64"))
            frame = reader.read(20)
            assert (frame.number, frame.array.sum()) == (number, sum(range(shape)))


def outcome_of(call):
    try:
        frame = call(0)
        assert len(frame.meta) <= 256 and frame.array.size <= 600
        if isinstance(frame, barlease.BorrowedFrame):
            frame.release()
    except (barlease.Error, TimeoutError, EOFError) as error:
        return type(error)
