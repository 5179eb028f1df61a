"""`barlease top`, through a pipe and on a terminal."""

import json
import os
import re
import signal
import subprocess
import termios
import time

import pytest
from lab import BUILD, eventually, tenant
from terminal import Terminal

import barlease

MIB = 1 << 20
ENTER, LEAVE = r"\x1b\[\?1049h", r"\x1b\[\?7h\x1b\[\?25h\x1b\[\?1049l"
COLOUR = r"\x1b\[[0-9;]*m"


def command(broker, *words):
    return [BUILD / "bin" / "barlease", "top", "--socket", broker.socket, *words]


def piped(broker, *words):
    return subprocess.check_output(
        command(broker, "--interval", "50ms", *words), text=True, timeout=60
    )


def section(screen, title):
    """The lines under a heading, where blank lines part the sections."""
    (block,) = [block for block in screen.split("\n\n") if block.startswith(title)]
    return block.splitlines()[1:]


def cells(screen, title):
    return [re.split(" {2,}", line) for line in section(screen, title)]


class Top(Terminal):
    def __init__(self, broker, *words, interval="50ms", **options):
        super().__init__(command(broker, "--interval", interval, *words), **options)

    def screen(self, condition=lambda _: True, colour=False):
        """The next frame that meets `condition`."""
        deadline, frame = time.monotonic() + 20, None
        while True:
            assert time.monotonic() < deadline, frame
            frame = self.expect(r"\x1b\[H(.*?)\x1b\[\?2026l", deadline)[1]
            frame = frame.replace("\x1b[K", "").replace("\r", "")
            frame = frame if colour else re.sub(COLOUR, "", frame)
            if condition(frame):
                return frame

    def showing(self, pattern):
        return self.screen(lambda frame: re.search(pattern, frame))

    def status_once_restored(self):
        self.expect(LEAVE)
        status = self.process.wait(20)
        assert self.modes() == self.modes_found
        return status


@pytest.fixture
def gpu_broker(start_broker):
    rights = "devices = ['cuda:0', 'host']\nphysical_addresses = true\n"
    config = tenant("optics", rights + "memory_quota = '70MiB'\nmax_leases = 2000")
    config += tenant("vacuum", rights) + tenant("boss", rights + "admin = true")
    return start_broker(config="grace_period = '1h'\n" + config, mock_gpu=True)


@pytest.fixture
def optics(gpu_broker):
    """Its buffer "adc" has a MiB for each cell of the map in a pipe."""
    with barlease.connect(gpu_broker.socket) as session:
        session.create_buffer("adc", 64 * MIB)
        yield session


def quarantine(session, buffer, offset, length):
    with pytest.raises(KeyError), session.lease(buffer, offset, length, "write") as lease:
        lease.physical_extents()
        raise KeyError
    eventually(lambda: session.leases()[-1].state == "quarantined")
    return session.leases()[-1].id


def maps(screen):
    return [
        line.ljust(len(section(screen, "BUFFER")[0]))[-64:] for line in section(screen, "BUFFER")
    ]


def test_the_map_tells_every_kind_of_lease_apart_with_no_colour(gpu_broker, optics):
    ranges = [(0, 4, "read"), (4, 2, "write"), (10, 1, "exclusive"), (20, 3, "write")]
    held = [optics.lease("adc", at * MIB, n * MIB, access, views=[]) for at, n, access in ranges]
    optics.revoke(held[-1].id)
    number = quarantine(optics, "adc", 62 * MIB, 2 * MIB)
    screen = piped(gpu_broker)
    assert maps(screen) == ["rrrrww....X.........!!!".ljust(62, ".") + "QQ"]
    assert "r read  w write  X exclusive  ! revoking  Q quarantined" in screen
    assert "5 leases  1 quarantined  1 revoking" in screen and "\x1b" not in screen
    (row,) = cells(screen, "QUARANTINE")
    assert re.fullmatch(r"\d+s", row.pop(1))
    assert row == [str(number), "optics/adc", "2 MiB", "abandoned", "device_stopped"]
    pid = str(optics.leases()[0].pid)
    assert ["optics", pid, "optics/adc", "write", "1", "4194304-6291455"] in cells(screen, "HOLDER")


def test_a_lease_of_one_byte_shows_even_under_another(gpu_broker, optics):
    ranges = [(0, 32 * MIB, "write"), (5 * MIB, 1, "read"), (64 * MIB - 1, 1, "exclusive")]
    _held = [optics.lease("adc", *each, views=[]) for each in ranges]
    assert maps(piped(gpu_broker)) == [
        "w" * 32 + "." * 31 + "X",
        "     r".ljust(32) + "." * 31 + " ",
    ]


def test_a_deleted_buffer_keeps_its_quarantine_from_a_new_one_of_its_name(gpu_broker, optics):
    optics.create_buffer("dac", MIB)
    quarantine(optics, "dac", 0, MIB // 2)
    optics.delete_buffer("dac")
    optics.create_buffer("dac", MIB)
    _held = optics.lease("dac", views=[])
    screen = piped(gpu_broker)
    assert section(screen, "BUFFER")[0].startswith("optics/dac (deleted)")
    assert maps(screen) == ["Q" * 32 + "." * 32, "r" * 64, "." * 64]


def test_the_fullest_limit_comes_first_and_a_closed_device_is_named(gpu_broker, optics):
    limits = cells(piped(gpu_broker), "LIMIT")
    assert limits[0] == ["optics: cuda:0 memory", "91%", "#" * 18 + "..", "64 MiB of 70 MiB"]
    assert {"cuda:0 memory", "cuda:0 BAR1", "host memory"} <= {row[0] for row in limits}
    barlease.connect(gpu_broker.socket, "boss").drain_device("cuda:0")
    eventually(lambda: "cuda:0 is drained" in piped(gpu_broker))


def test_it_shows_only_what_the_tenant_may_list(gpu_broker, optics):
    _held = optics.lease("adc", views=[]), optics.meter("mirror")
    for form in ([], ["--json"]):
        assert not re.search("adc|mirror", piped(gpu_broker, "--tenant", "vacuum", *form))
        assert {*re.findall("adc|mirror", piped(gpu_broker, "--tenant", "boss", *form))} == {
            "adc",
            "mirror",
        }


def test_a_meter_shows_the_last_interval_and_its_losses_in_all(broker, session):
    meter = session.meter("loop", deadline=1)
    meter.count_dropped(5)
    for _ in range(1000):
        meter.record_latency(1e-3)
    with Top(broker) as top:
        assert cells(top.screen(), "METER") == [["default/loop", "1", *"----", "5", "0"]]
        # All of this falls into one interval.
        broker.process.send_signal(signal.SIGSTOP)
        os.waitpid(broker.process.pid, os.WUNTRACED)
        meter.count_written(1000)
        meter.count_read(10)
        meter.count_dropped(7)
        for latency in [1.2e-6] * 50 + [20e-6] * 48 + [2] * 2:
            meter.record_latency(latency)
        broker.process.send_signal(signal.SIGCONT)
        (row,) = cells(top.showing(r"\(\+"), "METER")
        assert row[4:] == ["1.5us", ">131ms", "12 (+7)", "2 (+2)"]
        written, read = (float(rate.replace("k", "e3")) for rate in row[2:4])
        assert written == pytest.approx(100 * read, rel=0.1)
        top.showing(r"default/loop +1 +0 +0 +- +- +12 +2\n")


def test_json_is_one_object_with_the_rates_of_an_interval(broker, session):
    _held, meter = session.lease("adc"), session.meter("loop")
    words = command(broker, "--json", "--interval", "200ms")
    frames, start = 0, time.monotonic()
    with subprocess.Popen(words, stdout=subprocess.PIPE) as top:
        while top.poll() is None:
            meter.count_read()
            meter.record_latency(10e-6)
            frames += 1
            session.ping()
        report = json.load(top.stdout)
    assert list(report) == [
        *("tenant", "devices", "tenants", "buffers", "leases", "meters", "streams"),
        *("shares", "config_problem", "keeper_problem"),
    ]
    assert [lease["buffer"] for lease in report["leases"]] == ["default/adc"]
    (loop,) = report["meters"]
    assert 0 < loop["frames_read"] <= frames and loop["latency_buckets"][-1]["upper_bound"] is None
    recent = loop["recent"]
    assert 1 / (time.monotonic() - start) <= recent["read_per_second"] <= frames / 0.2
    assert recent["p50"] == recent["p99"] == {"above": 8e-6, "up_to": 12e-6}


def test_a_thousand_leases_fit_every_size_and_what_does_not_is_counted(gpu_broker, optics):
    names = [f"{'a-long-name-' * 5}{number:02}" for number in range(50)]
    held = [optics.meter(name) for name in names[:10]]
    for name in names:
        optics.create_buffer(name, "1M", "host")
        specs = [barlease.LeaseSpec(name, page << 14, 1, "write", views=[]) for page in range(20)]
        held += optics.lease_all(specs)
    whole = piped(gpu_broker)
    assert "1000 leases" in whole and "not shown" not in whole
    assert [row[4] for row in cells(whole, "HOLDER")] == ["20"] * 50

    # With so long an interval, only a change of size brings a frame.
    with Top(gpu_broker, interval="1h", columns=400, rows=200) as top:
        assert "not shown" not in top.screen()
        sizes = [(1, 1), (200, 3), (23, 50), (24, 4), (30, 9), (40, 12), (60, 130), (80, 24)]
        for columns, rows in sizes:
            top.resize(columns, rows)
            screen = top.screen(lambda frame, rows=rows: frame.count("\n") == rows - 1)
            assert max(map(len, screen.split("\n"))) <= columns, screen
            small = columns < 24 or rows < 4
            assert columns == 1 or ("too small" if small else "\nnot shown: ") in screen
        buffers = len(re.findall(r"^optics/\S+ .* w+\.+$", screen, re.M))
        holders = len(re.findall(r"^optics .* write ", screen, re.M))
        assert buffers and holders and "METER" in screen and "LIMIT" in screen
        assert f"{51 - buffers} buffers, {50 - holders} holders" in screen.splitlines()[-1]


@pytest.mark.parametrize(
    ("end", "status"),
    [("q", 0), ("\x03", 0), (signal.SIGTERM, -signal.SIGTERM), (signal.SIGHUP, -signal.SIGHUP)],
)
def test_however_it_ends_the_terminal_is_as_it_was(broker, end, status):
    with Top(broker) as top:
        top.screen()
        assert not top.modes()[3] & (termios.ECHO | termios.ICANON)
        # Ctrl-Z gives the terminal back too. With no shell to stop for, it goes on at once.
        top.type("\x1a")
        top.expect(LEAVE + ENTER)
        top.type(end) if isinstance(end, str) else top.process.send_signal(end)
        assert top.status_once_restored() == status


def test_it_rides_out_a_restart_and_quits_while_the_broker_is_stopped(start_broker):
    broker = start_broker(store=False)
    barlease.connect(broker.socket).create_buffer("before", 1)
    with Top(broker) as top:
        top.screen()
        broker.stop(signal.SIGKILL)
        assert "default/before" in top.showing(r"this is \d+ s old: no broker answers")
        broker.start()
        barlease.connect(broker.socket).create_buffer("after", 1)
        assert not re.search("before|s old", top.showing("default/after"))
        broker.process.send_signal(signal.SIGSTOP)
        top.showing("the broker does not answer")
        top.type("q")
        assert top.status_once_restored() == 0


def test_colour_is_used_unless_no_color_is_set(broker):
    for no_color in ("", "1"):
        with Top(broker, NO_COLOR=no_color) as top:
            assert bool(re.search(COLOUR, top.screen(colour=True))) != bool(no_color)


@pytest.mark.parametrize(("words", "term"), [(["--once"], "xterm"), ([], "dumb")])
def test_it_can_print_once_on_a_terminal_too(broker, session, words, term):
    with Top(broker, *words, rows=2, TERM=term, NO_COLOR="1") as top:
        assert "\x1b" not in top.expect(r".*default/adc")[0]
        assert top.process.wait(20) == 0


def test_a_bad_interval_and_no_broker_are_errors(broker):
    for interval in ("0s", "2h", "5"):
        bad = subprocess.run(command(broker, "--interval", interval), capture_output=True)
        assert bad.returncode == 2 and b"from 50ms to 1h" in bad.stderr
    broker.stop()
    with Top(broker) as top:
        assert "\x1b" not in top.expect(".*no broker answers")[0]
        assert top.process.wait(20) == 1
