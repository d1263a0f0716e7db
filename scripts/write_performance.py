"""Rewrites the figures of docs/performance.md and README.md, and draws docs/speed.png.

The arguments are the JSON of a full `frit bench`, and that of scripts/measure_scaling.py.
"""

import json
import re
import statistics
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from frit.bench.figures import FRIT_COLOUR, PEER_MARKERS
from frit.bench.libraries import LIBRARIES
from frit.bench.text import duration

DOCS = Path(__file__).resolve().parent.parent / "docs"
COLUMNS = ("numpy", "jax", "torch", "numba")
# The README's rows: the workloads, the form of frit's that counts, the work and the dtype.
HEADLINES = (
    ("survey-.*-64", "jit", "Thirteen programs from different fields, under `jit`", "float64"),
    ("survey-.*-64", "plain", "The same programs without `jit`", "float64"),
    ("logistic", None, "1,000 steps of the logistic map on a million values", "float32"),
    ("grad-loop", None, "1,000 gradient steps on ten years of daily returns", "float32"),
    ("volatility-float64", None, "A step of NUTS on stochastic volatility", "float64"),
)

Json = dict[str, Any]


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


def verdict(target: Json) -> str:
    text = str(target["text"]).replace("'s speed", "")
    return f"**{text}**" if target["met"] is False else text


def setting(report: Json) -> str:
    machine = report["machine"]
    vectors = "AVX-512" if "avx512f" in machine["cpu_features"] else "no AVX-512"
    versions = ", ".join(f"{LIBRARIES[name]} {x}" for name, x in report["versions"].items())
    return f"{machine['cpu']} with {vectors}, {machine['threads']} threads. {versions}."


def workloads(report: Json) -> str:
    def row(workload: Json) -> list[str]:
        plain = [x for x in timed(workload, "frit") if x["form"] == "plain"]
        times = [duration(each["median_seconds"]) for each in (ours(workload), *plain)]
        peers = [timed(workload, library) for library in COLUMNS]
        return [
            workload["name"],
            ", plain ".join(times),
            *(duration(forms[0]["median_seconds"]) if forms else "" for forms in peers),
            "; ".join(map(verdict, workload["targets"])),
        ]

    head = ["Workload", "frit", *(LIBRARIES[name] for name in COLUMNS), "Against the targets"]
    means = (f"- Survey, {each['subject']}: {verdict(each)}." for each in report["means"])
    return "\n".join([table(head, map(row, report["workloads"])), "", *means])


def headlines(report: Json) -> str:
    def row(pattern: str, form: str | None, work: str, dtype: str) -> list[str]:
        ratios, peers = [], set()
        for workload in report["workloads"]:
            if not re.fullmatch(pattern, workload["name"]):
                continue
            own = next(x for x in timed(workload, "frit") if form in (None, x["form"]))
            others = (x for name in LIBRARIES if name != "frit" for x in timed(workload, name))
            fastest = min(others, key=lambda each: each["median_seconds"])
            ratios.append(fastest["median_seconds"] / own["median_seconds"])
            peers.add(LIBRARIES[fastest["library"]])
        peer = peers.pop() if len(ratios) == 1 else "The fastest on each program"
        return [work, dtype, peer, f"{statistics.geometric_mean(ratios):.1f}x"]

    head = ["Work", "dtype", "Fastest peer", "frit's speed against it"]
    return table(head, (row(*each) for each in HEADLINES))


def operations(report: Json) -> str:
    cells: dict[str, dict[int, str]] = {}
    for each in report["operations"]:
        ratio = each["frit_seconds"] / each["numpy_seconds"]
        text = f"{ratio:.2f}" if ratio <= each["limit"] else f"**{ratio:.2f}**"
        cells.setdefault(each["expression"], {})[each["elements"]] = text
    sizes = sorted({each["elements"] for each in report["operations"]})
    rows = ([f"`{name}`", *(found[size] for size in sizes)] for name, found in cells.items())
    return table(["Operation", *(f"{size:,} elements" for size in sizes)], rows)


def scaling(ratios: dict[str, list[float]]) -> str:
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


def rewrite(file: Path, **parts: str) -> None:
    page = file.read_text()
    for name, text in parts.items():
        before, opening, rest = page.partition(f"<!-- {name} -->\n")
        page = f"{before}{opening}{text}\n{rest[rest.index('<!-- end -->') :]}"
    file.write_text(page)


def main(full: Json, ratios: Json) -> None:
    rewrite(
        DOCS / "performance.md",
        setting=setting(full),
        workloads=workloads(full),
        operations=operations(full),
        scaling=scaling(ratios),
    )
    rewrite(DOCS.parent / "README.md", headlines=headlines(full))
    draw_chart(full, DOCS / "speed.png")


if __name__ == "__main__":
    main(*(json.loads(Path(name).read_text()) for name in sys.argv[1:]))
