"""The Python package beside threads, other processes and Ctrl-C."""

import contextlib
import os
import queue
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab import eventually, python

import barlease


def test_threads_that_share_a_session_take_turns_on_a_range(session):
    def count(_):
        with session.lease("adc", length=8, access="write", wait=60) as lease:
            lease.array("u8")[0] += 1

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count, range(200)))
    assert session.lease("adc").array("u8")[0] == 200


def test_a_release_under_other_threads_copies_gives_them_an_error_and_no_wrong_byte(session):
    def copy(lease, started):
        with contextlib.suppress(barlease.LeaseLostError):
            while True:
                lease.write(0, b"\1" * 65536)
                assert lease.read() == b"\1" * 65536
                started.set()

    with ThreadPoolExecutor(4) as pool:
        for _ in range(20):
            lease, started = session.lease("adc", access="write"), threading.Event()
            copiers = [pool.submit(copy, lease, started) for _ in range(2)]
            assert started.wait(20)
            releases = [pool.submit(lease.release) for _ in range(2)]
            assert [done.result(20) for done in copiers + releases] == [
                None,
                None,
                "ended",
                "ended",
            ]


def test_the_callbacks_of_two_lost_leases_may_each_release_both(session):
    together, states, leases = threading.Barrier(2), queue.Queue(), []

    def release_both(_):
        together.wait(20)
        states.put([lease.release() for lease in leases])

    leases += [session.lease("adc", on_lost=release_both) for _ in range(2)]
    for lease in leases:
        session.revoke(lease.id, 600)
    assert [states.get(timeout=20) for _ in leases] == [["ended", "ended"]] * 2


def test_closing_a_session_ends_another_threads_wait(start_broker):
    broker = start_broker(metrics=True)
    with barlease.connect(broker.socket) as first, ThreadPoolExecutor() as pool:
        first.create_buffer("adc", 1)
        with first.lease("adc", access="write"), barlease.connect(broker.socket) as second:
            waiting = pool.submit(second.lease, "adc", access="write", wait=float("inf"))
            eventually(lambda: broker.scrape()["barlease_waiting_requests"] == 1)
            second.close()
            assert isinstance(waiting.exception(20), barlease.LeaseLostError)


@pytest.mark.parametrize(
    "waiting",
    [
        "session.lease('adc', access='write', wait=600)",
        "barlease.ChannelReader(session.lease('adc'), 'u1').read()",
        "next(session.watch())",
    ],
)
def test_ctrl_c_ends_a_wait_and_leaves_the_session_working(broker, session, waiting):
    code = f"""
import barlease, signal
session = barlease.connect()
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.5)
try:
    {waiting}
except KeyboardInterrupt:
    print("interrupted")
input()
print(session.lease("adc", access="write", wait=20).state)
"""
    with session.lease("adc", access="write"):
        child = python(code, broker)
        assert child.stdout.readline() == "interrupted\n"
    assert child.communicate("\n", timeout=30)[0] == "active\n"


@pytest.mark.parametrize(
    "waiting", ["lease.map('cpu')", "lease.release()", "session.lease('adc')", "signal.pause()"]
)
def test_one_ctrl_c_is_enough_while_the_broker_is_stopped(broker, session, waiting):
    code = f"""
import barlease, signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    with barlease.connect(reconnect_timeout=600) as session:
        others = [session.lease("adc") for _ in range(30)]
        try:
            with session.lease("adc", views=[]) as lease:
                input("ready\\n")
                signal.setitimer(signal.ITIMER_REAL, 0.1)
                {waiting}
        finally:
            others[0].release()
except (KeyboardInterrupt, barlease.UnavailableError):
    print("out")
"""
    child = python(code, broker)
    child.stdout.readline()
    broker.process.send_signal(signal.SIGSTOP)
    os.waitpid(broker.process.pid, os.WUNTRACED)
    try:
        assert child.communicate("\n", timeout=30)[0] == "out\n"
    finally:
        child.kill()
        broker.process.send_signal(signal.SIGCONT)


def test_ctrl_c_at_any_moment_of_a_lease_leaves_none_behind(broker, session):
    code = """
import barlease, gc, random, signal, sys, time
# Python drops an interrupt that falls into a finalizer.
sys.unraisablehook = lambda _: None
session = barlease.connect()
session.lease("adc").release()
signal.signal(signal.SIGALRM, signal.default_int_handler)
random.seed(1)
for _ in range(200):
    try:
        signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 3e-3))
        with session.lease("adc", access="write", wait=20) as lease:
            lease.write(0, b"x")
        time.sleep(0.004)
    except KeyboardInterrupt:
        pass
    lease = None
    gc.collect(1)
gc.collect()
print(session.lease("adc", access="exclusive", wait=20).state)
"""
    assert python(code, broker).communicate(timeout=60)[0] == "active\n"


def test_a_release_at_the_interpreters_exit_is_silent(broker, session):
    code = """
import barlease
class Driver:
    def __del__(self):
        self.lease.release()
        self.session.close()
driver = Driver()
driver.session = barlease.connect()
driver.lease = driver.session.lease("adc", time_to_live=1)
"""
    child = python(code, broker, stderr=subprocess.STDOUT)
    assert (child.communicate(timeout=60)[0], child.returncode) == ("", 0)


def test_a_forked_child_holds_nothing_harms_nothing_and_is_told_why(broker, session):
    code = """
import barlease, os, sys
ready, go = os.pipe()
with barlease.connect() as session, session.lease("adc", access="write") as lease:
    array = lease.array()
    array[0] = 1
    if (child := os.fork()) == 0:
        for call in (session.buffers, lease.read, lease.release, barlease.connect):
            try:
                call()
            except barlease.UnsupportedError as error:
                print("spawn" in str(error))
        sys.exit(0)
    print(os.waitpid(child, 0)[1], lease.read(0, 1), len(session.leases()))
    if os.fork() == 0:
        os.read(ready, 1)
        os._exit(0)
    print(lease.release())
    os.write(go, b"x")
"""
    output = python(code, broker).communicate(timeout=60)[0]
    assert output == "True\n" * 4 + "0 b'\\x01' 1\nended\n"


@pytest.mark.parametrize("method", ["spawn", "forkserver", "fork"])
def test_a_pools_workers_each_lease_for_themselves(broker, session, tmp_path, method):
    (tmp_path / "pool.py").write_text(f"""
import barlease, multiprocessing

def fill(page):
    with barlease.connect() as session, session.lease("adc", page * 4096, 1, "write") as lease:
        lease.write(0, bytes([page + 1]))

if __name__ == "__main__":
    session = None if "{method}" == "fork" else barlease.connect()
    with multiprocessing.get_context("{method}").Pool(2) as pool:
        pool.map(fill, range(4))
""")
    child = python(
        f"import runpy; runpy.run_path('{tmp_path}/pool.py', run_name='__main__')", broker
    )
    child.communicate(timeout=60)
    assert list(session.lease("adc").array()[:16384:4096]) == [1, 2, 3, 4]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_driver_that_a_signal_ends_leaves_a_quarantine(start_broker, how):
    code = """
import barlease
barlease.connect().create_buffer("adc", 1)
with barlease.connect() as session, session.lease("adc", access="write") as lease:
    print(lease.physical_extents())
    input()
"""
    broker = start_broker(mock_gpu=True)
    driver = python("import signal; signal.signal(2, signal.default_int_handler)" + code, broker)
    assert "Extent(address=0x" in driver.stdout.readline()
    driver.send_signal(how)
    driver.communicate(timeout=20)
    with barlease.connect(broker.socket) as session:
        eventually(lambda: session.leases(state="quarantined"))
