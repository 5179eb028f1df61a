"""The broker's side of systemd's watchdog."""

import contextlib
import os
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from lab import BUILD, eventually

import barlease


class Service:
    """A broker with a mock GPU, whose notifications the test reads."""

    def __init__(self, stack, environment):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="barlease-")))
        self.socket = folder / "broker.sock"
        self.news = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.news.bind(str(folder / "notify"))
        self.news.settimeout(20)
        command = [
            BUILD / "bin/barlease-mock-gpu-broker",
            "--socket",
            self.socket,
            "--metrics",
            "off",
        ]
        self.process = stack.enter_context(
            subprocess.Popen(
                command, env=os.environ | {"NOTIFY_SOCKET": str(folder / "notify")} | environment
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


def test_pings_stop_while_the_brokers_lock_is_stuck(start, tmp_path):
    clock = start(WATCHDOG_USEC="80000")
    stall = tmp_path / "stall"
    service = start(WATCHDOG_USEC="80000", BARLEASE_STALL_WHILE=str(stall))
    with barlease.connect(str(service.socket)) as session:
        session.create_buffer("adc", "4K")
    service.await_pings(3)

    stall.touch()
    command = [BUILD / "bin/barlease", "read", "adc", "--socket", service.socket]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as reader:
        stalled = any(silent(service, clock) for _ in range(50))
        stall.unlink()
        service.await_pings(3)
    assert stalled
    assert reader.returncode == 0
