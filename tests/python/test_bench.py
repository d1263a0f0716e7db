import dataclasses
import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from frit.bench import checks, gpu_operations, inputs, operations, text
from frit.bench.libraries import LIBRARIES, with_numpy
from frit.bench.results import Measurement, Outcome, Run
from frit.bench.runner import Library, Settings, measure
from frit.bench.worker import Worker
from frit.bench.workloads import WORKLOADS, select
from frit.cli import main

SCALE = 0.002
QUICK = Settings(scale=SCALE, turns=1, turn_seconds=0.001)
TIMED_CALLS = [workload for workload in WORKLOADS if not workload.is_sampler]
PNG = b"\x89PNG"


def frit_command(*arguments):
    command = [sys.executable, "-m", "frit", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("workload", TIMED_CALLS, ids=lambda workload: workload.name)
def test_frit_passes_each_check_and_a_slightly_wrong_answer_fails_it(workload):
    given = workload.inputs(SCALE)
    if "shape" in given:
        given["shape"] = (2**18,)
    if "paths" in given:
        given["paths"] = 2**18
    check, worker = workload.check(**given), Worker("frit")
    for form in worker.forms[workload.kernel].values():
        answer = worker.to_answer(form(**given)())
        check(*answer)
    with pytest.raises(checks.WrongAnswerError):
        check(answer[0] * np.float32(1.03) + (workload.name == "import"), *answer[1:])


@pytest.mark.parametrize("library", [name for name in LIBRARIES if name not in ("frit", "numpyro")])
def test_peers_compute_the_same_workloads(library):
    if find_spec(library) is None:
        pytest.skip(f"{library} is an optional peer, and is not installed")
    # In a process of its own, because later tests fork and a peer's threads do not survive that.
    # torch.compile would take minutes.
    environment = {**os.environ, "TORCHDYNAMO_DISABLE": "1"}
    subprocess.run([sys.executable, __file__, library], check=True, env=environment)


def check_peer(library):
    worker = Worker(library)
    # The edges of the other libraries' histograms differ from NumPy's in the last bit.
    left_out = {"import"} if library == "numpy" else {"import", "bifurcation"}
    for workload in WORKLOADS:
        if not workload.with_peers or workload.kernel in left_out:
            continue
        if workload.name.endswith("-64") and library != "numpy":
            continue  # The same programs, compiled a second time.
        given = workload.inputs(SCALE)
        for form in worker.forms.get(workload.kernel, {}).values():
            workload.check(**given)(*worker.to_answer(form(**given)()))


def test_json_and_html_reports(tmp_path):
    page, data = tmp_path / "new" / "report.html", tmp_path / "report.json"
    done = frit_command(
        *("bench", "bifurcation", "uniform-small", "--peers", "numpy"),
        *("--scale", SCALE, "--turns", 1, "--html", page, "--json", data),
    )
    assert done.returncode == 0, done.stderr
    assert "right on 2 of 2 workloads" in done.stdout
    assert not re.search(r"\btargets?\b", done.stdout + page.read_text(), re.IGNORECASE)

    bifurcation, uniform = json.loads(data.read_text())["workloads"]
    ours, theirs = bifurcation["measurements"]
    assert (ours["library"], theirs["library"]) == ("frit", "numpy")
    assert ours["wrong"] is None
    assert bifurcation["targets"][0]["value"] == theirs["median_seconds"] / ours["median_seconds"]
    assert [target["subject"] for target in uniform["targets"]] == ["memory"]

    links = re.findall(r'(?:src|href)="([^",]*)', page.read_text())
    assert links == ["data:image/png;base64"] * 3


def test_demo_checks_its_answers_and_draws(tmp_path):
    done = frit_command("demo", "--scale", SCALE, "--output", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "right on 12 of 12 workloads" in done.stdout
    assert (tmp_path / "bifurcation.png").read_bytes().startswith(PNG)
    assert (tmp_path / "samplers.png").read_bytes().startswith(PNG)
    assert "sigma and nu agree" in done.stdout
    assert (tmp_path / "volatility.png").read_bytes().startswith(PNG)


def run_tiny(**changes):
    workload = dataclasses.replace(select(["tiny"])[0], **changes)
    return measure(workload, [Library("frit", "cpu", {"tiny": [""]})], QUICK, lambda _: None)


def test_a_wrong_answer_is_a_failure_and_meets_no_target():
    outcome = run_tiny(check=lambda a: checks.tiny(np.zeros(7)))
    assert outcome.failed
    assert outcome.verdicts() == []
    assert "WRONG: off by" in text.table(outcome)


def test_an_error_in_a_worker_is_reported_with_its_cause():
    outcome = run_tiny(inputs=lambda _: {"a": "words"}, check=lambda a: None)
    assert outcome.failed
    assert re.search(r"FAILED: \w+Error", text.table(outcome))


def test_a_missing_package_skips_the_workload():
    assert "pip install no_such_package" in run_tiny(needs=("no_such_package",)).skipped


def test_targets_compare_with_the_peers_best_form():
    megabyte = 10**6
    ours = Measurement("frit", "", "cpu", 2, [1], 121 * megabyte, 20 * megabyte)
    plain = Measurement("jax", "", "cpu", 6, [9, 9, 100])
    unrolled = Measurement("jax", "unroll=10", "cpu", 20, [2, 2.5, 3])
    verdicts = Outcome(select(["logistic"])[0], [ours, plain, unrolled]).verdicts()
    assert [(each.value, each.met) for each in verdicts] == [
        (2.5, False),
        (3, True),
        (101 * megabyte, False),
    ]
    assert Outcome(select(["logistic"])[0], [ours]).verdicts()[0].met is None


def test_the_survey_compares_each_form_with_the_fastest_peer_and_takes_geometric_means():
    def outcome(workload, jit, plain, numpy, jax):
        times = [("frit", "jit", jit), ("frit", "plain", plain), ("numpy", "", numpy)]
        times.append(("jax", "", jax))
        return Outcome(workload, [Measurement(*x[:2], "cpu", 1, [x[2]]) for x in times])

    first, second = select(["survey-wave-*"])
    outcomes = [outcome(first, 2, 1, 8, 16), outcome(second, 2, 4, 2, 1)]
    assert [[each.value for each in x.verdicts()] for x in outcomes] == [[4, 8], [0.5, 0.5]]
    means = Run({}, 1, {}, {}, outcomes).mean_verdicts()
    assert [each.value for each in means] == pytest.approx([2, 2])


def test_peak_memory_counts_a_temporary():
    worker = Worker("numpy")
    worker.start("tiny", "", {"a": np.ones(2**23)})
    if worker.peak_memory() is None:
        pytest.skip("this kernel cannot reset a process's peak memory")
    assert worker.peak_memory() > 1.9 * 2**26


def test_every_form_belongs_to_a_workload():
    kernels = {workload.kernel for workload in [*TIMED_CALLS, *gpu_operations.WORKLOADS]}
    assert set(Worker("frit").forms) == kernels
    assert set(with_numpy.FORMS) <= kernels


def test_the_returns_are_ten_years_in_percent():
    returns = inputs.sp500_returns()
    assert returns.shape == (2517,)
    assert returns.min() == pytest.approx(-9.035, abs=1e-3)  # 15 October 2008


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sellu"], "no workload matches 'sellu'. Choose from: logistic"),
        (["--peers", "numpi"], "'numpi' is not one of"),
        (["--scale", "0"], "not a positive number"),
        (["--scale", "nan"], "not a positive number"),
        (["tiny", "--html", "."], "Is a directory"),
    ],
)
def test_bad_arguments_are_explained(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        sys.exit(main(["bench", *arguments]))
    assert message in capsys.readouterr().err


def test_single_operations_are_checked_and_judged(monkeypatch, capsys):
    monkeypatch.setattr(operations, "SIZES", ((10, 1e9), (60, 0.0)))
    monkeypatch.setattr(operations, "WARM_UP_SECONDS", 0)
    assert main(["bench", "operations", "--turns", "1", "--strict"]) == 1
    table = capsys.readouterr().out
    assert f"right on all {2 * len(operations.EXPRESSIONS)} single operations" in table
    assert "Targets: 1 met, 1 missed" in table
    monkeypatch.setattr(operations, "EXPRESSIONS", ("x + (np.__name__ == 'frit')",))
    assert main(["bench", "operations", "--turns", "1"]) == 1
    assert "WRONG" in capsys.readouterr().out


if __name__ == "__main__":
    check_peer(sys.argv[1])
