"""One set of cases for the C, C++ and Python clients.

Each client has an actor in tests/clients, which holds one session and one lease. It answers each
line with `ok [RESULT]` or `KIND REASON MESSAGE`. Times are in milliseconds.

    connect SOCKET TENANT
    create BUFFER SIZE DEVICE       delete BUFFER
    grant BUFFER TENANT ACCESS      withdraw BUFFER TENANT
    acquire BUFFER OFFSET LENGTH ACCESS [WAIT [TIME_TO_LIVE]]  ->  ID
    take-over, as acquire
    write OFFSET TEXT               read OFFSET LENGTH  ->  TEXT
    address  ->  ADDRESS LENGTH     check
    release  ->  STATE              abandon
    await-loss  ->  STATE CAUSE     revoke ID GRACE
    leases  ->  ID:ACCESS:STATE ...
"""

import select
import signal
import subprocess
import sys

import pytest
from lab import BUILD, SOURCE, eventually, tenant

ACTORS = {
    "c": [BUILD / "bin" / "barlease-c-actor"],
    "c++": [BUILD / "bin" / "barlease-cpp-actor"],
    "python": [sys.executable, SOURCE / "tests" / "clients" / "actor.py"],
}
DEVICES = "devices = ['0000:17:00.0', 'host']\n"
CONFIG = (
    "grace_period = '60s'\n"
    + tenant("control", DEVICES + "physical_addresses = true\nmemory_quota = '4MiB'")
    + tenant("drivers", DEVICES)
)


class Actor:
    def __init__(self, command):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )

    def send(self, line):
        print(line, file=self.process.stdin)

    def answer(self):
        assert select.select([self.process.stdout], [], [], 30)[0], "the actor does not answer"
        kind, _, rest = self.process.stdout.readline().strip().partition(" ")
        return kind, rest

    def do(self, line):
        self.send(line)
        kind, result = self.answer()
        assert kind == "ok", result
        return result

    def fails(self, line, kind, reason, words):
        self.send(line)
        found, rest = self.answer()
        assert (found, rest.partition(" ")[0]) == (kind, reason), rest
        assert words in rest


@pytest.fixture
def metrics():
    """A broker that serves them is slow to stop."""
    return False


@pytest.fixture
def broker(start_broker, metrics):
    return start_broker(config=CONFIG, mock_gpu=True, metrics=metrics)


@pytest.fixture(params=ACTORS)
def start_actor(request, broker):
    actors = []

    def start(tenant="control"):
        actors.append(Actor(ACTORS[request.param]))
        actors[-1].do(f"connect {broker.socket} {tenant}")
        return actors[-1]

    yield start
    for actor in actors:
        actor.process.kill()
        actor.process.communicate()


@pytest.fixture
def owner(start_actor):
    actor = start_actor()
    actor.do("create adc 65536 cuda:0")
    return actor


def test_leases_conflict_by_page_and_access(owner, start_actor):
    other = start_actor()
    first = owner.do("acquire adc 0 10 write")
    owner.do("write 2 hello")
    other.fails("acquire adc 4095 1 write", "conflict", "RANGE_CONFLICT", "bytes 0-9")
    other.fails("acquire adc 0 1 exclusive", "conflict", "RANGE_CONFLICT", f"lease {first}")
    other.do("acquire adc 4096 1 write")
    assert other.do("release") == "ended"
    second = other.do("acquire adc 2 5 read")
    assert other.do("read 0 5") == "hello"
    assert other.do("leases") == f"{first}:write:active {second}:read:active"


@pytest.mark.parametrize("metrics", [True])
def test_a_request_waits_until_the_range_is_released_or_its_time_is_up(broker, owner, start_actor):
    other = start_actor()
    owner.do("acquire adc 0 10 write")
    other.fails("acquire adc 0 10 write 20", "conflict", "RANGE_CONFLICT", "bytes 0-9")
    other.send("acquire adc 0 10 write 60000")
    eventually(lambda: broker.scrape()["barlease_waiting_requests"] == 1)
    owner.do("write 0 last")
    owner.do("release")
    assert other.answer()[0] == "ok"
    assert other.do("read 0 4") == "last"


def test_a_holder_is_told_of_a_revocation_and_its_release_frees_the_range(owner, start_actor):
    holder = start_actor()
    lease = holder.do("acquire adc 0 10 write")
    holder.do("check")
    owner.do(f"revoke {lease} 60000")
    assert holder.do("await-loss") == "revoking revoked"
    holder.fails("check", "lease_lost", "LEASE_LOST", "revoked")
    owner.fails("acquire adc 0 10 write", "conflict", "RANGE_CONFLICT", f"lease {lease}")
    assert holder.do("release") == "ended"
    owner.do("acquire adc 0 10 write")


def test_a_holder_that_outstays_its_grace_is_quarantined_until_it_releases(owner, start_actor):
    holder = start_actor()
    lease = holder.do("acquire adc 0 10 write")
    owner.do(f"revoke {lease} 1")
    eventually(lambda: owner.do("leases") == f"{lease}:write:quarantined")
    holder.do("release")
    assert owner.do("leases") == ""


def test_withdrawing_a_grant_revokes_its_leases(owner, start_actor):
    driver = start_actor("drivers")
    owner.do("grant adc drivers write")
    driver.do("acquire control/adc 0 10 write")
    owner.do("withdraw adc drivers")
    assert driver.do("await-loss") == "revoking right_withdrawn"


def test_a_lease_expires_while_its_process_is_stopped(owner, start_actor):
    holder = start_actor()
    lease = holder.do("acquire adc 0 10 write 0 500")
    holder.process.send_signal(signal.SIGSTOP)
    eventually(lambda: owner.do("leases") == f"{lease}:write:revoking")
    holder.process.send_signal(signal.SIGCONT)
    assert holder.do("await-loss") == "revoking expired"


def test_an_abandoned_address_is_quarantined_and_can_be_taken_over(owner):
    lease = owner.do("acquire adc 100 10 write")
    address = owner.do("address")
    assert [int(word) % 65536 for word in address.split()] == [100, 10]
    owner.do("abandon")
    eventually(lambda: owner.do("leases") == f"{lease}:write:quarantined")
    owner.fails("acquire adc 100 10 write", "conflict", "RANGE_QUARANTINED", "take_over")
    owner.do("take-over adc 100 10 write")
    assert owner.do("address") == address
    assert owner.do("release") == "ended"
    assert owner.do("leases") == ""


def test_each_mistake_has_its_kind_and_reason(broker, owner, start_actor):
    owner.do("create ram 4096 host")
    lease = owner.do("acquire ram 0 10 read")
    for mistake in [
        ("create adc 1 host", "conflict", "BUFFER_EXISTS", "control/adc"),
        ("delete ram", "conflict", "BUFFER_IN_USE", f"lease {lease}"),
        ("create big 8388608 host", "quota", "QUOTA_EXCEEDED", "4 MiB"),
        ("write 0 x", "access_denied", "RIGHT_MISSING", "read-only"),
        ("acquire dac 0 1 read", "not_found", "BUFFER_NOT_FOUND", "control/dac"),
        ("create dac 1 cuda:7", "not_found", "DEVICE_NOT_FOUND", "cuda:7"),
        ("revoke 999 0", "not_found", "LEASE_NOT_FOUND", "999"),
        ("create dac 0 host", "invalid_argument", "BAD_SIZE", "0 bytes"),
        ("create d!c 1 host", "invalid_argument", "BAD_NAME", "1 to 63 letters"),
        ("acquire adc 65535 2 read", "invalid_argument", "RANGE_PAST_END", "65536"),
        ("read 6 5", "invalid_argument", "RANGE_PAST_END", "offset 6"),
        ("address", "unsupported", "NO_PHYSICAL_ADDRESS", "peer view"),
    ]:
        owner.fails(*mistake)
    assert owner.do("leases") == f"{lease}:read:active"
    owner.do("release")
    owner.fails("address", "lease_lost", "LEASE_LOST", "released")

    driver = start_actor("drivers")
    driver.fails("acquire control/adc 0 1 read", "not_found", "BUFFER_NOT_FOUND", "control/adc")
    owner.do("grant adc drivers read")
    driver.fails("acquire control/adc 0 1 write", "access_denied", "RIGHT_MISSING", "write")
    driver.fails(f"connect {broker.socket} optics", "access_denied", "NOT_A_TENANT", "optics")
    nowhere = broker.folder / "nowhere.sock"
    driver.fails(f"connect {nowhere} control", "unavailable", "BROKER_UNAVAILABLE", str(nowhere))
