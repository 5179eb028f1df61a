"""The logic of GPU views in Python, against mock_cuda.c. gpu_test.py has the real thing."""

import ctypes
import queue
import signal
import threading
import types
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from lab import BUILD, eventually, python

import barlease

MOCK = BUILD / "mock-cuda/libcuda.so.1"
pytestmark = pytest.mark.skipif(not MOCK.exists(), reason="the build had no CUDA toolkit")


@pytest.fixture
def cuda():
    """The mock's variables. Once it is loaded, the package takes it for CUDA."""
    library = ctypes.CDLL(str(MOCK))
    names = ("mappings", "copied_bytes", "synchronizations", "faulted", "capturing")
    found = {name: ctypes.c_long.in_dll(library, "mock_" + name) for name in names}
    for variable in found.values():
        variable.value = 0
    return types.SimpleNamespace(library=library, **found)


@pytest.fixture
def broker(start_broker):
    return start_broker(mock_gpu=True)


@pytest.fixture
def gpu(broker, cuda):
    with barlease.connect(broker.socket) as session:
        session.create_buffer("adc", "2MiB")
        yield session


def kernel_view(array):
    """What a kernel would see. The mock's GPU is ordinary memory."""
    interface = array.__cuda_array_interface__
    return np.asarray(types.SimpleNamespace(__array_interface__=interface))


class Tensor(ctypes.Structure):
    """DLManagedTensor, as dlpack.h has it."""

    _fields_ = (
        ("data", ctypes.c_void_p), ("device", ctypes.c_int32 * 2), ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8), ("bits", ctypes.c_uint8), ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)), ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64), ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
    )  # fmt: skip


def consume(capsule):
    """Takes the tensor over, as a framework does."""
    api = ctypes.PyDLL(None)
    api.PyCapsule_GetName.restype = ctypes.c_char_p
    api.PyCapsule_GetPointer.restype = ctypes.c_void_p
    name = api.PyCapsule_GetName(ctypes.py_object(capsule))
    address = api.PyCapsule_GetPointer(ctypes.py_object(capsule), name)
    if name == b"dltensor":
        api.PyCapsule_SetName(ctypes.py_object(capsule), b"used_dltensor")
    return Tensor.from_address(address + (32 if name == b"dltensor_versioned" else 0))


@pytest.mark.parametrize("device", ["cuda:0", "host"])
def test_a_gpu_array_is_the_leases_own_bytes(gpu, cuda, device):
    gpu.create_buffer("other", "2MiB", device)
    with gpu.lease("other", 4100, 28, "write") as lease:
        lease.write(4, np.arange(6, dtype="f4"))
        array = lease.gpu_array("float32", (2, 3), offset=4)
        assert kernel_view(array).tolist() == [[0, 1, 2], [3, 4, 5]]
        for options in (
            {},
            {"max_version": (1, 0), "stream": 1, "dl_device": (2, 0), "copy": False},
        ):
            capsule = array.__dlpack__(**options)
            tensor = consume(capsule)
            assert (tensor.data + tensor.byte_offset, tensor.device[:]) == (array.pointer, [2, 0])
            assert (tensor.code, tensor.bits, tensor.shape[: tensor.ndim]) == (2, 32, [2, 3])
            if "used" in repr(capsule):
                tensor.deleter(ctypes.addressof(tensor))
        with pytest.raises(BufferError):
            array.__dlpack__(copy=True)
        del array, capsule
    assert (lease.state, cuda.mappings.value, cuda.synchronizations.value) == ("ended", 0, 1)


@pytest.mark.parametrize(
    ("dtype", "code", "bits", "shape"),
    [
        ("bfloat16", 4, 16, [3]),
        (bool, 6, 8, [3]),
        ("complex_int8", 0, 8, [3, 2]),
        (barlease.complex_int16, 0, 16, [3, 2]),
        ([("re", "u1"), ("im", "u1")], 1, 8, [3, 2]),
    ],
)
def test_a_framework_sees_a_gpu_array_as_plain_numbers(gpu, dtype, code, bits, shape):
    with gpu.lease("adc", 2, 12, "write") as lease:
        array = lease.gpu_array(dtype, 3)
        tensor = consume(array.__dlpack__())
        assert (tensor.code, tensor.bits, tensor.shape[: tensor.ndim]) == (code, bits, shape)
        assert kernel_view(array).shape == array.shape == tuple(shape)
        tensor.deleter(ctypes.addressof(tensor))
        del array


def test_a_tensor_keeps_its_lease_alive(gpu, cuda):
    tensor = consume(gpu.lease("adc", access="write").gpu_array("u1").__dlpack__())
    assert [lease.state for lease in gpu.leases()] == ["active"]
    with ThreadPoolExecutor() as pool:
        pool.submit(tensor.deleter, ctypes.addressof(tensor)).result()
    assert (gpu.leases(), cuda.mappings.value) == ([], 0)


@pytest.mark.parametrize("closing", [False, True])
def test_a_lease_released_under_a_tensor_is_quarantined_until_that_goes(broker, gpu, cuda, closing):
    holder = barlease.connect(broker.socket)
    with holder.lease("adc", access="write") as lease:
        array = lease.gpu_array("u1")
        with pytest.raises(barlease.ConflictError, match="still alive"):
            lease.unmap("gpu")
    if closing:
        holder.close()
    kernel_view(array)[0] = 1
    assert "gpu_view_released" in gpu.leases()[0].awaited_proofs
    del array
    eventually(lambda: lease.state == "ended")
    assert (gpu.leases(), cuda.mappings.value) == ([], 0)


def test_a_view_that_cuda_will_not_unmap_keeps_the_range(gpu, cuda):
    lease = gpu.lease("adc", access="write", views=["gpu"])
    cuda.faulted.value = 1
    assert lease.release() == "quarantined"


def test_a_bad_gpu_array_is_named(gpu):
    with gpu.lease("adc", 2, 16) as lease:
        for dtype, words in [("f4", "no multiple of 4"), (">i2", "dtype"), ("u1,i1", "dtype")]:
            with pytest.raises(barlease.InvalidArgumentError, match=words):
                lease.gpu_array(dtype)
    with pytest.raises(barlease.InvalidArgumentError, match="gpu_ordinal is 1"):
        gpu.lease("adc", views=["gpu"], gpu_ordinal=1)
    assert gpu.leases() == []


def test_a_large_read_goes_by_dma_only_with_a_gpu_view_that_was_asked_for(gpu, cuda):
    data = np.random.default_rng(1).bytes(1 << 20)
    with gpu.lease("adc", 5, len(data), "write") as lease:
        lease.write(0, data)
        assert (lease.read(), cuda.copied_bytes.value) == (data, 0)
        assert list(lease.info.views) == list(gpu.leases()[0].views) == ["cpu"]
        lease.map("gpu")
        assert (lease.read(1, 4096), cuda.copied_bytes.value) == (data[1:][:4096], 0)
        assert (lease.read(3), cuda.copied_bytes.value) == (data[3:], len(data) - 3)


def test_a_large_write_goes_by_dma_with_a_gpu_view_and_a_read_lease_still_refuses_it(gpu, cuda):
    data = np.random.default_rng(1).bytes(1 << 20)
    with gpu.lease("adc", 5, len(data) + 3, "write", views=["cpu", "gpu"]) as lease:
        lease.write(0, b"abc")
        assert cuda.copied_bytes.value == 0
        lease.write(3, data)
        assert (lease.memory == b"abc" + data, cuda.copied_bytes.value) == (True, len(data))
    with gpu.lease("adc", views=["cpu", "gpu"]) as lease, pytest.raises(barlease.AccessDeniedError):
        lease.write(0, data)


def test_a_rings_large_frames_are_read_by_dma_with_a_gpu_view(gpu, cuda):
    ring = gpu.lease("adc", 4096, barlease.ring_bytes("1M"), "write", views=["cpu", "gpu"])
    index = gpu.lease("adc", 0, 64, "write")
    producer, consumer = barlease.RingProducer(ring, index), barlease.RingConsumer(ring, index)
    # The second and the fourth frame pass the ring's end.
    for seed, read in enumerate([consumer.read, lambda _: next(consumer.frames()).tobytes()] * 2):
        frame = np.random.default_rng(seed).bytes(600_000)
        producer.write(frame, timeout=0)
        assert read(0) == frame
    assert cuda.copied_bytes.value == 4 * 600_000


def test_a_raw_rings_large_reads_go_by_dma_also_round_its_end(gpu, cuda):
    ring = gpu.lease("adc", 0, barlease.ring_bytes("64K"), "write", views=["cpu", "gpu"])
    publisher, reader = barlease.RawRingPublisher(ring, 64), barlease.RawRingReader(ring)
    ring.memory[: 64 << 10] = data = np.random.default_rng(1).bytes(64 << 10)
    for expected in data[: 48 << 10], data[48 << 10 :] + data[: 32 << 10]:
        publisher.advance("48K")
        assert reader.read("48K", 0) == expected
    assert cuda.copied_bytes.value == 96 << 10


def test_plain_copies_load_no_cuda(broker, gpu, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(MOCK.parent))
    code = """
import barlease
lease = barlease.connect().lease("adc", access="write")
for step in lambda: lease.write(0, lease.read()), lease.gpu_array:
    step()
    print("libcuda" in open("/proc/self/maps").read())
"""
    assert python(code, broker).communicate(timeout=60)[0] == "False\nTrue\n"


def test_a_gpu_view_that_fails_for_want_of_cuda_is_given_back(broker, gpu, monkeypatch, tmp_path):
    (tmp_path / MOCK.name).write_text("no library")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    code = """
import barlease
with barlease.connect() as session, session.lease("adc") as lease:
    try:
        lease.gpu_array()
    except barlease.UnsupportedError as error:
        print("needs CUDA" in str(error), list(session.leases()[0].views))
"""
    assert python(code, broker).communicate(timeout=60)[0] == "True ['cpu']\n"


def test_a_read_by_dma_needs_no_broker(broker, gpu, cuda):
    lease = gpu.lease("adc", views=["cpu", "gpu"])
    broker.stop()
    assert (lease.read(), cuda.copied_bytes.value) == (bytes(2 << 20), 2 << 20)
    broker.start()


@pytest.mark.parametrize("device", ["cuda:0", "host"])
def test_dropping_a_tensor_spoils_no_capture_and_frees_the_range(gpu, cuda, device):
    gpu.create_buffer("other", "2MiB", device)
    array = gpu.lease("other", access="write").gpu_array()
    cuda.capturing.value = 1
    del array
    assert (gpu.leases(), cuda.capturing.value, cuda.synchronizations.value) == ([], 1, 1)


def test_reads_and_rings_spoil_no_capture(gpu, cuda):
    ring, index = gpu.lease("adc", 4096, 256 + 64, "write"), gpu.lease("adc", 0, 64, "write")
    with barlease.RingProducer(ring, index) as producer:
        producer.write(b"frame")
    lease = gpu.lease("adc", views=["cpu", "gpu"])
    cuda.capturing.value = 1
    assert len(lease.read()) == cuda.copied_bytes.value
    frames = barlease.RingConsumer(ring, index).frames(stream=0)
    assert [kernel_view(frame).tobytes() for frame in frames] == [b"frame"]
    assert cuda.capturing.value == 1
    # The thread is back in the application's own mode.
    assert cuda.library.cuStreamSynchronize(None) and cuda.capturing.value == 2
    cuda.capturing.value = 0


def test_a_signal_handler_can_release_a_lease_under_a_read(gpu):
    lease = gpu.lease("adc", views=["cpu", "gpu"])
    before = signal.signal(signal.SIGALRM, lambda *_: lease.release())
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    out = bytearray(2 << 20)
    with pytest.raises(barlease.LeaseLostError):
        while True:
            lease.read_into(0, out)
    signal.signal(signal.SIGALRM, before)


def test_a_second_resident_loop_is_warned(broker, gpu):
    code = (
        "import barlease; l = barlease.connect().lease('adc', resident_loop=True); print(); input()"
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        gpu.lease("adc", resident_loop=True).release()
    other = python(code, broker)
    other.stdout.readline()
    with pytest.warns(barlease.PerformanceWarning, match="stall"):
        gpu.lease("adc", resident_loop=True)
    other.communicate("\n")


def test_a_slot_is_freed_only_when_a_slow_streams_work_on_it_is_done(gpu):
    ring, index = gpu.lease("adc", 4096, 4096 + 64, "write"), gpu.lease("adc", 0, 64, "write")
    producer, consumer = barlease.RingProducer(ring, index), barlease.RingConsumer(ring, index)
    sent = [bytes([number + 1]) * (300 + 37 * number) for number in range(40)]
    stream, work, seen = (ctypes.c_long * 2)(), queue.Queue(), []
    all_written = threading.Event()

    def produce():
        with producer:
            for frame in sent:
                producer.write(frame, timeout=20)
        all_written.set()

    def nearly_full():
        return int(ring.array("u8")[512]) - int(index.array("u8")[0]) > 2048

    def run_stream():
        # It does nothing for as long as the producer has room to spare.
        while (frame := work.get()) is not None:
            eventually(lambda: all_written.is_set() or nearly_full())
            seen.append(kernel_view(frame).tobytes())
            stream[1] += 1

    with ThreadPoolExecutor() as pool:
        threads = [pool.submit(produce), pool.submit(run_stream)]
        try:
            for frame in consumer.frames(stream=ctypes.addressof(stream), timeout=20):
                stream[0] += 1
                work.put(frame)
            assert seen == sent
        finally:
            work.put(None)
        assert [thread.result() for thread in threads] == [None, None]
    producer.drain(0)


def test_a_slot_stays_taken_for_as_long_as_the_stream_stands_still(gpu):
    ring, index = gpu.lease("adc", 4096, 256 + 64, "write"), gpu.lease("adc", 0, 64, "write")
    producer, consumer = barlease.RingProducer(ring, index), barlease.RingConsumer(ring, index)
    stream = (ctypes.c_long * 2)()
    frames = consumer.frames(stream=types.SimpleNamespace(cuda_stream=ctypes.addressof(stream)))
    for frame in (b"a", b"b"):
        producer.write(frame)
        assert kernel_view(next(frames)).tobytes() == frame
        stream[0] += 1
    with pytest.raises(TimeoutError):
        producer.write(b"c", timeout=0)
    with pytest.raises(barlease.ConflictError, match="under way"):
        consumer.read()
    with ThreadPoolExecutor() as pool:
        leaving = pool.submit(frames.close)
        stream[1] = 1
        producer.write(b"c", timeout=20)
        assert (index.array("u8")[0], leaving.done()) == (128, False)
        stream[1] = 2
    assert consumer.read(0) == b"c"


def test_a_borrow_for_the_gpu_is_the_slot_itself_and_ends_after_the_gpus_work(gpu, cuda):
    writer = gpu.create_stream("cam", "bfloat16", (4, 8), slots=2)
    reader = gpu.open_stream("cam", policy="lossless")
    with writer.reserve(gpu=True) as array:
        kernel_view(array).view("uint16")[:] = 0x3F80
        assert (cuda.synchronizations.value, writer.written) == (0, 0)
    assert (cuda.synchronizations.value, writer.written) == (1, 1)
    with reader.borrow(0) as frame:
        assert frame.__dlpack_device__() == (2, 0)
        tensor = consume(frame.__dlpack__(stream=1))
        assert (tensor.code, tensor.bits, tensor.shape[1]) == (4, 16, 8)
        assert tensor.data == frame.gpu_array.pointer
        assert ctypes.string_at(tensor.data, 64) == frame.array.tobytes() == b"\x80\x3f" * 32
        tensor.deleter(ctypes.addressof(tensor))
    assert (cuda.synchronizations.value, cuda.copied_bytes.value) == (2, 0)
    with pytest.raises(barlease.ConflictError, match="given back"):
        frame.__dlpack__()
    del array
    writer.close()
    reader.close()
    assert (gpu.leases(), cuda.mappings.value) == ([], 0)


def test_long_frames_of_a_stream_go_by_dma_for_who_asks_and_others_are_warned_once(gpu, cuda):
    sent = np.random.default_rng(1).integers(0, 256, 1 << 20, "uint8")
    writer = gpu.create_stream("cam", "uint8", sent.shape, slots=2, dma=True)
    by_dma, by_cpu = gpu.open_stream("cam", dma=True), gpu.open_stream("cam")
    writer.write(sent, meta=b"note")
    writer.write(sent)
    assert cuda.copied_bytes.value == 2 << 20
    frame = by_dma.read(0)
    assert (frame.array == sent).all() and (frame.meta, cuda.copied_bytes.value) == (
        b"note",
        3 << 20,
    )
    with pytest.warns(barlease.PerformanceWarning, match="dma=True") as given:
        assert all((by_cpu.read(0).array == sent).all() for _ in range(2))
    assert (len(given), cuda.copied_bytes.value) == (1, 3 << 20)
