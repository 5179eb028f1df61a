"""What becomes of a NumPy array whose window has gone. Touching some ends the process."""

import signal
import subprocess

import pytest
from lab import python

import barlease
from barlease import _window

PRELUDE = """
import os, resource, signal, sys, threading, time
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
import barlease
session = barlease.connect()
lease = session.lease("adc", access="write")
array = lease.array()
array[:] = 7
"""


@pytest.fixture
def run(broker, session):
    """Runs code after PRELUDE. Returns its status, its output and its complaints."""

    def run(code):
        child = python(PRELUDE + code, broker, stderr=subprocess.PIPE)
        printed = child.communicate(timeout=60)
        return child.returncode, *printed

    return run


@pytest.mark.parametrize(
    "ending",
    [
        barlease.Lease.release,
        barlease.Lease.abandon,
        lambda lease: lease.unmap("cpu"),
        lambda lease: lease._session.close(),
    ],
)
def test_it_keeps_its_last_values_and_reaches_the_buffer_no_more(broker, session, ending):
    lease = barlease.connect(broker.socket).lease("adc", 100, 20_000, "write")
    lease.array()[:] = 1
    kept = [lease.array("u1", 10), lease.array("u1", 9000, offset=5), lease.array(offset=19_999)]
    ending(lease)
    assert lease.release() == "ended"
    with session.lease("adc", 100, 20_000, "write") as successor:
        successor.array()[:] = 3
        assert [set(array) for array in kept] == [{1}] * 3
        kept[1][:] = 2
        assert set(successor.read()) == {3}
    with pytest.raises(barlease.LeaseLostError):
        lease.write(0, b"x")


def test_only_what_living_arrays_cover_is_copied(session, monkeypatch):
    copied, keep = [], _window.Window.replace_with_copy

    def counting(window, spans):
        copied.extend(end - start for start, end in spans)
        return keep(window, spans)

    monkeypatch.setattr(_window.Window, "replace_with_copy", counting)
    monkeypatch.setattr(_window, "MOST_KEPT_FROM_HOST", 100)
    with session.lease("adc", access="write") as lease:
        lease.array()[:] = 1
    with session.lease("adc") as lease:
        kept = [lease.array("u1", 60), lease.array("u1", 60, offset=40)]
    assert (copied, [array.sum() for array in kept]) == ([100], [60, 60])


def test_a_long_one_is_copied_whole(session):
    session.create_buffer("long", "3M")
    with session.lease("long", access="write") as lease:
        kept = lease.array("u4")
        kept[:] = range(len(kept))
    assert kept.tolist() == list(range(len(kept)))


def test_one_that_is_too_large_to_copy_fails_loudly(run):
    status, output, complaint = run("""
lease.release()
print(array.sum())
session.create_buffer("large", barlease._window.MOST_KEPT_FROM_HOST + 1)
with session.lease("large") as lease:
    array = lease.array()
print(array.sum())
""")
    assert (status, output) == (-signal.SIGBUS, f"{7 << 16}\n")
    assert '"default/large" has been unmapped, and its arrays cover 268435457 bytes' in complaint


def test_one_whose_lease_was_ended_by_force_fails_loudly_and_stores_nothing(run, session):
    status, output, complaint = run("""
session.revoke(lease.id, 0)
print(array[0])
session.clear_quarantine(lease.id)
while lease.state != "ended":
    os.sched_yield()
array[0] = 8
""")
    assert (status, output, session.lease("adc").read(0, 1)) == (-signal.SIGBUS, "7\n", b"\7")
    assert 'on "default/adc" was lost (revoked)' in complaint


def test_one_in_a_forked_child_fails_loudly(run):
    status, output, complaint = run("""
if os.fork() == 0:
    print(array[0])
    os._exit(0)
print(os.waitstatus_to_exitcode(os.wait()[1]), array[0])
""")
    assert (status, output) == (0, f"{-signal.SIGBUS} 7\n")
    assert 'on "default/adc" belongs to the process that forked' in complaint


# It asks for the array's very address, which the kernel could also pick by itself.
EARLIER_FORK_HOOK = """
import ctypes, mmap, os
def map_a_page():
    libc, flags = ctypes.CDLL(None), mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    libc.mmap(ctypes.c_void_p(array.ctypes.data), 4096, mmap.PROT_READ, flags, -1, None)
os.register_at_fork(after_in_child=map_a_page)
"""


def test_one_in_a_forked_child_never_shows_an_earlier_hooks_memory_in_silence(broker, session):
    output, words = f"{-signal.SIGBUS}\n", "an array was touched"
    code = f"""{EARLIER_FORK_HOOK}{PRELUDE}
for _ in range(2):
    if os.fork() == 0:
        print(array[0])
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    printed, complaint = python(code, broker, stderr=subprocess.PIPE).communicate(timeout=60)
    assert (printed, complaint.count(words)) == (output * 2, 2)


def test_other_threads_copies_raise_when_the_arrays_become_traps(run):
    assert run("""
barlease._window.MOST_KEPT_FROM_HOST = 0
sys.setswitchinterval(1e-5)
def repeat(copy, started):
    try:
        while True:
            copy()
            started.set()
    except barlease.LeaseLostError:
        pass
lease.release()
session.create_buffer("long", "1M")
for _ in range(20):
    lease = session.lease("long", access="write")
    array, writer = lease.array(), barlease.ChannelWriter(lease, "u1", 3000)
    threads = []
    for copy in lease.read, lambda: writer.write(bytes(3000)):
        started = threading.Event()
        threads.append(threading.Thread(target=repeat, args=(copy, started)))
        threads[-1].start()
        started.wait()
    lease.release()
    writer.close()
    for thread in threads:
        thread.join()
""") == (0, "", "")


def test_a_frame_is_refused_if_its_lease_was_lost_during_the_copy(run):
    # A thread now gives the GIL up only for a long copy, so the loss always falls into one.
    assert run("""
session.create_buffer("long", "8M")
lease = session.lease("long", access="write")
channel, window = (lease, "u1", 1 << 20, "trailer"), lease._holding.window
barlease.ChannelWriter(*channel).write(bytes(1 << 20))
sys.setswitchinterval(60)
def read():
    try:
        while not window.retired:
            barlease.ChannelReader(*channel, start="latest").read(0)
    except barlease.LeaseLostError:
        print("refused")
thread = threading.Thread(target=read)
thread.start()
while not window.copying:
    time.sleep(0)
# The copy ends meanwhile, and its thread waits for the GIL.
sum(range(5_000_000))
window.cut("cleared")
thread.join()
""") == (0, "refused\n", "")


def test_a_lost_lease_with_no_array_installs_no_signal_handler(run):
    assert run("""
del array
lease._holding.cut_window("cleared")
(caught,) = (line.split()[1] for line in open("/proc/self/status") if line.startswith("SigCgt"))
print(int(caught, 16) >> signal.SIGBUS - 1 & 1)
""") == (0, "0\n", "")


# A file that has shrunk gives the same bus error as a window that the shim has cut off.
CUT_OFF_UNHEARD = """
import faulthandler
file = os.memfd_create("window")
os.ftruncate(file, lease.length)
mapping = barlease._window.descriptors.WindowMapping(
    mmap_length=lease.length, writable=True, enforcement="ENFORCEMENT_REVOCABLE"
)
lease.unmap("cpu")
lease._holding.window = barlease._window.Window(mapping, file, lease.length, "the window", 0)
writer, reader = barlease.ChannelWriter(lease, "u1"), barlease.ChannelReader(lease, "u1")
array = lease.array()
os.ftruncate(file, 0)
"""


@pytest.mark.parametrize("later", ["", "faulthandler.enable()"])
def test_copies_raise_in_a_window_that_was_cut_off_unheard_and_an_array_fails_loudly(run, later):
    status, output, complaint = run(f"""{CUT_OFF_UNHEARD}{later}
def copy_in_each_way():
    for copy in (
        lease.read,
        lambda: lease.read_into(0, bytearray(1)),
        lambda: lease.write(0, b"x"),
        lambda: lease.write(0, bytes(lease.length)),
        lambda: writer.write(1),
        reader.read,
    ):
        try:
            copy()
        except barlease.LeaseLostError as error:
            print("cut off" in str(error))
copy_in_each_way()
thread = threading.Thread(target=copy_in_each_way)
thread.start()
thread.join()
array[0]
""")
    assert (status, output) == (-signal.SIGBUS, "True\n" * 12)
    assert "an array was touched, but the window has been cut off" in complaint


def test_a_copy_from_another_leases_lost_array_fails_loudly_and_names_that_lease(run):
    status, _, complaint = run(f"""{CUT_OFF_UNHEARD}
session.create_buffer("dac", 1)
session.lease("dac", access="write").write(0, array[:1])
""")
    assert (status, "the window has been cut off" in complaint) == (-signal.SIGBUS, True)


def test_one_whose_window_was_cut_off_unheard_is_not_kept_as_zeros(run):
    status, output, complaint = run(f"{CUT_OFF_UNHEARD}print(lease.release())\nprint(array[0])")
    assert (status, output) == (-signal.SIGBUS, "ended\n")
    assert "its values could not be copied" in complaint


def test_a_daemon_thread_in_a_long_copy_does_not_spoil_the_exit(run):
    assert run("""
copying = threading.Event()
def copy():
    while lease.read():
        copying.set()
threading.Thread(target=copy, daemon=True).start()
copying.wait()
""") == (0, "", "")


ANOTHER_BUS_ERROR = """
import mmap
file = os.memfd_create("shrinks")
os.ftruncate(file, 1)
mapped = mmap.mmap(file, 1)
os.ftruncate(file, 0)
mapped[0]
"""


@pytest.mark.parametrize(
    ("before", "after", "found", "missing"),
    [
        ("faulthandler.enable()", ANOTHER_BUS_ERROR, "Fatal Python error", "an array"),
        ("", "os.kill(os.getpid(), signal.SIGBUS); input()", "", "an array"),
        ("", "faulthandler.enable(); array[0]", "has been unmapped", "Exception"),
    ],
    ids=["another fault", "a signal that was sent", "faulthandler comes later"],
)
def test_other_bus_errors_and_their_handlers_work_as_before(
    broker, session, before, after, found, missing
):
    ending = "barlease._window.MOST_KEPT_FROM_HOST = 0\nlease.release()"
    code = f"{PRELUDE}import faulthandler\n{before}\n{ending}\n{after}"
    child = python(code, broker, stderr=subprocess.PIPE)
    complaint = child.communicate(timeout=60)[1]
    assert (child.returncode, found in complaint, missing in complaint) == (
        -signal.SIGBUS,
        True,
        False,
    )
