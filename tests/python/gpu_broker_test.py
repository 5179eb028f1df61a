"""The broker on a real GPU, in states that take more than a client to set up."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

import barlease

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="it needs a GPU")

# Says that the GPU is in the exclusive compute mode, and that another process has its context.
EXCLUSIVE = """
#define _GNU_SOURCE
#include <dlfcn.h>
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  int (*real)(int*, int, int) = dlsym(RTLD_NEXT, "cuDeviceGetAttribute");
  int result = real(value, attribute, device);
  if (attribute == 20) *value = 3;
  return result;
}
int cuDevicePrimaryCtxRetain(void** context, int device) { return 46; }
"""


@pytest.fixture
def exclusive_mode(tmp_path):
    """An environment whose libcuda is the real one, but for EXCLUSIVE."""
    ctypes.CDLL("libcuda.so.1")
    real = re.search(r"/\S*libcuda\.so\S*", Path("/proc/self/maps").read_text())[0]
    (tmp_path / "exclusive.c").write_text(EXCLUSIVE)
    for options in (
        ["-o", "libreal.so", "-xc", "/dev/null"],
        ["-o", "libcuda.so.1", "exclusive.c", "-L.", "-Wl,--no-as-needed", "-lreal"],
    ):
        subprocess.run(["cc", "-shared", "-fPIC", *options], cwd=tmp_path, check=True)
    (tmp_path / "libreal.so").unlink()
    (tmp_path / "libreal.so").symlink_to(real)
    return {"LD_LIBRARY_PATH": f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"}


def test_under_the_exclusive_compute_mode_the_broker_needs_no_context(start_broker, exclusive_mode):
    torch = pytest.importorskip("torch")
    broker = start_broker(config="", env=exclusive_mode)
    with barlease.connect(broker.socket) as session:
        gpu = session.devices()[0]
        assert gpu.state == "ready", gpu.problem
        assert 0 < gpu.memory_used_bytes < gpu.memory_bytes
        for _ in range(2):
            session.create_buffer("adc", "20M")
            with session.lease("adc", access="write", views=["cpu", "gpu"]) as lease:
                tensor = torch.from_dlpack(lease.gpu_array("uint8"))
                assert not tensor.any()
                tensor.fill_(7)
                torch.cuda.synchronize()
                assert lease.read(12345, 2) == b"\7\7"
                del tensor
            session.delete_buffer("adc")


def test_every_run_of_a_scattered_buffer_has_a_whole_mapping(start_broker):
    """That is what makes Linux give a window of several runs write-combining."""
    broker = start_broker(config="")
    torch = pytest.importorskip("torch")
    granule = 2 << 20
    hog = torch.empty(torch.cuda.mem_get_info()[0] - (512 << 20), dtype=torch.uint8, device="cuda")
    with barlease.connect(broker.socket) as session:
        with pytest.raises(barlease.QuotaError):
            for count in range(1000):
                session.create_buffer(f"hole{count}", granule)
        for number in range(0, count, 2):
            session.delete_buffer(f"hole{number}")
        session.create_buffer("scattered", 16 * granule)
        with session.lease("scattered", access="write") as lease:
            runs = sorted(extent.length for extent in lease.physical_extents())
            maps = Path(f"/proc/{broker.process.pid}/maps").read_text()
            held = re.findall(r"^(\w+)-(\w+) .* /dev/nvidia\d+$", maps, re.MULTILINE)
            assert len(runs) > 1
            assert sorted(int(end, 16) - int(first, 16) for first, end in held) == runs
            lease.write(15 * granule, b"last")
            assert lease.read(15 * granule, 4) == b"last"
    del hog
    torch.cuda.empty_cache()
