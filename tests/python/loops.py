"""What the tests of loops share. Their streams are on the GPU if the host has one."""

import contextlib
import os

import numpy as np
import pytest

import barlease

HAS_GPU = os.path.exists("/dev/nvidiactl")
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")
random = np.random.default_rng(7)


def way_of(way):
    return way if HAS_GPU else "cpu"


class Rig:
    """The stream "adc", and a driver's two sides for the loops that answer it."""

    def __init__(self, broker):
        self.broker = broker
        self.exits = contextlib.ExitStack()
        self.session = self.exits.enter_context(barlease.connect(broker.socket))

    def sensor(self, dtype, shape, **options):
        self.writer = self.session.create_stream("adc", dtype, shape, **options)
        return self.writer

    def run(self, model, policy="lossless", **options):
        self.loop = self.exits.enter_context(self.session.run_loop(model, "adc", "dac", **options))
        self.reader = self.session.open_stream("dac", policy=policy, spin=0.001 * HAS_GPU)
        return self.loop

    def ask(self, frame):
        self.writer.write(frame)
        return self.reader.read(10).array

    def clear(self):
        self.exits.close()
        with barlease.connect(self.broker.socket) as session:
            for stream in session.streams():
                session.delete_stream(stream.name)
