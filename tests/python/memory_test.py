"""CPU views in Python: memoryviews, arrays, and fenced copies."""

import itertools
import mmap
import os
import tracemalloc

import numpy as np
import pytest
from lab import python

import barlease
from barlease import _native


def test_the_views_are_exactly_the_bytes_asked_for(session):
    with session.lease("adc", 4098, 12, "write") as lease, session.lease("adc") as whole:
        lease.memory[:5] = b"hello"
        lease.array("<i2")[3:] = 0x0201
        lease.array("u1", (1, 1), offset=5)[0, 0] = ord("!")
        assert len(lease.memory) == 12
        assert whole.read(4097, 14) == b"\0hello!\1\2\1\2\1\2\0"
        assert lease.array("u2", (-1, 2)).shape == (3, 2)
        assert lease.array([("a", "u1"), ("b", "u2")])["a"][1] == ord("l")
        assert (lease.read(12), lease.array("u2", (0, 2), offset=12).shape) == (b"", (0, 2))


def test_any_array_of_plain_data_is_written_in_c_order(session):
    grid = np.arange(12, dtype="<i2").reshape(3, 4)
    with session.lease("adc", access="write") as lease:
        for data in (
            grid,
            grid.T,
            grid[::2],
            grid[:0],
            np.float16(1.5),
            grid.astype(">f8"),
            np.ones(2, "c8"),
            np.ones(2, "u1,<f4"),
        ):
            lease.write(np.int64(3), data)
            assert lease.read(3, data.nbytes) == data.tobytes()
        lease.write("1K", grid)
        out = np.empty_like(grid)
        lease.read_into(1024, out)
        assert (out == grid).all()


def test_a_bad_copy_or_array_is_named_and_changes_no_byte(session):
    with session.lease("adc", length=10, access="write") as lease:
        for words, call in [
            ("do not fit", lambda: lease.write(6, b"hello")),
            ("offset is -1", lambda: lease.write(-1, b"x")),
            ("a str has no bytes", lambda: lease.write(0, "hello")),
            ("Python objects", lambda: lease.write(0, np.array([None]))),
            ("do not fit", lambda: lease.read(0, 1 << 60)),
            ("do not fit", lambda: lease.read(11)),
            ("read-only", lambda: lease.read_into(0, b"ab")),
            ("4-byte items", lambda: lease.array("int32")),
            ("do not fit", lambda: lease.array("int32", 3)),
            ("shape", lambda: lease.array("u1", (-1, -1))),
            ("no NumPy dtype", lambda: lease.array("int17")),
            ("no plain data", lambda: lease.array(object, 1)),
        ]:
            with pytest.raises(barlease.InvalidArgumentError, match=words):
                call()
        assert lease.read() == bytes(10)


def test_a_read_makes_one_copy(session):
    session.create_buffer("long", length := 8 << 20)
    with session.lease("long") as lease:
        tracemalloc.start()
        data = lease.read()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert (type(data), data == bytes(length), peak // length) == (bytes, True, 1)


def test_a_read_lease_gives_nothing_writable(session):
    with session.lease("adc") as lease:
        assert lease.memory.readonly
        with pytest.raises(ValueError, match="WRITEABLE"):
            lease.array().flags.writeable = True
        with pytest.raises(barlease.AccessDeniedError, match="read-only"):
            lease.write(0, b"x")


def test_an_array_keeps_its_lease_alive(session):
    array = session.lease("adc", access="write").array()[5:]
    array[0] = 7
    assert len(session.leases()) == 1
    del array
    with session.lease("adc", access="write", views=[]) as lease:
        assert lease.read(5, 1) == b"\7"


@pytest.mark.parametrize("write_combined", [False, True])
def test_each_copy_routine_moves_exactly_its_range(write_combined):
    with open(os.memfd_create("window"), "r+b") as file:
        file.truncate(size := 1 << 17)
        window = memoryview(mmap.mmap(file.fileno(), size))
        view = _native.CpuView(
            file.fileno(), 0, size, 0, size, True, write_combined, "the window", 0
        )
    pattern = np.random.default_rng(1).integers(1, 256, 70_000, "u1").tobytes()
    for offset, length in itertools.product(range(66), [*range(0, 200, 4), 1, 63, 65, 70_000]):
        window[: offset + length + 64] = bytes(offset + length + 64)
        view.write(offset, pattern[:length], None)
        assert window[: offset + length + 64] == bytes(offset) + pattern[:length] + bytes(64)
        out = bytearray(length + 2)
        view.read_into(offset, memoryview(out)[1:-1], None)
        assert out == b"\0" + pattern[:length] + b"\0"
    with pytest.raises(ValueError):
        view.write(len(window) - 1, b"ab", None)


def test_a_large_array_in_gpu_memory_warns_once(start_broker):
    code = """
import barlease, warnings
session = barlease.connect()
session.create_buffer("gpu", "2M")
session.create_buffer("host", "2M", "host")
for name, shape in [("host", None), ("gpu", 4096), ("gpu", None), ("gpu", None)]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        session.lease(name).array(shape=shape)
        print(sum("1 GB/s" in str(warning.message) for warning in caught))
"""
    assert python(code, start_broker(mock_gpu=True)).communicate()[0].split() == list("0010")
