"""The results as text for a terminal. The HTML report has the same cells."""

from frit.bench import operations
from frit.bench.libraries import COPY, TITLES
from frit.bench.results import Measurement, Outcome, Run

COLUMNS = ("first call", "median", "spread", "peak memory", "time / frit")
LABEL_WIDTH = 26
CELL_WIDTH = 13
VERDICT_WORDS = {True: "met", False: "MISSED", None: "unknown"}


def three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{three_digits(seconds)} s"
    if seconds >= 1e-3:
        return f"{three_digits(seconds * 1e3)} ms"
    return f"{three_digits(seconds * 1e6)} us"


def cells(outcome: Outcome, measurement: Measurement) -> list[str]:
    ours, spread, peak = outcome.best("frit"), measurement.spread, measurement.peak_bytes
    return [
        duration(measurement.first),
        duration(measurement.median),
        "-" if spread is None else f"{spread:.1%}",
        "-" if peak is None else f"{peak / 1e6:,.0f} MB",
        three_digits(measurement.median / ours.median) if ours else "-",
    ]


def answer_note(measurement: Measurement) -> str:
    if measurement.form == COPY:
        return "-"
    if measurement.wrong is None:
        return "right"
    return f"{'WRONG' if measurement.library == 'frit' else 'differs'}: {measurement.wrong}"


def setting(run: Run) -> list[str]:
    lines = [
        f"{run.machine['cpu']}, {run.machine['threads']} threads, Python {run.machine['python']}",
        ", ".join(f"{TITLES[name]} {version}" for name, version in run.versions.items()),
        *(f"Without {TITLES[name]}: {reason}" for name, reason in run.absent.items()),
    ]
    if "device" in run.machine:
        lines.insert(1, f"frit runs on {run.machine['device']}")
    if run.scale != 1:
        lines.append(f"Sizes are scaled by {run.scale:g}.")
    return lines


def table(outcome: Outcome) -> str:
    width = max([LABEL_WIDTH, *(len(each.label) for each in outcome.measurements)])

    def row(label: str, values: list[str], note: str) -> str:
        return f"  {label:{width}}{''.join(f'{x:>{CELL_WIDTH}}' for x in values)}  {note}"

    lines = [f"{outcome.workload.name}: {outcome.workload.description}"]
    if outcome.skipped:
        return f"{lines[0]}\n  skipped: {outcome.skipped}"
    lines.append(row("", list(COLUMNS), "answer"))
    for each in outcome.measurements:
        if each.error:
            lines.append(row(each.label, [], f"FAILED: {each.error}"))
        else:
            lines.append(row(each.label, cells(outcome, each), answer_note(each)))
    return "\n".join(lines)


def operations_table(run: Run) -> str:
    """For each size, frit's time and that time over NumPy's."""
    sizes = dict.fromkeys(f"{each.elements:,}" for each in run.operations)
    rows = {"": [cell for size in sizes for cell in (size, "/ NumPy")]}
    for each in run.operations:
        pair = duration(each.frit_seconds), f"{each.ratio:.2f}" if each.is_right else "WRONG"
        rows.setdefault(each.expression, []).extend(pair)
    return "\n".join(
        [
            f"{operations.NAME}: {operations.DESCRIPTION}",
            *(f"  {name:24}{''.join(f'{x:>11}' for x in row)}" for name, row in rows.items()),
        ]
    )


def answers_summary(run: Run) -> str:
    failed = [outcome.workload.name for outcome in run.outcomes if outcome.failed]
    failed += dict.fromkeys(each.expression for each in run.operations if not each.is_right)
    if failed:
        return f"frit FAILED on: {', '.join(failed)}."
    checked = sum(outcome.best("frit") is not None for outcome in run.outcomes)
    parts = [f"{checked} of {len(run.outcomes)} workloads"] if run.outcomes else []
    parts += [f"all {len(run.operations)} single operations"] if run.operations else []
    return f"frit's answers are right on {' and '.join(parts)}."


def targets(run: Run) -> str:
    """How the run stands against the developers' targets, which are set for a scale of 1."""
    named = [(each.workload.name, verdict) for each in run.outcomes for verdict in each.verdicts()]
    named += [(verdict.subject, verdict) for verdict in run.mean_verdicts()]
    named += [(operations.NAME, verdict) for verdict in run.operation_verdicts()]
    met = [verdict.met for _, verdict in named]
    counts = f"{met.count(True)} met, {met.count(False)} missed"
    unknown = f", {met.count(None)} unknown" if None in met else ""
    lines = (f"  {VERDICT_WORDS[verdict.met]:9}{name}: {verdict.text}" for name, verdict in named)
    return "\n".join([f"Targets: {counts}{unknown}.", *lines])
