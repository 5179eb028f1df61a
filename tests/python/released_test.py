"""Programs, a config and a state file that were made for the first release, commit 76b1b57."""

import os
import shutil
import subprocess
import sys

import pytest
from lab import BUILD, SOURCE, eventually

import barlease

RELEASED = SOURCE / "tests/released"
CONFIG = (RELEASED / "barlease.toml").read_text().replace("1001", str(os.geteuid()))

OUTPUTS = {
    "released-manual-c": "it was at 0x4",
    "released-hello-driver": ", 4096 bytes\n",
    "released-manual-cpp": (
        "4096 bytes\n10 1 RANGE_CONFLICT\nrevoked\nended\n3 in 1 frame\nring\nrawring\nccc\n"
    ),
    "first_window.py": "active> b'hello'\n",
    "manual.py": (
        "b'hello'\n[0 1 2]\nRANGE_CONFLICT RANGE_CONFLICT True\n[4096]\n"
        "[('default/adc', 'read', 'active')]\n[True]\n[95] 0\n[('plant-1', 1)]\n[6.0]\n"
    ),
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_program_that_follows_its_docs_works(start_broker, name):
    broker = start_broker(mock_gpu=True)
    broker.run("barlease", "buffer", "create", "adc", "2MiB", check=True)
    command = [sys.executable, RELEASED / name] if name.endswith(".py") else [BUILD / "bin" / name]
    environment = os.environ | {"BARLEASE_SOCKET": broker.socket}
    assert OUTPUTS[name] in subprocess.check_output(command, env=environment, text=True, timeout=60)


def test_a_program_that_was_linked_to_its_library_finds_every_symbol():
    command = [
        "nm",
        "-D",
        "--defined-only",
        "--format=just-symbols",
        BUILD / "lib/libbarlease.so.0",
    ]
    exported = subprocess.check_output(command, text=True).replace("@@", "@").split()
    assert set((RELEASED / "symbols.txt").read_text().split()) - set(exported) == set()


def test_its_config_means_the_same(start_broker):
    with barlease.connect(start_broker(config=CONFIG).socket) as session:
        tenants = {tenant.name: tenant for tenant in session.tenants()}
        (currents,) = session.buffers()
    control, drivers = tenants["control"], tenants["drivers"]
    assert (control.admin, control.physical_addresses) == (True, False)
    assert (drivers.admin, drivers.physical_addresses) == (False, True)
    assert (list(drivers.gids), list(drivers.peers)) == ([2001], ["0000:3b:00.0"])
    limits = {(t.name, quota.resource): quota.limit for t in tenants.values() for quota in t.quotas}
    assert limits["control", "memory"] == 4 << 30
    assert (limits["drivers", "leases"], limits["drivers", "connections"]) == (256, 8)
    assert (currents.name, currents.grants) == ("control/currents", {"drivers": "read"})


# That release kept its buffers in systemd's store, under these names.
AS_SYSTEMD = """
import os, sys
names = {"90044cd7-b1+0": 4096, "90044cd7-b2+0": 8192, "90044cd7-b4+0": 4096}
for number, (name, size) in enumerate(names.items(), 3):
    assert os.memfd_create("stored", 0) == number
    os.write(number, name.encode().ljust(size))
os.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS="3", LISTEN_FDNAMES=":".join(names))
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_its_state_file_is_taken_over(start_broker):
    """That release's barleased wrote the file with the config above, and was then killed. A client
    had created "samples", "gone" and the transient "scratch", had shared the first and deleted the
    second, and held lease 2 on "samples". That client has exited since."""
    broker = start_broker(config=CONFIG, start=False)
    shutil.copy(RELEASED / "broker.sock.state", broker.folder)
    broker.start(wrapper=[sys.executable, "-Sc", AS_SYSTEMD])
    with barlease.connect(broker.socket) as control:
        eventually(lambda: not control.leases() and len(control.buffers()) == 2)
        assert {each.name: (each.size_bytes, each.grants) for each in control.buffers()} == {
            "control/currents": (4096, {"drivers": "read"}),
            "control/samples": (5000, {"drivers": "write"}),
        }
    with barlease.connect(broker.socket, tenant="drivers") as drivers:
        with drivers.lease("control/samples", access="write") as lease:
            assert (lease.id, lease.read(0, 13)) == (3, b"90044cd7-b2+0")
        assert drivers.lease("control/currents").read(0, 13) == b"90044cd7-b1+0"
