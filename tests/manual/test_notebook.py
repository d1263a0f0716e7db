"""The tour notebook runs in a real kernel, and shows what its text says."""

import base64
import io
import re
from itertools import groupby
from xml.etree import ElementTree

import matplotlib.image
import nbformat
import pytest
from blocks import ROOT
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient
from processes import TIMEOUT_SECONDS

TOUR = ROOT / "examples" / "tour.ipynb"


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def printed(outputs, stream="stdout"):
    return "".join(each.text for each in outputs if each.get("name") == stream)


def numbers(text):
    return [float(each) for each in re.findall(r"\d+\.\d+", text)]


def pictures(outputs):
    encoded = (each.data["image/png"] for each in outputs if "image/png" in each.get("data", {}))
    return [matplotlib.image.imread(io.BytesIO(base64.b64decode(each))) for each in encoded]


def check_diagram(outputs):
    (picture,) = pictures(outputs)
    height, width, _ = picture.shape
    is_inked = picture[height // 20 : -height // 7, :, 0] < 0.95
    # One point for each rate near 2.9, and chaos near 3.9.
    assert 0 < is_inked[:, width // 7].mean() < 0.03
    assert is_inked[:, width * 9 // 10].mean() > 0.5


def check_sampling(outputs):
    # The whole bar comes before the summary, as one block.
    assert [name for name, _ in groupby(each.name for each in outputs)] == ["stderr", "stdout"]
    frames = printed(outputs, "stderr").split("\r")[1:]
    assert frames[0].startswith("warm-up")
    assert re.fullmatch(r"sampling: 100%.* 4000/4000 .* 0 divergences\]\s*", frames[-1])
    (drag,) = (line for line in printed(outputs).splitlines() if line.startswith("drag"))
    assert numbers(drag)[0] == pytest.approx(0.02, abs=0.001)


def test_the_tour_is_stored_without_outputs():
    notebook = nbformat.read(TOUR, nbformat.NO_CONVERT)
    nbformat.validate(notebook)
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(notebook))


def test_the_tour_runs_in_a_kernel(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("tour")
    monkeypatch.setenv("IPYTHONDIR", str(folder))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(TOUR, nbformat.NO_CONVERT)
    # Sockets in a private folder cannot clash with another test's ports.
    kernel = AsyncKernelManager(transport="ipc", ip=str(folder / "kernel"))
    NotebookClient(notebook, kernel, timeout=TIMEOUT_SECONDS).execute(cleanup_kc=True)
    _, diagram, throws, quotient, report, sampling, draws = (
        cell.outputs for cell in code_cells(notebook)
    )

    check_diagram(diagram)
    assert numbers(printed(throws)) == [39.0, 42.2]
    by_grad, by_quotient = numbers(printed(quotient))
    assert by_grad == pytest.approx(by_quotient, abs=1e-3)
    (shown,) = report
    cells = [each.text for each in ElementTree.fromstring(shown.data["text/html"]).iter("td")]
    assert "is recorded once" in cells[0]
    assert {"map to float32[1048576]", "lane-wise"} <= set(cells)
    check_sampling(sampling)
    assert len(pictures(throws)) == len(pictures(draws)) == 1
    assert printed([*diagram, *throws, *quotient, *report, *draws], "stderr") == ""
