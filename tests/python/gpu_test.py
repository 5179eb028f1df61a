"""The Python package on a real GPU, with PyTorch and CuPy.

BARLEASE_BUILD=BUNDLE python3 -m pytest tests/python/gpu_test.py
"""

import gc
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from lab import eventually, python

import barlease

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="there is no GPU")


@pytest.fixture
def broker(start_broker):
    return start_broker(config="")


@pytest.fixture
def gpu(broker):
    with barlease.connect(broker.socket) as session:
        for name in ("in", "out"):
            assert session.create_buffer(name, "4MiB").device.startswith("cuda:")
        yield session


@pytest.mark.parametrize("device", ["cuda:0", "host"])
@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_a_framework_computes_from_one_lease_into_another(broker, gpu, name, device):
    framework = pytest.importorskip(name)
    gpu.create_buffer("samples", "2MiB", device)
    code = """
import barlease, numpy
with barlease.connect() as session, session.lease("samples", 4100, 4000, "write") as lease:
    lease.write(0, numpy.arange(1000, dtype="f4"))
print("libcuda" in open("/proc/self/maps").read())
"""
    assert python(code, broker).communicate(timeout=60)[0] == "False\n"
    with gpu.lease("samples", 4100, 4000) as source, gpu.lease("out", 8, 4000, "write") as target:
        arrays = [lease.gpu_array("float32", (10, 100)) for lease in (source, target)]
        x, y = map(framework.from_dlpack, arrays)
        for tensor, array in zip((x, y), arrays, strict=True):
            assert tensor.__cuda_array_interface__["data"][0] == array.pointer
        framework.multiply(x, x, out=y)
        assert float(y[9, 99]) == 999**2
        assert target.read() == (np.arange(1000, dtype="f4") ** 2).tobytes()
        z = (
            framework.as_tensor(arrays[1], device="cuda")
            if name == "torch"
            else framework.asarray(arrays[1])
        )
        assert z.__cuda_array_interface__["data"][0] == arrays[1].pointer
    assert [lease.state for lease in gpu.leases()] == ["quarantined"] * 2
    del x, y, z, tensor, array, arrays
    gc.collect()
    eventually(lambda: not gpu.leases())


def test_a_large_read_by_dma_gets_what_was_stored(gpu):
    data = np.random.default_rng(1).bytes((3 << 20) + 5)
    with gpu.lease("in", 4097, len(data), "write") as lease:
        lease.write(0, data)
        assert (lease.read(3, 70_001), "gpu" in lease.info.views) == (data[3:70_004], False)
        assert (lease.read(1), "gpu" in lease.info.views) == (data[1:], True)
    assert gpu.leases() == []


def test_extents_lie_in_bar1(gpu):
    bar = gpu.devices()[0].aperture
    with gpu.lease("in", access="write") as lease:
        extents = lease.physical_extents()
    assert sum(extent.length for extent in extents) == 4 << 20
    assert all(0 <= e.address - bar.physical_address <= bar.size_bytes - e.length for e in extents)


def test_a_slow_stream_loses_no_frame(gpu):
    torch = pytest.importorskip("torch")
    gpu.create_buffer("index", 64, "host")
    ring = gpu.lease("in", length=barlease.ring_bytes("16K"), access="write")
    index = gpu.lease("index", access="write")
    stream = torch.cuda.Stream()

    def produce():
        with barlease.RingProducer(ring, index) as producer:
            for number in range(300):
                producer.write(np.full(1100, number, "i4"), timeout=60)
        return producer.stalls

    sums = []
    with ThreadPoolExecutor() as pool, torch.cuda.stream(stream):
        stalls = pool.submit(produce)
        for frame in barlease.RingConsumer(ring, index).frames("int32", stream=stream, timeout=60):
            # A millisecond or so, in which a slot that was freed early would be overwritten.
            torch.cuda._sleep(2_000_000)
            sums.append(torch.from_dlpack(frame).sum())
    assert [int(total) for total in sums] == [1100 * number for number in range(300)]
    assert stalls.result() > 0


def test_memory_of_pytorchs_own_cannot_be_registered(gpu):
    torch = pytest.importorskip("torch")
    with pytest.raises(barlease.UnsupportedError, match="cuMemCreate"):
        gpu.register_buffer("own", torch.zeros(16, device="cuda").data_ptr())


def test_the_energy_metric_lies_between_two_of_nvmls_own_readings(start_broker):
    nvml = pytest.importorskip("pynvml")
    broker = start_broker(config="", metrics=True)
    with barlease.connect(broker.socket) as session:
        device = session.devices()[0]
    nvml.nvmlInit()
    card = nvml.nvmlDeviceGetHandleByPciBusId(device.pci_address)
    name = f'barlease_gpu_energy_joules_total{{device="{device.name}"}}'
    for _ in range(2):
        before = nvml.nvmlDeviceGetTotalEnergyConsumption(card) / 1000
        # A scrape may give the last one's reading.
        joules = eventually(lambda: (now := broker.scrape().get(name, 0)) > before and now)  # noqa: B023
        assert joules <= nvml.nvmlDeviceGetTotalEnergyConsumption(card) / 1000
