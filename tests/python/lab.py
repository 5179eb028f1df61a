"""What the tests in this folder share, besides fixtures."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BARLEASE_BUILD", SOURCE / "build")).resolve()


def tenant(name, extra=""):
    """A config's table for a tenant of this user, kept off any GPU."""
    devices = "" if "devices" in extra else "devices = ['host']\n"
    return f"[tenants.{name}]\nusers = [{os.geteuid()}]\n{devices}{extra}\n"


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return result


def vectors(name):
    """The steps of a file of shared test vectors, as lists of words."""
    lines = (SOURCE / "tests" / name).read_text().splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def python(code, broker, **options):
    """Starts `code` in a process of its own, with its output in a pipe."""
    return subprocess.Popen(
        [sys.executable, "-u", "-c", code],
        env={**os.environ, "BARLEASE_SOCKET": broker.socket},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        **options,
    )


class Broker:
    """A barleased in a temporary folder, with a stand-in for systemd's descriptor store.

    With no `config` it has `host` alone, or with `mock_gpu` the mock too; this user is an admin.
    An empty one leaves the broker its defaults, and so any real GPU.
    """

    def __init__(self, config=None, mock_gpu=False, metrics=False, store=True):
        self._folder = tempfile.TemporaryDirectory(prefix="barlease-")
        self.folder = Path(self._folder.name)
        self.socket = str(self.folder / "broker.sock")
        self.metrics_address = "off"
        if metrics:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                self.metrics_address = f"127.0.0.1:{probe.getsockname()[1]}"
        program = BUILD / "bin" / ("barlease-mock-gpu-broker" if mock_gpu else "barleased")
        self._command = [program, "--socket", self.socket, "--metrics", self.metrics_address]
        if config is None and not mock_gpu:
            config = tenant("default", "admin = true\nphysical_addresses = true")
        if config:
            (self.folder / "config.toml").write_text(config)
            self._command += ["--config", self.folder / "config.toml"]
        self._store_size = 1024 if store else 0
        self._stored = []
        self._news = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._news.bind(str(self.folder / "notify"))
        self.start()

    def start(self):
        ready = threading.Event()
        self._listener = threading.Thread(target=self._listen, args=(ready,), daemon=True)
        fds = [fd for _, fd in self._stored]
        environment = {
            **os.environ,
            "NOTIFY_SOCKET": str(self.folder / "notify"),
            "FDSTORE": str(self._store_size),
            "LISTEN_FDNAMES": ":".join(name for name, _ in self._stored),
        }
        launcher = [sys.executable, "-Sc", _PASS_DESCRIPTORS, repr(fds)] if fds else []
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(
                launcher + self._command, env=environment, pass_fds=fds, stderr=log
            )
        self._listener.start()
        while not ready.wait(0.05):
            assert self.process.poll() is None, self.log()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.send_signal(signal.SIGCONT)
        status = self.process.wait()
        self._news.sendto(b"END=1", str(self.folder / "notify"))
        self._listener.join()
        return status

    def restart(self):
        self.stop(signal.SIGKILL)
        self.start()

    def finish(self):
        status = self.stop() if self._listener.is_alive() else 0
        log = self.log()
        for _, fd in self._stored:
            os.close(fd)
        self._news.close()
        self._folder.cleanup()
        assert status == 0, log[-4000:]

    def log(self):
        return (self.folder / "log").read_text()

    def scrape(self):
        """Each sample's value, by its name and labels as they are printed."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.metrics_address}/metrics") as page:
            samples = re.findall(r"^([^#].*) (\S+)$", page.read().decode(), re.MULTILINE)
        return {name: float(value) for name, value in samples}

    def _listen(self, ready):
        while True:
            message, fds, _, _ = socket.recv_fds(self._news, 4096, 1)
            fields = dict(line.split("=", 1) for line in message.decode().splitlines())
            if "END" in fields:
                return
            if "FDSTOREREMOVE" in fields:
                for entry in [entry for entry in self._stored if entry[0] == fields["FDNAME"]]:
                    self._stored.remove(entry)
                    os.close(entry[1])
            self._stored += [(fields["FDNAME"], fd) for fd in fds]
            if "READY" in fields:
                ready.set()


# Only the child knows its pid in time, and can renumber the descriptors from 3 up.
_PASS_DESCRIPTORS = """
import fcntl, os, sys
fds = eval(sys.argv[1])
high = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 3 + len(fds)) for fd in fds]
for fd in fds:
    os.close(fd)
for number, fd in enumerate(high, 3):
    os.dup2(fd, number)
os.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS=str(len(fds)))
os.execv(sys.argv[2], sys.argv[2:])
"""
