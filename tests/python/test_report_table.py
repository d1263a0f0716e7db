"""`explain` as a notebook shows it."""

import runpy
from xml.etree import ElementTree

import frit


def tables_of(report):
    page = ElementTree.fromstring(report._repr_html_())
    assert page.findtext("p/strong") == str(report).splitlines()[0]
    return [[[cell.text for cell in row] for row in each.iter("tr")] for each in page.iter("table")]


def test_each_kernel_and_loop_has_a_row():
    def smooth(x):
        return frit.fori_loop(0, 1000, lambda _, x: (frit.roll(x, 1) + x) / 2, x)

    report = frit.explain(smooth, frit.ones(10**6))
    kernels, loops = (table[1:] for table in tables_of(report))
    assert [row[1:] for row in kernels] == [
        [x.description, f"{x.launches:,}", f"{x.bytes_read:,}", f"{x.bytes_written:,}"]
        for x in report.kernels
    ]
    assert loops == [["0", "kernel per step", report.loops[0].reason]]


def test_empty_tables_are_left_out():
    assert len(tables_of(frit.explain(frit.sin, frit.ones(3)))) == 1
    assert tables_of(frit.explain(lambda: None)) == []


def test_a_files_name_is_shown_as_text(tmp_path):
    file = tmp_path / "<b>größe & co.py"
    file.write_text("def f(x):\n    for _ in range(1000):\n        x = x * x\n    return x\n")
    report = frit.explain(runpy.run_path(str(file))["f"], frit.ones(3))
    (line,) = report.source_loops
    assert file.name in line
    assert tables_of(report)[0][1:] == [[line]]


def test_the_choice_of_a_device_is_shown():
    report = frit.explain(frit.jit(frit.sin, device="auto"), frit.ones(3))
    assert report.placement in "".join(ElementTree.fromstring(report._repr_html_()).itertext())
