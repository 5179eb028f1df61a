"""Draws a report of `barlease-bench all --json`, or of one of its experiments, as PNG files."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

Report = dict[str, Any]
Plots = Iterator[tuple[str, Figure]]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
ORANGE, SKY, GREEN, YELLOW = "#e69f00", "#56b4e9", "#009e73", "#f0e442"
BLUE, RED, PURPLE, GREY = "#0072b2", "#d55e00", "#cc79a7", "#555555"
COLOURS = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY, GREY, YELLOW)
# A series looks the same in every plot: its label, colour and marker.
STYLES = {
    "h+d": ("H+D", RED, "s"),
    "h+d-graph": ("H+D as a graph", ORANGE, "D"),
    "hpin": ("Hpin", PURPLE, "^"),
    "dmap": ("Dmap", SKY, "v"),
    "dmaph": ("DmapH", GREEN, "P"),
    "bar1-host": ("BAR1 in, host out", BLUE, "o"),
    "cpu": ("one CPU core", GREY, "x"),
    "fused": ("barlease, fused", BLUE, "o"),
    "graph": ("barlease, graph", SKY, "v"),
    "staged": ("staged CUDA graph", ORANGE, "D"),
    "pytorch": ("plain PyTorch", RED, "s"),
    "one_core": ("one CPU core", GREY, "x"),
    "bar": ("CPU through BAR1", BLUE, "o"),
    "dma": ("DMA", RED, "s"),
    "kernel": ("resident kernel", GREEN, "^"),
    "auto": ("automatic", GREY, "x"),
    "moving_lease": ("moving lease", PURPLE, "v"),
    "gpu_centric": ("GPU-centric", BLUE, "o"),
    "staged_mpi": ("staged MPI", RED, "s"),
}
DIRECTIONS = {"write": "to the GPU", "read": "from the GPU"}
LOADS = {
    "alone": "alone",
    "cpu": "under CPU load",
    "memory": "under memory pressure",
    "hackbench": "under a load like hackbench",
}


def size_text(size: float, _position: object = None) -> str:
    for unit in ("", "K", "M"):
        if size < 1024:
            return f"{size:g}{unit}"
        size /= 1024
    return f"{size:g}G"


def panels(title: str, rows: int, columns: int, **options: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(max(4.8 * columns, 9), 3.4 * rows + 1), layout="constrained")
    figure.suptitle(title, fontweight="bold")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for each in axes:
        each.set_axisbelow(True)
        each.grid(alpha=0.3)
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def curves(axes: Axes, x: Sequence[Any], series: Mapping[str, Sequence[float]]) -> None:
    """On a logarithmic y axis. A series may be shorter than `x`."""
    for index, (name, values) in enumerate(series.items()):
        label, colour, marker = STYLES.get(name, (name, COLOURS[index % len(COLOURS)], "o"))
        axes.plot(x[: len(values)], values, label=label, color=colour, marker=marker, markersize=4)
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.7g}"))
    digits = "235" if high < 30 * low else "3" if high < 300 * low else ""
    axes.yaxis.set_minor_formatter(
        FuncFormatter(lambda value, _: f"{value:,.7g}" if f"{value:e}"[0] in digits else "")
    )


def over_sizes(
    axes: Axes, sizes: Sequence[int], series: Mapping[str, Sequence[float]], unit: str = "bytes"
) -> None:
    curves(axes, sizes, series)
    axes.set_xscale("log", base=2)
    axes.set_xticks(sizes[:: -1 - len(sizes) // 10])
    axes.xaxis.set_major_formatter(FuncFormatter(size_text) if unit == "bytes" else "{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(unit)


def loop(report: Report) -> Plots:
    sizes = report.get("sizes")
    if not sizes:
        return
    figure, axes = panels("A control loop's latency", 1, 3)
    quantiles = ["p50", "p99", "p99.99", "max"]
    for each, shape in zip(axes, ("96x64", "216x64"), strict=False):
        tails = {name: [r[f"{q}_us"] for q in quantiles] for name, r in sizes[shape].items()}
        curves(each, ["median", *quantiles[1:]], tails)
        each.set(title=shape.replace("x", " inputs, ") + " outputs", ylabel="µs")
    medians = {
        name: [size[name]["p50_us"] for size in sizes.values() if name in size]
        for name in sizes["96x64"]
    }
    curves(axes[2], list(sizes), medians)
    axes[2].set(title="Where a GPU starts to pay", xlabel="gain matrix", ylabel="median µs")
    axes[0].legend()
    yield "loop", figure


def model(report: Report) -> Plots:
    ways, sizes = report.get("ways"), report.get("sizes")
    if not (ways and sizes):
        return
    figure, (bars, crossing) = panels("Models in a loop", 1, 2, width_ratios=[3, 2])
    figure.set_size_inches(12, 4.8)
    names = [name for name in STYLES if any(name in each for each in ways.values())]
    for index, name in enumerate(names):
        label, colour, _ = STYLES[name]
        times = {i: each[name]["p50_us"] for i, each in enumerate(ways.values()) if name in each}
        places = [i + (index - (len(names) - 1) / 2) * 0.17 for i in times]
        drawn = bars.bar(places, list(times.values()), 0.16, label=label, color=colour)
        bars.bar_label(
            drawn, [f"{t:.1f}" if t < 10 else f"{t:.0f}" for t in times.values()], size=7
        )
    bars.set_xticks(range(len(ways)), [name.replace(" ", "\n", 1) for name in ways])
    bars.set(yscale="log", ylabel="median µs", title="One frame, there and back")
    bars.yaxis.set_major_formatter("{x:,g}")
    bars.legend(loc="upper left")
    first = next(iter(sizes.values()))
    medians = {name: [size[name]["p50_us"] for size in sizes.values()] for name in first}
    over_sizes(crossing, [int(side) for side in sizes], medians, "inputs, and as many outputs")
    crossing.set(title="A gain matrix of float32", ylabel="median µs")
    yield "model", figure


def plasma(report: Report) -> Plots:
    figure, (time, slope, phase) = panels("Feedback on a model of a rotating mode", 1, 3)
    for key, label, colour in (("plain", "as it is", RED), ("with_lead", "with a lead", BLUE)):
        shot = report[key]
        lag = shot["lag_degrees"]
        time.plot(shot["time_ms"], lag, ".", color=colour)
        label += f": {shot['recovered_delay_us']:.2f} µs"
        slope.plot(shot["frequency_khz"], lag, ".", color=colour, label=label)
    # A stall of the host would set the scale.
    lags = sorted(report["plain"]["lag_degrees"])
    top = max(abs(lags[len(lags) * 9 // 10]), 1)
    for each in (time, slope):
        each.set(ylim=(-top / 2, top * 1.5), ylabel="coils behind the mode, degrees")
    time.set(title="The phase error follows the frequency", xlabel="ms")
    slope.set(title=f"Its slope is the delay (timed: {report['timed']['p50_us']:.2f} µs)")
    slope.set_xlabel("the mode's frequency, kHz")
    slope.legend()
    feedback = report["feedback"]
    phase.plot(feedback["phase_degrees"], feedback["amplitude"], "o-", color=BLUE, label="feedback")
    phase.axhline(feedback["amplitude_without"], color=GREY, linestyle="--", label="no feedback")
    phase.set(title=f"Lowest at {feedback['best_phase_degrees']:.0f}°", ylabel="amplitude")
    phase.set(xlabel="feedback phase, degrees", xticks=range(0, 361, 90))
    phase.legend()
    yield "plasma", figure


def matrix(report: Report) -> Plots:
    figure, axes = panels("Integer matrices", 2, 2)
    side = report["sides"][-1]
    for column, (key, title) in enumerate((("add", "Addition"), ("multiply", "Multiplication"))):
        bars, sweep = axes[column], axes[2 + column]
        schemes = report[key]["phases_us"]
        width = 0.8 / len(schemes)
        for index, (name, phases) in enumerate(schemes.items()):
            places = [i - 0.4 + (index + 0.5) * width for i in range(len(phases))]
            bars.bar(places, list(phases.values()), width, color=STYLES[name][1], log=True)
        names = ["Init", "MemAlloc", "DataInit", "HtoD", "Exec", "DtoH", "DataRead", "Close"]
        bars.set_xticks(range(len(names)), names, rotation=30)
        bars.set(title=f"{title}: the phases at {side}x{side}", ylabel="µs")
        over_sizes(sweep, report["sides"], report[key]["total_us"], "side")
        sweep.set(title=f"{title}: write, compute and read", ylabel="median µs")
    axes[2].legend()
    yield "matrix", figure


def throughput(report: Report) -> Plots:
    figure, axes = panels("The host's effective throughput", 1, 2, sharey=True)
    for each, direction in zip(axes, DIRECTIONS, strict=True):
        rates = report[direction]["mb_per_s"]
        series = {name: [rate / 1000 for rate in values] for name, values in rates.items()}
        over_sizes(each, report[direction]["bytes"], series)
        each.set(title=direction.capitalize(), ylabel="GB/s")
    axes[0].legend()
    yield "throughput", figure


def transfer(report: Report) -> Plots:
    cases = {f"transfer-{key}": (LOADS[key], load) for key, load in report.get("loads", {}).items()}
    if "pairs" in report:
        cases["transfer-pairs"] = ("in two streams at once", report["pairs"])
    for name, (title, policies) in cases.items():
        figure, axes = panels(f"Copies {title}", len(policies), 4, sharey=True)
        remaining = iter(axes)
        for policy, results in policies.items():
            for direction, where in DIRECTIONS.items():
                for key, what in (("mean_us", "Average"), ("max_us", "Worst")):
                    each = next(remaining)
                    series = {way: times[key] for way, times in results[direction].items()}
                    over_sizes(each, report["bytes"], series)
                    each.set_title(f"{what}, {where}" + (", SCHED_FIFO" * (policy == "fifo")))
        axes[0].set_ylabel("µs")
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
        yield name, figure


def comm(report: Report) -> Plots:
    parts = {
        "bandwidth": ("Bandwidth", "GB/s"),
        "ping_pong": ("Ping-pong", "µs one way"),
        "barrier": ("Barrier", "µs"),
    }
    done = {key: report[key] for key in parts if key in report}
    has_energy = any(len(part["gpu_centric"]) > 1 for part in done.values())
    figure, axes = panels("Ranks on one device, with no network", 1 + has_energy, len(done))
    for column, (key, part) in enumerate(done.items()):
        sides = {name: part[name] for name in ("gpu_centric", "staged_mpi") if name in part}
        values = {name: side["us"] for name, side in sides.items()}
        if key == "bandwidth":
            values = {
                name: [size / us / 1000 for size, us in zip(part["bytes"], times, strict=True)]
                for name, times in values.items()
            }
        rows = [(axes[column], values, parts[key][1])]
        if has_energy:
            unit = "barrier" if key == "barrier" else "word"
            joules = {
                name: [sum(at) for at in zip(*side[f"joules_a_{unit}"].values(), strict=True)]
                for name, side in sides.items()
            }
            counted = " + ".join(part["gpu_centric"][f"joules_a_{unit}"]).upper()
            rows.append((axes[len(done) + column], joules, f"joules a {unit}, {counted}"))
        for each, series, label in rows:
            if key == "barrier":
                curves(each, part["ranks"], series)
                each.set(xlabel="ranks", xticks=part["ranks"])
            else:
                over_sizes(each, part["bytes"], series)
            each.set_ylabel(label)
        axes[column].set_title(parts[key][0])
    axes[0].legend()
    yield "comm", figure


EXPERIMENTS: dict[str, Callable[[Report], Plots]] = {
    draw.__name__: draw for draw in (loop, model, plasma, matrix, throughput, transfer, comm)
}


def wrong_in(part: object) -> int:
    if not isinstance(part, dict):
        return 0
    return int(part.get("wrong", 0)) + sum(map(wrong_in, part.values()))


def caption(report: Report) -> str:
    stood_in = "gpu" in report.get("not_run", {})
    device = "NO GPU: the CPU and host memory stand in" if stood_in else report["description"]
    driver = report["driver"] and not stood_in and f"driver {report['driver']}"
    quick = report["settings"]["quick"] and "a quick run"
    wrong = f"{wrong_in(report)} WRONG RESULTS" if wrong_in(report) else ""
    words = (wrong, device, driver, report["processor"], f"commit {report['commit']}", quick)
    return " · ".join(word for word in words if word)


def draw_all(whole: Report) -> dict[str, Figure]:
    figures = {}
    reports = whole["experiments"] if whole["benchmark"] == "all" else {whole["benchmark"]: whole}
    for experiment, report in reports.items():
        for name, figure in EXPERIMENTS.get(experiment, lambda _: iter(()))(report):
            if "gpu" in report.get("not_run", {}) or wrong_in(report):
                figure.supxlabel(caption(report), fontsize="medium", fontweight="bold", color=RED)
            else:
                figure.supxlabel(caption(report), fontsize="small", color=GREY)
            figures[name] = figure
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("folder", type=Path, help="for the plots; it is made if missing")
    arguments = parser.parse_args()
    try:
        report = json.loads(arguments.report.read_text())
        figures = draw_all(report)
        for name, why in report.get("failed", {}).items():
            print(f"{name} failed: {why}", file=sys.stderr)
        if wrong_in(report):
            print(f"{wrong_in(report)} results were wrong; their plots say so", file=sys.stderr)
        if not figures:
            sys.exit(
                f"{arguments.report} has nothing to draw; these do: {', '.join(EXPERIMENTS)}"
                " (loop only with its part `sizes`)"
            )
        arguments.folder.mkdir(parents=True, exist_ok=True)
        for name, figure in figures.items():
            figure.savefig(arguments.folder / f"{name}.png", dpi=100)
            print(arguments.folder / f"{name}.png")
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"{type(error).__name__}: {error}"
        sys.exit(f"{arguments.report} is no whole report of `barlease-bench --json`: {cause}")


if __name__ == "__main__":
    main()
