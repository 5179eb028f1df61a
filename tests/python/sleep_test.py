"""A suspend of the host, under buffers on a GPU."""

import subprocess
import sys

import pytest
from lab import eventually

import barlease

# Stands in for logind on a bus of the test's own. It prints each request, and a line once every
# copy of the lock that it gave out has been closed.
LOGIND = """
import os, sys
from jeepney import new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

bus = open_dbus_connection(sys.argv[1], enable_fds=True)
bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.login1"))
print("ready", flush=True)
while len((request := bus.receive()).body) != 4:
    pass
watch, lock = os.pipe()
bus.send(new_method_return(request, "h", (lock,)))
os.close(lock)
print(request.body[0], request.body[3], flush=True)
os.read(watch, 1)
"""


@pytest.fixture
def logind(tmp_path):
    address = f"unix:path={tmp_path}/bus"
    command = ["dbus-daemon", "--session", "--print-address", f"--address={address}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as bus:
        bus.stdout.readline()
        command = [sys.executable, "-c", LOGIND, address]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
            service.address = address
            assert service.stdout.readline() == "ready\n"
            yield service
            service.kill()
        bus.kill()


def test_sleep_is_blocked_while_a_gpu_has_buffers_and_over_a_restart(logind, start_broker):
    broker = start_broker(mock_gpu=True, env={"DBUS_SYSTEM_BUS_ADDRESS": logind.address})
    with barlease.connect(broker.socket) as session:
        session.create_buffer("adc", 4096)
        assert logind.stdout.readline() == "sleep block\n"
        broker.stop()
        broker.start()
        assert logind.poll() is None
        session.delete_buffer("adc")
        assert logind.wait(20) == 0


def test_a_gpu_with_buffers_has_failed_after_a_suspend(start_broker):
    # In such a namespace the clock that runs during a suspend is a minute ahead of the other.
    slept = ["unshare", "--time", "--boottime", "60"]
    if subprocess.run([*slept, "true"]).returncode:
        pytest.skip("it needs a time namespace")
    broker = start_broker(mock_gpu=True, env={"DBUS_SYSTEM_BUS_ADDRESS": "unix:path=/dev/null"})
    with barlease.connect(broker.socket) as session:
        session.create_buffer("adc", 4096)
        session.create_buffer("ram", 4096, device="host")
    eventually(lambda: "cannot have logind block sleep" in broker.log())
    broker.stop()
    broker.start(wrapper=slept)
    with barlease.connect(broker.socket) as session:
        assert "the host was suspended" in session.devices()[0].problem
        assert [buffer.name for buffer in session.buffers()] == ["default/ram"]
