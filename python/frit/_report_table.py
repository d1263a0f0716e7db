"""What a notebook shows for a report of `explain`."""

from collections.abc import Iterable, Sequence
from html import escape

from frit._core import Report

# Notebooks align every cell to the right, which suits only the numbers.
_TEXT = 'style="text-align: left"'
_NUMBER = 'style="text-align: right"'


def _cell(tag: str, content: str | int, like: str | int) -> str:
    text = f"{content:,}" if isinstance(content, int) else escape(content)
    return f"<{tag} {_NUMBER if isinstance(like, int) else _TEXT}>{text}</{tag}>"


def _table(head: Sequence[str], rows: Iterable[Sequence[str | int]]) -> str:
    """Nothing if there are no rows."""
    rows = list(rows)
    if not rows:
        return ""
    titles = "".join(_cell("th", title, like) for title, like in zip(head, rows[0], strict=True))
    body = "".join(f"<tr>{''.join(_cell('td', x, x) for x in row)}</tr>" for row in rows)
    return f"<table><thead><tr>{titles}</tr></thead><tbody>{body}</tbody></table>"


def to_html(report: Report) -> str:
    summary = repr(report).partition("\n")[0]
    choice = f'device="auto" chose {report.placement}'
    parts = [
        f"<p><strong>{escape(summary)}</strong></p>",
        f"<p>{escape(choice)}</p>" if report.placement else "",
        _table(["Loop in the source"], ([line] for line in report.source_loops)),
        _table(
            ["Kernel", "Work", "Launches", "Bytes read", "Bytes written"],
            (
                [number, each.description, each.launches, each.bytes_read, each.bytes_written]
                for number, each in enumerate(report.kernels)
            ),
        ),
        _table(
            ["Compiled loop", "Form", "Reason"],
            ([number, each.form, each.reason] for number, each in enumerate(report.loops)),
        ),
    ]
    return f"<div>{''.join(parts)}</div>"
