"""Other projects' servers, which `./dev test` puts into build/tools. Each listens on loopback."""

import contextlib
import json
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request

import pytest
from lab import SOURCE

DEPLOY = SOURCE / "deploy"


def tool(path):
    program = SOURCE / "build/tools" / path
    if not program.exists():
        pytest.skip(f"there is no {program}; ./dev test installs it")
    return program


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def get(url):
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30).read()


class Server:
    def __init__(self, command, log):
        self._log = log
        with open(log, "w") as output:
            self._process = subprocess.Popen(command, stdout=output, stderr=output)

    def until(self, condition):
        """Like `eventually`, but it asks less often, and a failure shows the server's log."""
        deadline = time.monotonic() + 90
        while not (result := condition()):
            alive = self._process.poll() is None
            assert alive and time.monotonic() < deadline, self._log.read_text()[-4000:]
            time.sleep(0.1)
        return result

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()


class Prometheus(Server):
    """Runs one of deploy/prometheus's configs, every second, with `old` text made `new`."""

    def __init__(self, program, folder, config, old, new):
        text = (DEPLOY / "prometheus" / config).read_text()
        assert old in text
        (folder / config).write_text(text.replace(old, new).replace("15s", "1s"))
        shutil.copy(DEPLOY / "prometheus/barlease.rules.yml", folder)
        self._address = free_address()
        flags = {
            "config.file": folder / config,
            "storage.tsdb.path": folder / "samples",
            "web.listen-address": self._address,
        }
        command = [program, *(f"--{name}={value}" for name, value in flags.items())]
        super().__init__(command, folder / "prometheus.log")

    def ready(self):
        with contextlib.suppress(OSError):
            return get(f"http://{self._address}/-/ready")

    def api(self, path, **parameters):
        url = f"http://{self._address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            return json.loads(get(url))["data"]
        except urllib.error.HTTPError as refusal:
            pytest.fail(f"{parameters}: {refusal.read().decode()}")

    def query(self, expression, **parameters):
        """Each series as its labels and its value."""
        found = self.api("query", query=expression, **parameters)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]
