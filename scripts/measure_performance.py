"""Measures frit, and rewrites the figures of docs/performance.md and README.md."""

import argparse
import json
import re
import statistics
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from frit._machine import describe_machine
from frit.bench.figures import FRIT_COLOUR, PEER_MARKERS
from frit.bench.libraries import LIBRARIES
from frit.bench.text import duration, three_digits

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "performance.md"
RESULTS = ROOT / "out" / "performance"
MAIN_WORKLOADS = (
    *("logistic", "grad-loop", "selu", "uniform", "normal", "truncated-normal", "matmul", "gram"),
)
SAMPLER = "volatility-float64"
COLUMNS = ("numpy", "jax", "torch", "numba")
# The README's rows: the workloads, the form of frit's that counts, the work and the dtype.
README_ROWS = (
    ("survey-.*-64", "jit", "Thirteen programs from different fields, under `jit`", "float64"),
    ("survey-.*-64", "plain", "The same programs without `jit`", "float64"),
    ("logistic", None, "1,000 steps of the logistic map on a million values", "float32"),
    ("grad-loop", None, "1,000 gradient steps on ten years of daily returns", "float32"),
    (SAMPLER, None, "A step of NUTS on stochastic volatility", "float64"),
    ("lorenz", None, "1,000 Runge-Kutta steps of 100,000 Lorenz systems", "float32"),
    ("survey-layer-norm-32", "jit", "Layer normalisation, with its gradient", "float32"),
)
# The suite `ordinary` ends with this many functions that the compiler was not tuned on.
UNTUNED_FUNCTIONS = 10

Json = dict[str, Any]


def measure(name: str, *command: str) -> Any:
    """Runs a command of Python's that takes `--json FILE`, and reads the file."""
    file = RESULTS / f"{name}.json"
    subprocess.run([sys.executable, *command, "--json", file], cwd=ROOT, check=True)
    return json.loads(file.read_text())


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def timed(workload: Json, library: str) -> list[Json]:
    found = [x for x in workload["measurements"] if x["library"] == library and "error" not in x]
    return sorted(found, key=lambda each: each["median_seconds"])


def ours(workload: Json) -> Json:
    """The survey's programs count under jit."""
    forms = timed(workload, "frit")
    return next((each for each in forms if each["form"] == "jit"), forms[0])


def against_fastest_peer(workload: Json, own: Json) -> tuple[float, str]:
    others = (x for name in LIBRARIES if name != "frit" for x in timed(workload, name))
    fastest = min(others, key=lambda each: each["median_seconds"])
    return fastest["median_seconds"] / own["median_seconds"], LIBRARIES[fastest["library"]]


def setting(report: Json) -> str:
    machine = report["machine"]
    vectors = "AVX-512" if "avx512f" in machine["cpu_features"] else "no AVX-512"
    commit = subprocess.check_output(["git", "describe", "--always"], cwd=ROOT, text=True).strip()
    peers = (f"{LIBRARIES[name]} {x}" for name, x in report["versions"].items() if name != "frit")
    return (
        f"Measured at commit {commit}, on an {machine['cpu']} with {vectors} and "
        f"{machine['threads']} threads, beside {', '.join(peers)}."
    )


def on_this_machine(text: str) -> str:
    commit = subprocess.check_output(["git", "describe", "--always"], cwd=ROOT, text=True).strip()
    return f"Measured at commit {commit}, on an {describe_machine()['cpu']}.\n\n{text}"


def workloads_table(workloads: Iterable[Json]) -> str:
    def row(workload: Json) -> list[str]:
        plain = [x for x in timed(workload, "frit") if x["form"] == "plain"]
        times = [duration(each["median_seconds"]) for each in (ours(workload), *plain)]
        peers = [timed(workload, library) for library in COLUMNS]
        ratio, peer = against_fastest_peer(workload, ours(workload))
        return [
            workload["name"],
            ", plain ".join(times),
            *(duration(forms[0]["median_seconds"]) if forms else "" for forms in peers),
            f"{three_digits(ratio)}x {peer}",
        ]

    head = ["Workload", "frit", *(LIBRARIES[name] for name in COLUMNS), "frit's speed"]
    return table(head, (row(each) for each in workloads if not each["name"].startswith("memory")))


def cliffs_table(results: Iterable[Json]) -> str:
    rows = ([x["baseline"]["label"], x["subject"]["label"], f"{x['ratio']:.2f}x"] for x in results)
    return table(["Program", "Its neighbour", "The neighbour's cost"], rows)


def peers_table(results: Iterable[Json]) -> str:
    def row(result: Json) -> list[str]:
        own, speed = result["subject"], f"{three_digits(1 / result['ratio'])}x"
        return [own["label"], duration(own["seconds"]), result["baseline"]["label"], speed]

    return table(["Program", "frit", "Compared with", "frit's speed"], map(row, results))


def operations_table(timings: Sequence[Json]) -> str:
    cells: dict[str, list[str]] = {}
    for each in timings:
        ratio = each["frit_seconds"] / each["numpy_seconds"]
        cells.setdefault(each["expression"], []).append(f"{ratio:.2f}")
    sizes = dict.fromkeys(f"{each['elements']:,} elements" for each in timings)
    return table(["Operation", *sizes], ([f"`{name}`", *row] for name, row in cells.items()))


def scaling_table(ratios: dict[str, list[float]]) -> str:
    head = ["Workload", "On one thread", "With AVX2", "At ten times the size"]
    return table(head, ([name, *(f"{x:.2f}x" for x in row)] for name, row in ratios.items()))


def draw_chart(report: Json, file: Path) -> None:
    """Each peer's time over frit's, for the float32 workloads that JAX runs too."""
    shown = [x for x in report["workloads"] if timed(x, "jax") or timed(x, "numpyro")]
    shown = [x for x in shown if not re.search(r"(64|-small|import)$", x["name"])]
    figure = Figure(figsize=(8, 1 + 0.2 * len(shown)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color=FRIT_COLOUR, linewidth=2, label="frit")
    for peer, (marker, colour) in PEER_MARKERS.items():
        points = [
            (forms[0]["median_seconds"] / ours(workload)["median_seconds"], row)
            for row, workload in enumerate(shown)
            if (forms := timed(workload, peer))
        ]
        if points:
            ratios, rows = zip(*points, strict=True)
            axes.scatter(ratios, rows, s=24, c=colour, marker=marker, label=LIBRARIES[peer])
    axes.set_yticks(range(len(shown)), [each["name"] for each in shown], fontsize=8)
    axes.set(xscale="log", ylim=(len(shown) - 0.5, -0.5), axisbelow=True)
    axes.set_xlabel("time as a multiple of frit's (right of the line: frit is faster)")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.grid(color="#e6e9ed")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(LIBRARIES), frameon=False, fontsize=8)
    figure.savefig(file, dpi=110)


def rewrite_page(**parts: str) -> None:
    page = PAGE.read_text()
    for name, text in parts.items():
        before, opening, rest = page.partition(f"<!-- {name} -->\n")
        page = f"{before}{opening}{text}\n{rest[rest.index('<!-- end -->') :]}"
    PAGE.write_text(page)


def rewrite_readme_row(work: str, dtype: str, peer: str, ratios: Iterable[float]) -> None:
    readme = ROOT / "README.md"
    lines = readme.read_text().splitlines(keepends=True)
    (place,) = (n for n, line in enumerate(lines) if line.startswith(f"| {work} |"))
    lines[place] = f"| {work} | {dtype} | {peer} | {statistics.geometric_mean(ratios):.1f}x |\n"
    readme.write_text("".join(lines))


def rewrite_readme(workloads: Sequence[Json]) -> None:
    """Only the rows that these workloads give."""
    for pattern, form, work, dtype in README_ROWS:
        found = [
            against_fastest_peer(x, next(y for y in timed(x, "frit") if form in (None, y["form"])))
            for x in workloads
            if re.fullmatch(pattern, x["name"])
        ]
        if found:
            peer = found[0][1] if len(found) == 1 else "The fastest on each program"
            rewrite_readme_row(work, dtype, peer, (ratio for ratio, _ in found))


def measure_main_workloads() -> None:
    report = measure("main", "-m", "frit", "bench", *MAIN_WORKLOADS, "--turns", "3")
    # The time of a step does not depend on the chain's length, which the scale shortens.
    short_chain = ("--peers", "numpyro", "--scale", "0.25", "--turns", "1")
    sampler = measure("sampler", "-m", "frit", "bench", SAMPLER, *short_chain)
    workloads = report["workloads"] + sampler["workloads"]
    rewrite_page(main=f"{setting(report)}\n\n{workloads_table(workloads)}")
    rewrite_readme(workloads)


def measure_cliffs() -> None:
    results = measure("cliffs", "-m", "benchmarks", "cliffs", "--one-core")
    rewrite_page(cliffs=on_this_machine(cliffs_table(results)))


def measure_peers() -> None:
    results = measure("peers", "-m", "benchmarks", "peers", "--one-core")
    rewrite_page(peers=on_this_machine(peers_table(results)))


def measure_science() -> None:
    results = measure("science", "-m", "benchmarks", "science")
    for each in results:
        if "-start-" in each["name"]:
            each["subject"]["label"] += ", the first call"
    rewrite_page(science=on_this_machine(peers_table(results)))


def measure_ordinary() -> None:
    both = measure("ordinary", "-m", "benchmarks", "ordinary")
    single = measure("ordinary-one-core", "-m", "benchmarks", "ordinary", "--one-core")
    plain = measure("plain", "-m", "benchmarks", "plain")
    ratios = {
        two["name"]: (
            one["numba_seconds"] / one["frit_seconds"],
            two["numba_seconds"] / two["frit_seconds"],
            two["numba_start"] / two["frit_start"],
            without["numpy_seconds"] / without["frit_seconds"],
        )
        for one, two, without in zip(single, both, plain, strict=True)
    }
    means = tuple(map(statistics.geometric_mean, zip(*ratios.values(), strict=True)))
    rows = (
        [name, *(f"{x:.2f}x" for x in row)]
        for name, row in {"Geometric mean": means, **ratios}.items()
    )
    head = ["Function", "On one core", "On two", "Start", "Plain"]
    rewrite_page(ordinary=on_this_machine(table(head, rows)))
    _, on_two, starts, _ = zip(*ratios.values(), strict=True)
    for work, figures in {
        "All the functions": on_two,
        "Ten on which the compiler was not tuned": on_two[-UNTUNED_FUNCTIONS:],
        "The function on which frit does worst": (min(on_two),),
        "The first call of a function, which compiles it": starts,
    }.items():
        rewrite_readme_row(work, "float64", "Numba", figures)


def measure_programs() -> None:
    report = measure("programs", "-m", "frit", "bench", "*", "--turns", "3")
    others = [x for x in report["workloads"] if x["name"] not in (*MAIN_WORKLOADS, SAMPLER)]
    rewrite_page(
        programs=f"{setting(report)}\n\n{workloads_table(others)}",
        scaling=scaling_table(measure("scaling", "scripts/measure_scaling.py")),
    )
    rewrite_readme(others)
    draw_chart(report, PAGE.with_name("speed.png"))


def measure_operations() -> None:
    report = measure("operations", "-m", "frit", "bench", "operations", "--turns", "5")
    rewrite_page(operations=on_this_machine(operations_table(report["operations"])))


PARTS = {
    "main": measure_main_workloads,
    "cliffs": measure_cliffs,
    "peers": measure_peers,
    "ordinary": measure_ordinary,
    "science": measure_science,
    "programs": measure_programs,
    "operations": measure_operations,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    for name in parser.parse_args().parts:
        PARTS[name]()
