"""`barlease-bench all --quick` on host memory, and its plots."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from lab import BUILD, SOURCE

PLOTTER = SOURCE / "build/tools/plot/bin/python"
SCHEMES = {"h+d", "hpin", "dmap", "dmaph", "bar1-host"}


def bench(*words, program=BUILD / "bin/barlease-bench", rounds=1, **options):
    command = [program, *words, "--quick", "--json", "--device", "host", "--rounds", str(rounds)]
    return subprocess.run(command, capture_output=True, text=True, timeout=500, **options)


def plot(*words):
    if not PLOTTER.exists():
        pytest.skip("it takes matplotlib, which ./dev test installs")
    command = [PLOTTER, "-W", "error::UserWarning", SOURCE / "bench/plot.py", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module")
def whole():
    result = bench("all")
    assert result.returncode == 0, result.stderr
    assert "[6/6] comm" in result.stderr
    return json.loads(result.stdout)


def test_each_report_says_what_it_ran_on_and_that_this_was_no_gpu(whole):
    assert " ".join(whole["experiments"]) == "loop plasma matrix throughput transfer comm"
    for name, report in whole["experiments"].items():
        assert (report["benchmark"], report["commit"]) == (name, whole["commit"])
        assert report["kernel"] == os.uname().release and report["settings"]["quick"]
        assert "say nothing of a GPU" in report["not_run"]["gpu"]


@pytest.mark.parametrize(("words", "complaint"), [([], "subcommand"), (["lopo"], "lopo")])
def test_a_missing_or_misspelt_subcommand_is_named(words, complaint):
    result = subprocess.run([BUILD / "bin/barlease-bench", *words], capture_output=True, text=True)
    assert result.returncode == 2 and complaint in result.stderr


def test_a_loop_pools_its_rounds_and_gives_each_median():
    report = json.loads(bench("loop", "--part", "formats", "--count", "50", rounds=3).stdout)
    for series in report["loops"]["cpu"].values():
        medians = series["p50_us_by_round"]
        assert (series["count"], len(medians)) == (150, 3)
        assert min(medians) <= series["p50_us"] <= max(medians)


def test_a_loop_stands_beside_a_bare_one_from_the_same_run():
    report = json.loads(bench("loop", "--part", "formats", "--count", "50").stdout)
    for name in ("tagged", "trailer"):
        series = report["loops"]["cpu"][name]
        assert (series["bare"]["count"], series["bare"]["wrong"]) == (50, 0)
        ratio = series["p50_us"] / series["bare"]["p50_us"]
        assert series["p50_over_bare"] == pytest.approx(ratio, abs=0.001)


def test_each_experiment_covers_its_cases_and_gets_them_right(whole):
    loop, plasma, matrix, throughput, transfer, comm = whole["experiments"].values()
    assert [report["wrong"] for report in (plasma, matrix, throughput, transfer, comm)] == [0] * 5
    assert loop["loops"]["cpu"]["trailer"]["count"] == 400
    for shape in ("96x64", "216x64", "1024x1024"):
        assert {n: r["wrong"] for n, r in loop["sizes"][shape].items()} == {"h+d": 0, "cpu": 0}
    assert plasma["feedback"]["amplitude_without"] == 1
    for operation in ("add", "multiply"):
        phases = matrix[operation]["phases_us"]
        assert set(phases) == set(matrix[operation]["total_us"]) == SCHEMES
        assert len(phases["h+d"]) == 8
        sums = matrix[operation]["sum_of_phases_us"]
        assert sums["all"]["dmap"] == pytest.approx(sum(phases["dmap"].values()))
        assert 0 < sums["without_init_and_close"]["dmap"] < sums["all"]["dmap"]
        assert {name for name in phases if phases[name]["d_to_h"]} == {"h+d", "dmaph"}
    assert set(throughput["read"]["mb_per_s"]) == SCHEMES
    assert list(transfer["loads"]) == ["alone", "cpu", "memory", "hackbench"]
    assert set(transfer["loads"]["cpu"]["normal"]["read"]) == {"bar", "auto", "moving_lease"}
    assert ("fifo" in transfer["pairs"]) != ("fifo" in transfer["not_run"])
    assert comm["barrier"]["ranks"] == [2, 3]
    if shutil.which("mpicc"):
        first, second, third = comm["ping_pong"]["times_as_fast"]
        mean = comm["ping_pong"]["mean"]["times_as_fast"]
        assert mean == pytest.approx((first + second + third) / 3, abs=0.001)


@pytest.mark.parametrize("why", ["it takes mpicc", "mpiexec could not run 3 ranks"])
def test_a_host_with_no_working_mpi_runs_the_other_side_and_says_why(tmp_path, why):
    if why.startswith("mpiexec"):
        (tmp_path / "mpicc").symlink_to("/bin/true")
        (tmp_path / "mpiexec").symlink_to("/bin/false")
    result = bench("comm", "--part", "bandwidth", "--count", "37", env={"PATH": str(tmp_path)})
    report = json.loads(result.stdout)
    assert result.returncode == 0 and why in report["not_run"]["staged_mpi"]
    assert set(report["bandwidth"]) == {"bytes", "gpu_centric"}


def test_an_experiment_that_fails_is_listed_and_the_others_go_on(tmp_path):
    # With no tokamak-controller beside it.
    for program in ("barlease-bench", "barleased", "barlease-keeper"):
        shutil.copy(BUILD / "bin" / program, tmp_path)
    result = bench("all", program=tmp_path / "barlease-bench", env={"PATH": str(tmp_path)})
    report = json.loads(result.stdout)
    assert result.returncode == 1 and len(report["experiments"]) == 5
    assert "tokamak-controller" in report["failed"]["loop"]
    (tmp_path / "all.json").write_text(json.dumps(report | {"experiments": {}}))
    assert "loop failed: " in plot(tmp_path / "all.json", tmp_path / "plots").stderr


def test_a_core_that_the_host_lacks_stops_all_before_it_starts():
    result = bench("all", "--cpu", "1000")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("barlease-bench: cannot run on core 1000; give --cpu")


@pytest.mark.parametrize("on_gpu", [False, True])
def test_one_command_draws_every_experiment(whole, tmp_path, on_gpu):
    report = (SOURCE / "docs/results/all.json").read_text() if on_gpu else json.dumps(whole)
    (tmp_path / "all.json").write_text(report)
    result = plot(tmp_path / "all.json", tmp_path / "plots")
    assert result.returncode == 0, result.stderr
    pictures = list((tmp_path / "plots").iterdir())
    assert {each.stem.split("-")[0] for each in pictures} == set(whole["experiments"])
    assert all(each.read_bytes().startswith(b"\x89PNG") for each in pictures)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"version: 0.1.0", "no whole report"),
        pytest.param(b"\x89PNG" * 1000, "no whole report", id="picture"),
        (b'{"benchmark": "all", "experiments": []}', "no whole report"),
        (b'{"benchmark": "map"}', "nothing to draw"),
        (b'{"benchmark": "loop", "loops": {}}', "only with its part `sizes`"),
    ],
)
def test_what_cannot_be_drawn_is_a_clear_error(tmp_path, text, complaint):
    (tmp_path / "report").write_bytes(text)
    result = plot(tmp_path / "report", tmp_path / "plots")
    assert result.returncode == 1 and complaint in result.stderr and len(result.stderr) < 500
    assert not (tmp_path / "plots").exists()


def test_a_plot_owns_up_to_wrong_results(whole, tmp_path):
    report = json.loads(json.dumps(whole["experiments"]["loop"]))
    pictures = []
    for wrong in (0, 7):
        report["sizes"]["96x64"]["cpu"]["wrong"] = wrong
        (tmp_path / "report").write_text(json.dumps(report))
        assert ("7 results were wrong" in plot(tmp_path / "report", tmp_path).stderr) == bool(wrong)
        pictures.append((tmp_path / "loop.png").read_bytes())
    assert pictures[0] != pictures[1]


def test_models_are_checked_beside_their_baselines_and_drawn(tmp_path):
    with_torch = BUILD / "tools/torch/bin/python"
    result = bench("model", "--python", with_torch if with_torch.exists() else sys.executable)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert len(report["ways"]) == (4 if with_torch.exists() else 2)
    assert all(set(each) == {"cpu", "one_core"} for each in report["ways"].values())
    updates = report["updates"]
    assert updates["frames_by_meter"] == updates["frames"] and updates["changes"] > 0
    assert len(report["tenants"]["together_us"]) == 4
    (tmp_path / "report").write_text(result.stdout)
    assert plot(tmp_path / "report", tmp_path).stdout == f"{tmp_path}/model.png\n"
