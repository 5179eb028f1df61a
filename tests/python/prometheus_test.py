"""deploy/prometheus and deploy/grafana, with a real Prometheus that scrapes a busy broker."""

import contextlib
import json
import math
import re
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import yaml
from lab import BUILD, SOURCE, Broker, eventually, tenant
from servers import DEPLOY, Prometheus, get, run, tool

import barlease

MIB = 1 << 20
# Of tests/support/mock_gpu.h.
SIZE_THAT_FAULTS = 66 * MIB
CONFIG = tenant("default", "admin = true\ndevices = ['host', 'cuda:0']") + tenant(
    "optics",
    """devices = ['cuda:0']
    physical_addresses = true
    memory_quota = '4MiB'
    aperture_quota = '16MiB'
    max_leases = 10
    max_connections = 10""",
)


def load_yaml(name):
    return yaml.safe_load((DEPLOY / "prometheus" / name).read_text())


RULES = [rule for group in load_yaml("barlease.rules.yml")["groups"] for rule in group["rules"]]
ALERTS = {rule["alert"] for rule in RULES if "alert" in rule}
REVOKED = 'barlease_revocation_duration_seconds_count{outcome="ended"}'
DASHBOARD = json.loads((DEPLOY / "grafana/barlease.json").read_text())


def promtool(*arguments, **options):
    return run(
        tool("prometheus/usr/bin/promtool"), *arguments, cwd=DEPLOY / "prometheus", **options
    )


def wait_refuse_and_revoke(broker, optics):
    """A request is refused at once, one after a wait, and one gets a revoked holder's range."""
    held = optics.lease("adc", 0, 4096, "write", on_lost=lambda _: held.release())
    for wait in (0, 0.01):
        with pytest.raises(barlease.ConflictError):
            optics.lease("adc", 0, 4096, "write", wait=wait)
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(optics.lease, "adc", 0, 4096, "write", wait=60)
        eventually(lambda: broker.scrape()["barlease_waiting_requests"] == 1)
        optics.revoke(held.id, grace_period=60)
        waiter.result().release()


def await_rules_on_a_new_scrape(prometheus):
    since = time.time()
    prometheus.until(lambda: prometheus.query(f"timestamp(up) > {since} and up == 1"))
    # The group's last recording rule.
    since = time.time()
    recorded = f"timestamp(meter:barlease_missed_deadlines:increase5m) > {since}"
    prometheus.until(lambda: prometheus.query(recorded))


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Prometheus's record of all that a broker goes through. The broker is gone by then."""
    program = tool("prometheus/usr/bin/prometheus")
    broker = Broker(CONFIG, mock_gpu=True, metrics=True, store=False)
    folder = tmp_path_factory.mktemp("prometheus")
    target = ("127.0.0.1:9747", broker.metrics_address)
    with Prometheus(program, folder, "prometheus.yml", *target) as prometheus:
        try:
            lab = SimpleNamespace(prometheus=prometheus, instance=broker.metrics_address)
            with barlease.connect(broker.socket, "optics") as optics:
                put_under_load(lab, broker, optics)
            lose_everything(lab, broker)
        finally:
            broker.finish()
        lab.down = moment_of(prometheus, "BarleaseBrokerDown")
        yield lab


def put_under_load(lab, broker, optics):
    optics.create_buffer("adc", 4 * MIB)
    meter = optics.meter("plant", deadline=1e-3)
    admin = barlease.connect(broker.socket)
    camera = admin.create_stream("cam", "uint8", 4, slots=2, device="host")
    lab.sides = camera, admin.open_stream("cam")
    camera.write(b"next")
    lab.prometheus.until(lab.prometheus.ready)
    # A rate needs a sample from before.
    lab.prometheus.until(lambda: lab.prometheus.query("barlease_meters"))

    demo = run(BUILD / "bin/barlease-demo", "--socket", broker.socket, "--device", "host")
    lab.demo_frames = int(re.search(r"Checked (\d+) frames", demo)[1])
    # A reader's lease is revoked if its transient stream ends before it closes.
    lab.revoked_in_demo = broker.scrape().get(REVOKED, 0)
    wait_refuse_and_revoke(broker, optics)
    with pytest.raises(barlease.QuotaError):
        optics.create_buffer("more", 1)
    crashed = optics.lease("adc", 2 * MIB, 8192, "write", views=[])
    crashed.physical_extents()
    lab.before_quarantine = time.time()
    crashed.abandon()
    eventually(lambda: optics.leases(state="quarantined"))
    for latency in [10e-6] * 997 + [2e-3] * 3:
        meter.record_latency(latency)
    meter.count_dropped(5)
    with optics.lease("adc", 0, 12288):
        await_rules_on_a_new_scrape(lab.prometheus)
        lab.busy = time.time()
        lab.page = get(f"http://{broker.metrics_address}/metrics").decode()
        # A sample bears the time at which its scrape began.
        lab.prometheus.until(lambda: lab.prometheus.query(f"timestamp(up) > {lab.busy}"))


def moment_of(prometheus, alert):
    prometheus.until(lambda: prometheus.query(f'ALERTS{{alertname="{alert}"}}'))
    return time.time()


def lose_everything(lab, broker):
    with barlease.connect(broker.socket) as admin, contextlib.suppress(barlease.UnavailableError):
        admin.create_buffer("fatal", SIZE_THAT_FAULTS)
    lab.failed = moment_of(lab.prometheus, "BarleaseDeviceFailed")
    broker.stop()
    (broker.folder / "broker.sock.no-gpu").touch()
    broker.start()
    lab.missing = moment_of(lab.prometheus, "BarleaseGpuMissing")
    no_longer_down = 'absent(ALERTS{alertname="BarleaseBrokerDown"})'
    lab.prometheus.until(lambda: lab.prometheus.query(no_longer_down))


def value(lab, expression):
    [(_, number)] = lab.prometheus.query(expression, time=lab.busy)
    return number


def has_data(lab, expression, moment):
    return any(math.isfinite(n) for _, n in lab.prometheus.query(expression, time=moment))


def interpolate(lab, expression):
    """As Grafana does."""
    variables = {"instance": lab.instance, "tenant": "(default|optics)", "__rate_interval": "1m"}
    return re.sub(r"\$(\w+)", lambda match: variables[match[1]], expression)


def test_promtool_accepts_the_config_and_the_rules():
    promtool("check", "config", "prometheus.yml")
    promtool("check", "rules", "barlease.rules.yml")
    promtool("test", "rules", "barlease.test.yml")


def test_each_alert_has_a_firing_case_a_quiet_case_and_a_row_in_the_manual():
    tests = load_yaml("barlease.test.yml")["tests"]
    cases = {(c["alertname"], bool(c["exp_alerts"])) for t in tests for c in t["alert_rule_test"]}
    assert cases == {(alert, firing) for alert in ALERTS for firing in (False, True)}
    manual = (SOURCE / "docs/monitoring.md").read_text()
    assert set(re.findall(r"^\| `(Barlease\w+)`", manual, re.MULTILINE)) == ALERTS


def test_promtool_finds_no_fault_with_the_metrics(lab):
    assert "barlease_meter_latency_seconds_bucket" in lab.page
    promtool("check", "metrics", input=lab.page)


def test_each_query_of_the_dashboard_returns_data(lab):
    queries = [t["expr"] for panel in DASHBOARD["panels"] for t in panel.get("targets", [])]
    assert len(queries) > 30
    assert [q for q in queries if not has_data(lab, interpolate(lab, q), lab.busy)] == []


def test_the_dashboards_variables_offer_the_brokers_and_their_tenants(lab):
    offers = {}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            match = {"match[]": interpolate(lab, series)}
            offers[variable["name"]] = lab.prometheus.api(f"label/{label}/values", **match)
    assert offers == {"instance": [lab.instance], "tenant": ["default", "optics"]}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.get("alert") or rule["record"])
def test_a_rule_returns_data(lab, rule):
    # The thresholds are barlease.test.yml's to test.
    expression = re.sub(r" > [\d.]+$", "", rule["expr"])
    moments = (lab.busy, lab.failed, lab.missing, lab.down)
    assert any(has_data(lab, expression, moment) for moment in moments)


def test_no_rule_fails_to_evaluate(lab):
    [group] = lab.prometheus.api("rules")["groups"]
    assert len(group["rules"]) == len(RULES)
    assert {rule["health"] for rule in group["rules"]} == {"ok"}


def test_alerts_rise_with_what_happened_and_not_before(lab):
    def alerts(moment):
        return {labels["alertname"] for labels, _ in lab.prometheus.query("ALERTS", time=moment)}

    assert alerts(lab.busy) == {"BarleaseQuotaNearlyUsed", "BarleaseDeadlinesMissed"}
    assert "BarleaseDeviceFailed" in alerts(lab.failed)
    assert "BarleaseGpuMissing" in alerts(lab.missing) - alerts(lab.failed)
    assert "BarleaseBrokerDown" in alerts(lab.down) - alerts(lab.failed)


def test_the_demos_frames_are_all_counted(lab):
    assert lab.demo_frames > 0
    for metric in ("frames_written_total", "frames_read_total", "latency_seconds_count"):
        assert value(lab, f'barlease_meter_{metric}{{meter="tokamak"}}') == lab.demo_frames


def test_the_values_are_what_the_clients_did(lab):
    held = 'tenant="optics", device="cuda:0"'
    expected = {
        f'barlease_leases{{{held}, state="active"}}': 1,
        f'barlease_leases{{{held}, state="quarantined"}}': 1,
        "sum(barlease_leases)": 4,
        f"barlease_leased_bytes{{{held}}}": 12288,
        f"barlease_quarantined_bytes{{{held}}}": 8192,
        "sum(barlease_buffers)": 2,
        "barlease_sessions": 2,
        'barlease_stream_frames_written_total{stream="cam"}': 1,
        'barlease_stream_reader_lag_frames{stream="cam"}': 1,
        "barlease_waiting_requests": 0,
        # One is the demo's second writer.
        'barlease_refusals_total{reason="RANGE_CONFLICT"}': 3,
        'barlease_refusals_total{reason="QUOTA_EXCEEDED"}': 1,
        'barlease_wait_duration_seconds_count{outcome="granted"}': 1,
        'barlease_wait_duration_seconds_count{outcome="refused"}': 1,
        REVOKED: lab.revoked_in_demo + 1,
        'barlease_meter_missed_deadlines_total{meter="plant"}': 3,
        'barlease_meter_frames_dropped_total{meter="plant"}': 5,
        'tenant:barlease_quota_used:ratio{tenant="optics", quota="memory_quota"}': 1,
        # The lease and the quarantine take a BAR1 page of 2 MiB each.
        'tenant:barlease_quota_used:ratio{tenant="optics", quota="aperture_quota"}': 4 / 16,
        'tenant:barlease_quota_used:ratio{tenant="optics", quota="max_leases"}': 2 / 10,
        'barlease_device_aperture_leased_bytes{device="cuda:0"}': 4 * MIB,
    }
    assert {expression: value(lab, expression) for expression in expected} == expected
    assert 8e-6 < value(lab, 'meter:barlease_latency_seconds:p99_5m{meter="plant"}') <= 12e-6
    assert (
        0
        < value(lab, f"barlease_quarantine_age_seconds{{{held}}}")
        < lab.busy - lab.before_quarantine + 1
    )
