"""The results as one HTML file that refers to nothing outside itself."""

import base64
import math
from html import escape
from importlib import resources

from frit.bench import figures, text
from frit.bench.results import Measurement, Outcome, Run

# The bars span this many powers of ten, which lets every workload share one scale.
BAR_DECADES = 4


def bar(measurement: Measurement, fastest: float) -> str:
    decades = min(math.log10(measurement.median / fastest), BAR_DECADES)
    return f'<div class="bar" style="width: {4 + 96 * decades / BAR_DECADES:.1f}%"></div>'


def row(outcome: Outcome, measurement: Measurement, fastest: float) -> str:
    if measurement.error:
        cells = f'<td colspan="7" class="failed note">failed: {escape(measurement.error)}</td>'
    else:
        numbers = "".join(f"<td>{escape(cell)}</td>" for cell in text.cells(outcome, measurement))
        note = escape(text.answer_note(measurement))
        cells = f'<td class="chart">{bar(measurement, fastest)}</td>{numbers}'
        cells += f'<td class="note">{note}</td>'
    return f'<tr class="{measurement.library}"><th>{escape(measurement.label)}</th>{cells}</tr>'


def section(outcome: Outcome) -> str:
    workload = outcome.workload
    title = f"<h3>{escape(workload.name)} <span>{escape(workload.description)}</span></h3>"
    if outcome.skipped:
        return f"{title}<p>Skipped: {escape(outcome.skipped)}</p>"
    fastest = min((each.median for each in outcome.measurements if not each.error), default=1.0)
    headings = "".join(f"<td>{column}</td>" for column in text.COLUMNS)
    rows = "\n".join(row(outcome, each, fastest) for each in outcome.measurements)
    return f"""{title}
<table>
<thead><tr><th></th><td class="chart"></td>{headings}<td class="note">answer</td></tr></thead>
{rows}</table>"""


def picture(title: str, png: bytes | None) -> str:
    if png is None:
        return ""
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<h2>{title}</h2>\n<img alt="{title}" src="{source}">'


def html_report(run: Run) -> str:
    style = resources.files("frit.bench").joinpath("report.css").read_text()
    sections = "\n".join(section(outcome) for outcome in run.outcomes)
    if run.operations:
        sections += f"\n<pre>{escape(text.operations_table(run))}</pre>"
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>frit benchmarks</title>
<style>{style}</style>
</head>
<body>
<h1>frit benchmarks</h1>
<p>{"<br>".join(escape(line) for line in text.setting(run))}</p>
<p><strong>{escape(text.answers_summary(run))}</strong></p>
{picture("Speed beside each library", figures.comparison_chart(run))}
{picture("The bifurcation diagram that frit computed", figures.bifurcation_diagram(run))}
{picture("The samplers' histograms over NumPy's", figures.sampler_histograms(run))}
<h2>Times</h2>
<p>The bars show the warm median on a logarithmic scale, so shorter is faster. The spread is half
the distance between the quartiles. Peak memory includes the inputs and the outputs.</p>
{sections}
</body>
</html>
"""
