"""The keeper: what outlasts a broker, and what ends a keeper."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest
from lab import BUILD, await_exit, eventually, keeper_pid, python, tenant

import barlease

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it acts as another user")

# Holds "adc", with "kept" in it.
WRITER = """
import barlease
session = barlease.connect()
session.create_buffer("adc", 4096)
lease = session.lease("adc", access="write")
lease.write(0, b"kept")
print(lease.info.fencing_number, flush=True)
input()
"""


@pytest.fixture
def hold():
    """Starts WRITER, and returns its lease's fencing number."""
    with contextlib.ExitStack() as stack:

        def start(broker):
            writer = stack.enter_context(python(WRITER, broker))
            stack.callback(writer.kill)
            return int(writer.stdout.readline())

        yield start


@pytest.fixture
def supervise():
    """Starts a keeper as a unit or a pod does."""
    with contextlib.ExitStack() as stack:

        def start(broker):
            command = [BUILD / "bin/barlease-keeper", "--socket", broker.socket]
            keeper = stack.enter_context(subprocess.Popen(command))
            stack.callback(keeper.kill)
            eventually(lambda: keeper_pid(broker.socket) == keeper.pid)
            return keeper

        yield start


def assert_kept(broker):
    with barlease.connect(broker.socket) as session:
        assert session.lease("adc").read(0, 4) == b"kept"
        with pytest.raises(barlease.ConflictError):
            session.lease("adc", access="write")


def leave_an_address_out(broker):
    with barlease.connect(broker.socket) as session:
        session.create_buffer("dac", 4096)
    code = "import barlease, os\nheld = barlease.connect().lease('dac', access='write')\n"
    with python(code + "print(held.physical_extents()[0].address)\nos._exit(0)", broker) as driver:
        return int(driver.stdout.read())


def taken_over_address(broker):
    with (
        barlease.connect(broker.socket) as session,
        session.lease("dac", access="write", take_over=True, wait=20) as lease,
    ):
        return lease.physical_extents()[0].address


def refills(broker):
    return broker.log().count("has everything again")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_buffers_and_leases_outlast_a_broker_and_its_whole_process_group(start_broker, hold, how):
    broker = start_broker(start_new_session=True)
    hold(broker)
    os.killpg(broker.process.pid, how)
    broker.process.wait()
    broker.start()
    assert_kept(broker)


def test_a_keeper_that_dies_is_replaced_and_refilled(broker, hold):
    hold(broker)
    broker.kill_keeper()
    eventually(lambda: refills(broker) == 1)
    assert f"the keeper (pid {keeper_pid(broker.socket)})" in broker.log()
    broker.restart()
    assert_kept(broker)


def test_a_broker_that_stops_just_as_its_keeper_dies_refills_another(broker, hold):
    hold(broker)
    broker.process.send_signal(signal.SIGSTOP)
    broker.kill_keeper()
    assert broker.stop() == 0
    broker.start()
    assert_kept(broker)


@pytest.mark.parametrize("broker_runs", [True, False])
def test_a_supervised_keeper_takes_over_from_the_brokers_own(broker, hold, supervise, broker_runs):
    hold(broker)
    spare = keeper_pid(broker.socket)
    if not broker_runs:
        broker.stop()
    supervised = supervise(broker)
    await_exit(spare)
    if broker_runs:
        eventually(lambda: refills(broker))
        broker.stop(signal.SIGKILL)
    broker.start()
    assert_kept(broker)
    assert keeper_pid(broker.socket) == supervised.pid
    assert "runs already" in broker.run("barlease-keeper").stderr


def test_the_main_process_of_a_unit_waits_for_a_keeper_with_a_unit_of_its_own(
    start_broker, supervise
):
    broker = start_broker(start=False)
    as_unit = ["sh", "-c", 'SYSTEMD_EXEC_PID=$$ exec "$0" "$@"']
    with pytest.raises(AssertionError, match=r"install barlease-keeper.service"):
        broker.start(wrapper=as_unit)
    assert keeper_pid(broker.socket) is None

    supervise(broker)
    broker.start(wrapper=as_unit)
    broker.kill_keeper()
    eventually(lambda: refills(broker))
    assert "unit or pod is not running" in broker.run("barlease", "doctor", "--json").stdout


def test_a_broker_under_a_units_script_says_that_its_keeper_may_die_with_it(start_broker):
    broker = start_broker(env={"SYSTEMD_EXEC_PID": str(os.getpid())})
    assert "would end the keeper too" in broker.run("barlease", "doctor", "--json").stdout


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_keeper_with_nothing_to_keep_ends_with_its_broker(broker, how):
    with barlease.connect(broker.socket) as session:
        session.create_buffer("adc", 4096)
        session.delete_buffer("adc")
    keeper = keeper_pid(broker.socket)
    broker.stop(how)
    await_exit(keeper)


def test_a_keeper_with_no_address_out_ends_with_its_folder(broker, hold):
    hold(broker)
    keeper = keeper_pid(broker.socket)
    broker.stop()
    shutil.rmtree(broker.folder)
    await_exit(keeper)


def test_a_broker_that_stops_with_its_folder_gone_does_not_promise_its_buffers(start_broker, hold):
    broker = start_broker(stderr=subprocess.PIPE)
    hold(broker)
    keeper = keeper_pid(broker.socket)
    delete_folder(broker)
    # Nothing can be put back while a file has the folder's name.
    broker.folder.touch()
    broker.stop()
    with broker.process.stderr as log:
        assert b"the keeper frees 1 buffers" in log.read()
    await_exit(keeper)
    broker.folder.unlink()


def test_a_holder_whose_tenant_the_next_broker_lacks_is_told_that(start_broker):
    broker = start_broker(config=tenant("optics"))
    with barlease.connect(broker.socket) as session:
        session.create_buffer("adc", 4096)
        lease = session.lease("adc", on_lost=lambda _: None)
        broker.stop()
        (broker.folder / "config.toml").write_text(tenant("other"))
        broker.start()
        assert eventually(lambda: lease.info.end_cause) == "right_withdrawn"
    eventually(lambda: "in a tenant optics" in broker.log())


def test_a_keeper_whose_socket_alone_is_deleted_puts_it_back(broker, hold):
    hold(broker)
    keeper = keeper_pid(broker.socket)
    broker.stop()
    os.unlink(f"{broker.socket}.kp")
    assert eventually(lambda: keeper_pid(broker.socket)) == keeper
    broker.start()
    assert_kept(broker)


def renew_folder(broker):
    """Gives the test back the files of its own that were deleted with the folder."""
    broker.news.close()
    broker.news = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    broker.news.bind(str(broker.folder / "notify"))


def delete_folder(broker):
    # In one step, so that nothing is put back half way.
    shutil.rmtree(broker.folder.rename(f"{broker.folder}.deleted"))


def test_a_keeper_with_an_address_out_puts_its_socket_back_and_has_the_state(start_broker):
    broker = start_broker(mock_gpu=True)
    address = leave_an_address_out(broker)
    keeper = keeper_pid(broker.socket)
    broker.stop()
    delete_folder(broker)
    assert eventually(lambda: keeper_pid(broker.socket)) == keeper
    renew_folder(broker)
    broker.start()
    assert taken_over_address(broker) == address


def test_a_broker_whose_folder_was_deleted_puts_everything_back(start_broker, hold):
    broker = start_broker(mock_gpu=True)
    hold(broker)
    delete_folder(broker)
    eventually(lambda: os.path.exists(f"{broker.socket}.state") and keeper_pid(broker.socket))
    assert_kept(broker)
    renew_folder(broker)
    broker.restart()
    assert_kept(broker)


def test_a_broker_whose_path_another_has_taken_leaves_and_touches_nothing(start_broker, hold):
    broker = start_broker(mock_gpu=True)
    old, old_keeper = broker.process, keeper_pid(broker.socket)
    for pid in old.pid, old_keeper:
        os.kill(pid, signal.SIGSTOP)
    delete_folder(broker)
    broker.folder.mkdir()
    renew_folder(broker)
    broker.start()
    hold(broker)
    for pid in old.pid, old_keeper:
        os.kill(pid, signal.SIGCONT)
    assert old.wait(20) == 1
    await_exit(old_keeper)
    assert_kept(broker)
    broker.restart()
    assert_kept(broker)


def test_a_stopping_broker_names_the_command_that_discards_what_stays(broker, hold):
    before = hold(broker)
    assert "stop it first" in broker.run("barleased", "--discard").stderr
    keeper = keeper_pid(broker.socket)
    broker.stop()
    assert "1 buffers and 1 leases stay" in broker.log()
    assert f"`barleased --discard --socket {broker.socket}`" in broker.log()

    assert "Discarded 1 buffer(s)" in broker.run("barleased", "--discard").stdout
    await_exit(keeper)
    broker.start()
    assert "lost" not in broker.log()
    assert hold(broker) > before


def test_discarding_is_refused_while_a_peer_may_run_unless_it_is_forced(start_broker):
    broker = start_broker(mock_gpu=True)
    leave_an_address_out(broker)
    broker.stop()
    refusal = broker.run("barleased", "--discard")
    assert refusal.returncode == 1
    assert '"default/dac"' in refusal.stderr and "--force" in refusal.stderr
    broker.start()
    assert "default/dac" in broker.run("barlease", "lease", "list").stdout
    keeper = keeper_pid(broker.socket)
    broker.stop()

    with open(f"{broker.socket}.state", "r+b") as state:
        state.write(b"damaged!")
    assert "state file cannot be used" in broker.run("barleased", "--discard").stderr
    broker.start()
    broker.stop()
    assert "lost with addresses out" in broker.run("barleased", "--discard").stderr
    assert broker.run("barleased", "--discard", "--force").returncode == 0
    await_exit(keeper)


def test_fencing_numbers_rise_over_a_restart_with_the_clock_set_back(start_broker, tmp_path):
    source = tmp_path / "early.c"
    source.write_text("""
        #define _GNU_SOURCE
        #include <sys/syscall.h>
        #include <time.h>
        #include <unistd.h>
        int clock_gettime(clockid_t clock, struct timespec* time) {
          long result = syscall(SYS_clock_gettime, clock, time);
          if (clock == CLOCK_REALTIME) time->tv_sec += 86400;
          return result;
        }""")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", tmp_path / "early.so"], check=True)
    broker = start_broker(start=False)

    def fencing_number(**options):
        broker.start(**options)
        with barlease.connect(broker.socket) as session:
            session.create_buffer("adc", 4096, transient=True)
            with session.lease("adc") as lease:
                number = lease.info.fencing_number
        broker.stop()
        return number

    assert fencing_number(env={"LD_PRELOAD": str(tmp_path / "early.so")}) < fencing_number()


@contextlib.contextmanager
def impostor(path, greeting, **options):
    code = f"""
import os, socket
listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
listener.bind("{path}.kp")
listener.listen()
print(flush=True)
caller, _ = listener.accept()
print(caller.recv(64), flush=True)
caller.send({greeting!r})
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], **pipes, **options) as process:
        process.stdout.readline()
        yield process
        process.kill()


def test_a_keeper_of_another_version_is_named_and_left_alone(start_broker):
    broker = start_broker(start=False)
    with (
        impostor(broker.socket, b"keeper 7 whatever comes then"),
        pytest.raises(AssertionError, match=r"speaks version 7 .* speaks version 1"),
    ):
        broker.start()


@needs_root
def test_a_broker_tells_another_users_keeper_nothing(start_broker):
    broker = start_broker(start=False)
    broker.folder.chmod(0o777)
    with impostor(broker.socket, b"keeper 1 1 1000 0", user=61001) as stranger:
        with pytest.raises(AssertionError, match="runs as uid 61001"):
            broker.start()
        assert stranger.stdout.readline() == b"b''\n"


@needs_root
def test_a_keeper_tells_another_user_nothing(broker, hold):
    hold(broker)
    broker.stop()
    broker.folder.chmod(0o755)
    os.chmod(f"{broker.socket}.kp", 0o666)
    code = f"""
import socket
caller = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
caller.connect("{broker.socket}.kp")
try:
    caller.send(b"attach")
    print(caller.recv(64))
except ConnectionError:
    print(b"")
"""
    assert subprocess.check_output([sys.executable, "-c", code], user=61001) == b"b''\n"


# What the first release left under systemd, with the mock GPU: the buffers "adc" and "ram", and on
# "adc" a quarantine with an address. These bytes and names must never change.
RELEASED_NAMES = ["1642b916-b1+0", "1642b916-b2+0", "1642b916-a1+0"]
RELEASED_ADDRESS = 0x4000008000000
RELEASED_STATE = bytes.fromhex("""
    6261726c656173650100000016b94216a8020000000000008efa947100000000f40000006945b37008afe0da9c021002
    1801200128bdaddae5fdf798033a370801120764656661756c741a03616463220c303030303a31373a30302e30288020
    3080808001520f363633626664636162386663372d313a2d0802120764656661756c741a0372616d2204686f73742880
    20308020520f363633626664636162386663372d32421f08c79faee5fdf798031084c301188cad082a01003207646566
    61756c7438014a54080110c89faee5fdf7980318c79faee5fdf79803200130802038024003480450afe0da9c026a0f36
    3633626664636162386663372d338001018a0115080110808080011a0c08808080c080808002108020b8010115000000
    534db8f108bb98dc9c0210021801200128aa87e1e5fdf79803f4000000b91fa25508bb98dc9c0210021801200128aa87
    e1e5fdf798033a370801120764656661756c741a03616463220c303030303a31373a30302e302880203080808001520f
    363633626664636162386663372d313a2d0802120764656661756c741a0372616d2204686f7374288020308020520f36
    3633626664636162386663372d32421f08c79faee5fdf798031084c301188cad082a0100320764656661756c7438014a
    54080110c89faee5fdf7980318c79faee5fdf79803200130802038024003480450afe0da9c026a0f3636336266646361
    62386663372d338001018a0115080110808080011a0c08808080c080808002108020b801016b0000005249c43808d3bc
    ff9c0210021801200128aa87e1e5fdf798034a54080110c89faee5fdf7980318c79faee5fdf798032001308020380240
    03480450afe0da9c026a0f363633626664636162386663372d338001018a0115080110808080011a0c08808080c08080
    8002108020b80101
""")

# Only the child knows its pid in time, and can renumber the descriptors from 3 up.
AS_SYSTEMD = """
import os, sys
for number in 3, 4, 5:
    assert os.memfd_create("stored", 0) == number
    os.write(number, b"kept".ljust(2 << 20))
os.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS="3")
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_what_the_first_release_stored_with_systemd_moves_to_the_keeper(start_broker):
    broker = start_broker(mock_gpu=True, start=False)
    (broker.folder / "broker.sock.state").write_bytes(RELEASED_STATE)
    broker.start(
        wrapper=[sys.executable, "-Sc", AS_SYSTEMD],
        env={"LISTEN_FDNAMES": ":".join(RELEASED_NAMES)},
    )
    for name in RELEASED_NAMES:
        assert f"FDSTOREREMOVE=1\nFDNAME={name}".encode() in broker.notifications
    broker.restart()
    with barlease.connect(broker.socket) as session:
        assert [session.lease(name).read(0, 4) for name in ("adc", "ram")] == [b"kept"] * 2
        with pytest.raises(barlease.ConflictError):
            session.lease("adc", access="write")
        with session.lease("adc", access="write", take_over=True) as lease:
            assert lease.physical_extents()[0].address == RELEASED_ADDRESS
