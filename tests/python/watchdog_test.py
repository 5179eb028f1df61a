"""The broker's side of systemd's watchdog."""

import contextlib
import os
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from lab import BUILD, eventually, tenant

import barlease


class Service:
    """A broker whose notifications the test reads, and whose log is a pipe."""

    def __init__(self, stack, environment):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="barlease-")))
        (folder / "config.toml").write_text(tenant("default"))
        self.socket = folder / "broker.sock"
        self.news = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.news.bind(str(folder / "notify"))
        self.news.settimeout(20)
        command = [BUILD / "bin/barleased", "--socket", self.socket, "--metrics", "off"]
        self.process = stack.enter_context(
            subprocess.Popen(
                [*command, "--config", folder / "config.toml"],
                env={**os.environ, "NOTIFY_SOCKET": str(folder / "notify"), "FDSTORE": "0"}
                | environment,
                stderr=subprocess.PIPE,
            )
        )
        stack.callback(self.process.kill)
        assert self.news.recv(64) == b"READY=1"
        self.news.settimeout(None)
        self.pings = 0
        # The socket holds only a few notifications, and then blocks their sender.
        listener = threading.Thread(target=self._count_pings)
        listener.start()
        stack.callback(listener.join)
        stack.callback(self.news.shutdown, socket.SHUT_RD)

    def _count_pings(self):
        while message := self.news.recv(64):
            self.pings += message == b"WATCHDOG=1"

    def await_pings(self, count):
        goal = self.pings + count
        eventually(lambda: self.pings >= goal)


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:
        yield lambda **environment: Service(stack, environment)


def silent(service, clock):
    """Whether `service` says nothing for ten of `clock`'s pings."""
    before = service.pings
    clock.await_pings(10)
    return service.pings == before


def test_only_a_broker_that_was_asked_pings(start):
    clock = start(WATCHDOG_USEC="80000")
    assert silent(start(), clock)
    assert silent(start(WATCHDOG_USEC="80000", WATCHDOG_PID="1"), clock)


def test_pings_stop_while_the_brokers_lock_is_stuck(start):
    clock = start(WATCHDOG_USEC="80000")
    service = start(WATCHDOG_USEC="80000")
    with barlease.connect(str(service.socket)) as session:
        session.create_buffer("adc", "4K")
    service.await_pings(3)

    # A grant is logged under the lock, so a full log keeps that taken.
    log = service.process.stderr.fileno()
    with open(f"/proc/self/fd/{log}", "wb", buffering=0) as filler:
        os.set_blocking(filler.fileno(), False)
        while filler.write(b"."):
            pass
    command = [BUILD / "bin/barlease", "read", "adc", "--socket", service.socket]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as reader:
        stalled = any(silent(service, clock) for _ in range(50))
        os.read(log, 1 << 20)
        service.await_pings(3)
    assert stalled
    assert reader.returncode == 0
