"""The GPU kit's script keeps to its time, and never calls an unfinished run a pass."""

import json
import runpy
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from frit.bench import command
from frit.cli import main

SCRIPTS = Path(__file__).parents[2] / "scripts"
kit = SimpleNamespace(**runpy.run_path(SCRIPTS / "run_gpu_kit.py"))


def stage(name, *programs, ends_by=1, is_essential=False):
    jobs = [kit.python_job(f"{name} {i}", "-c", program) for i, program in enumerate(programs)]
    return kit.Stage(name, ends_by, jobs, is_essential)


def test_a_stage_logs_each_of_its_jobs(tmp_path):
    assert kit.run_stages([stage("tests", "print('one')", "print('two')")], 600, tmp_path)
    log = (tmp_path / "tests.log").read_text()
    assert log == "==== tests 0: passed\none\n\n==== tests 1: passed\ntwo\n\n"


def test_later_stages_run_after_a_failure_or_a_hang(tmp_path):
    for first, verdict in [
        (stage("first", "raise SystemExit(3)"), "FAILED"),
        (stage("first", "import signal; signal.pause()", ends_by=0.001), "OUT OF TIME"),
    ]:
        assert not kit.run_stages([first, stage("second", "")], 600, tmp_path)
        assert verdict in (tmp_path / "first.log").read_text()
        assert "passed" in (tmp_path / "second.log").read_text()


def test_nothing_follows_an_essential_stage_that_fails(tmp_path):
    stages = [stage("install", "raise SystemExit(1)", is_essential=True), stage("tests", "")]
    assert not kit.run_stages(stages, 600, tmp_path)
    assert not (tmp_path / "tests.log").exists()


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ('shift 6; exec "$@"', "passed"),
        ("echo Invalid __global__ write; exit 1", "FAILED"),
        ("echo Error: Device not supported; exit 1", "skipped"),
        (None, "skipped"),
    ],
)
def test_only_a_sanitizer_that_cannot_run_is_excused(script, verdict, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    if script:
        executable(tmp_path / "bin" / "compute-sanitizer", script)
    job = kit.sanitized("memcheck", kit.python_job("nothing", "-c", ""))
    assert kit.run_stages([kit.Stage("sanitizer", 1, [job])], 600, tmp_path) == (
        verdict != "FAILED"
    )
    assert f"memcheck: nothing: {verdict}" in (tmp_path / "sanitizer.log").read_text()


def executable(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o700)


def test_the_build_passes_over_a_python_that_does_not_run(tmp_path):
    for name in ("python3.12", "python3"):
        executable(tmp_path / "shims" / name, "exit 127")
    for name in ("bash", "dirname"):
        (tmp_path / "shims" / name).symlink_to(shutil.which(name))
    working = tmp_path / "versions" / "3.12.9" / "bin" / "python"
    executable(working, 'echo "chosen: $0" >&2')
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(SCRIPTS / "build_gpu_kit.sh", tmp_path / "scripts")
    settings = {"PATH": str(tmp_path / "shims"), "PYENV_ROOT": str(tmp_path)}
    # It stops after the choice, for want of other commands.
    done = subprocess.run([script], env=settings, capture_output=True, text=True)
    assert f"chosen: {working}" in done.stderr
    broken = settings | {"PYTHON": "python3.12"}
    done = subprocess.run([script], env=broken, capture_output=True, text=True)
    assert "python3.12 does not run" in done.stderr


def test_a_benchmark_that_is_cut_short_has_written_its_results_so_far(tmp_path, monkeypatch):
    measure = command.measure

    def measure_only_selu(workload, *arguments):
        if workload.name != "selu":
            raise SystemExit
        return measure(workload, *arguments)

    monkeypatch.setattr(command, "measure", measure_only_selu)
    file = tmp_path / "bench.json"
    quick = ["--peers", "none", "--scale", "0.001", "--turns", "1"]
    with pytest.raises(SystemExit):
        main(["bench", "selu", "uniform", *quick, "--json", str(file)])
    assert [each["name"] for each in json.loads(file.read_text())["workloads"]] == ["selu"]
