"""Which GPU a Python process ends up on when an MPS service runs, against mock_cuda.c.

The host has two GPUs. CUDA's GPU 1 is the broker's, which has the service, and GPU 0 is another.
"""

import fcntl

import pytest
from lab import BUILD, Broker, python, tenant

import barlease

MOCK = BUILD / "mock-cuda/libcuda.so.1"
pytestmark = pytest.mark.skipif(not MOCK.exists(), reason="the build had no CUDA toolkit")

GPU = "0000:17:00.0"
CODE = """
import barlease, os
from barlease import _native
session = barlease.connect()
{action}
seen = _native.gpu_uuids()
print(*["brokers" if uuid.startswith("GPU-00") else "other" for uuid in seen], end="")
print(" under MPS" * ("CUDA_MPS_PIPE_DIRECTORY" in os.environ))
"""


@pytest.fixture(scope="module")
def broker():
    config = f"mps = ['{GPU}']\n" + tenant("default", f"devices = ['{GPU}', 'host']")
    broker = Broker(config=config, mock_gpu=True)
    # The broker knows a running service by the lock on this file.
    folder = broker.folder / "broker.sock.mps" / GPU.replace(":", "-")
    folder.parent.mkdir(0o755)
    folder.mkdir(0o755)
    with open(folder / "ready", "w") as ready, barlease.connect(broker.socket) as session:
        fcntl.lockf(ready, fcntl.LOCK_EX)
        session.create_buffer("gpu", 1)
        session.create_buffer("ram", 1, "host")
        yield broker
    broker.finish()


@pytest.mark.parametrize(
    ("visible", "action", "outcome"),
    [
        (None, "session.lease('gpu').gpu_array()", "brokers under MPS"),
        ("1", "session.lease('gpu').gpu_array()", "brokers under MPS"),
        ("1", "session.lease('ram', views=['gpu'])", "brokers under MPS"),
        ("1", "assert session.join_mps()", "brokers under MPS"),
        ("0", "session.lease('ram').gpu_array()", "other"),
        ("0", "assert not session.join_mps('cuda:0')", "other"),
        ("0,1", "session.lease('gpu').gpu_array()", "other brokers"),
        ("0,1", "assert not session.join_mps()", "other brokers"),
        ("0,1", "assert session.join_mps('cuda:0')", "brokers under MPS"),
        (None, "session.lease('gpu', views=['gpu'], gpu_ordinal=1)", "other brokers"),
        (None, "session.lease('ram', views=['gpu'], gpu_ordinal=0)", "other brokers"),
    ],
)
def test_a_process_stays_on_the_gpus_that_it_chose(broker, monkeypatch, visible, action, outcome):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(MOCK.parent))
    monkeypatch.setenv("MOCK_CUDA_TWO_GPUS", "1")
    for name in ("CUDA_VISIBLE_DEVICES", "CUDA_MPS_PIPE_DIRECTORY"):
        monkeypatch.delenv(name, raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    child = python(CODE.format(action=action), broker)
    assert child.communicate(timeout=60)[0] == outcome + "\n"
